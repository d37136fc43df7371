"""The core as its shells see it: hear, see, tick."""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from edgeclean.core.buffer import CELL_M, LitterBuffer, Sighting
from edgeclean.core.faults import Action, Cause, Mode
from edgeclean.core.odometry import MOTION_INPUTS, Motion, Odometry, pivot_m
from edgeclean.core.planner import Need, Planner
from edgeclean.core.signals import Reading, Signals
from edgeclean.core.supervisor import AUTO, ON, Supervisor, request
from edgeclean.profile import Profile

TICK_S = 0.04
_LOST_PLACE = {Cause.SPEED_GONE, Cause.SPEED_LOST, Cause.NO_SPEED, Cause.STEERING_LOST, Cause.KNOCKED}
_SEARCH_M = 16.0


@dataclass(frozen=True)
class Blind:
    """A frame that showed nothing, and why."""

    time_s: float
    cause: Cause


@dataclass(frozen=True)
class Decision:
    motion: Motion
    mode: Mode
    cause: Cause
    faults: tuple[Cause, ...]
    percents: tuple[float, ...]
    """In listen-only mode, what would have been requested."""
    litter_here: tuple[bool, ...]

    @property
    def in_control(self) -> bool:
        return self.cause.action is not Action.HAND_BACK


class Core:
    def __init__(self, profile: Profile, assume_forward: bool = False) -> None:
        """With `assume_forward`, a truck that has never told its direction may be in auto."""
        self._profile = profile
        named = {name for name in ("steering", "yaw_rate") if getattr(profile.can, name)}
        self.signals = Signals(frozenset(named | {f"switch:{t.name}" for t in profile.actuators if t.switch}))
        self.odometry = Odometry(profile.vehicle, self.signals)
        self.buffer = LitterBuffer(profile.memory_s)
        self.supervisor = Supervisor(profile, self.signals, assume_forward or profile.listen_only)
        self._planner = Planner(profile.actuators, self.buffer, pivot_m(profile.vehicle))
        self._percents = (0.0,) * len(profile.actuators)
        self._stood = False
        ahead_m, left_m = np.arange(0, _SEARCH_M, 2 * CELL_M), np.arange(-_SEARCH_M / 2, _SEARCH_M / 2, 2 * CELL_M)
        self._around_m = (ahead_m[:, None] + 1j * left_m).ravel()

    def hear(self, reading: Reading) -> None:
        self.signals.sources[reading.name].hear(reading.time_s, reading.value)
        if reading.name in MOTION_INPUTS:
            self.odometry.hear(reading)

    def motion_before(self, stamped_s: float) -> Motion:
        """The truck's motion a tick before a frame, which has been heard by the time that the frame is looked at."""
        return self.odometry.at(stamped_s - self._profile.camera.delay_s - TICK_S)

    def see(self, result: Sighting | Blind, now_s: float) -> None:
        exposed_s = result.time_s - self._profile.camera.delay_s
        usable = self.supervisor.saw(now_s, exposed_s, result.cause if isinstance(result, Blind) else None)
        if usable and isinstance(result, Sighting):
            self.buffer.add(result, self.odometry.at(exposed_s).pose)

    def tick(self, now_s: float, outside: Sequence[Cause] = ()) -> Decision:
        tools, motion = self._profile.actuators, self.odometry.at(now_s)
        if motion.speed_mps and self.signals.fresh("speed", now_s) is None:
            self.odometry.hear(Reading("speed", now_s, 0))
            motion = self.odometry.at(now_s)
        causes = self.supervisor.causes(motion, self.odometry.reversing(now_s), outside)
        cause, positions = causes[0], self.supervisor.positions(now_s)
        # With no direction signal the truck may have backed up after any stop, so what was seen before it is void.
        undirected = all(self.signals.fresh(name, now_s) is None for name in ("gear", "reverse"))
        stood, self._stood = self._stood, Cause.SHORT_STOP in causes or Cause.STANDING in causes
        if _LOST_PLACE.intersection(causes) or (undirected and self._stood and not stood and motion.distance_m):
            self.buffer.forget(now_s)
        self._planner.note(motion)
        needs = [Need(0.0, False)] * len(tools)
        if cause.action in (Action.PLAN, Action.SWEEP):
            steered = any(self.signals.fresh(name, now_s) is not None for name in ("steering", "yaw_rate"))
            allowed = [position in (AUTO, ON) for position in positions]
            needs = self._planner.plan(motion, self.odometry.trend(motion), steered, allowed, self._percents)
        self._percents = tuple(
            request(tool, cause.action, position, need.percent, last)
            for tool, position, need, last in zip(tools, positions, needs, self._percents)
        )
        faults = tuple(found for found in causes if found.fmi is not None)
        if cause in (Cause.NO_SWITCH, Cause.SWITCH_OFF):
            mode = Mode.OFF
        else:
            mode = Mode.LISTEN_ONLY if self._profile.listen_only else Mode.FALLBACK if faults else Mode.AUTO
        return Decision(motion, mode, cause, faults, self._percents, tuple(need.litter_here for need in needs))

    def nearest(self, motion: Motion) -> tuple[float, float] | None:
        """The range in metres and the bearing in radians, left positive, of the nearest confirmed litter ahead."""
        world_m = motion.pose.to_world(self._around_m)
        found = self._around_m[self.buffer.look(world_m, motion.time_s).litter]
        if not len(found):
            return None
        edge = found[np.abs(found).argmin()]
        return cmath.polar(found[np.abs(found - edge) < 0.6].mean())
