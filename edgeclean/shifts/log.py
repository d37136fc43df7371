"""The shift log: a header line of JSON, then one line for each half minute. Lines are only ever added."""

from __future__ import annotations

import json
import math
import os
import socket
import uuid
from datetime import datetime
from pathlib import Path

from edgeclean.pilot import Pilot
from edgeclean.profile import Profile
from edgeclean.shifts.totals import FORMAT, VERSION

ENTRY_S = 30.0
LONGEST_SHIFT_S = 12 * 3600
_CLOCK_SET_YEAR = 2025


def truck_name(profile: Profile) -> str:
    return profile.name or socket.gethostname()


def header_line(profile: Profile, started: datetime | None) -> str:
    """A replay has no start, and so no identity: it is the same each time."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "id": uuid.uuid4().hex if started else None,
        "truck": truck_name(profile) if started else profile.name or "replay",
        "started": started.isoformat(timespec="seconds") if started and started.year >= _CLOCK_SET_YEAR else None,
        "listen_only": profile.listen_only,
        "tools": [{"name": tool.name, "power_w": tool.power_w} for tool in profile.actuators],
    }
    return json.dumps(header) + "\n"


class Entries:
    def __init__(self, pilot: Pilot, start_s: float) -> None:
        self._pilot, self._due_s = pilot, start_s + ENTRY_S

    def due(self, now_s: float, last: bool = False) -> str:
        """The next line, or nothing if it is not time for one."""
        if now_s < self._due_s and not last:
            return ""
        self._due_s = now_s + ENTRY_S
        entry, position = self._pilot.ledger.take(), self._pilot.position_rad(now_s)
        if position:
            entry["position"] = [round(math.degrees(angle), 5) for angle in position]
        return json.dumps(entry, separators=(",", ":")) + "\n"


def shift_files(folder: Path) -> list[Path]:
    """Oldest first. Files are numbered, because the clock may say 1970."""
    return sorted(folder.glob("shift-" + "[0-9]" * 7 + ".jsonl"))


class ShiftFile:
    """Every call waits for the disk, and may raise OSError."""

    def __init__(self, folder: Path, header: str, quota_mb: float) -> None:
        self._folder, self._quota_bytes = folder, quota_mb * 1e6
        self._waiting, self._length = header, 0
        self.path: Path | None = None

    def append(self, line: str) -> None:
        """Lines that a full disk refused are kept, and written with the next."""
        self._waiting += line
        if self.path is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            number = max((int(path.stem[-7:]) for path in shift_files(self._folder)), default=0) + 1
            path = self._folder / f"shift-{number:07d}.jsonl"
            path.touch(exist_ok=False)
            self.path = path
        content = self._waiting.encode()
        if self._make_room(len(content)):
            with self.path.open("r+b") as file:
                file.seek(self._length)  # over any part of a line that a failed write left
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self._waiting, self._length = "", self._length + len(content)

    def _make_room(self, needed: int) -> bool:
        sizes = {path: path.stat().st_size for path in shift_files(self._folder)}
        excess = sum(sizes.values()) + needed - self._quota_bytes
        for path, size in sizes.items():
            if excess > 0 and path != self.path:
                path.unlink()
                path.with_suffix(".sent").unlink(missing_ok=True)
                excess -= size
        return excess <= 0
