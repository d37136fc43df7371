"""Real potholes, patches and splashes, lifted from clean lanes and laid on other ground.

They cause most false alarms, and are too rare for a random crop of a lane to meet many.
"""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.datasets import CLEAN, Labelled
from edgeclean.train.scenes.canvas import Canvas, between, pick

_HALF_PX = 40
_PAINT = 75
"""Anything stronger is a road stud, a distant dash or part of a vehicle, and looks too like litter to call clean."""
_STRONGEST = 72
"""Anything laid darker or paler would teach that black plastic is a pothole, or paper a patch."""
_SOIL = np.array([-0.8, -0.2, 0.8], np.float32)
_RADIUS = np.hypot(*np.mgrid[-_HALF_PX:_HALF_PX, -_HALF_PX:_HALF_PX]) / _HALF_PX
_FADE = np.clip((1 - _RADIUS) * 3.5, 0, 1).astype(np.float32)[..., None]


def spots(picture: np.ndarray, label: np.ndarray) -> list[list[float]]:
    """What stands out on clean ground, the strongest first."""
    soft = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (0, 0), 2)
    clean = cv2.erode((label == CLEAN).view(np.uint8), np.ones((9, 9), np.uint8))
    corners = cv2.goodFeaturesToTrack(soft, 10, 0.02, 30, mask=clean, blockSize=9)
    return [] if corners is None else corners.reshape(-1, 2).tolist()


def lift(lane: Labelled) -> list[np.ndarray]:
    """Each blemish that stands alone, as its difference from the road round it."""
    found = []
    for spot in lane.sights:
        patch = cv2.getRectSubPix(lane.picture, (2 * _HALF_PX,) * 2, spot).astype(np.float32)
        patch -= np.median(patch[_RADIUS > 0.7], axis=0)
        strength = np.abs(cv2.blur(patch, (5, 5))).max(axis=2)
        middle, rim = strength[_RADIUS < 0.4].max(), np.percentile(strength[(_RADIUS > 0.7) & (_RADIUS < 1)], 95)
        if max(8, 1.8 * rim) < middle < _PAINT:
            own = cv2.GaussianBlur((strength > max(rim, middle / 3)).astype(np.float32), (0, 0), 3)
            found.append(patch * _FADE * np.minimum(3 * own, 1)[..., None])
    return found


def lay(rng: Generator, canvas: Canvas, blemishes: Sequence[np.ndarray]) -> None:
    for _ in range(rng.integers(1, 7)):
        turn: np.ndarray = cv2.getRotationMatrix2D((_HALF_PX, _HALF_PX), rng.uniform(0, 360), between(rng, 0.5, 1.1))
        patch = cv2.warpAffine(pick(rng, blemishes)[:: rng.choice([-1, 1])], turn, (2 * _HALF_PX,) * 2)
        top, left = rng.integers(-_HALF_PX // 2, canvas.size - 3 * _HALF_PX // 2, size=2)
        box = np.s_[max(top, 0) : top + 2 * _HALF_PX, max(left, 0) : left + 2 * _HALF_PX]
        under = canvas.picture[box]
        patch = patch[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
        patch = patch + np.maximum(patch[..., 1:2], 0) * np.float32(rng.uniform(0, 0.6) * rng.integers(2)) * _SOIL
        gain = min(between(rng, 0.8, 1.8), _STRONGEST / np.abs(patch).max(initial=1))
        under[:] = np.clip(under + patch * np.float32(gain) + 0.5, 0, 255)
