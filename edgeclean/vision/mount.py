"""Where the camera sits, worked out from its calibration, and what tilting it there does to the ground."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from edgeclean.vision.calibration import Calibration


class Mount(NamedTuple):
    x_m: float
    y_m: float
    height_m: float

    def turned(self, pitch_rad: float, yaw_rad: float = 0.0) -> np.ndarray:
        """From where ground appears to be to where it is, once the camera has tilted down and turned left."""
        cos, sin, height = math.cos(pitch_rad), math.sin(pitch_rad), self.height_m
        tilt = np.array([[cos, 0, -height * sin], [0, 1, 0], [sin / height, 0, cos]])
        cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
        back = np.array([[cos, -sin, self.x_m], [sin, cos, self.y_m], [0, 0, 1]])
        return back @ tilt @ np.array([[1, 0, -self.x_m], [0, 1, -self.y_m], [0, 0, 1]])

    def foresee(self, seen_m: Any, pitch_rad: Any, moved_m: Any, turn_rad: Any, next_pitch_rad: Any) -> np.ndarray:
        """Where ground that appears at the complex `seen_m` will appear, after the truck has moved and nodded.

        Fits compare this with where it did appear. Compared on the ground instead, any tilt that shrinks the
        ground would shrink the errors too, and seem right.
        """
        ground_m = (self._tilted(seen_m, pitch_rad) - moved_m) * np.exp(-1j * turn_rad)
        return self._tilted(ground_m, -next_pitch_rad)

    def _tilted(self, seen_m: Any, pitch_rad: Any) -> np.ndarray:
        foot_m, cos, sin = complex(self.x_m, self.y_m), np.cos(pitch_rad), np.sin(pitch_rad)
        ahead_m, left_m = (seen_m - foot_m).real, (seen_m - foot_m).imag
        return foot_m + (ahead_m * cos - self.height_m * sin + 1j * left_m) / (cos + ahead_m * sin / self.height_m)


def find_mount(calibration: Calibration) -> Mount | None:
    """Assumes square pixels and a centred lens, unless it is known. None if there is too little perspective."""
    homography = np.array(calibration.ground_to_pixels)
    if calibration.lens:
        rays = np.linalg.inv(calibration.lens.matrix()) @ homography
    else:
        rays = homography - np.outer(
            [(calibration.width_px - 1) / 2, (calibration.height_px - 1) / 2, 0], homography[2]
        )
        # The ground's axes are square to each other and equally long, which leaves one focal length.
        x, y = rays[:, 0], rays[:, 1]
        conditions = np.array([2 * x * y, x * x - y * y])
        flat, deep = conditions[:, :2].sum(axis=1), conditions[:, 2]
        if flat @ deep >= 0:
            return None
        rays[:2] *= math.sqrt(-(flat @ deep) / (flat @ flat))
    rays /= np.linalg.norm(rays[:, :2], axis=0).mean()
    x_m, y_m, height_m = -np.linalg.solve(np.column_stack([rays[:, :2], np.cross(*rays.T[:2])]), rays[:, 2])
    return Mount(float(x_m), float(y_m), float(height_m)) if 0.3 < height_m < 8 else None
