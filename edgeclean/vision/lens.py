"""Lens distortion, in OpenCV's five-term model, and fitting it to chessboard photos."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Tuple

import cv2
import numpy as np
from pydantic import PositiveFloat, PositiveInt

from edgeclean.errors import InputError
from edgeclean.pictures import read_picture
from edgeclean.schema import Checked

_FEWEST_BOARDS = 5
_WORST_FIT_PX = 2.0


class Lens(Checked):
    version: int = 1
    size_px: Tuple[PositiveInt, PositiveInt]
    focal_px: Tuple[PositiveFloat, PositiveFloat]
    centre_px: Tuple[float, float]
    distortion: Tuple[float, float, float, float, float]
    error_px: float = 0.0
    boards: int = 0

    def matrix(self) -> np.ndarray:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def distort(self, ideal: np.ndarray) -> np.ndarray:
        """NaN past the radius at which the polynomial turns back, where it would mirror ground into the picture."""
        k1, k2, p1, p2, k3 = self.distortion
        x, y = np.moveaxis((ideal - self.centre_px) / self.focal_px, -1, 0)
        r2 = x * x + y * y
        turns = [root.real for root in np.roots([7 * k3, 5 * k2, 3 * k1, 1]) if root.imag == 0 and root.real > 0]
        radial = np.where(r2 < min(turns, default=np.inf), 1 + r2 * (k1 + r2 * (k2 + r2 * k3)), np.nan)
        u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        v = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return np.stack([u, v], axis=-1) * self.focal_px + self.centre_px

    def undistort(self, pixels: np.ndarray) -> np.ndarray:
        points, terms = pixels.reshape(-1, 1, 2).astype(float), np.array(self.distortion)
        ideal = cv2.undistortPoints(points, self.matrix(), terms, P=self.matrix()).reshape(pixels.shape)
        for _ in range(8):  # OpenCV stops after five rounds, which leaves pixels of error on a wide lens
            ideal = ideal + np.nan_to_num(pixels - self.distort(ideal))
        return ideal


def fit_lens(photos: Iterable[Path], corners: tuple[int, int]) -> Lens:
    """`corners` counts the board's inner corners, across and down."""
    found, size = [], None
    for path in photos:
        grey = read_picture(path, cv2.IMREAD_GRAYSCALE)
        size = size or grey.shape[::-1]
        if np.abs(np.subtract(size, grey.shape[::-1])).max() > 1:
            raise InputError(f"{path} is not the size of the other photos. Take them all with the camera as fitted.")
        seen, points = cv2.findChessboardCorners(
            grey, corners, flags=cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
        )
        if seen:
            square_px = np.linalg.norm(np.diff(points.reshape(corners[1], corners[0], 2), axis=1), axis=2).min()
            window = (int(np.clip(square_px / 3, 3, 11)),) * 2
            found.append(cv2.cornerSubPix(grey, points, window, (-1, -1), (cv2.TERM_CRITERIA_COUNT, 30, 0)))
    if len(found) < _FEWEST_BOARDS or size is None:
        raise InputError(
            f"A board of {corners[0]} x {corners[1]} inner corners is whole in only {len(found)} of the photos, and "
            f"{_FEWEST_BOARDS} are needed. Check --corners, or take more photos."
        )
    board = np.zeros((corners[0] * corners[1], 3), np.float32)
    board[:, :2] = np.mgrid[: corners[0], : corners[1]].T.reshape(-1, 2)
    error, matrix, terms, turns, _ = cv2.calibrateCamera([board] * len(found), found, size, np.eye(3), np.zeros(5))
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    if error > _WORST_FIT_PX or np.ptp(normals, axis=0).max() < 0.15:
        raise InputError(
            f"The photos do not fix the lens (error {error:.1f} px). Keep the board flat and sharp, and tilt it "
            "differently in each photo."
        )
    focal, centre = matrix.diagonal()[:2].tolist(), matrix[:2, 2].tolist()
    shape = {"size_px": size, "focal_px": focal, "centre_px": centre, "distortion": terms.ravel().tolist()}
    return Lens.model_validate({**shape, "error_px": error, "boards": len(found)})
