"""The truck's side of the bus, in the default DBC's messages."""

from __future__ import annotations

import math
import threading
import time
from functools import lru_cache
from typing import Any

import can
import tomli

from edgeclean.bus.dbc import DEFAULT_DBC, load
from edgeclean.fitting.starter import starter_profile
from edgeclean.profile import Profile, Vehicle
from edgeclean.sim.route import Route
from edgeclean.vision.calibration import Calibration

PAPER_LENS, WIDE_LENS = Calibration.pinhole(4266, 3, 3, 19.8), Calibration.pinhole(2048, 3, 2.6, 30)
PERIOD_S = 0.02
_database = lru_cache(maxsize=None)(lambda: load(DEFAULT_DBC))


def example_profile(boat: bool = False, **changes: Any) -> Profile:
    """What `edgeclean init` writes, in auto. A change to a table is merged into it."""
    settings = {**tomli.loads(starter_profile(DEFAULT_DBC, None, boat)), "listen_only": False}
    for key, value in changes.items():
        settings[key] = {**settings.get(key, {}), **value} if isinstance(value, dict) else value
    return Profile.model_validate(settings)


def frame(name: str, **values: float) -> can.Message:
    """Signals that are not given are sent as not available."""
    message = _database().get_message_by_name(name)
    raws = {
        s.name: round((values[s.name] - s.offset) / s.scale) if s.name in values else 2**s.length - 1
        for s in message.signals
    }
    return can.Message(
        arbitration_id=message.frame_id, data=message.encode(raws, scaling=False, strict=False, padding=True)
    )


def decoded(message: can.Message) -> tuple[str, Any]:
    """An empty name for a frame that is not in the default DBC."""
    for known in _database().messages:
        if known.frame_id == message.arbitration_id:
            return known.name, known.decode(bytes(message.data), decode_choices=False)
    return "", {}


def frames_due(vehicle: Vehicle, beat: int, speed_mps: float, curvature: float) -> list[can.Message]:
    """Steering at each beat of PERIOD_S; speed, gear and the switch at every fifth."""
    steering_rad = math.atan(curvature * vehicle.wheelbase_m) * vehicle.steering_ratio
    due = [frame("VDC2", SteeringWheelAngle=steering_rad, YawRate=curvature * speed_mps)]
    if beat % 5 == 0:
        due.append(frame("ETC2", CurrentGear=-1 if speed_mps < 0 else 1))
        due += [frame("CCVS1", WheelBasedVehicleSpeed=abs(speed_mps) * 3.6), frame("DriverSwitches", SweepSwitch=1)]
    return due


class Truck:
    """Drives a route in real time as a second node on the profile's bus, and notes the requests that it hears."""

    def __init__(self, profile: Profile, route: Route) -> None:
        self._profile, self.route = profile, route
        self._began_s: float | None = None
        self.times_s: list[float] = []
        self.percents: list[list[float]] = []

    def clock_s(self, monotonic_s: float) -> float:
        return 0.0 if self._began_s is None else monotonic_s - self._began_s

    def drive(self, stop: threading.Event) -> None:
        profile, route = self._profile, self.route
        with can.Bus(profile.can.channel, profile.can.interface, ignore_config=True) as bus:
            self._began_s, wall_s = time.monotonic(), time.time()
            for beat in range(int(route.time_s[-1] / PERIOD_S) + 1):
                if stop.wait(max(beat * PERIOD_S - self.clock_s(time.monotonic()), 0)):
                    return
                step = route.step(self.clock_s(time.monotonic()))
                for message in frames_due(profile.vehicle, beat, route.speed_mps[step], route.curvature[step]):
                    bus.send(message)
                while (heard := bus.recv(0)) is not None:
                    name, values = decoded(heard)
                    if name == "Request1" and values["Enable"]:
                        self.times_s.append(heard.timestamp - wall_s)
                        self.percents.append([values[f"Tool{n + 1}"] for n in range(min(len(profile.actuators), 6))])
