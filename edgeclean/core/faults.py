"""The one table: each cause, what the tools do, and what the driver is told. The first row that applies wins."""

from __future__ import annotations

from enum import Enum, IntEnum


class Mode(IntEnum):
    OFF = 0
    LISTEN_ONLY = 1
    AUTO = 2
    FALLBACK = 3


class Action(Enum):
    HAND_BACK = "no request; the truck's own controls apply"
    STOP = "0"
    HOLD = "running tools keep running; none starts"
    REST = "0, or the idle level of a tool that was running"
    SWEEP = "sweep, as the driver has set"
    PLAN = "run where there is litter or unseen ground"


class Cause(Enum):
    """A row's code goes out on CAN and into shift logs, so it never changes. A row with an FMI is a fault."""

    NO_SWITCH = (1, Action.HAND_BACK, 9, "No signal from the sweep switch")
    SWITCH_OFF = (2, Action.HAND_BACK, None, "Switched off")
    BUS_DOWN = (3, Action.HAND_BACK, 12, "The CAN bus takes no messages")
    ADDRESS_TAKEN = (22, Action.HAND_BACK, 11, "Another controller has our CAN address")
    NO_DIRECTION = (4, Action.HAND_BACK, 9, "No gear signal: sweep by hand")
    SPEED_GONE = (5, Action.HAND_BACK, 9, "Speed or gear signal lost: sweep by hand")
    SPEED_LOST = (6, Action.SWEEP, 9, "Speed or gear signal lost: sweeping for 10 s")
    NO_SPEED = (7, Action.STOP, 9, "No speed or gear signal: tools stay off")
    REVERSE = (8, Action.STOP, None, "Reversing")
    TOO_FAST = (9, Action.STOP, None, "Above sweeping speed")
    SHORT_STOP = (10, Action.HOLD, None, "Stopped briefly")
    STANDING = (11, Action.REST, None, "Standing")
    STEERING_LOST = (12, Action.SWEEP, 9, "Steering signal lost: sweeping everything")
    BAD_OUTPUT = (13, Action.SWEEP, 12, "Computer fault: sweeping everything")
    LATE = (14, Action.SWEEP, 9, "Computer too slow: sweeping everything")
    NO_PICTURE = (15, Action.SWEEP, 9, "No picture: sweeping everything")
    FROZEN = (16, Action.SWEEP, 2, "Picture frozen: sweeping everything")
    DARK = (17, Action.SWEEP, 2, "Too dark: sweeping everything")
    DAZZLED = (18, Action.SWEEP, 2, "Camera dazzled: sweeping everything")
    FOGGED = (19, Action.SWEEP, 2, "Lens fogged: wipe it")
    COVERED = (20, Action.SWEEP, 2, "Lens covered: wipe it")
    KNOCKED = (21, Action.SWEEP, 13, "Camera knocked: have it calibrated")
    WATCHING = (0, Action.PLAN, None, "Sweeping where needed")

    def __init__(self, code: int, action: Action, fmi: int | None, told: str) -> None:
        self.code, self.action, self.fmi, self.told = code, action, fmi, told
        self.rank = len(type(self).__members__)
