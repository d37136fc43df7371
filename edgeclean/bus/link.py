"""The CAN interface. It reopens after any failure, and never waits for long."""

from __future__ import annotations

import errno
import math
import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator, Sequence

import can
import structlog

from edgeclean.errors import DeviceError, InputError
from edgeclean.profile import Can

log = structlog.get_logger()
RETRY_S = 1.0
_SEND_S = 0.01
_BUS_OFF = 0x40
_MOST_AT_ONCE = 2000


def open_bus(settings: Can, filters: Sequence[Any] | None = None) -> can.BusABC:
    if settings.interface not in can.VALID_INTERFACES:
        raise InputError(
            f"can.interface is {settings.interface!r}. Use one of {', '.join(sorted(can.VALID_INTERFACES))}."
        )
    # Where python-can filters by itself, `recv(0)` gives up at the first unwanted frame and a backlog grows.
    filters = filters if settings.interface == "socketcan" else None
    try:
        bus = can.Bus(settings.channel, settings.interface, ignore_config=True, can_filters=filters)
    except (can.CanError, OSError) as error:
        raise DeviceError(
            f"CAN channel {settings.channel} would not open: {error}. Check can.channel, and that "
            f"`systemctl status edgeclean-can` shows it up."
        ) from None
    if settings.interface == "socketcan":  # a stalled link then holds five old frames, not 140
        bus.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 0)  # type: ignore[attr-defined]
    return bus


class Link:
    def __init__(self, settings: Can, filters: Sequence[Any]) -> None:
        self._settings, self._filters = settings, filters
        self._bus: can.BusABC | None = None
        self._retry_s, self._drained_s = -math.inf, time.monotonic()
        self._fault = ""

    @property
    def up(self) -> bool:
        return self._bus is not None

    def reopen(self, now_s: float) -> bool:
        """Returns whether it has just opened."""
        if self._bus is not None or now_s < self._retry_s:
            return False
        try:
            self._bus = open_bus(self._settings, self._filters)
        except DeviceError as error:
            self._fail(str(error))
        return self.up

    def receive(self) -> Iterator[can.Message]:
        """What has arrived since the last call, stamped on the monotonic clock."""
        since_s, self._drained_s = self._drained_s, time.monotonic()
        for _ in range(_MOST_AT_ONCE):
            try:
                frame = None if self._bus is None else self._bus.recv(0)
            except (can.CanError, OSError) as error:
                return self._fail(str(error))
            if frame is None:
                return
            if frame.is_error_frame and frame.arbitration_id & _BUS_OFF:
                return self._fail("bus-off", stale=True)
            if not self._wanted(frame):
                continue
            # The kernel stamps by the wall clock, which may have stepped. The frame came since the last call.
            now_s = time.monotonic()
            since_s = frame.timestamp = min(max(now_s - (time.time() - frame.timestamp), since_s), now_s)
            yield frame

    def _wanted(self, frame: can.Message) -> bool:
        return not self._filters or any(
            not (frame.arbitration_id ^ each["can_id"]) & each["can_mask"] and frame.is_extended_id == each["extended"]
            for each in self._filters
        )

    def send(self, frames: Sequence[can.Message]) -> None:
        try:
            for frame in frames:
                if self._bus is not None:
                    self._bus.send(frame, timeout=_SEND_S)
        except (can.CanError, OSError) as error:
            self._fail(str(error), stale=getattr(error, "error_code", None) in (None, errno.ENOBUFS))

    def _fail(self, reason: str, stale: bool = False) -> None:
        if reason != self._fault:
            log.error("can_failed", reason=reason)
        self._fault, self._retry_s = reason, time.monotonic() + RETRY_S
        self.close()
        # Queued frames outlive the socket. Only root can empty the queue, so a unit watches for this file.
        if stale and "EDGECLEAN_FLUSH" in os.environ:
            with suppress(OSError):
                Path(os.environ["EDGECLEAN_FLUSH"]).touch()

    def close(self) -> None:
        bus, self._bus = self._bus, None
        if bus is not None:
            with suppress(can.CanError, OSError):
                bus.shutdown()
