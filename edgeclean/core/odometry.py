"""Dead reckoning. A point is a complex number of metres: forward is real and left is imaginary.

    x ^
      |   [camera]
y <---o   the middle of the rear axle, on the ground
"""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple, TypeVar

import numpy as np

from edgeclean.core.signals import Reading, Signals
from edgeclean.profile import Vehicle

Points = TypeVar("Points", complex, np.ndarray)
HISTORY_S = 10.0
STILL_MPS = 0.03
MOTION_INPUTS = ("speed", "steering", "yaw_rate", "gear", "reverse")
_TIGHTEST_PER_M = 1.0
_TREND_S = 0.3


class Pose(NamedTuple):
    place_m: complex = 0j
    heading_rad: float = 0.0

    def to_world(self, point_m: Points) -> Points:
        return self.place_m + point_m * cmath.exp(1j * self.heading_rad)

    def matrix(self) -> np.ndarray:
        """From the vehicle frame to the world."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return np.array([[cos, -sin, self.place_m.real], [sin, cos, self.place_m.imag], [0, 0, 1]])

    def moved(self, distance_m: float, turn_rad: float, pivot_m: float = 0.0) -> Pose:
        """After an arc driven by the point `pivot_m` ahead of the origin, which never slides sideways."""
        chord_m = distance_m * (math.sin(turn_rad / 2) / (turn_rad / 2) if turn_rad else 1)
        step = pivot_m + chord_m * cmath.exp(0.5j * turn_rad) - pivot_m * cmath.exp(1j * turn_rad)
        return Pose(self.to_world(step), self.heading_rad + turn_rad)


class Motion(NamedTuple):
    """The truck's state at one time, which holds until the next."""

    time_s: float = -math.inf
    pose: Pose = Pose()
    speed_mps: float = 0.0
    curvature: float = 0.0
    """Radians to the left for each metre forward."""
    pivot_m: float = 0.0
    distance_m: float = 0.0
    spin_rps: float = 0.0
    """Turning that no travel explains, as when a boat turns on the spot."""

    def at(self, time_s: float) -> Motion:
        elapsed_s = time_s - self.time_s if self.speed_mps or self.spin_rps else 0.0
        step_m = self.speed_mps * elapsed_s
        pose = self.pose.moved(step_m, step_m * self.curvature + self.spin_rps * elapsed_s, self.pivot_m)
        return self._replace(time_s=time_s, pose=pose, distance_m=self.distance_m + abs(step_m))


def pivot_m(vehicle: Vehicle) -> float:
    """How far ahead of the rear axle the camera's body turns without sliding."""
    share = vehicle.rear_steering_share
    return (
        vehicle.wheelbase_m * {"front": 0, "four_wheel": share / (1 + share), "articulated": 1}[vehicle.steering_type]
    )


def steered(vehicle: Vehicle, steering_rad: float) -> tuple[float, float]:
    """The curvature for a steering signal, and how far the hinge alone has swung the camera's half of the truck."""
    angle = (steering_rad - math.radians(vehicle.steering_zero_deg)) / vehicle.steering_ratio
    angle = min(max(angle, -1.3), 1.3)
    if vehicle.steering_type == "articulated":
        rear_m = vehicle.hinge_m or vehicle.wheelbase_m / 2
        front_m = vehicle.wheelbase_m - rear_m
        swing = angle * rear_m / (front_m * math.cos(angle / math.sqrt(3)) + rear_m)
        return math.sin(angle) / (front_m * math.cos(angle) + rear_m), swing
    rear = vehicle.rear_steering_share * angle if vehicle.steering_type == "four_wheel" else 0.0
    return (math.tan(angle) + math.tan(rear)) / vehicle.wheelbase_m, 0.0


class Odometry:
    def __init__(self, vehicle: Vehicle, signals: Signals) -> None:
        self._vehicle, self._signals = vehicle, signals
        self._history: deque[Motion] = deque([Motion(pivot_m=pivot_m(vehicle))])
        self._swing_rad: float | None = None

    def hear(self, reading: Reading) -> None:
        """Call after `signals` has the reading."""
        vehicle, fresh = self._vehicle, self._signals.fresh
        time_s = max(reading.time_s, self._history[-1].time_s)
        motion = self._history[-1].at(time_s)
        speed_mps = (fresh("speed", time_s) or 0.0) * vehicle.speed_scale
        if self.reversing(time_s):
            speed_mps = -abs(speed_mps)
        steering, yaw_rate = fresh("steering", time_s), fresh("yaw_rate", time_s)
        pose, curvature, spin_rps = motion.pose, 0.0, 0.0
        if steering is not None:
            curvature, swing_rad = steered(vehicle, steering)
            if self._swing_rad is not None and swing_rad != self._swing_rad:
                pose = pose.moved(0, swing_rad - self._swing_rad, motion.pivot_m)
            self._swing_rad = swing_rad
        elif yaw_rate is not None:
            turn_rps = (yaw_rate - math.radians(vehicle.yaw_rate_zero_dps)) * vehicle.yaw_rate_scale
            if abs(speed_mps) > STILL_MPS:
                curvature = min(max(turn_rps / speed_mps, -_TIGHTEST_PER_M), _TIGHTEST_PER_M)
            if abs(turn_rps) > 0.02:  # a standing truck's gyro drifts by less than this
                spin_rps = turn_rps - curvature * speed_mps
        self._history.append(Motion(time_s, pose, speed_mps, curvature, motion.pivot_m, motion.distance_m, spin_rps))
        while len(self._history) > 1 and self._history[1].time_s < time_s - HISTORY_S:
            self._history.popleft()

    def reversing(self, now_s: float) -> bool:
        fresh = self._signals.fresh
        return (fresh("gear", now_s) or 0) < 0 or fresh("reverse", now_s) == 1 or (fresh("speed", now_s) or 0) < 0

    def at(self, time_s: float) -> Motion:
        """Any thread may ask."""
        history = self._history.copy()
        return next((motion for motion in reversed(history) if motion.time_s <= time_s), history[0]).at(time_s)

    def trend(self, now: Motion) -> tuple[float, float]:
        """Recent acceleration, and recent change of curvature for each metre."""
        span_s = max(_TREND_S, min(self._signals.sources["speed"].period_s, 2.0))
        before = self.at(now.time_s - span_s)
        bending = (now.curvature - before.curvature) / max(now.distance_m - before.distance_m, 0.5)
        return (now.speed_mps - before.speed_mps) / span_s, bending
