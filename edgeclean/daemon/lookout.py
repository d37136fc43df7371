"""Two threads that watch the road: one grabs and warps a frame while the other runs the network on the last."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from contextlib import closing
from typing import Callable

import numpy as np
import structlog

from edgeclean.camera.frame import Camera, Frame
from edgeclean.core.buffer import Sighting
from edgeclean.core.control import Blind
from edgeclean.core.odometry import Motion
from edgeclean.errors import DeviceError
from edgeclean.inference.model import Backend
from edgeclean.profile import Profile
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.perception import Glimpse, Perception

log = structlog.get_logger()
_REST_S = 0.65
_REOPEN_S = 1.0
_SILENCE_S = 2.0
_FRUITLESS_OPENS = 2
_HUNG_S = 5.0


class Lookout:
    """The control loop sets `awake` and takes from `results`. It never waits for these threads."""

    def __init__(
        self,
        profile: Profile,
        open_camera: Callable[[], Camera],
        open_backend: Callable[[], Backend],
        motion_before: Callable[[float], Motion],
        may_go_on: Callable[[], bool],
    ) -> None:
        self._profile, self._calibration = profile, Calibration.load(profile.calibration)
        self._open_camera, self._open_backend, self._may_go_on = open_camera, open_backend, may_go_on
        self._motion_before, self.awake = motion_before, threading.Event()
        self.results: deque[tuple[Frame, Sighting | Blind]] = deque(maxlen=16)
        self.glimpse: Glimpse | None = None
        self.glimpse_wanted = False
        self._ready, self._stop, self._changed = threading.Event(), threading.Event(), threading.Condition()
        self._newest: tuple[Frame, np.ndarray] | None = None
        self._spare: list[np.ndarray] = []
        self._failure: BaseException | None = None
        self._hung_s = math.inf
        self._threads = [
            threading.Thread(target=self._guarded, args=(job,), daemon=True) for job in (self._infer, self._capture)
        ]

    def start(self) -> None:
        """Blocks until the network is warm. The camera may come later."""
        self._threads[0].start()
        self._ready.wait()
        self.check(time.monotonic())
        self._threads[1].start()

    def check(self, now_s: float) -> None:
        """Raises what only a new process can mend."""
        if self._failure:
            raise self._failure
        if now_s > self._hung_s:
            raise DeviceError("The network has hung. The service restarts by itself; see `edgeclean engine verify`.")

    def close(self) -> None:
        self._stop.set()
        self.awake.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(2)

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._failure = error
        self._ready.set()

    def _infer(self) -> None:
        with closing(self._open_backend()) as backend:
            perception = Perception(backend, self._calibration, self._profile)
            self._eyes, self._spare = perception.eyes, [perception.eyes.blank() for _ in range(3)]
            began_s = time.monotonic()
            backend.infer(np.zeros_like(backend.info.empty_input()))
            patience_s = max(_HUNG_S, 10 * (time.monotonic() - began_s))
            log.info("network_ready", network=backend.info.network, backend=backend.name)
            self._ready.set()
            while not self._stop.is_set():
                with self._changed:
                    if not self._changed.wait_for(lambda: self._newest and self._may_go_on(), 0.1):
                        continue
                    assert self._newest is not None
                    (frame, picture), self._newest = self._newest, None
                self._hung_s = time.monotonic() + patience_s
                self.results.append(
                    (frame, perception.perceive(frame.time_s, picture, self._motion_before(frame.time_s)))
                )
                self._hung_s = math.inf
                if self.glimpse_wanted:
                    self.glimpse, self.glimpse_wanted = perception.glimpse(frame, picture), False
                self._spare.append(picture)

    def _capture(self) -> None:
        fruitless, worked, fault = 0, False, ""
        while not self._stop.is_set():
            try:
                with closing(self._open_camera()) as camera:
                    log.info("camera_open", camera=camera.description)
                    delivered = self._stream(camera)
                worked, fruitless = worked or delivered, 0 if delivered else fruitless + 1
            except DeviceError as error:
                if str(error) != fault:
                    log.error("camera_failed", reason=str(error))
                fault = str(error)
            if worked and fruitless >= _FRUITLESS_OPENS:  # harvesters can keep a dead stream until the process ends
                raise DeviceError("The camera opens but no longer streams. The service restarts by itself.")
            self._stop.wait(_REOPEN_S)

    def _stream(self, camera: Camera) -> bool:
        """Until the camera falls silent. Returns whether it gave any frame."""
        delivered, silence_s = False, max(_SILENCE_S, 4 / self._profile.camera.frame_rate)
        heard_s = time.monotonic()
        while not self._stop.is_set() and (time.monotonic() < heard_s + silence_s or self._profile.camera.source):
            frame = camera.grab(0.25)
            if frame is None:
                continue
            delivered, picture = True, self._eyes.prepare(frame, self._spare.pop())
            with self._changed:
                if self._newest:
                    self._spare.append(self._newest[1])
                self._newest = frame, picture
                self._changed.notify()
            if not self.awake.is_set():  # stopping the stream would leak memory, so it is only left unread
                self.awake.wait(_REST_S)
                camera.grab(0)
            heard_s = time.monotonic()
        return delivered
