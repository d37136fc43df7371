"""From a frame to a sighting, with a segmenter on the top view."""

from __future__ import annotations

import cv2
import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.core.buffer import CELL_M, Sighting
from edgeclean.core.control import Blind
from edgeclean.core.faults import Cause
from edgeclean.core.odometry import Motion, Pose
from edgeclean.errors import InputError
from edgeclean.inference.model import REMEDY, ModelInfo
from edgeclean.profile import Profile
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.eyes import MARK_BGR, belief
from edgeclean.vision.flow import RoadFlow, grain, halved_grey
from edgeclean.vision.health import RoadHealth
from edgeclean.vision.mount import find_mount
from edgeclean.vision.pitch import PitchTracker
from edgeclean.vision.topview import PIXEL_M, TopView, place

_CELL_PX = round(CELL_M / PIXEL_M)
# Frames disagree about a place by a cell or so. Spreading each sighting lets them still add up.
SPREAD = np.ones((3, 3), np.uint8)
_FUSED = 1.2
"""Agreement among frames removes chance alarms, so the buffer can believe logits this much fainter than one photo."""
_FAR_WEIGHT = 0.2
_THRIFTY_CM2 = 60.0


def cell_weights(in_view: np.ndarray) -> np.ndarray:
    """Near cells count most, and a cell counts only if most of it is in view."""
    seen = in_view.reshape(len(in_view) // _CELL_PX, _CELL_PX, -1, _CELL_PX).mean(axis=(1, 3)) > 0.5
    return (seen * np.linspace(_FAR_WEIGHT, 1, len(seen))[:, None]).astype(np.float32)


class RoadEyes:
    def __init__(self, calibration: Calibration, profile: Profile, info: ModelInfo) -> None:
        if info.pixel_m != PIXEL_M:
            raise InputError(
                f"network.model is for {100 * info.pixel_m:g} cm a pixel, and the top view has {100 * PIXEL_M:g}. "
                f"{REMEDY}"
            )
        window = place(calibration, info.shape_px, profile.top_view.near_m, profile.top_view.centre_y_m)
        self.top_view = TopView(calibration, window)
        self._info, self._thoroughness = info, profile.thoroughness
        self.weights, self.to_ground = cell_weights(self.top_view.in_view), window.to_ground(CELL_M)
        self._health = RoadHealth(self.weights > 0)
        self._mount = find_mount(calibration) if profile.camera.follow_pitch else None
        self.tracker = PitchTracker(self._mount, RoadFlow(self.top_view)) if self._mount else None
        self._last_s: float | None = None
        self._mask = np.empty(info.shape_px, np.uint8)

    def blank(self) -> np.ndarray:
        return self.top_view.blank()

    def prepare(self, frame: Frame, out: np.ndarray) -> np.ndarray:
        return self.top_view.warp(frame, out)

    def read(self, time_s: float, picture: np.ndarray, output: np.ndarray, motion: Motion) -> Sighting | Blind:
        elapsed_s, self._last_s = time_s - (time_s if self._last_s is None else self._last_s), time_s
        step_m = motion.speed_mps * elapsed_s
        grey, to_ground = halved_grey(picture), self.to_ground
        hidden, fault = self._health.check(grey, abs(step_m))
        if self.tracker and self._mount:
            step = Pose().moved(step_m, step_m * motion.curvature, motion.pivot_m)
            self.tracker.follow(None if fault else grain(grey), elapsed_s, step)
            to_ground = self._mount.turned(self.tracker.pitch_rad) @ to_ground
            fault = fault or (Cause.KNOCKED if self.tracker.knocked else None)
        if fault:
            return Blind(time_s, fault)
        return Sighting(time_s, self.layers(output[0, 0], self.weights * ~hidden), to_ground)

    def layers(self, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rows, columns = weights.shape
        peaks = cv2.dilate(logits.reshape(rows, _CELL_PX, -1).max(axis=1), np.ones((1, _CELL_PX), np.uint8))
        peaks = peaks[:, _CELL_PX // 2 :: _CELL_PX]
        beliefs = belief(peaks, self._info.threshold_logit - _FUSED, self._thoroughness, span=4)
        np.greater(logits, self._info.threshold_logit, out=self._mask.view(bool))
        counts = self._mask.reshape(rows, _CELL_PX, -1).sum(axis=1, dtype=np.uint8).reshape(rows, columns, -1)
        area_cm2 = cv2.boxFilter(counts @ np.ones(_CELL_PX, np.float32), -1, (3, 3), normalize=False)
        if self._thoroughness < 0.5:
            beliefs *= area_cm2 >= _THRIFTY_CM2 * (1 - 2 * self._thoroughness) ** 2
        return cv2.merge([cv2.dilate(beliefs, SPREAD), cv2.dilate(area_cm2, SPREAD), weights])

    def marked(self, picture: np.ndarray, output: np.ndarray) -> np.ndarray:
        litter = (output[0, 0] > self._info.threshold_logit).view(np.uint8)
        halo = cv2.dilate(litter, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13)))
        outlines = cv2.findContours(halo, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return cv2.drawContours(picture.copy(), outlines, -1, MARK_BGR, 2, cv2.LINE_AA)
