"""The core alone on a simulated drive, given true litter masks, as fast as it will go."""

from __future__ import annotations

import math
from collections import deque
from typing import Iterator

import numpy as np

from edgeclean.core.buffer import Sighting
from edgeclean.core.control import TICK_S, Core, Decision
from edgeclean.core.signals import Reading
from edgeclean.inference.model import ModelInfo
from edgeclean.profile import Profile
from edgeclean.sim.route import Litter, Route
from edgeclean.sim.score import Judge, Score
from edgeclean.sim.truck import PERIOD_S
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.road import RoadEyes
from edgeclean.vision.topview import PIXEL_M, SHAPE_PX

_LATENCY_S = 0.05


class Trial:
    def __init__(self, profile: Profile, calibration: Calibration, route: Route, litter: Litter) -> None:
        self.profile, self.route, self.litter, self.core = profile, route, litter, Core(profile)
        self._eyes = RoadEyes(calibration, profile, ModelInfo(kind="segmenter", network="truth", shape_px=SHAPE_PX))
        self._logits = np.full(SHAPE_PX, -9, np.float32)
        self._clean = self._eyes.layers(self._logits, self._eyes.weights)

    def in_view(self, ground_m: np.ndarray) -> np.ndarray:
        rows, columns = self._pixels(ground_m)
        inside = (rows >= 0) & (rows < SHAPE_PX[0]) & (columns >= 0) & (columns < SHAPE_PX[1])
        return inside & self._eyes.top_view.in_view[rows * inside, columns * inside]

    def _pixels(self, ground_m: np.ndarray) -> np.ndarray:
        window = self._eyes.top_view.window
        return (np.array([window.far_m - ground_m.real, window.left_m - ground_m.imag]) // PIXEL_M).astype(int)

    def sighting(self, time_s: float) -> Sighting:
        """Each piece is 3 cm square."""
        ground_m, layers = self.litter.ahead(self.route, time_s)[1], self._clean
        spots = self._pixels(ground_m[self.in_view(ground_m)]).T
        if len(spots):
            for row, column in spots:
                self._logits[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 9
            layers = self._eyes.layers(self._logits, self._eyes.weights)
            self._logits[:] = -9
        return Sighting(time_s, layers, self._eyes.to_ground)

    def decisions(self) -> Iterator[Decision]:
        """Steering at 50 Hz; speed, gear, the switch and frames at 10 Hz."""
        route, core, vehicle = self.route, self.core, self.profile.vehicle
        waiting: deque[Sighting] = deque()
        for beat in range(int(route.time_s[-1] / PERIOD_S) + 1):
            now_s, step = beat * PERIOD_S, route.step(beat * PERIOD_S)
            speed_mps = float(route.speed_mps[step])
            steering_rad = math.atan(route.curvature[step] * vehicle.wheelbase_m) * vehicle.steering_ratio
            core.hear(Reading("steering", now_s, steering_rad))
            if beat % 5 == 0:
                for name, value in (
                    ("gear", math.copysign(1, speed_mps)),
                    ("speed", abs(speed_mps)),
                    ("sweep_switch", 1),
                ):
                    core.hear(Reading(name, now_s, value))
                waiting.append(self.sighting(now_s))
            if waiting and waiting[0].time_s + _LATENCY_S <= now_s:
                core.see(waiting.popleft(), now_s)
            if beat % round(TICK_S / PERIOD_S) == 0:
                yield core.tick(now_s)

    def run(self) -> Score:
        times_s, percents = zip(*((decision.motion.time_s, decision.percents) for decision in self.decisions()))
        return Judge(self.route, self.profile.actuators, times_s, percents).score(self.litter, self.in_view)
