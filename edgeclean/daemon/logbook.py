"""Keeps the shift log on its own thread, so that a slow, full or read-only disk never delays a command."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

import structlog

from edgeclean.pilot import Pilot
from edgeclean.places import state_folder
from edgeclean.shifts.log import LONGEST_SHIFT_S, Entries, ShiftFile, header_line
from edgeclean.shifts.totals import Totals

log = structlog.get_logger()


class Logbook:
    def __init__(self, pilot: Pilot, now_s: float) -> None:
        self._pilot, self._disk = pilot, ThreadPoolExecutor(1)
        self.folder = pilot.profile.log.folder or state_folder() / "shifts"
        self._entries, self._fault = Entries(pilot, now_s), ""
        self._begin(now_s)

    def _begin(self, now_s: float) -> None:
        header = header_line(self._pilot.profile, datetime.now().astimezone())
        self.file: ShiftFile | None = ShiftFile(self.folder, header, self._pilot.profile.log.quota_mb)
        self._header, self._totals, self._began_s = json.loads(header), Totals(), now_s

    def tick(self, now_s: float, last: bool = False) -> None:
        line = self._entries.due(now_s, last)
        if line and self.file:
            self._totals = Totals().merge([self._totals])  # viewers may be reading the old one
            self._totals.add(self._header, [json.loads(line)])
            self._disk.submit(self._write, self.file, line)
            if now_s > self._began_s + LONGEST_SHIFT_S:
                self._begin(now_s)

    def summary(self) -> dict[str, Any]:
        """The shift so far. Any thread may ask."""
        totals = Totals().merge([self._totals])
        totals.add(self._header, [self._pilot.ledger.peek()])
        return totals.summary()

    def _write(self, file: ShiftFile, line: str) -> None:
        try:
            file.append(line)
            self._fault = ""
        except OSError as error:
            if str(error) != self._fault:
                log.error("shift_log_failed", folder=str(self.folder), reason=str(error))
            self._fault = str(error)

    def close(self, now_s: float) -> None:
        self.tick(now_s, last=True)
        self._disk.shutdown()
        self.file = None
