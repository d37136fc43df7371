"""A truck on clean road, with a hand on every wire. Everything passes through CAN frames."""

import numpy as np

from edgeclean.core.buffer import CELL_M, Sighting
from edgeclean.core.control import TICK_S, Blind
from edgeclean.core.faults import Cause
from edgeclean.pilot import Pilot
from edgeclean.sim.truck import decoded, example_profile, frame
from edgeclean.vision.topview import Window

CLEAN = np.full((88, 62, 3), (0, 0, 1), np.float32)
SWEEP, NOTHING, SILENCE = (100, 100, 100), (0, 0, 0), None


class Cab:
    def __init__(self, **changes):
        self.pilot, self.beat = Pilot(example_profile(**changes)), 0
        self.speed_mps, self.gear, self.switch, self.steering, self.tool_switches = 3.0, 1, 1, 0.0, {}
        self.cut, self.every, self.sight, self.age_s, self.outside, self.extra = set(), {}, None, 0.05, (), []
        self.ticks, self.frames, self.reason, self.mode = [], [], None, None

    @property
    def now_s(self):
        return self.beat * 0.02

    def _due(self, name, beats=5):
        return name not in self.cut and self.beat % self.every.get(name, beats) == 0

    def run(self, seconds, **changes):
        """Returns each tick's request: three levels, or SILENCE if nothing was enabled."""
        vars(self).update(changes)
        first = len(self.ticks)
        for _ in range(round(seconds / 0.02)):
            self._step()
            self.beat += 1
        return self.ticks[first:]

    def _step(self):
        switches = {} if self.switch is None else {"SweepSwitch": self.switch}
        sources = {
            "gear": ("ETC2", {"CurrentGear": self.gear}),
            "speed": ("CCVS1", {} if self.speed_mps is None else {"WheelBasedVehicleSpeed": self.speed_mps * 3.6}),
            "switch": ("DriverSwitches", {**switches, **self.tool_switches}),
            "steering": ("VDC2", {"SteeringWheelAngle": self.steering}),
        }
        for message in [
            frame(name, **values) for key, (name, values) in sources.items() if self._due(key)
        ] + self.extra:
            self.pilot.hear(message, self.now_s)
        self.extra = []
        if self._due("camera"):
            exposed_s = self.now_s - self.age_s
            seen = (
                Blind(exposed_s, self.sight)
                if self.sight
                else Sighting(exposed_s, CLEAN, Window(5.5).to_ground(CELL_M))
            )
            self.pilot.core.see(seen, self.now_s)
        if self.beat % round(TICK_S / 0.02) == 0:
            messages, request = self.pilot.tick(self.now_s, self.outside)[1], SILENCE
            self.frames += [(self.now_s, message) for message in messages]
            for name, values in map(decoded, messages):
                if name == "Request1" and values["Enable"]:
                    request = tuple(values[f"Tool{n}"] for n in (1, 2, 3))
                if name == "Status":
                    self.mode, self.reason = values["Mode"], next(c for c in Cause if c.code == values["Reason"])
            self.ticks.append(request)


def cruising(**changes):
    cab = Cab(**changes)
    assert cab.run(5)[-1] == NOTHING and cab.reason is Cause.WATCHING
    return cab
