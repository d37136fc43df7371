"""Telling a picture of the road from a frozen, dark, dazzled, fogged or covered one."""

from __future__ import annotations

import cv2
import numpy as np

from edgeclean.core.faults import Cause
from edgeclean.vision.flow import grain

_DARK, _BRIGHT = 14, 247
# Mean detail in grey levels, at 4 cm a pixel. The smoothest asphalt tried has 0.6; fog and sensor noise have 0.3.
_LEAST_GRAIN = 0.42
_COMPARE_AFTER_M = 0.12
_COVERED_SHARE, _FOGGED_SHARE = 0.25, 0.8


def exposure_fault(grey: np.ndarray) -> Cause | None:
    middle = np.median(grey)
    return Cause.DARK if middle < _DARK else Cause.DAZZLED if middle > _BRIGHT else None


class RoadHealth:
    """Road that is really seen has grain, and its grain changes as the truck moves."""

    def __init__(self, cells_in_view: np.ndarray) -> None:
        self._judged = cv2.erode(cells_in_view.astype(np.float32), np.ones((3, 3), np.uint8))
        self._share = cv2.blur(self._judged, (5, 5)) + 1e-6
        self._earlier: np.ndarray | None = None
        self._since_m = 0.0
        self._change: np.ndarray | float = np.inf

    def check(self, grey: np.ndarray, moved_m: float) -> tuple[np.ndarray, Cause | None]:
        """From the half-size top view: which cells are hidden, and the fault if too many are."""
        coarse = cv2.resize(grey, None, fx=0.5, fy=0.5)
        detail = grain(coarse)
        self._since_m += moved_m
        if self._earlier is None or self._since_m >= _COMPARE_AFTER_M:
            if self._earlier is not None:
                self._change = self._around(cv2.absdiff(detail, self._earlier))
            self._earlier, self._since_m = detail, 0.0
        light, texture = self._around(coarse), self._around(np.abs(detail))
        least = _LEAST_GRAIN / 100 * np.minimum(np.maximum(light, 70), 100)
        plain = (texture < least) | (light < _DARK) | (light > _BRIGHT)
        still = self._change < np.maximum(least, 0.25 * texture)
        hidden = (plain | still) & (self._judged > 0)
        judged = max(cv2.countNonZero(self._judged), 1)
        share = np.count_nonzero(hidden) / judged
        fault = None
        if share > _FOGGED_SHARE:
            fault = Cause.FOGGED if np.count_nonzero(plain & hidden) > judged / 2 else Cause.FROZEN
        elif share > _COVERED_SHARE:
            fault = Cause.COVERED
        if fault and fault is not Cause.FROZEN:
            fault = exposure_fault(light[self._judged > 0]) or fault
        return cv2.dilate(hidden.view(np.uint8), np.ones((7, 7), np.uint8)) > 0, fault

    def _around(self, values: np.ndarray) -> np.ndarray:
        """Each cell's mean over the 40 cm round it that is in view."""
        return cv2.blur(cv2.resize(values, None, fx=0.5, fy=0.5) * self._judged, (5, 5)) / self._share
