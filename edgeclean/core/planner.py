"""When each tool must run, and how hard, so that it is working as litter reaches it."""

from __future__ import annotations

import cmath
import math
from collections import deque
from functools import lru_cache, partial
from typing import NamedTuple, Sequence

import numpy as np

from edgeclean.core.buffer import CELL_M, REACH_M, LitterBuffer
from edgeclean.core.odometry import STILL_MPS, Motion
from edgeclean.profile import Tool

SPARE_ACCELERATION_MPS2 = 0.15
"""Allowed for on top of what is measured."""
SHORTEST_SPELL_S = 0.4
UNSTEERED_MARGIN = 0.05
"""With no steering or yaw signal, side margins grow by this for each metre of lead, and by half a metre."""
_PULL_AWAY_MPS2 = 1.0
_PULL_AWAY_S = 15.0
_BRIM_M = 0.12
"""Unseen ground under only this much of a tool's edge is not worth running it for. Cells blur half of it."""
_EASE_OFF_S, _UNSEEN_HOLD_S = 1.0, 0.15
_FULL_PIECE_CM2, _FULL_COVER_M2 = 250.0, 2.5


class Need(NamedTuple):
    percent: float
    litter_here: bool
    """Litter is crossing the tool's own width now."""


def path(motion: Motion, along_m: np.ndarray, bending: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The pivot's world position and unit direction after each distance, which rise in steps of CELL_M."""
    heading = motion.pose.heading_rad + motion.curvature * along_m + bending / 2 * np.maximum(along_m, 0) ** 2
    direction = np.exp(1j * heading)
    places = (np.cumsum(direction) - direction / 2) * CELL_M
    return places - places[np.searchsorted(along_m, 0)] + motion.pose.to_world(motion.pivot_m), direction


class Planner:
    def __init__(self, tools: Sequence[Tool], buffer: LitterBuffer, pivot_m: float) -> None:
        self._tools, self._buffer, self._pivot_m = tools, buffer, pivot_m
        self._across = lru_cache(1024)(partial(_across, tools, pivot_m))
        self._served = [_served(tools, number) for number in range(len(tools))]
        self._spells = [_Spell() for _ in tools]
        self._peaks: deque[tuple[float, float]] = deque()
        self._stood_s = -math.inf

    def note(self, motion: Motion) -> None:
        """Call every tick, to keep the recent top speed."""
        if motion.speed_mps <= STILL_MPS:
            self._stood_s = motion.time_s
        while self._peaks and self._peaks[-1][1] <= motion.speed_mps:
            self._peaks.pop()
        self._peaks.append((motion.time_s, motion.speed_mps))
        while self._peaks[0][0] < motion.time_s - _PULL_AWAY_S:
            self._peaks.popleft()

    def plan(
        self, motion: Motion, trend: tuple[float, float], steered: bool, allowed: Sequence[bool], sent: Sequence[float]
    ) -> list[Need]:
        """`allowed` is false for a tool that the driver has off, and `sent` is each tool's last request."""
        now_s, speed_mps, (acceleration, bending) = motion.time_s, motion.speed_mps, trend
        acceleration = max(acceleration, 0) + SPARE_ACCELERATION_MPS2
        if now_s < self._stood_s + 1 or speed_mps < 0.6 * self._peaks[0][1]:
            acceleration = max(acceleration, _PULL_AWAY_MPS2)
        leads_m = [speed_mps * t.start_s + acceleration * t.start_s**2 / 2 + t.margin_m for t in self._tools]
        bridge_m = speed_mps * (SHORTEST_SPELL_S + 0.1)
        behind = math.ceil(max(tool.margin_m for tool in self._tools) / CELL_M)
        along_m = np.arange(-behind, min(max(leads_m) + bridge_m, REACH_M) / CELL_M + 1) * CELL_M
        # While the wheel is turning, litter may come by either path. The second is the likelier.
        turning = abs(bending) * max(leads_m) ** 3 / 6 > CELL_M / 4
        paths = [path(motion, along_m, rate) for rate in ((0.0, bending) if turning else (0.0,))]
        places, directions = (np.stack(part)[..., None] for part in zip(*paths))

        needs = []
        for number, (tool, lead_m, spell) in enumerate(zip(self._tools, leads_m, self._spells)):
            running = sent[number] > max(tool.idle_percent, tool.dust_percent)
            side_m = tool.side_margin_m + (0 if steered else 0.5 + UNSTEERED_MARGIN * lead_m)
            served = tuple(other for other in self._served[number] if allowed[other])
            across_m, exact = self._across(number, served, round(motion.curvature, 3), round(side_m, 2))
            first, due, last = np.searchsorted(along_m, (-tool.margin_m, lead_m, lead_m + bridge_m * running), "right")
            offsets = tool.x_m - self._pivot_m + 1j * across_m
            ground = self._buffer.look(places[:, first:last] + directions[:, first:last] * offsets, now_s)
            here = max(behind - first, 0)
            if lead_m > REACH_M or (ground.unseen[-1, here : due - first] & exact).any():
                percent, hold_s = tool.sweep_percent, _UNSEEN_HOLD_S
            else:
                percent, hold_s = _strength(tool, ground.litter, ground.area_cm2), 0.0
            own = np.abs(across_m - tool.y_m) <= tool.width_m / 2
            litter_here = bool(ground.litter[0, here : here + 1, own].any())
            needs.append(Need(spell.steadied(now_s, percent, hold_s, running), litter_here))
        return needs


def _served(tools: Sequence[Tool], number: int) -> list[int]:
    """The tools whose litter ends up at this one, however many hands it passes through."""
    numbers, found = {tool.name: n for n, tool in enumerate(tools)}, [number]
    for reached in found:
        found += [numbers[name] for name in tools[reached].collects_from if numbers[name] not in found]
    return found[1:]


def _across(
    tools: Sequence[Tool], pivot_m: float, number: int, served: Sequence[int], k: float, side_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where to look along a tool's line at curvature `k`, and at which of those places unseen ground counts."""
    tool, spans = tools[number], []
    for other in (tools[n] for n in (number, *served)):
        # On a bend, ground keeps its distance from the turn's centre as it passes from one line to the other.
        shift = (other.x_m - pivot_m) ** 2 - (tool.x_m - pivot_m) ** 2
        edges = (other.y_m - other.width_m / 2, other.y_m + other.width_m / 2)
        spans.append(
            [(2 * y - k * (y * y + shift)) / (1 + cmath.sqrt((1 - k * y) ** 2 + k * k * shift).real) for y in edges]
        )
    low, high = np.sort(spans, axis=1).T[..., None]
    start_m, span_m = low.min() - side_m, high.max() - low.min() + 2 * side_m
    steps = math.ceil(span_m / CELL_M)
    brim_m = min(_BRIM_M, tool.width_m / 4)
    across_m = np.append(start_m + np.arange(steps + 1) * (span_m / steps), [low + brim_m, high - brim_m])
    outside_m = np.maximum(low - across_m, across_m - high).min(axis=0)
    near = outside_m <= side_m + 1e-6
    return across_m[near], outside_m[near] <= 1e-6 - brim_m


def _strength(tool: Tool, litter: np.ndarray, area_cm2: np.ndarray) -> float:
    count = np.count_nonzero(litter)
    if not count:
        return 0.0
    share = max(float(area_cm2[litter].max()) / _FULL_PIECE_CM2, count / len(litter) * CELL_M**2 / _FULL_COVER_M2)
    return tool.min_percent + (tool.max_percent - tool.min_percent) * round(min(share, 1) * 5) / 5


class _Spell:
    """Keeps a tool from chattering: no short spell on or off, and a level that rises at once but falls late."""

    def __init__(self) -> None:
        self._percent = 0.0
        self._on_until_s = self._level_until_s = self._off_until_s = -math.inf
        self._running = False

    def steadied(self, now_s: float, percent: float, hold_s: float, running: bool) -> float:
        if running and not self._running:
            self._on_until_s = max(self._on_until_s, now_s + SHORTEST_SPELL_S)
        if self._running and not running:
            self._off_until_s = now_s + SHORTEST_SPELL_S - 0.1
        self._running = running
        if percent:
            self._on_until_s = max(self._on_until_s, now_s + hold_s)
            if percent >= self._percent or now_s > self._level_until_s or not running:
                self._percent, self._level_until_s = percent, now_s + _EASE_OFF_S
        wanted = now_s >= self._off_until_s if percent else running and now_s < self._on_until_s
        return self._percent if wanted else 0.0
