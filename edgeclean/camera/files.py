"""Pictures and videos, as a sequence and as a stand-in for a camera."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Generator

import cv2
import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.errors import InputError
from edgeclean.pictures import SUFFIXES, list_pictures, read_picture


def video_frames(path: Path) -> Generator[np.ndarray, None, None]:
    video = cv2.VideoCapture(str(path)) if path.is_file() else None
    if video is None or not video.grab():
        raise InputError(f"{path} is not a folder, a picture or a video that can be read. Check the path.")
    try:
        yield video.retrieve()[1]
        while video.grab():
            yield video.retrieve()[1]
    finally:
        video.release()


def pictures_at(source: Path) -> list[Path] | None:
    """The pictures in a folder, or the one named; None for anything else, which may be a video."""
    return list_pictures(source) if source.is_dir() else [source] if source.suffix.lower() in SUFFIXES else None


class FileCamera:
    """Plays once, at the frame rate, and then falls silent as an unplugged camera would."""

    def __init__(self, source: Path, frame_rate: float) -> None:
        paths = pictures_at(source)
        self._pictures = (read_picture(path) for path in paths) if paths else video_frames(source)
        self._period_s, self._due_s = 1 / frame_rate, time.monotonic()
        self.description = str(source)

    def grab(self, timeout_s: float) -> Frame | None:
        wait_s = self._due_s - time.monotonic()
        picture = next(self._pictures, None) if wait_s <= timeout_s else None
        time.sleep(timeout_s if picture is None else max(self._due_s - time.monotonic(), 0))
        if picture is None:
            return None
        self._due_s = max(self._due_s + self._period_s, time.monotonic())
        return Frame(time.monotonic(), picture)

    def close(self) -> None:
        self._pictures.close()
