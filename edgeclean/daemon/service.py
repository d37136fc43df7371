"""The control loop, and everything that it opens."""

from __future__ import annotations

import asyncio
import threading
import time
from collections import deque
from contextlib import ExitStack
from typing import Any, Callable

import structlog

from edgeclean.bus.j1939 import AddressClaim
from edgeclean.bus.link import Link
from edgeclean.camera.frame import Camera
from edgeclean.camera.sources import open_camera
from edgeclean.core.control import TICK_S, Decision
from edgeclean.core.faults import Cause
from edgeclean.daemon.logbook import Logbook
from edgeclean.daemon.lookout import Lookout
from edgeclean.daemon.watchdog import notify
from edgeclean.drives.recorder import Recorder
from edgeclean.inference.backends import open_backend
from edgeclean.inference.model import Backend
from edgeclean.pilot import Pilot
from edgeclean.profile import Profile
from edgeclean.shifts.log import truck_name
from edgeclean.vision.perception import Glimpse
from edgeclean.web.live import serve_live_view

log = structlog.get_logger()
_RATE_OVER_S = 2.0


class Daemon:
    def __init__(
        self,
        profile: Profile,
        recorder: Recorder | None = None,
        camera: Callable[[], Camera] | None = None,
        backend: Callable[[], Backend] | None = None,
    ) -> None:
        self.profile, self.pilot = profile, Pilot(profile)
        self._recorder = recorder or Recorder.for_missed_litter(profile)
        self._lookout = Lookout(
            profile,
            camera or (lambda: open_camera(profile.camera)),
            backend or (lambda: open_backend(profile.network)),
            self.pilot.core.motion_before,
            self._recorder.has_room if self._recorder else lambda: True,
        )
        claim = self.pilot.encoder.claim
        self._link = Link(profile.can, [*self.pilot.decoder.filters(), *(AddressClaim.FILTERS if claim else ())])
        self.ready, self.stop = threading.Event(), threading.Event()
        self.decision: Decision | None = None
        self.address: str | None = None
        self.latencies: deque[tuple[float, float]] = deque(maxlen=600)
        """When each frame's commands went out, and how long that was after its exposure."""
        self._missed = False

    def run(self) -> None:
        """Until `stop` is set. However it ends, control is handed back first."""
        with ExitStack() as stack:
            stack.callback(self.ready.set)
            stack.callback(self._lookout.close)
            self._lookout.start()
            self.logbook = Logbook(self.pilot, time.monotonic())
            if self.profile.mqtt:
                from edgeclean.daemon.fleet import Fleet

                stack.callback(Fleet(self.profile.mqtt, truck_name(self.profile), self.logbook, self.status).close)
            stack.callback(lambda: self.logbook.close(time.monotonic()))
            if self._recorder:
                stack.enter_context(self._recorder)
            if self.profile.live_view.enabled:
                self.address = stack.enter_context(serve_live_view(self))
            stack.callback(self._link.close)
            stack.callback(lambda: self._link.send(self.pilot.encoder.hand_back()))
            asyncio.run(self._control())

    async def _control(self) -> None:
        self._tick()
        notify("READY=1")
        log.info("ready", live_view=self.address, listen_only=self.profile.listen_only)
        self.ready.set()
        due_s = time.monotonic()
        while not self.stop.is_set():
            due_s = max(due_s + TICK_S, time.monotonic())
            await asyncio.sleep(due_s - time.monotonic())
            self._tick()
            notify("WATCHDOG=1")

    def _tick(self) -> None:
        pilot, lookout, recorder = self.pilot, self._lookout, self._recorder
        if self._link.reopen(time.monotonic()) and pilot.encoder.claim:
            pilot.encoder.claim.restart()
        for message in self._link.receive():
            pilot.hear(message, message.timestamp)
            if recorder:
                recorder.heard(message)
        now_s = time.monotonic()
        lookout.check(now_s)
        while lookout.results:
            frame, result = lookout.results.popleft()
            pilot.core.see(result, now_s)
            self.latencies.append((now_s, now_s - frame.time_s))
            if recorder:
                recorder.used(frame, now_s)
        decision, messages = pilot.tick(now_s, () if self._link.up else (Cause.BUS_DOWN,))
        self._link.send(messages)

        (lookout.awake.clear if pilot.core.supervisor.resting else lookout.awake.set)()
        if self.decision is None or (decision.mode, decision.cause) != (self.decision.mode, self.decision.cause):
            log.info("mode", mode=decision.mode.name.lower(), reason=decision.cause.told)
        self.decision = decision
        self.logbook.tick(now_s)
        pressed, self._missed = self._missed, pilot.core.signals.fresh("missed", now_s) == 1
        if recorder:
            recorder.tick(now_s, missed=self._missed and not pressed)

    def glimpse(self) -> Glimpse | None:
        """The pictures of the frame that followed the last call."""
        self._lookout.glimpse_wanted = True
        return self._lookout.glimpse

    def status(self) -> dict[str, Any]:
        """For the live view, metrics and MQTT. It holds no picture or position. Any thread may ask."""
        decision, since_s = self.decision, time.monotonic() - _RATE_OVER_S
        if decision is None:
            return {}
        return {
            "truck": truck_name(self.profile),
            "mode": decision.mode.name.lower(),
            "reason": decision.cause.told,
            "faults": {fault.name.lower(): fault.told for fault in decision.faults},
            "speed_kmh": round(decision.motion.speed_mps * 3.6, 1),
            "frames_per_s": sum(time_s > since_s for time_s, _ in self.latencies.copy()) / _RATE_OVER_S,
            "tools": {tool.name: percent for tool, percent in zip(self.profile.actuators, decision.percents)},
            "shift": self.logbook.summary(),
        }
