"""The litter buffer: a ring of cells fixed to the ground, which the truck moves through."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgeclean.core.odometry import Pose

CELL_M = 0.08
_BITS = 9
CELLS = 1 << _BITS
REACH_M = CELLS * CELL_M / 2
"""Ground within this distance of the truck never shares a cell."""
_FADE_S = 2.0
_TO_CELLS = np.diag([1 / CELL_M, 1 / CELL_M, 1])


@dataclass(frozen=True)
class Sighting:
    """What one frame says about a grid of ground."""

    time_s: float
    layers: np.ndarray
    """[row, column, 3] float32: belief in litter from 0 to 1; its area nearby in cm²; weight, 0 where unseen."""
    to_ground: np.ndarray
    """A homography from (column, row) to the vehicle frame at `time_s`."""


class Ground(NamedTuple):
    litter: np.ndarray
    unseen: np.ndarray
    area_cm2: np.ndarray


class LitterBuffer:
    """Each cell holds a weighted mean of its sightings, and which lap of the ring it belongs to."""

    def __init__(self, memory_s: float) -> None:
        self._memory_s, self.fade_s = memory_s, _FADE_S
        self._belief, self._area, self._weight = np.zeros((3, CELLS * CELLS), np.float32)
        self._seen_s = np.full(CELLS * CELLS, -np.inf)
        self._lap = np.zeros(CELLS * CELLS, np.int64)
        self._forgotten_s = -np.inf

    def forget(self, now_s: float) -> None:
        """Everything exposed until now becomes unseen."""
        self._forgotten_s = now_s

    def add(self, sighting: Sighting, pose: Pose) -> None:
        rows, columns = sighting.layers.shape[:2]
        to_cells = _TO_CELLS @ pose.matrix() @ sighting.to_ground
        corners = to_cells @ np.array([[-1, columns, -1, columns], [-1, -1, rows, rows], [1, 1, 1, 1]])
        corners = corners[:2] / corners[2]
        low = np.floor(corners.min(axis=1))
        size = np.minimum(corners.max(axis=1) - low + 1, CELLS).astype(int)
        to_patch = np.array([[1, 0, -low[0] - 0.5], [0, 1, -low[1] - 0.5], [0, 0, 1]]) @ to_cells
        patch = cv2.warpPerspective(sighting.layers, to_patch, size.tolist(), flags=cv2.INTER_NEAREST)
        seen = np.flatnonzero(patch[..., 2] > 0)
        belief, area, weight = patch.reshape(-1, 3).take(seen, axis=0).T
        y, x = np.divmod(seen, size[0])
        index, lap = _address(x + int(low[0]), y + int(low[1]))

        age_s = np.maximum(sighting.time_s - self._seen_s.take(index), 0).astype(np.float32)
        kept = np.exp(age_s * (-1 / self.fade_s)) * self._known(index, lap, sighting.time_s)
        total = weight + self._weight.take(index) * kept
        share = weight / total
        for means, values in ((self._belief, belief), (self._area, area)):
            before = means.take(index)
            means[index] = before + share * (values - before)
        self._weight[index], self._seen_s[index], self._lap[index] = total, sighting.time_s, lap

    def look(self, world_m: np.ndarray, now_s: float) -> Ground:
        """The ground at complex world points."""
        x, y = (np.floor(part * (1 / CELL_M)).astype(np.int64) for part in (world_m.real, world_m.imag))
        index, lap = _address(x, y)
        known = self._known(index, lap, now_s)
        return Ground(known & (self._belief.take(index) >= 0.5), ~known, self._area.take(index))

    def _known(self, index: np.ndarray, lap: np.ndarray, now_s: float) -> np.ndarray:
        oldest_s = max(now_s - self._memory_s, self._forgotten_s)
        return (self._lap.take(index) == lap) & (self._seen_s.take(index) > oldest_s)


def _address(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (y & CELLS - 1) << _BITS | x & CELLS - 1, (x >> _BITS << 32) + (y >> _BITS)
