"""How the road moved between two top views."""

from __future__ import annotations

import cv2
import numpy as np

from edgeclean.vision.calibration import project
from edgeclean.vision.topview import PIXEL_M, TopView

STEP_M = 2 * PIXEL_M
_HALF_PATCH = (12, 24)
_SIDEWAYS_PX = 4
_HIGH_PASS = np.array([[-0.2], [-0.2], [0.8], [-0.2], [-0.2]], np.float32)
_LEAST_LIKENESS = 0.3
_BACKWARD = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR


def halved_grey(view: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), None, fx=0.5, fy=0.5).astype(np.float32)


def grain(grey: np.ndarray) -> np.ndarray:
    """Detail along the road. Lines and tyre marks look the same after the truck has moved, so they are left out."""
    return cv2.filter2D(grey, -1, _HIGH_PASS)


class RoadFlow:
    def __init__(self, top_view: TopView) -> None:
        self._to_ground = top_view.window.to_ground(STEP_M)
        self._from_ground = np.linalg.inv(self._to_ground)
        in_view = top_view.in_view[::2, ::2].astype(np.uint8)
        whole = np.ones(2 * np.array(_HALF_PATCH) + 7, np.uint8)
        self._usable = cv2.erode(in_view, whole, borderValue=(0,)) > 0
        rows, columns = in_view.shape
        spots = [(columns // 2 + side, row) for row in np.linspace(0.2 * rows, 0.91 * rows, 3) for side in (-32, 32)]
        self._spots = np.array(spots, int).tolist()
        self.spots_m = project(self._to_ground, np.array(self._spots))

    def match(self, before: np.ndarray, now: np.ndarray, expected: np.ndarray, reach_m: np.ndarray) -> np.ndarray:
        """[pairs, (before, now), (x, y)] of the same ground in two `grain` pictures, where it appears to be.

        `expected` is the homography foreseen from now back to before; each spot is sought within `reach_m` of it.
        """
        back = self._from_ground @ expected @ self._to_ground
        (tall, wide), pairs = _HALF_PATCH, []
        origins = cv2.perspectiveTransform(np.array([self._spots], float), back)[0].tolist()
        for (column, row), origin, reach in zip(self._spots, origins, (reach_m / STEP_M).tolist()):
            inside = 0 <= origin[1] < len(now) and 0 <= origin[0] < now.shape[1]
            if not (inside and self._usable[row, column] and self._usable[int(origin[1]), int(origin[0])]):
                continue
            to_patch = back @ np.array([[1, 0, column - wide], [0, 1, row - tall], [0, 0, 1]])
            patch = cv2.warpPerspective(before, to_patch, (2 * wide, 2 * tall), flags=_BACKWARD)
            top, left = max(row - tall - int(reach), 0), max(column - wide - _SIDEWAYS_PX, 0)
            area = now[top : row + tall + int(reach), left : column + wide + _SIDEWAYS_PX]
            likeness = cv2.matchTemplate(area, patch, cv2.TM_CCORR_NORMED)
            _, best, _, (x, y) = cv2.minMaxLoc(likeness)
            if best > _LEAST_LIKENESS and 0 < x < likeness.shape[1] - 1 and 0 < y < len(likeness) - 1:
                found = (
                    left + wide + x + _peak(likeness[y, x - 1 : x + 2]),
                    top + tall + y + _peak(likeness[y - 1 : y + 2, x]),
                )
                pairs.append((origin, found))
        return np.array(pairs).reshape(-1, 2, 2) @ self._to_ground[:2, :2].T + self._to_ground[:2, 2]


def _peak(three: np.ndarray) -> float:
    low, middle, high = three.tolist()
    return (high - low) / (2 * (2 * middle - low - high) + 1e-9)
