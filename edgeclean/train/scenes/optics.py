"""What a camera and the warp do to a scene."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.camera.frame import Frame, to_bayer_rg
from edgeclean.train.scenes.canvas import between
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.topview import PIXEL_M, TopView, Window

SHEET_PX_PER_CM = 2
_RIGS = 32


@lru_cache(maxsize=None)
def _rig(number: int, size: int) -> tuple[np.ndarray, tuple[int, int], TopView]:
    """One of a fixed set of cameras, cropped to a square of road at some distance."""
    rng = np.random.default_rng(number)
    focal_px, height_m = between(rng, 1600, 4400), rng.uniform(2.2, 3.1)
    near_m = min(focal_px / 100 / between(rng, 2.6, 7), rng.uniform(7, 11))
    window = Window(near_m, 0.0, (size, size))
    camera = Calibration.pinhole(focal_px, 0, height_m, np.degrees(np.arctan2(height_m, near_m)))
    corners = camera.to_pixels(window.ground_m()[[0, 0, -1, -1], [0, -1, 0, -1]])
    origin = corners.min(axis=0) - 16
    width, height = ((corners.max(axis=0) + 16 - origin) // 8 * 8).astype(int).tolist()
    to_pixels = np.array([[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, 1]]) @ np.array(camera.ground_to_pixels)
    cropped = Calibration(width_px=width, height_px=height, ground_to_pixels=to_pixels.tolist())
    return to_pixels @ window.to_ground(PIXEL_M / SHEET_PX_PER_CM), (width, height), TopView(cropped, window)


def filmed(rng: Generator, sheet: np.ndarray) -> np.ndarray:
    """Photograph a scene drawn at SHEET_PX_PER_CM, as Bayer or JPEG, and warp it with the daemon's own code."""
    to_frame, frame_size, top_view = _rig(int(rng.integers(_RIGS)), len(sheet) // SHEET_PX_PER_CM)
    picture = cv2.warpPerspective(sheet, to_frame, frame_size, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.7:
        picture = cv2.GaussianBlur(picture, (3, 3), 0)
    if rng.random() < 0.5:
        return top_view.warp(Frame(0, to_bayer_rg(picture), "BayerRG"))
    return top_view.warp(Frame(0, compressed(rng, picture)))


def compressed(rng: Generator, picture: np.ndarray) -> np.ndarray:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def smeared(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """Motion blur along the road."""
    return cv2.GaussianBlur(picture, (1, 5), sigmaX=0, sigmaY=rng.uniform(0.4, 1.1))
