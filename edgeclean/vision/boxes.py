"""Fitting a picture to a detector's input, and turning its output into boxes."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from edgeclean.inference.model import ModelInfo
from edgeclean.vision.eyes import MARK_BGR
from edgeclean.vision.topview import OUT_OF_VIEW

_MOST_CANDIDATES, _MOST_BOXES = 1000, 100
_SAME_OBJECT_IOU = 0.4


class Boxes(NamedTuple):
    corners: np.ndarray
    """[count, (left, top, right, bottom)]."""
    logits: np.ndarray
    classes: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(self.logits / 2)


def fit_scale(shape: tuple[int, ...], input_shape: tuple[int, ...]) -> float:
    return min(input_shape[0] / shape[0], input_shape[1] / shape[1])


def letterbox(bgr: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Scale into the top left of `out`, and make the rest grey."""
    scale = fit_scale(bgr.shape, out.shape)
    height, width = (max(1, round(side * scale)) for side in bgr.shape[:2])
    out[height:], out[:, width:] = OUT_OF_VIEW, OUT_OF_VIEW
    out[:height, :width] = cv2.resize(
        bgr, (width, height), interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    )
    return out


def find_boxes(output: np.ndarray, least_logit: float) -> Boxes:
    """In the input's pixels, best first."""
    logits = output[0, :, 4:].max(axis=1)
    chosen = np.flatnonzero(logits > least_logit)
    chosen = chosen[np.argsort(-logits[chosen])[:_MOST_CANDIDATES]]
    found = Boxes(output[0, chosen, :4], logits[chosen], output[0, chosen, 4:].argmax(axis=1))
    sized = np.hstack([found.corners[:, :2], found.corners[:, 2:] - found.corners[:, :2]])
    kept = np.array(cv2.dnn.NMSBoxes(sized.tolist(), found.scores.tolist(), 0, _SAME_OBJECT_IOU), int)[:_MOST_BOXES]
    return Boxes(*(part[kept] for part in found))


def drawn(picture: np.ndarray, boxes: Boxes, info: ModelInfo) -> np.ndarray:
    """A copy with the boxes that pass the model's threshold."""
    picture = picture.copy()
    for left, top, right, bottom in boxes.corners[boxes.logits > info.threshold_logit].round().astype(int).tolist():
        cv2.rectangle(picture, (left - 2, top - 2), (right + 2, bottom + 2), MARK_BGR, 2)
    return picture
