"""How well a segmenter does on labelled pictures."""

from __future__ import annotations

import heapq
import json
from pathlib import Path
from typing import Any, Iterable

import cv2
import numpy as np

from edgeclean.files import write_whole
from edgeclean.inference.model import Backend
from edgeclean.pictures import write_picture
from edgeclean.train.datasets import LITTER, Labelled
from edgeclean.train.plots import plot
from edgeclean.vision.photos import litter_logits

_EDGES = np.linspace(-16, 16, 257)
_SIZES_CM2 = {"4 to 15": 16, "16 to 99": 100, "100 to 999": 1000, "1000 and over": np.inf}
_BLOB_PX, _FOUND_SHARE = 4, 0.25
_GALLERY, _TILE_PX = 12, 320


def evaluate(backend: Backend, photos: Iterable[Labelled], out: Path) -> dict[str, Any]:
    """Writes figures.json, roc.png and worst.png. Pictures are taken to be at 1 cm a pixel."""
    counts, confusion = np.zeros((2, len(_EDGES))), np.zeros(4)
    ious, dices, sizes, found, false_blobs = [], [], [], [], 0
    worst: list[tuple[float, int, np.ndarray]] = []
    for number, photo in enumerate(photos):
        logits, truth = litter_logits(backend, photo.picture), photo.label == LITTER
        marked = logits > backend.info.threshold_logit
        bins = np.clip((logits - _EDGES[0]) / (_EDGES[1] - _EDGES[0]), 0, len(_EDGES) - 1).astype(int)
        counts += np.bincount((bins + len(_EDGES) * truth).ravel(), minlength=counts.size).reshape(2, -1)
        _, alarms, misses, hits = here = np.bincount((2 * truth + marked).ravel(), minlength=4)
        confusion += here
        if truth.any():
            ious.append(hits / (hits + misses + alarms))
            dices.append(2 * hits / (2 * hits + misses + alarms))
        areas, shares = _pieces(truth, marked)
        sizes += areas.tolist()
        found += (shares >= _FOUND_SHARE).tolist()
        false = int(np.count_nonzero(_pieces(marked, truth)[1] == 0))
        false_blobs += false
        badness = false + np.count_nonzero(shares < _FOUND_SHARE) + (alarms + misses) / truth.size
        if len(worst) < _GALLERY or badness > worst[0][0]:
            (heapq.heappush if len(worst) < _GALLERY else heapq.heapreplace)(
                worst, (badness, number, _tile(photo, marked))
            )
    clean, alarms, misses, hits = confusion
    groups = np.searchsorted(list(_SIZES_CM2.values()), sizes, "right")
    figures: dict[str, Any] = {
        "pictures": number + 1,
        "sensitivity": _share(hits, hits + misses),
        "specificity": _share(clean, clean + alarms),
        "iou": _share(sum(ious), len(ious)),
        "dice": _share(sum(dices), len(dices)),
        "object_recall": _share(sum(found), len(found)),
        "recall_by_cm2": {
            name: _share(np.sum(found, where=groups == n), np.sum(groups == n)) for n, name in enumerate(_SIZES_CM2)
        },
        "false_blobs_per_100_m2": _share(false_blobs, confusion.sum() / 1e6),
    }
    above = counts[:, ::-1].cumsum(axis=1) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    point = {"the model's threshold": ([1 - (figures["specificity"] or 0)], [figures["sensitivity"] or 0])}
    plot(out / "roc.png", {"every threshold": tuple(above), **point}, "1 - specificity", "sensitivity", log_x=True)
    tiles = [tile for *_, tile in sorted(worst, reverse=True)]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % 4)
    write_picture(out / "worst.png", np.vstack([np.hstack(tiles[n : n + 4]) for n in range(0, len(tiles), 4)]))
    write_whole(out / "figures.json", json.dumps(figures, indent=2) + "\n")
    return figures


def _share(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None


def _pieces(mask: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The area of each blob, and the share of it that the other mask covers."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8))
    areas, covered = np.bincount(labels[mask], minlength=count), np.bincount(labels[mask & other], minlength=count)
    return areas[areas >= _BLOB_PX], covered[areas >= _BLOB_PX] / areas[areas >= _BLOB_PX]


def _tile(photo: Labelled, marked: np.ndarray) -> np.ndarray:
    """Green is found, red is a false alarm and blue is missed."""
    truth, picture = photo.label == LITTER, photo.picture.copy()
    for part, colour in (
        (truth & marked, (0, 220, 0)),
        (marked & ~truth, (0, 0, 255)),
        (truth & ~marked, (255, 120, 0)),
    ):
        picture[part] = picture[part] // 3 + np.array(colour) * 2 // 3
    picture = cv2.resize(picture, None, fx=_TILE_PX / max(truth.shape), fy=_TILE_PX / max(truth.shape))[
        :_TILE_PX, :_TILE_PX
    ]
    tile = np.zeros((_TILE_PX + 22, _TILE_PX + 4, 3), np.uint8)
    tile[22 : 22 + len(picture), : picture.shape[1]] = picture
    return cv2.putText(tile, photo.name[-34:], (2, 16), cv2.FONT_HERSHEY_DUPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
