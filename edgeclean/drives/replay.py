"""The core over a drive folder, on the drive's own clock."""

from __future__ import annotations

import csv
import heapq
import json
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any, Callable, Iterator

import can

from edgeclean.camera.frame import Frame
from edgeclean.core.control import Decision
from edgeclean.drives.folder import Drive, Shot
from edgeclean.files import replacing, write_whole
from edgeclean.inference.backends import open_backend
from edgeclean.parallel import ahead
from edgeclean.pilot import Pilot
from edgeclean.shifts.log import Entries, header_line
from edgeclean.shifts.totals import Totals
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.perception import Glimpse, Perception

Watcher = Callable[[Pilot, Decision, Callable[[], "Glimpse | None"]], None]


def replay(drive: Drive, out: Path, watch: Watcher | None = None) -> dict[str, Any]:
    """Write commands.log, track.csv, shift.jsonl and summary.json, and return the summary."""
    profile = drive.profile
    pilot, entries = Pilot(profile, assume_forward=True), None
    totals = Totals()
    header = header_line(profile, started=None)
    with ExitStack() as stack:
        names = ("commands.log", "track.csv", "shift.jsonl")
        commands_file, track_file, shift_file = (
            stack.enter_context(stack.enter_context(replacing(out / name)).open("w", newline="")) for name in names
        )
        commands, track = can.CanutilsLogWriter(commands_file, channel="can0"), csv.writer(track_file)
        track.writerow(("time_s", "x_m", "y_m", "heading_rad", "speed_mps", "mode"))
        shift_file.write(header)
        for decision, frames, glimpse in stack.enter_context(closing(decisions(drive, pilot))):
            motion = decision.motion
            for frame in frames:
                frame.timestamp = motion.time_s
                commands.on_message_received(frame)
            values = (motion.time_s, motion.pose.place_m.real, motion.pose.place_m.imag, motion.pose.heading_rad)
            track.writerow([*(f"{value:.5f}" for value in (*values, motion.speed_mps)), decision.mode.name.lower()])
            entries = entries or Entries(pilot, motion.time_s)
            shift_file.write(entries.due(motion.time_s))
            if watch:
                watch(pilot, decision, glimpse)
        assert entries is not None
        shift_file.write(entries.due(motion.time_s, last=True))
    totals.add_file(out / "shift.jsonl")
    summary = {**totals.summary(), "frames": len(drive.shots)}
    write_whole(out / "summary.json", json.dumps(summary, indent=2) + "\n")
    return summary


def decisions(drive: Drive, pilot: Pilot) -> Any:
    """Yields each tick's decision, its CAN frames, and a function that gives the latest pictures."""
    with ExitStack() as stack:
        perception, latest = None, None
        if drive.shots:
            calibration = Calibration.load(drive.profile.calibration)
            backend = stack.enter_context(closing(open_backend(drive.profile.network)))
            perception = Perception(backend, calibration, drive.profile)
            picture = perception.eyes.blank()

        def glimpse() -> Glimpse | None:
            return perception.glimpse(latest, picture) if perception and latest else None

        timeline = events(drive)
        first = next(timeline)
        ticks_s = drive.ticks(first[0])
        tick_s = next(ticks_s)
        for time_s, event in chain([first], timeline):
            while tick_s < time_s:
                yield (*pilot.tick(tick_s), glimpse)
                tick_s = next(ticks_s)
            if isinstance(event, can.Message):
                pilot.hear(event, time_s)
            elif perception:
                latest, motion = event, pilot.core.motion_before(event.time_s)
                perception.eyes.prepare(event, picture)
                pilot.core.see(perception.perceive(event.time_s, picture, motion), time_s)
        yield (*pilot.tick(tick_s), glimpse)


def events(drive: Drive) -> Iterator[tuple[float, can.Message | Frame]]:
    """CAN frames as they arrived and pictures as their results did, in order of time."""

    def loaded(shot: Shot) -> tuple[float, Frame]:
        return shot.ready_s, drive.frame(shot)

    messages = ((message.timestamp, message) for message in drive.messages())
    return heapq.merge(messages, ahead(loaded, drive.shots), key=lambda event: event[0])
