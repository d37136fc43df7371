"""Recording on a thread of its own: a whole drive, or the last seconds whenever the driver says "missed that"."""

from __future__ import annotations

import math
import os
import shutil
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

import can
import structlog

from edgeclean.camera.frame import Frame
from edgeclean.drives.writer import DriveWriter, Encoded, encode
from edgeclean.errors import DeviceError, InputError
from edgeclean.places import state_folder
from edgeclean.profile import Profile

log = structlog.get_logger()
_BACKLOG = 4
_CLIP_FRAME_S = 0.19
_PRUNE_EVERY_S = 3600
_CLOCK_SET_S = 1.7e9


class Recorder:
    """The control loop calls `heard`, `used` and `tick`, none of which waits."""

    def __init__(self) -> None:
        self._messages: deque[can.Message] = deque(maxlen=200_000)
        self._frames: deque[tuple[Frame, float]] = deque()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    @staticmethod
    def for_missed_litter(profile: Profile) -> Recorder | None:
        return ClipRecorder(profile) if profile.record.missed_s else None

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: Any) -> None:
        self._stop.set()
        self._thread.join(10)

    def heard(self, message: can.Message) -> None:
        if not message.is_error_frame:
            self._messages.append(message)

    def used(self, frame: Frame, ready_s: float) -> None:
        self._frames.append((frame, ready_s))

    def tick(self, now_s: float, missed: bool) -> None:
        raise NotImplementedError

    def has_room(self) -> bool:
        return True

    def _work(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stop.wait(0.02)
            self._store([self._messages.popleft() for _ in range(len(self._messages))])

    def _store(self, messages: list[can.Message]) -> None:
        raise NotImplementedError


class DriveRecorder(Recorder):
    """Keeps every frame that was used. If the disk cannot keep up, fewer frames are used."""

    def __init__(self, profile: Profile, folder: Path, lossless: bool) -> None:
        super().__init__()
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Record to a new folder.")
        self._profile, self._folder, self._lossless = profile, folder, lossless
        self._ticks_s: deque[float] = deque()
        self._failure: OSError | None = None

    def __enter__(self) -> None:
        self._writer = DriveWriter(self._folder, self._profile)
        super().__enter__()

    def has_room(self) -> bool:
        return len(self._frames) < _BACKLOG

    def tick(self, now_s: float, missed: bool) -> None:
        self._ticks_s.append(now_s)
        if self._failure:
            raise DeviceError(f"Recording stopped: {self._failure}. What is in {self._folder} can still be replayed.")

    def _store(self, messages: list[can.Message]) -> None:
        try:
            self._writer.add_messages(messages)
            self._writer.add_ticks([self._ticks_s.popleft() for _ in range(len(self._ticks_s))])
            for _ in range(len(self._frames)):
                self._writer.add_frame(encode(*self._frames.popleft(), self._lossless))
        except OSError as error:
            self._failure = error


class ClipRecorder(Recorder):
    """Holds the last seconds in memory, at five frames a second. Nothing reaches the disk until the driver asks."""

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile, self._folder = profile, profile.record.folder or state_folder() / "missed"
        self._recent_messages: deque[can.Message] = deque()
        self._recent_frames: deque[Encoded] = deque()
        self._now_s = self._kept_s = self._pruned_s = -math.inf
        self._asked = False

    def used(self, frame: Frame, ready_s: float) -> None:
        if ready_s > self._kept_s + _CLIP_FRAME_S and len(self._frames) < _BACKLOG:
            self._kept_s = ready_s
            super().used(frame, ready_s)

    def tick(self, now_s: float, missed: bool) -> None:
        self._now_s = now_s
        if missed:
            self._asked = True

    def _store(self, messages: list[can.Message]) -> None:
        self._recent_messages += messages
        while self._frames:
            self._recent_frames.append(encode(*self._frames.popleft(), lossless=False))
        oldest_s = self._now_s - self._profile.record.missed_s
        while self._recent_messages and self._recent_messages[0].timestamp < oldest_s:
            self._recent_messages.popleft()
        while self._recent_frames and self._recent_frames[0].time_s < oldest_s:
            self._recent_frames.popleft()
        try:
            if self._asked:
                self._asked, self._pruned_s = False, -math.inf
                self._save()
            if self._now_s > self._pruned_s + _PRUNE_EVERY_S:
                self._pruned_s = self._now_s
                self._prune()
        except OSError as error:
            log.error("clip_failed", folder=str(self._folder), reason=str(error))

    def _clips(self) -> list[Path]:
        return sorted(self._folder.glob("missed-" + "[0-9]" * 7))

    def _save(self) -> None:
        scratch = self._folder / ".partial"
        shutil.rmtree(scratch, ignore_errors=True)
        writer = DriveWriter(scratch, self._profile)
        writer.add_messages(self._recent_messages)
        for frame in self._recent_frames:
            writer.add_frame(frame)
        clip = self._folder / f"missed-{max((int(clip.name[-7:]) for clip in self._clips()), default=0) + 1:07d}"
        scratch.rename(clip)
        log.info("clip_saved", folder=str(clip))

    def _prune(self) -> None:
        shutil.rmtree(self._folder / ".partial", ignore_errors=True)
        settings, used = self._profile.record, 0
        for clip in reversed(self._clips()):
            if clip.stat().st_mtime < _CLOCK_SET_S < time.time():  # saved while the clock said 1970
                os.utime(clip)
            used += sum(path.stat().st_size for path in clip.rglob("*"))
            if used > settings.quota_mb * 1e6 or time.time() > clip.stat().st_mtime + settings.keep_days * 86_400:
                shutil.rmtree(clip)
