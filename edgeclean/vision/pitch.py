"""Following the camera's pitch from the way the road moves, and noticing when it has been knocked.

A nod moves far ground much more than near ground, which gives each change of pitch precisely. A lasting tilt
makes far ground seem to pass at another speed than near ground, which gives the pitch itself, roughly. A Kalman
filter joins the two.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from edgeclean.core.odometry import Pose
from edgeclean.vision.flow import RoadFlow
from edgeclean.vision.mount import Mount

KNOCKED_PITCH_DEG, KNOCKED_YAW_DEG = 3.0, 2.0
_NOD_RAD, _NOD_S = math.radians(0.7), 0.09
_MATCH_M = 0.007
_OUTLIER_M = 0.04
_NUDGE, _LINEAR_RAD = 1e-6, math.radians(0.15)
_LONGEST_GAP_S = 0.3
_LOST_M = 12.0
_NOW, _BEFORE, _LEVEL, _SCALE, _YAW = range(5)
_START_SPREAD = np.array([math.radians(1), 0, math.radians(0.7), 0.03, math.radians(0.3)])
_WANDER_PER_S = np.diag([0, 0, math.radians(0.03), 0.0005, math.radians(0.1)]) ** 2
_CARRIED = np.eye(5)[[_NOW, _NOW, _LEVEL, _SCALE, _YAW]]
_NUDGES = _NUDGE * np.eye(6, 5, -1)


class PitchTracker:
    def __init__(self, mount: Mount, flow: RoadFlow) -> None:
        self._mount, self._flow = mount, flow
        self._lever_m = mount.height_m + (flow.spots_m[:, 0] - mount.x_m) ** 2 / mount.height_m
        self._state, self._spread = np.zeros(5), np.diag(_START_SPREAD**2)
        self._before: np.ndarray | None = None
        self._lost_m = self._lasting_rad = 0.0

    @property
    def pitch_rad(self) -> float:
        return float(self._state[_NOW])

    @property
    def earlier_pitch_rad(self) -> float:
        """At the frame before, with hindsight."""
        return float(self._state[_BEFORE])

    @property
    def knocked(self) -> bool:
        """Also true when a clear picture has long failed to move as the truck does."""
        tilted = abs(self._lasting_rad) > math.radians(KNOCKED_PITCH_DEG)
        return tilted or abs(self._state[_YAW]) > math.radians(KNOCKED_YAW_DEG) or self._lost_m > _LOST_M

    def follow(self, grain: np.ndarray | None, elapsed_s: float, step: Pose) -> np.ndarray:
        """Returns the matched pairs that were used.

        `step` is the truck's pose in its frame at the last call. `grain` is None for a frame that showed nothing.
        """
        before, self._before = self._before, grain
        self._predict(min(elapsed_s, 2.0))
        if before is None or grain is None or elapsed_s > _LONGEST_GAP_S:
            return np.empty((0, 2, 2))
        earlier_rad = self.earlier_pitch_rad
        expected = self._mount.turned(-earlier_rad) @ step.matrix() @ self._mount.turned(earlier_rad)
        reach_m = 0.08 + 0.3 * abs(step.place_m) + self._lever_m * (0.12 * min(elapsed_s, 0.12))
        pairs = self._correct(self._flow.match(before, grain, expected, reach_m), step)
        self._lost_m = min(max(self._lost_m + abs(step.place_m) * (-3 if len(pairs) else 1), 0), 1.5 * _LOST_M)
        self._lasting_rad += (self.pitch_rad - self._lasting_rad) * min(elapsed_s, 1.0)
        return pairs

    def _predict(self, elapsed_s: float) -> None:
        kept, change, noise = math.exp(-elapsed_s / _NOD_S), _CARRIED.copy(), _WANDER_PER_S * elapsed_s
        change[_NOW, _NOW], change[_NOW, _LEVEL], noise[_NOW, _NOW] = kept, 1 - kept, _NOD_RAD**2 * (1 - kept**2)
        self._state, self._spread = change @ self._state, change @ self._spread @ change.T + noise

    def _correct(self, pairs: np.ndarray, step: Pose) -> np.ndarray:
        """An iterated update, which drops the worst pair until the rest agree."""
        state, distance_m, rounds = self._state, step.place_m.real, 0
        while len(pairs) >= 4:
            before, now = (pairs @ (1, 1j)).T
            tried = (state + _NUDGES).T[..., None]
            place_m = step.place_m + distance_m * (tried[_SCALE] + 1j * tried[_YAW])
            foreseen = self._mount.foresee(before, tried[_BEFORE], place_m, step.heading_rad, tried[_NOW]).view(float)
            slopes = (foreseen[1:] - foreseen[0]).T / _NUDGE
            # Errors in this one step's length, sideslip and turn are shared by all pairs.
            turn_rad, ones = abs(step.heading_rad), np.ones(len(now))
            errors = (
                (0.003 + 0.015 * abs(distance_m)) * ones,
                1j * (0.003 + turn_rad) * ones,
                1j * (0.001 + 0.2 * turn_rad) * now,
            )
            shared = np.array(errors).view(float)
            noise = shared.T @ shared + _MATCH_M**2 * np.eye(2 * len(now))
            surprise = pairs[:, 1].ravel() - foreseen[0] + slopes @ (state - self._state)
            weights = cv2.invert(slopes @ self._spread @ slopes.T + noise, flags=cv2.DECOMP_CHOLESKY)[1]
            gain = self._spread @ slopes.T @ weights
            state, rounds = self._state + gain @ surprise, rounds + 1
            left_m = np.abs(_MATCH_M**2 * weights @ surprise).reshape(-1, 2).max(axis=1)
            if left_m.max() > _OUTLIER_M:
                pairs = np.delete(pairs, left_m.argmax(), axis=0)
            elif rounds > 1 or abs(state[_NOW] - self._state[_NOW]) < _LINEAR_RAD:
                self._state, self._spread = state, self._spread - gain @ slopes @ self._spread
                self._spread = (self._spread + self._spread.T) / 2
                return pairs
        return pairs[:0]
