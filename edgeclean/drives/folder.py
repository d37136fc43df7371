"""Reading a drive folder: a profile, a CAN log, and perhaps frames."""

from __future__ import annotations

import itertools
import os
from pathlib import Path
from typing import Iterator, NamedTuple

import can
import cv2

from edgeclean.camera.frame import TO_BGR, Frame
from edgeclean.core.control import TICK_S
from edgeclean.errors import InputError
from edgeclean.pictures import read_picture
from edgeclean.profile import Profile
from edgeclean.tables import read_table

PROFILE, FRAMES, TICKS = "edgeclean.toml", "frames.csv", "ticks.csv"
USUAL_LATENCY_S = 0.05
LONGEST_DRIVE_S = 48 * 3600
LONGEST_GAP_S = 3600
_LOG_SUFFIXES = (".log", ".asc", ".blf", ".trc", ".csv", ".db", ".mf4", ".gz")
_DISORDER_S = 1.0


class Shot(NamedTuple):
    ready_s: float
    """When the core had this frame's result."""
    time_s: float
    file: str
    layout: str


class Drive:
    def __init__(self, folder: Path, profile: Path | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a drive folder. Give one with {PROFILE} and can.log in it.")
        self.folder, self.share_read = folder, 0.0
        files = {path.name.lower(): path for path in folder.iterdir() if path.is_file()}
        self.profile_path = profile or files.get(PROFILE, folder / PROFILE)
        self.profile = Profile.load(self.profile_path)
        self.log = _find_log(folder, files)
        self.shots = sorted(_shots(files[FRAMES])) if FRAMES in files else []
        if FRAMES not in files and (folder / "frames").is_dir():
            raise InputError(f"{folder} has frames but no {FRAMES} with their times. Restore it, or remove frames/.")

    def frame(self, shot: Shot) -> Frame:
        flags = cv2.IMREAD_COLOR if shot.layout == "BGR" else cv2.IMREAD_UNCHANGED
        return Frame(shot.time_s, read_picture(self.folder / shot.file, flags), shot.layout)

    def ticks(self, start_s: float) -> Iterator[float]:
        """When the control loop ran, if that was recorded, and regular ticks from there on."""
        recorded = read_table(self.folder / TICKS, ("time_s",), most_mb=100) if (self.folder / TICKS).exists() else ()
        for row in recorded:
            if not abs(row.number("time_s") - start_s) < LONGEST_GAP_S:
                raise row.fault("this time is not on the CAN log's clock. Delete the file; replay can do without it.")
            start_s = row.number("time_s") + TICK_S
            yield row.number("time_s")
        yield from (start_s + number * TICK_S for number in itertools.count())

    def messages(self) -> Iterator[can.Message]:
        first_s = latest_s = None
        for message in self._read_log():
            if first_s is None or latest_s is None:
                first_s = latest_s = message.timestamp
                if self.shots and not -LONGEST_GAP_S < self.shots[0].time_s - first_s < LONGEST_GAP_S:
                    raise InputError(
                        f"{self.folder / FRAMES} starts at {self.shots[0].time_s:.1f} s but {self.log} at "
                        f"{first_s:.1f} s. Give the frames' times on the CAN log's clock."
                    )
            if not -_DISORDER_S < message.timestamp - latest_s < LONGEST_GAP_S or latest_s > first_s + LONGEST_DRIVE_S:
                raise InputError(
                    f"{self.log} goes from {latest_s:.3f} s to {message.timestamp:.3f} s. A drive runs forward for at "
                    "most 48 hours, with no gap of an hour. Split the log there."
                )
            latest_s = max(latest_s, message.timestamp)
            yield message
        if first_s is None:
            raise InputError(f"{self.log} holds no CAN frames. Record the drive again.")

    def _read_log(self) -> Iterator[can.Message]:
        count = 0
        try:
            with can.LogReader(self.log) as reader:
                file, size = getattr(reader, "file", None), self.log.stat().st_size
                for count, message in enumerate(reader, start=1):
                    if file and count % 64 == 0:
                        self.share_read = os.lseek(file.fileno(), 0, os.SEEK_CUR) / size
                    yield message
        except Exception as error:  # each format's reader fails in its own way
            raise InputError(
                f"{self.log} cannot be read after frame {count} ({error!r}). Mend or delete that line, or convert the "
                "log to candump, ASC, BLF or TRC."
            ) from None


def _find_log(folder: Path, files: dict[str, Path]) -> Path:
    named = [path for name, path in files.items() if name.startswith("can.") and not name.endswith(".dbc")]
    others = (
        name for name in files if name.endswith(_LOG_SUFFIXES) and name not in (FRAMES, TICKS, "marks.csv", "track.csv")
    )
    found = named or [files[name] for name in others if name != "commands.log"]
    if len(found) != 1:
        held = ", ".join(sorted(path.name for path in found)) or "none"
        raise InputError(f"{folder} needs one CAN log, and has {held}. Name it can.log, or can.asc, can.blf and so on.")
    return found[0]


def _shots(path: Path) -> Iterator[Shot]:
    layouts = {name.lower(): name for name in TO_BGR}
    times: dict[float, str] = {}
    for row in read_table(path, ("time_s", "file"), most_mb=200):
        time_s, file = row.number("time_s"), row.text("file").replace("\\", "/")
        layout = layouts.get(row.text("layout").lower() or "bgr")
        if layout is None:
            raise row.fault(f"layout is {row.text('layout')!r}. Write one of {', '.join(TO_BGR)}.")
        if not (path.parent / file).is_file():
            raise row.fault(f"the frame {file!r} is not in {path.parent}. Restore it, or delete the row.")
        if time_s in times:
            if times[time_s] == file:
                continue
            raise row.fault(
                f"two frames have the time {time_s}. A spreadsheet may have rounded them; keep the decimals."
            )
        times[time_s] = file
        yield Shot(row.number("ready_s") if row.text("ready_s") else time_s + USUAL_LATENCY_S, time_s, file, layout)
