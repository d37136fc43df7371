"""From CAN frames to readings in SI units."""

from __future__ import annotations

import math
from typing import Any, Iterator

import can
from cantools.database import DecodeError
from cantools.database.can import Signal

from edgeclean.bus import j1939
from edgeclean.bus.dbc import DEFAULT_SLOTS, Catalogue, Found, plain, separate_sign
from edgeclean.bus.units import to_si
from edgeclean.core.signals import Reading
from edgeclean.profile import Profile

INPUTS = {
    "speed": ("CCVS1.WheelBasedVehicleSpeed", "speed"),
    "sweep_switch": ("DriverSwitches.SweepSwitch", None),
    "steering": ("VDC2.SteeringWheelAngle", "angle"),
    "yaw_rate": ("VDC2.YawRate", "turn rate"),
    "gear": ("ETC2.CurrentGear", None),
    "reverse": ("TCO1.Direction", None),
    "missed": ("DriverSwitches.Missed", None),
    "latitude": ("VP1.Latitude", "angle"),
    "longitude": ("VP1.Longitude", "angle"),
}
"""Each key of [can], with its default signal and its quantity."""
_NOT_MEASUREMENTS = ("error", "fehler", "fault", "invalid", "notavail", "unavail", "sna", "init")
_REVERSE, _PARK = ("r", "rev", "reverse", "r1", "r2"), ("p", "park")
_SENDER_SILENCE_S = 0.25


def shows_reverse(gear: Signal) -> bool:
    """Whether a gear signal can go below zero, or has a value named as reverse."""
    named = any(plain(str(label)) in _REVERSE for label in (gear.choices or {}).values())
    return named or (gear.length > 2 and (gear.is_signed or gear.offset < 0 or gear.scale < 0))


class _Input:
    def __init__(self, name: str, found: Found, factor: float, sign: Found | None = None) -> None:
        self.name, self.found, self._factor, self._sign = name, found, factor, sign
        signal = found.signal
        labels = {raw: plain(str(label)) for raw, label in (signal.choices or {}).items()}
        self._invalid = {raw for raw, label in labels.items() if label.startswith(_NOT_MEASUREMENTS)}
        self._gears = {}
        self.useless = name == "gear" and not shows_reverse(signal)
        """Believing it would mean sweeping in reverse, so it gives no readings."""
        if name == "gear":
            self._gears = {
                raw: -1.0 if label in _REVERSE else 0.0 for raw, label in labels.items() if label in _REVERSE + _PARK
            }
        standard = found.message.is_extended_frame and not signal.is_signed and not signal.is_float
        self._largest = j1939.largest_valid(signal.length) if standard else math.inf
        if name.startswith("switch:") and signal.length == 2:
            self._largest = 2  # auto, off and on need three of the four values
        self._sender, self._heard_s, self._gap_s = -1, -math.inf, 1.0

    def value(self, raws: Any) -> float | None:
        signal = self.found.signal
        raw = raws.get(signal.name)
        if self.useless:
            return None
        if raw in self._gears:
            return self._gears[raw]
        if raw is None or raw in self._invalid or not raw <= self._largest or not math.isfinite(raw):
            return None
        sign = -1 if self._sign and raws.get(self._sign.signal.name) else 1
        return (raw * signal.scale + signal.offset) * self._factor * sign

    def follows(self, frame_id: int, time_s: float) -> bool:
        """Two controllers may send one PGN. Keep to one, the DBC's by preference, until it falls silent."""
        sender, patience_s = frame_id & 0xFF, max(_SENDER_SILENCE_S, 2.5 * min(self._gap_s, 1.0))
        if sender == self._sender:
            self._gap_s = time_s - self._heard_s
        elif sender != self.found.message.frame_id & 0xFF and time_s - self._heard_s < patience_s:
            return False
        self._sender, self._heard_s = sender, time_s
        return True


class Decoder:
    def __init__(self, profile: Profile, catalogue: Catalogue) -> None:
        settings = profile.can
        self.inputs: list[_Input] = []

        def add(name: str, found: Found, quantity: str | None) -> None:
            sign = separate_sign(found) if name in ("steering", "yaw_rate") else None
            if name == "steering" and settings.steering_sign:
                sign = catalogue.find(settings.steering_sign, "can.steering_sign")
            self.inputs.append(_Input(name, found, to_si(found, quantity, settings.units) if quantity else 1.0, sign))

        for key, (default, quantity) in INPUTS.items():
            named = getattr(settings, key)
            if key in ("latitude", "longitude"):
                wanted = profile.log.position
            elif key == "steering":
                wanted = named or not (settings.dbc or settings.yaw_rate)
            else:
                wanted = named or not settings.dbc or key in ("speed", "sweep_switch")
            if wanted:
                add(key, catalogue.named_or_default(named, f"can.{key}", default), quantity)
        default_switches = next(each for each in self.inputs if each.name == "sweep_switch").found.default
        for number, tool in enumerate(profile.actuators, start=1):
            if tool.switch or (default_switches and number <= DEFAULT_SLOTS):
                default = f"DriverSwitches.Tool{number}Switch"
                add(
                    f"switch:{tool.name}",
                    catalogue.named_or_default(tool.switch, f"{tool.name}'s switch", default),
                    None,
                )
            if tool.power:
                add(f"power:{tool.name}", catalogue.find(tool.power, f"{tool.name}'s power"), "power")

        self._by_key: dict[tuple[bool, int], dict[Any, list[_Input]]] = {}
        for each in self.inputs:
            message = each.found.message
            messages = self._by_key.setdefault(_key(message.is_extended_frame, message.frame_id), {})
            messages.setdefault(message, []).append(each)
        # A maker may give one PGN a different layout for each sender. Those frames are other messages.
        self._foreign = {
            message: {(m.is_extended_frame, m.frame_id & j1939.ADDRESSED) for m in catalogue.messages}
            - {(message.is_extended_frame, message.frame_id & j1939.ADDRESSED)}
            for message in {each.found.message for each in self.inputs}
        }

    def filters(self) -> list[Any]:
        """For python-can, so that the kernel drops the rest of the bus's traffic."""
        return [
            j1939.pgn_filter(number) if extended else {"can_id": number, "can_mask": 0x7FF, "extended": False}
            for extended, number in self._by_key
        ]

    def carried_by(self, frame: can.Message) -> list[str]:
        messages = self._by_key.get(_key(frame.is_extended_id, frame.arbitration_id), {})
        return [each.name for inputs in messages.values() for each in inputs]

    def decode(self, frame: can.Message, time_s: float) -> Iterator[Reading]:
        messages = self._by_key.get(_key(frame.is_extended_id, frame.arbitration_id))
        if not messages or frame.is_error_frame or frame.is_remote_frame:
            return
        for message, inputs in messages.items():
            if (frame.is_extended_id, frame.arbitration_id & j1939.ADDRESSED) in self._foreign[message]:
                continue
            try:
                raws = message.decode(bytes(frame.data), decode_choices=False, scaling=False, allow_truncated=True)
            except DecodeError:
                continue
            for each in inputs:
                value = each.value(raws)
                if value is not None and each.follows(frame.arbitration_id, time_s):
                    yield Reading(each.name, time_s, value)


def _key(extended: bool, frame_id: int) -> tuple[bool, int]:
    return extended, j1939.pgn(frame_id) if extended else frame_id
