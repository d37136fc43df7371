"""The parts of J1939 that edgeclean speaks: identifiers, address claim and DM1."""

from __future__ import annotations

import math
import struct
from collections import Counter
from typing import Any, Sequence

import can

from edgeclean.core.faults import Cause

ADDRESSED = 0x03FFFFFF
"""An identifier without its priority."""
FIRST_SPN = 520_192
"""A fault's SPN is this plus its code."""
_CLAIM, _REQUEST, _DM1, _TRANSFER, _PACKET = 0xEE00, 0xEA00, 0xFECA, 0xEC00, 0xEB00
_EVERYONE, _NOBODY = 0xFF, 0xFE
_OBJECTIONS_S, _PACKET_GAP_S = 0.25, 0.06


def pgn(frame_id: int) -> int:
    number = frame_id >> 8 & 0x3FFFF
    return number if number >> 8 & 0xFF >= 240 else number & 0x3FF00


def pgn_filter(number: int) -> Any:
    return {"can_id": number << 8, "can_mask": 0x3FFFF00 if number >> 8 & 0xFF >= 240 else 0x3FF0000, "extended": True}


def largest_valid(bits: int) -> float:
    """Raw values above this mean error or not available."""
    return (0xFB << bits - 8) - 1 if bits % 8 == 0 else 1 if bits == 2 else math.inf


def _frame(number: int, sender: int, data: bytes, priority: int = 6) -> can.Message:
    return can.Message(arbitration_id=priority << 26 | number << 8 | sender, data=data.ljust(8, b"\xff"))


class AddressClaim:
    """Holds one fixed address. The truck's controller checks the sender, so moving to another would be no use."""

    FILTERS = (pgn_filter(_CLAIM), pgn_filter(_REQUEST))

    def __init__(self, address: int, identity: int) -> None:
        self._address, self._name = address, identity | 255 << 40 | 127 << 49  # no particular function or system
        self.lost = False
        self.restart()

    def restart(self) -> None:
        self._due, self._claimed_s = True, math.inf

    def hear(self, frame: can.Message) -> None:
        if not frame.is_extended_id or frame.is_error_frame or frame.arbitration_id >> 16 & 0xFF not in (0xEA, 0xEE):
            return
        number, sender, target = (
            pgn(frame.arbitration_id),
            frame.arbitration_id & 0xFF,
            frame.arbitration_id >> 8 & 0xFF,
        )
        value = int.from_bytes(frame.data[: 3 if number == _REQUEST else 8], "little")
        asked = number == _REQUEST and value == _CLAIM and target in (self._address, _EVERYONE)
        contested = number == _CLAIM and sender == self._address and value != self._name
        self.lost |= contested and value < self._name
        self._due |= asked or contested

    def frames(self, now_s: float) -> list[can.Message]:
        if not self._due:
            return []
        self._due, self._claimed_s = False, min(self._claimed_s, now_s)
        return [_frame(_CLAIM | _EVERYONE, _NOBODY if self.lost else self._address, self._name.to_bytes(8, "little"))]

    def holds(self, now_s: float) -> bool:
        return not self.lost and now_s >= self._claimed_s + _OBJECTIONS_S


class ActiveFaults:
    """DM1, once a second. Two or more faults go as a broadcast transfer."""

    def __init__(self, address: int) -> None:
        self._address = address
        self._counts: Counter[Cause] = Counter()
        self._active: Sequence[Cause] = ()
        self._queue: list[can.Message] = []
        self._due_s = self._packet_s = -math.inf

    def frames(self, now_s: float, faults: Sequence[Cause]) -> list[can.Message]:
        self._counts.update(fault for fault in faults if fault not in self._active)
        self._active = faults
        if not self._queue and now_s >= self._due_s:
            self._queue, self._due_s = self._message(), now_s + 0.99
        if not self._queue or now_s < self._packet_s:
            return []
        self._packet_s = now_s + _PACKET_GAP_S
        return [self._queue.pop(0)]

    def _message(self) -> list[can.Message]:
        data = bytes([0b100 if self._active else 0, 0xFF])  # the amber lamp
        for fault in self._active:
            spn = FIRST_SPN + fault.code
            data += struct.pack("<HBB", spn & 0xFFFF, spn >> 16 << 5 | (fault.fmi or 0), min(self._counts[fault], 126))
        if len(data) <= 8:
            return [_frame(_DM1, self._address, data.ljust(6, b"\0"))]
        packets = [bytes([n // 7 + 1]) + data[n : n + 7] for n in range(0, len(data), 7)]
        opening = struct.pack("<BHBB", 0x20, len(data), len(packets), 0xFF) + _DM1.to_bytes(3, "little")
        return [
            _frame(_TRANSFER | _EVERYONE, self._address, opening, 7),
            *(_frame(_PACKET | _EVERYONE, self._address, packet, 7) for packet in packets),
        ]
