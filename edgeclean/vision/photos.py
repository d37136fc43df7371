"""Running a model on pictures of any size, as they are."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from edgeclean.inference.model import Backend
from edgeclean.vision.boxes import Boxes, find_boxes, fit_scale, letterbox
from edgeclean.vision.topview import OUT_OF_VIEW

_OVERLAP_PX = 48


def litter_logits(backend: Backend, bgr: np.ndarray) -> np.ndarray:
    """One logit a pixel. A picture larger than the model's input is cut into overlapping tiles."""
    info = backend.info
    if _count(bgr.shape[1::-1], info.shape_px) < _count(bgr.shape[:2], info.shape_px):
        return litter_logits(backend, bgr.transpose(1, 0, 2)).T  # ground has no up
    logits, tile, tensor = (
        np.empty(bgr.shape[:2], np.float32),
        np.empty((*info.shape_px, 3), np.uint8),
        info.empty_input(),
    )
    for top, from_row in _tiles(bgr.shape[0], info.shape_px[0]):
        for left, from_column in _tiles(bgr.shape[1], info.shape_px[1]):
            part = bgr[top : top + info.shape_px[0], left : left + info.shape_px[1]]
            height, width = part.shape[:2]
            tile[:] = OUT_OF_VIEW
            tile[:height, :width] = part
            found = backend.infer(info.normalise(tile, tensor))[0, 0, from_row:height, from_column:width]
            logits[top + from_row : top + height, left + from_column : left + width] = found
    return logits


def _tiles(length: int, side: int) -> Iterator[tuple[int, int]]:
    """Each tile's start, and how much of its beginning the tile before it has done better."""
    stride = max(side - 2 * _OVERLAP_PX, side // 2)
    starts = np.linspace(0, max(length - side, 0), 1 + max(-((side - length) // stride), 0)).astype(int).tolist()
    return ((start, (before + side - start) // 2 if start else 0) for before, start in zip([0, *starts], starts))


def _count(shape: tuple[int, ...], tile: tuple[int, int]) -> int:
    return len(list(_tiles(shape[0], tile[0]))) * len(list(_tiles(shape[1], tile[1])))


def boxes_in(backend: Backend, bgr: np.ndarray, least_score: float) -> Boxes:
    """In the picture's own pixels."""
    info = backend.info
    tensor = info.normalise(letterbox(bgr, np.empty((*info.shape_px, 3), np.uint8)), info.empty_input())
    boxes = find_boxes(backend.infer(tensor), float(np.log(least_score / (1 - least_score))))
    corners = np.clip(boxes.corners / fit_scale(bgr.shape, info.shape_px), 0, bgr.shape[1::-1] * 2)
    real = (corners[:, 2:] - corners[:, :2]).min(axis=1) >= 1
    return Boxes(corners[real], boxes.logits[real], boxes.classes[real])
