"""Judging a simulated drive by the truth: what was collected, and what perfect sight would have needed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Sequence

import numpy as np

from edgeclean.profile import Tool
from edgeclean.sim.route import STEP_S, Litter, Route

LAPSE_S = 0.25
"""A request older than this has lapsed, and the truck runs the tool at full power."""
_WORKING_PERCENT = 50


@dataclass(frozen=True)
class Score:
    collected: np.ndarray
    """For each piece: 1, 0, or NaN if no tool passed over it."""
    running: np.ndarray
    """[tool, step]; so is `needed`."""
    needed: np.ndarray
    unseen_swept: float
    energy_saved: float
    """With any request counted as full power."""
    ideal_saved: float

    @property
    def headline(self) -> str:
        got, reachable = int(np.nansum(self.collected)), np.count_nonzero(~np.isnan(self.collected))
        return f"{got} of {reachable} pieces collected, {self.energy_saved:.0%} of the energy saved"


class Judge:
    def __init__(
        self, route: Route, tools: Sequence[Tool], times_s: Sequence[float], percents: Sequence[Sequence[float]]
    ) -> None:
        self._route, self._tools = route, tools
        latest = np.searchsorted(times_s, route.time_s + 1e-9) - 1
        fresh = (latest >= 0) & (route.time_s - np.asarray(times_s)[latest] <= LAPSE_S)
        self._levels = np.where(fresh, np.asarray(percents)[latest].T, 100)
        self._needed = np.zeros(self._levels.shape, bool)
        self._furthest_m = np.maximum.accumulate(route.distance_m)

    def score(self, litter: Litter, in_view: Callable[[np.ndarray], np.ndarray] | None = None) -> Score:
        """`in_view` says which complex points in the vehicle frame the camera sees. Other ground counts as needed."""
        collected = []
        for number, along_m in enumerate(litter.along_m):
            steps = self._around(along_m)
            collected.append(self._served(litter.at(self._route.time_s[steps], number), steps))
        swept = list(self._unseen(in_view)) if in_view else []
        powers_w = np.array([tool.power_w for tool in self._tools])
        running = self._levels > 0
        saved, ideal = (1 - float(on.mean(axis=1) @ powers_w / powers_w.sum()) for on in (running, self._needed))
        return Score(np.array(collected), running, self._needed, float(np.nanmean(swept or [1])), saved, ideal)

    def _around(self, along_m: float, behind_m: float = 6) -> slice:
        first, last = np.searchsorted(self._furthest_m, (along_m - behind_m, along_m + 2))
        return slice(first, last)

    def _relative(self, world_m: np.ndarray | complex, steps: slice) -> np.ndarray:
        return (world_m - self._route.place_m[steps]) * np.exp(-1j * self._route.heading_rad[steps])

    def _served(self, world_m: np.ndarray | complex, steps: slice) -> float:
        """Whether every tool that this point needs was working as it crossed. A tool cannot start before the truck."""
        seen_m, crossings = self._relative(world_m, steps), {}
        for tool in self._tools:
            passed = np.flatnonzero((seen_m.real[:-1] > tool.x_m) & (seen_m.real[1:] <= tool.x_m))
            if not len(passed):
                return np.nan
            crossings[tool.name] = passed[0] + 1
        first = next((t for t in self._tools if abs(seen_m.imag[crossings[t.name]] - t.y_m) <= t.width_m / 2), None)
        if first is None:
            return np.nan
        verdicts = []
        for number, tool in enumerate(self._tools):
            if tool is first or first.name in tool.collects_from:
                step = steps.start + crossings[tool.name]
                starting = slice(max(step - round(tool.start_s / STEP_S), 0), step + 1)
                self._needed[number, starting] = True
                excused = self._route.speed_mps[max(starting.start - 20, 0) : step].min() < 0.05 or starting.start < 20
                verdicts.append(
                    1.0 if (self._levels[number, starting] >= _WORKING_PERCENT).all() else np.nan if excused else 0.0
                )
        return 0.0 if 0.0 in verdicts else float(np.mean(verdicts))

    def _unseen(self, in_view: Callable[[np.ndarray], np.ndarray]) -> list[float]:
        route, verdicts = self._route, []
        for step in np.unique(np.searchsorted(self._furthest_m, np.arange(0.1, self._furthest_m[-1], 0.25))):
            pose, along_m = route.pose(route.time_s[step]), self._furthest_m[step]
            earlier = slice(self._around(along_m, 20).start, step, 10)
            for tool in self._tools:
                for edge_m in (tool.y_m - tool.width_m / 2 + 0.1, tool.y_m + tool.width_m / 2 - 0.1):
                    world_m = pose.to_world(tool.x_m + 1j * edge_m)
                    if not in_view(self._relative(world_m, earlier)).any():
                        verdicts.append(self._served(world_m, self._around(along_m + tool.x_m)))
        return verdicts
