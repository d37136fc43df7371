"""From a frame to a sighting, with a detector in the camera's own view."""

from __future__ import annotations

import cv2
import numpy as np

from edgeclean.camera.frame import Frame, to_bgr
from edgeclean.core.buffer import CELL_M, Sighting
from edgeclean.core.control import Blind
from edgeclean.core.faults import Cause
from edgeclean.core.odometry import Motion
from edgeclean.inference.model import ModelInfo
from edgeclean.profile import Profile
from edgeclean.vision.boxes import drawn, find_boxes, fit_scale, letterbox
from edgeclean.vision.calibration import Calibration, project
from edgeclean.vision.eyes import belief
from edgeclean.vision.health import exposure_fault
from edgeclean.vision.topview import place

_SHAPE_CM = (960, 960)
_SMALLEST_PX_PER_M = 45
"""Beyond this a 20 cm bottle is under 9 input pixels long, so no box does not mean clean water."""
_LEAST_CONTRAST = 3.0


class WaterEyes:
    def __init__(self, calibration: Calibration, profile: Profile, info: ModelInfo) -> None:
        self._calibration, self._info, self._thoroughness = calibration, info, profile.thoroughness
        self._scale = fit_scale((calibration.height_px, calibration.width_px), info.shape_px)
        window = place(calibration, _SHAPE_CM, profile.top_view.near_m, profile.top_view.centre_y_m)
        self._to_ground = window.to_ground(CELL_M)
        pixels = calibration.to_pixels(window.ground_m(CELL_M))
        px_per_m = np.linalg.norm(np.gradient(pixels, axis=1), axis=2) * self._scale / CELL_M
        # A piece that the frame's edge cuts may get no box, so the edge says nothing.
        sharp = calibration.inside(pixels) & (px_per_m > _SMALLEST_PX_PER_M)
        sharp = cv2.erode(sharp.view(np.uint8), np.ones((3, 3), np.uint8))
        self._weights = (sharp * np.linspace(0.2, 1, len(sharp))[:, None]).astype(np.float32)
        self._earlier = np.empty(0)

    def blank(self) -> np.ndarray:
        return np.empty((*self._info.shape_px, 3), np.uint8)

    def prepare(self, frame: Frame, out: np.ndarray) -> np.ndarray:
        self._calibration.check_size(frame.pixels.shape)
        return letterbox(to_bgr(frame.pixels, frame.layout), out)

    def read(self, time_s: float, picture: np.ndarray, output: np.ndarray, motion: Motion) -> Sighting | Blind:
        fault = self._fault(picture, motion)
        if fault:
            return Blind(time_s, fault)
        boxes = find_boxes(output, self._info.threshold_logit - 5)
        left, _, right, bottom = boxes.corners.T / self._scale
        ends_m = self._calibration.to_ground(np.stack([np.stack([u, bottom], 1) for u in (left, right)], 1) - 0.5)
        cells = project(np.linalg.inv(self._to_ground), ends_m.mean(axis=1))
        beliefs = belief(boxes.logits, self._info.threshold_logit, self._thoroughness, span=8)
        sure, area_cm2 = np.zeros((2, *self._weights.shape), np.float32)
        for cell, (one, other), value in zip(cells[::-1], ends_m[::-1], beliefs[::-1].tolist()):  # the surest last
            if np.abs(cell).max() < 1000:
                width_m = min(float(np.linalg.norm(one - other)), 2.0)
                # Waves and the boat's pitch blur a waterline's range far more than its bearing.
                axes = round((width_m / 2 + 0.2) / CELL_M), round((0.25 + 0.04 * one[0]) / CELL_M)
                for layer, level in ((sure, value), (area_cm2, (100 * width_m) ** 2 / 3)):
                    cv2.ellipse(layer, cell.round().astype(int).tolist(), axes, 0, 0, 360, (level,), -1)
        return Sighting(time_s, cv2.merge([sure, area_cm2, self._weights]), self._to_ground)

    def _fault(self, picture: np.ndarray, motion: Motion) -> Cause | None:
        """Calm water has no grain to judge by, so only the whole picture is judged."""
        height, width = (int(side * self._scale) for side in (self._calibration.height_px, self._calibration.width_px))
        grey = picture[:height:8, :width:8, 1].copy()
        frozen, self._earlier = motion.speed_mps and np.array_equal(grey, self._earlier), grey
        return exposure_fault(grey) or (
            Cause.FOGGED if grey.std() < _LEAST_CONTRAST else Cause.FROZEN if frozen else None
        )

    def marked(self, picture: np.ndarray, output: np.ndarray) -> np.ndarray:
        return drawn(picture, find_boxes(output, self._info.threshold_logit), self._info)
