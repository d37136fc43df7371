"""Where a simulated truck truly goes, and the litter that lies on its way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

import numpy as np

from edgeclean.core.odometry import Pose

STEP_S = 0.01
Curve = Callable[[np.ndarray], "np.ndarray | float"]


class Route:
    def __init__(self, seconds: float, speed: Curve, curvature: Curve = lambda _: 0.0) -> None:
        """`speed` is a function of time, and `curvature` of distance."""
        self.time_s = np.arange(round(seconds / STEP_S) + 1) * STEP_S
        self.speed_mps = speed(self.time_s) + 0 * self.time_s
        steps_m = self.speed_mps * STEP_S
        self.distance_m = np.cumsum(steps_m) - steps_m
        self.curvature = curvature(self.distance_m) + 0 * self.time_s
        turns_rad = steps_m * self.curvature
        self.heading_rad = np.cumsum(turns_rad) - turns_rad
        moves_m = steps_m * np.exp(1j * (self.heading_rad + turns_rad / 2))
        self.place_m = np.cumsum(moves_m) - moves_m

    def step(self, time_s: float) -> int:
        return min(max(round(time_s / STEP_S), 0), len(self.time_s) - 1)

    def pose(self, time_s: float) -> Pose:
        return Pose(complex(self.place_m[self.step(time_s)]), float(self.heading_rad[self.step(time_s)]))

    def beside(self, along_m: np.ndarray, left_m: np.ndarray) -> np.ndarray:
        steps = np.minimum(np.searchsorted(np.maximum.accumulate(self.distance_m), along_m), len(self.time_s) - 1)
        return self.place_m[steps] + 1j * left_m * np.exp(1j * self.heading_rad[steps])


@dataclass(frozen=True)
class Litter:
    """In order along the route."""

    along_m: np.ndarray
    place_m: np.ndarray
    """Where each piece is at `passed_s`."""
    passed_s: np.ndarray
    drift_mps: complex = 0j

    def at(self, time_s: float | np.ndarray, pieces: int | slice = slice(None)) -> np.ndarray:
        return self.place_m[pieces] + self.drift_mps * (time_s - self.passed_s[pieces])

    def ahead(self, route: Route, time_s: float, reach_m: float = 25) -> tuple[range, np.ndarray]:
        """The numbers of the pieces near the truck, and their places in the vehicle frame."""
        first, last = np.searchsorted(self.along_m, route.distance_m[route.step(time_s)] + np.array([0, reach_m]))
        pose = route.pose(time_s)
        return range(first, last), (self.at(time_s, slice(first, last)) - pose.place_m) * np.exp(-1j * pose.heading_rad)


def lay(route: Route, along_m: np.ndarray, left_m: np.ndarray, drift_mps: complex = 0j) -> Litter:
    order = np.argsort(along_m)
    passed_s = np.interp(along_m[order], np.maximum.accumulate(route.distance_m), route.time_s)
    return Litter(along_m[order], route.beside(along_m[order], left_m[order]), passed_s, drift_mps)


def scatter(route: Route, seed: int, spacing_m: float, half_width_m: float = 1.35, drift_mps: complex = 0j) -> Litter:
    """Clumps of one to three pieces, on average one every `spacing_m`."""
    rng, end_m = np.random.default_rng(seed), route.distance_m.max() - 3
    count = max(1, round((end_m - 14) / spacing_m))
    sizes = rng.integers(1, 4, count)
    along_m = np.repeat(14 + (np.arange(count) + rng.random(count)) * (end_m - 14) / count, sizes)
    left_m = np.repeat(rng.uniform(-half_width_m, half_width_m, count), sizes) + rng.normal(0, 0.15, len(along_m))
    return lay(route, along_m + rng.uniform(-1, 1, len(along_m)), left_m.clip(-half_width_m, half_width_m), drift_mps)
