"""Where each camera pixel lies on the ground, and the file that stores it."""

from __future__ import annotations

from pathlib import Path
from typing import Optional, Tuple

import numpy as np
from pydantic import PositiveInt, model_validator

from edgeclean.errors import InputError
from edgeclean.files import write_whole
from edgeclean.schema import Checked, load_json
from edgeclean.vision.lens import Lens

Row = Tuple[float, float, float]


class Calibration(Checked):
    version: int = 1
    width_px: PositiveInt
    height_px: PositiveInt
    ground_to_pixels: Tuple[Row, Row, Row]
    """A homography from the vehicle frame, signed so that ground in front of the lens has a positive third term."""
    lens: Optional[Lens] = None
    """If given, the homography leads to the pixels of a lens without this one's distortion."""
    error_cm: Optional[float] = None

    @model_validator(mode="after")
    def _invertible(self) -> Calibration:
        if np.linalg.matrix_rank(np.array(self.ground_to_pixels)) < 3:
            raise ValueError("ground_to_pixels maps the ground to a line")
        return self

    def to_pixels(self, ground_m: np.ndarray) -> np.ndarray:
        """[..., (x, y)] to [..., (u, v)]; NaN behind the lens."""
        ideal = project(np.array(self.ground_to_pixels), ground_m)
        return self.lens.distort(ideal) if self.lens else ideal

    def to_ground(self, pixels: np.ndarray) -> np.ndarray:
        """[..., (u, v)] to [..., (x, y)]; NaN above the horizon."""
        ideal = self.lens.undistort(pixels) if self.lens else pixels
        return project(np.linalg.inv(np.array(self.ground_to_pixels)), ideal)

    def inside(self, pixels: np.ndarray) -> np.ndarray:
        u, v = pixels[..., 0], pixels[..., 1]
        return (u >= 0) & (u <= self.width_px - 1) & (v >= 0) & (v <= self.height_px - 1)

    def check_size(self, shape: tuple[int, ...]) -> None:
        if shape[:2] != (self.height_px, self.width_px):
            raise InputError(
                f"The frame is {shape[1]} x {shape[0]} but the calibration is for {self.width_px} x {self.height_px}. "
                "Set the camera to that size, or run `edgeclean calibrate` again."
            )

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Calibration:
        return load_json(cls, path, "Make it with `edgeclean calibrate`.")

    @classmethod
    def pinhole(
        cls, focal_px: float, x_m: float, height_m: float, tilt_deg: float, size_px: tuple[int, int] = (1920, 1200)
    ) -> Calibration:
        """An ideal camera on the centre line, looking forward and `tilt_deg` down."""
        tilt = np.radians(tilt_deg)
        depth = np.array([np.cos(tilt), 0, height_m * np.sin(tilt) - x_m * np.cos(tilt)])
        down = np.array([-np.sin(tilt), 0, height_m * np.cos(tilt) + x_m * np.sin(tilt)])
        right = np.array([0, -1, 0])
        rows = [focal_px * axis + (size - 1) / 2 * depth for axis, size in zip((right, down), size_px)]
        return cls(width_px=size_px[0], height_px=size_px[1], ground_to_pixels=np.array([*rows, depth]).tolist())


def project(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a homography to [..., 2]; NaN where the third term is not positive."""
    a, b = points[..., 0], points[..., 1]
    u, v, depth = (row[0] * a + row[1] * b + row[2] for row in matrix)
    depth = np.where(depth > 1e-9, depth, np.nan)
    return np.stack([u / depth, v / depth], axis=-1)
