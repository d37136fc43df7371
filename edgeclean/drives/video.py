"""A replay as a video of the live view."""

from __future__ import annotations

from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Callable, Iterator

import cv2

from edgeclean.core.control import TICK_S, Decision
from edgeclean.drives.replay import Watcher
from edgeclean.files import replacing
from edgeclean.pilot import Pilot
from edgeclean.vision.perception import Glimpse
from edgeclean.web.drawing import dashboard

_TICKS_A_PICTURE = 2


@contextmanager
def filming(path: Path) -> Iterator[Watcher]:
    writer, ticks = cv2.VideoWriter(), count()
    with replacing(path) as scratch:

        def watch(pilot: Pilot, decision: Decision, glimpse: Callable[[], Glimpse | None]) -> None:
            if next(ticks) % _TICKS_A_PICTURE:
                return
            picture = dashboard(pilot.profile, pilot.core.buffer, decision, glimpse())
            if not writer.isOpened():
                writer.open(str(scratch), writer.fourcc(*"mp4v"), 1 / TICK_S / _TICKS_A_PICTURE, picture.shape[1::-1])
            writer.write(picture)

        try:
            yield watch
        finally:
            writer.release()
