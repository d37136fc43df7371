"""A back end and the eyes that suit its model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.core.buffer import Sighting
from edgeclean.core.control import Blind
from edgeclean.core.faults import Cause
from edgeclean.core.odometry import Motion
from edgeclean.errors import BadOutputError
from edgeclean.inference.model import Backend
from edgeclean.profile import Profile
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.eyes import Eyes
from edgeclean.vision.road import RoadEyes
from edgeclean.vision.water import WaterEyes


class Glimpse(NamedTuple):
    """A frame's pictures, for people."""

    frame: Frame
    marked: np.ndarray


class Perception:
    def __init__(self, backend: Backend, calibration: Calibration, profile: Profile) -> None:
        self._backend, self._tensor = backend, backend.info.empty_input()
        kind = RoadEyes if backend.info.kind == "segmenter" else WaterEyes
        self.eyes: Eyes = kind(calibration, profile, backend.info)
        self.output: np.ndarray | None = None

    def perceive(self, time_s: float, picture: np.ndarray, motion: Motion) -> Sighting | Blind:
        """`picture` comes from `eyes.prepare`."""
        try:
            self.output = self._backend.infer(self._backend.info.normalise(picture, self._tensor))
        except BadOutputError:
            self.output = None
            return Blind(time_s, Cause.BAD_OUTPUT)
        return self.eyes.read(time_s, picture, self.output, motion)

    def glimpse(self, frame: Frame, picture: np.ndarray) -> Glimpse:
        """Of the frame just perceived."""
        return Glimpse(frame, picture.copy() if self.output is None else self.eyes.marked(picture, self.output))
