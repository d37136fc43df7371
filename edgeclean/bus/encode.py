"""From decisions to CAN frames."""

from __future__ import annotations

import math
from collections import Counter
from typing import Callable, Iterable

import can
from cantools.database.can import Message

from edgeclean.bus.dbc import DEFAULT_SLOTS, Catalogue, Found, plain
from edgeclean.bus.j1939 import ActiveFaults, AddressClaim
from edgeclean.bus.units import to_si
from edgeclean.core.control import Decision
from edgeclean.errors import InputError
from edgeclean.profile import Profile, Tool

_RELEASE_TICKS = 3
_STATUS_S = 0.19
_STATUS = {
    "mode": "Status.Mode",
    "reason": "Status.Reason",
    "nearest_range": "Status.NearestRange",
    "nearest_bearing": "Status.NearestBearing",
}


class Encoder:
    def __init__(self, profile: Profile, catalogue: Catalogue) -> None:
        settings, self._profile = profile.can, profile
        slots = (catalogue.default(f"Request{n // 6 + 1}.Tool{n + 1}") for n in range(DEFAULT_SLOTS))
        named = {t.name: catalogue.find(t.signal, f"{t.name}'s signal") for t in profile.actuators if t.signal}
        free = (slot for slot in slots if slot not in named.values())
        self.requests: list[Found] = []
        for tool in profile.actuators:
            found = named.get(tool.name) or next(free, None)
            if found is None:
                raise InputError(f"The default DBC has {DEFAULT_SLOTS} slots. Give {tool.name} a signal in your own.")
            self.requests.append(found)
        self._full_scales = [_full_scale(tool, found) for tool, found in zip(profile.actuators, self.requests)]
        own = list(dict.fromkeys(found.message.name for found in self.requests if found.default))
        self._counters = [catalogue.find(name, "can.counter") for name in settings.counter]
        self._enables = [catalogue.find(name, "can.enable") for name in settings.enable]
        for shelf, signal in ((self._counters, "Counter"), (self._enables, "Enable")):
            shelf += [found for found in (catalogue.default(f"{name}.{signal}") for name in own) if found not in shelf]

        with_status = bool(own) if settings.status is None else settings.status
        self._status = {
            key: catalogue.named_or_default(getattr(settings, key), f"can.{key}", default)
            for key, default in _STATUS.items()
            if with_status or getattr(settings, key)
        }
        self._factors = {
            key: to_si(self._status[key], quantity, settings.units)
            for key, quantity in (("nearest_range", "length"), ("nearest_bearing", "angle"))
            if key in self._status
        }
        outputs = [*self.requests, *self._counters, *self._enables, *self._status.values()]
        _check(outputs, self._enables, self.requests, list(self._status.values()))
        self._defaults = {found.message for found in outputs if found.default}
        self.claim = AddressClaim(settings.address, settings.identity) if self._defaults else None
        self._faults = ActiveFaults(settings.address) if with_status else None
        self._sent: Counter[Message] = Counter()
        self._releases = 0
        self._status_s, self._told = -math.inf, (-1, -1)

    def encode(self, decision: Decision, nearest: Callable[[], tuple[float, float] | None]) -> list[can.Message]:
        if self._profile.listen_only:
            return []
        now_s = decision.motion.time_s
        frames = self.claim.frames(now_s) if self.claim else []
        if self.claim and not self.claim.holds(now_s):
            return frames
        raws: list[tuple[Found, float]] = []
        if decision.in_control:
            self._releases = _RELEASE_TICKS
            for found, full, percent in zip(self.requests, self._full_scales, decision.percents):
                raws.append((found, _raw(found, percent / 100 * full, up=True)))
            raws += [(found, 1) for found in self._enables]
        elif self._releases:
            self._releases -= 1
            raws += self._released()
        told = (decision.mode.value, decision.cause.code)
        if now_s >= self._status_s or told != self._told:
            self._status_s, self._told = now_s + _STATUS_S, told
            values = dict(zip(_STATUS, (*told, *((nearest() if self._factors else None) or (None, None)))))
            for key, found in self._status.items():
                value = values[key]
                raws.append(
                    (found, _missing(found) if value is None else _raw(found, value / self._factors.get(key, 1)))
                )
        frames += self._frames(raws)
        return frames + (self._faults.frames(now_s, decision.faults) if self._faults else [])

    def hand_back(self) -> list[can.Message]:
        """What to send as the process ends: the cleared enable signal, if there is one."""
        silenced = self._profile.listen_only or (self.claim and self.claim.lost)
        return [] if silenced else self._frames(self._released())

    def _released(self) -> list[tuple[Found, float]]:
        carriers = {found.message for found in self._enables}
        zeros = [(found, _raw(found, 0)) for found in self.requests if found.message in carriers]
        return zeros + [(found, 0) for found in self._enables]

    def _frames(self, raws: Iterable[tuple[Found, float]]) -> list[can.Message]:
        contents: dict[Message, dict[str, float]] = {}
        for (message, signal, _), raw in raws:
            if message not in contents:
                contents[message] = {each.name: each.raw_initial or 0 for each in message.signals}
            contents[message][signal.name] = raw
        for message, signal, _ in self._counters:
            if message in contents:
                contents[message][signal.name] = self._sent[message] % 2**signal.length
        self._sent.update(contents.keys())
        return [
            can.Message(
                arbitration_id=m.frame_id & ~0xFF | self._profile.can.address if m in self._defaults else m.frame_id,
                is_extended_id=m.is_extended_frame,
                is_fd=m.is_fd,
                data=m.encode(content, scaling=False, strict=False, padding=m.is_extended_frame),
            )
            for m, content in contents.items()
        ]


def _check(outputs: list[Found], enables: list[Found], requests: list[Found], status: list[Found]) -> None:
    for found in outputs:
        if outputs.count(found) > 1:
            raise InputError(f"{found.name} is given two jobs in the profile. Give each its own signal.")
        if found.message.is_multiplexed():
            raise InputError(f"{found.name} is in a multiplexed message, which edgeclean cannot send. Choose another.")
    for found in status:
        if any(found.message is each.message for each in requests + enables):
            raise InputError(
                f"{found.name} shares a message with the requests, which must fall silent to hand control back. "
                "Put it in a message of its own."
            )


def _full_scale(tool: Tool, found: Found) -> float:
    """The signal's value at 100%."""
    signal = found.signal
    if tool.full_scale or plain(signal.unit) in ("%", "percent", "pct"):
        return tool.full_scale or 100.0
    if signal.length <= 2 or signal.maximum in (1, 100):
        return 1.0 if signal.length <= 2 else float(signal.maximum or 1)
    raise InputError(
        f"{found.name} is not in per cent. Give {tool.name} a full_scale: the signal's value at full power."
    )


def _raw(found: Found, value: float, up: bool = False) -> float:
    """Requests round up, so that a tool never gets less than was planned."""
    signal = found.signal
    raw = (value - signal.offset) / signal.scale
    if signal.is_float:
        return raw
    lowest = -(2 ** (signal.length - 1)) if signal.is_signed else 0
    return min(max(math.ceil(raw - 1e-6) if up and value else round(raw), lowest), lowest + 2**signal.length - 1)


def _missing(found: Found) -> float:
    return 2 ** (found.signal.length - found.signal.is_signed) - 1
