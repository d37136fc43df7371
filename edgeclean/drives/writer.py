"""Writing a drive folder, in an order that leaves it readable whenever the power goes."""

from __future__ import annotations

import io
from pathlib import Path
from typing import NamedTuple, Sequence

import can
import cv2
import tomli_w

from edgeclean.camera.frame import Frame, to_bgr
from edgeclean.drives.folder import FRAMES, PROFILE, TICKS
from edgeclean.files import write_whole
from edgeclean.profile import Profile

# Replay needs none of these, and some hold credentials or this machine's paths.
_LEFT_OUT = {
    "mqtt": True, "live_view": True, "record": True, "log": {"folder"},
    "camera": {"producer", "source"}, "network": {"engines", "backend"},
}  # fmt: skip


class Encoded(NamedTuple):
    time_s: float
    ready_s: float
    layout: str
    suffix: str
    content: bytes


def encode(frame: Frame, ready_s: float, lossless: bool) -> Encoded:
    if lossless:
        return Encoded(frame.time_s, ready_s, frame.layout, ".png", cv2.imencode(".png", frame.pixels)[1].tobytes())
    content = cv2.imencode(".jpg", to_bgr(frame.pixels, frame.layout), [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return Encoded(frame.time_s, ready_s, "BGR", ".jpg", content.tobytes())


class DriveWriter:
    def __init__(self, folder: Path, profile: Profile) -> None:
        self._folder, self._count = folder, 0
        settings = profile.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude=_LEFT_OUT)  # type: ignore[arg-type]
        settings.update(version=profile.version, calibration=self._copy(profile.calibration, "calibration.json"))
        if profile.can.dbc:
            settings["can"]["dbc"] = self._copy(profile.can.dbc, "truck.dbc")
        if isinstance(profile.network.model, Path):
            settings["network"]["model"] = self._copy(profile.network.model, profile.network.model.name)
        write_whole(folder / PROFILE, tomli_w.dumps(settings))
        write_whole(folder / FRAMES, "time_s,file,ready_s,layout\n")
        write_whole(folder / TICKS, "time_s\n")

    def _copy(self, source: Path, name: str) -> str:
        write_whole(self._folder / name, source.read_bytes())
        return name

    def add_messages(self, messages: Sequence[can.Message]) -> None:
        text = io.StringIO()
        writer = can.CanutilsLogWriter(text, channel="can0")
        for message in messages:
            writer.on_message_received(message)
        self._append("can.log", text.getvalue())

    def add_ticks(self, times_s: Sequence[float]) -> None:
        self._append(TICKS, "".join(f"{time_s:.6f}\n" for time_s in times_s))

    def add_frame(self, frame: Encoded) -> None:
        name = f"frames/{self._count:06d}{frame.suffix}"
        write_whole(self._folder / name, frame.content)
        self._append(FRAMES, f"{frame.time_s:.6f},{name},{frame.ready_s:.6f},{frame.layout}\n")
        self._count += 1

    def _append(self, name: str, lines: str) -> None:
        with (self._folder / name).open("ab", buffering=0) as file:
            length = file.tell()
            if file.write(lines.encode()) != len(lines):  # the disk is full: leave no half line
                file.truncate(length)
