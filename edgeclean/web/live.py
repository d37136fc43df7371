"""The live view and Prometheus metrics. Viewers share each picture, so five cost no more than one."""

from __future__ import annotations

import math
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, Protocol

import numpy as np
import structlog

from edgeclean.core.control import Decision
from edgeclean.pilot import Pilot
from edgeclean.profile import Profile
from edgeclean.vision.perception import Glimpse
from edgeclean.web import drawing
from edgeclean.web.server import Reply, Route, file_route, jpeg_reply, json_reply, serving

log = structlog.get_logger()
_FRESH_S = 0.3


class Shown(Protocol):
    profile: Profile
    pilot: Pilot
    decision: Decision | None

    def glimpse(self) -> Glimpse | None: ...

    def status(self) -> dict[str, Any]: ...


@contextmanager
def serve_live_view(daemon: Shown) -> Iterator[str | None]:
    """Yields the address, or None if the port is taken: the truck sweeps all the same."""

    def picture(draw: Callable[[Glimpse], np.ndarray]) -> Reply:
        glimpse = daemon.glimpse()
        fresh = glimpse and glimpse.frame.time_s > time.monotonic() - 3
        return jpeg_reply(draw(glimpse) if glimpse and fresh else np.full((400, 640, 3), drawing.UNSEEN, np.uint8))

    def memory() -> Reply:
        if daemon.decision is None:
            return Reply(b"", "text/plain", 503)
        return jpeg_reply(drawing.memory_map(daemon.profile, daemon.pilot.core.buffer, daemon.decision), 90)

    routes = {
        "GET /": file_route(Path(__file__).with_name("live.html")),
        "GET /live.js": file_route(Path(__file__).with_name("live.js")),
        "GET /status.json": _shared(lambda: json_reply(daemon.status())),
        "GET /camera.jpg": _shared(lambda: picture(lambda glimpse: drawing.thumbnail(glimpse.frame))),
        "GET /seen.jpg": _shared(lambda: picture(lambda glimpse: glimpse.marked)),
        "GET /memory.jpg": _shared(memory),
        "GET /metrics": _shared(lambda: _metrics(daemon.status())),
    }
    settings = daemon.profile.live_view
    with ExitStack() as stack:
        try:
            address = stack.enter_context(serving(settings.host, settings.port, routes))
        except OSError as error:
            log.error("no_live_view", reason=str(error), check="live_view.host and live_view.port")
            address = None
        yield address


def _shared(make: Callable[[], Reply]) -> Route:
    lock, made_s, reply = threading.Lock(), -math.inf, Reply(b"", "text/plain")

    def route(_: bytes) -> Reply:
        nonlocal made_s, reply
        with lock:
            if time.monotonic() > made_s + _FRESH_S:
                reply, made_s = make(), time.monotonic()
            return reply

    return route


def _metrics(status: dict[str, Any]) -> Reply:
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "edgeclean", registry=registry)

    if status:
        gauge("mode", "1 for the present mode", "mode").labels(status["mode"]).set(1)
        faults, tools = gauge("fault", "1 for each active fault", "cause"), gauge("request_percent", "Request", "tool")
        for cause in status["faults"]:
            faults.labels(cause).set(1)
        for name, percent in status["tools"].items():
            tools.labels(name).set(percent)
        gauge("frames_per_second", "Frames perceived").set(status["frames_per_s"])
        for key in ("distance_m", "working_s", "litter_seen", "litter_met", "used_kwh", "baseline_kwh"):
            Counter(key, f"The shift's {key}", namespace="edgeclean", registry=registry).inc(status["shift"][key])
    return Reply(generate_latest(registry), CONTENT_TYPE_LATEST)
