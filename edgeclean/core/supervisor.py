"""Works out which rows of the table apply, and turns the plan into requests."""

from __future__ import annotations

import math
from typing import Sequence

from edgeclean.core.faults import Action, Cause
from edgeclean.core.odometry import HISTORY_S, STILL_MPS, Motion
from edgeclean.core.signals import Signals, Source
from edgeclean.profile import Profile, Tool

SWEEP_WITHOUT_SPEED_S = 10.0
SETTLE_S = 1.0
"""A fault that sweeps outlasts its cause by this, so that a loose cable does not flap."""
AUTO, OFF, ON = range(3)
"""The positions of a tool's own switch."""
_RESTING_TIMEOUT_S = 3.0


class Supervisor:
    def __init__(self, profile: Profile, signals: Signals, assume_forward: bool) -> None:
        self._profile, self._signals = profile, signals
        self._assume_forward = assume_forward or profile.vehicle.controller_handles_reverse
        self._switches = [f"switch:{tool.name}" for tool in profile.actuators]
        self.pictures = Source()
        self.resting = True
        """No tool can start, so the shell may look at the road only now and then."""
        self._rested_s = self._swept_s = self._moved_s = -math.inf
        self._too_fast = False
        self._sight_fault: Cause | None = None
        self._settling: dict[Cause, float] = {}

    def saw(self, now_s: float, exposed_s: float, fault: Cause | None) -> bool:
        """Note a frame's result, and say whether it can be used."""
        self.pictures.hear(now_s, 1, on_time=self.pictures.time_s > self._rested_s and not self.resting)
        if fault is None and now_s - exposed_s > min(max(1.0, 2.5 * self.pictures.period_s), HISTORY_S):
            fault = Cause.LATE
        self._sight_fault = fault
        return fault is None

    def causes(self, motion: Motion, reversing: bool, outside: Sequence[Cause]) -> list[Cause]:
        """Every row that applies, in the table's order. `outside` are those that only the shell can see."""
        now_s, signals = motion.time_s, self._signals
        driver = self._driver(now_s)
        found = {*outside, *driver, self._travel(motion, reversing, switched_on=not driver), Cause.WATCHING}
        if self.resting:
            self._rested_s = now_s
        silent_s = now_s - self.pictures.time_s
        awake_s = now_s - self._rested_s
        if (
            silent_s > max(self.pictures.timeout_s, _RESTING_TIMEOUT_S)
            or min(silent_s, awake_s) > self.pictures.timeout_s
        ):
            self._settling[Cause.NO_PICTURE] = now_s + SETTLE_S * (self.pictures.value is not None)
        elif self._sight_fault:
            self._settling[self._sight_fault] = now_s + SETTLE_S
        if signals.lost(now_s, "steering", "yaw_rate"):
            self._settling[Cause.STEERING_LOST] = now_s + SETTLE_S * bool(motion.distance_m)
        found.update(cause for cause, until_s in self._settling.items() if until_s >= now_s)
        ordered = sorted(found, key=lambda cause: cause.rank)
        self.resting = ordered[0].action not in (Action.PLAN, Action.SWEEP, Action.HOLD)
        return ordered

    def _driver(self, now_s: float) -> list[Cause]:
        switch = self._signals.fresh("sweep_switch", now_s)
        if switch is None or any(self._signals.lost(now_s, name) for name in self._switches):
            return [Cause.NO_SWITCH]
        return [] if switch == 1 else [Cause.SWITCH_OFF]

    def _travel(self, motion: Motion, reversing: bool, switched_on: bool) -> Cause:
        now_s, signals, vehicle = motion.time_s, self._signals, self._profile.vehicle
        direction = [signals.sources[name] for name in ("gear", "reverse")]
        never_told = all(source.value is None for source in direction)
        if never_told and not self._assume_forward:
            return Cause.NO_DIRECTION
        undirected = (
            not never_told and signals.lost(now_s, "gear", "reverse") and not vehicle.controller_handles_reverse
        )
        if signals.fresh("speed", now_s) is None or undirected:
            if self._swept_s == -math.inf:
                return Cause.NO_SPEED
            if undirected and signals.fresh("speed", now_s) is not None and not self._sweepable(motion):
                self._swept_s = -math.inf  # after a stop it could be reversing
                return Cause.NO_SPEED
            return Cause.SPEED_LOST if now_s < self._swept_s + SWEEP_WITHOUT_SPEED_S else Cause.SPEED_GONE
        self._swept_s = -math.inf
        if reversing:
            return Cause.REVERSE
        if self._sweepable(motion):
            self._moved_s = now_s
            if switched_on:
                self._swept_s = signals.sources["speed"].time_s
            return Cause.WATCHING
        if self._too_fast:
            return Cause.TOO_FAST
        return Cause.SHORT_STOP if now_s < self._moved_s + vehicle.stop_hold_s else Cause.STANDING

    def _sweepable(self, motion: Motion) -> bool:
        limit_mps = self._profile.vehicle.working_speed_kmh / 3.6
        self._too_fast = motion.speed_mps > limit_mps * (0.93 if self._too_fast else 1)
        return motion.speed_mps > STILL_MPS and not self._too_fast

    def positions(self, now_s: float) -> list[float]:
        return [self._signals.fresh(name, now_s) or AUTO for name in self._switches]


def request(tool: Tool, action: Action, position: float, planned: float, last: float) -> float:
    if position not in (AUTO, ON) or action in (Action.STOP, Action.HAND_BACK):
        return 0.0
    if action is Action.HOLD:
        return last
    if action is Action.REST:
        return min(last, tool.idle_percent)
    wanted = tool.sweep_percent if action is Action.SWEEP or position == ON else planned
    return max(wanted, tool.idle_percent, tool.dust_percent)
