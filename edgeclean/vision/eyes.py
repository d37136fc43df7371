"""The interface between a frame and a sighting, on either side of the network."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.core.buffer import Sighting
from edgeclean.core.control import Blind
from edgeclean.core.odometry import Motion


class Eyes(Protocol):
    def blank(self) -> np.ndarray:
        """A picture for `prepare` to write to."""

    def prepare(self, frame: Frame, out: np.ndarray) -> np.ndarray:
        """The BGR picture that the network looks at. One other thread may call it, ahead of `read`."""

    def read(self, time_s: float, picture: np.ndarray, output: np.ndarray, motion: Motion) -> Sighting | Blind:
        """What the network's output says about the ground. Call it in order of time."""

    def marked(self, picture: np.ndarray, output: np.ndarray) -> np.ndarray:
        """A copy of the picture with litter marked, for people."""


MARK_BGR = (40, 110, 255)


def belief(logits: np.ndarray, threshold_logit: float, thoroughness: float, span: float) -> np.ndarray:
    """0.5 at the model's threshold when `thoroughness` is 0.5; more thorough believes fainter things.

    `span` is how many logits the threshold moves from one end of `thoroughness` to the other.
    """
    return 0.5 + 0.5 * np.tanh((logits - np.float32(threshold_logit - span * (thoroughness - 0.5))) / 2)
