"""Timing each stage, the whole daemon, and the paper's network, in one run."""

from __future__ import annotations

import resource
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from edgeclean.camera.frame import Frame, to_bayer_rg
from edgeclean.core.control import Core
from edgeclean.core.signals import Reading
from edgeclean.daemon.service import Daemon
from edgeclean.inference.backends import open_backend
from edgeclean.inference.model import Backend
from edgeclean.profile import Network, Profile
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Route, scatter
from edgeclean.sim.scenery import SimulatedCamera, Street
from edgeclean.sim.truck import PAPER_LENS, Truck
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.road import RoadEyes

SPEED_MPS, FRAME_RATE = 3.0, 30
_LOOP = 8


class Loop:
    """A few raw frames of a street, played round and round, so that filming costs nothing."""

    def __init__(self, calibration: Calibration, leafy: bool = False) -> None:
        route = Route(10, lambda _: SPEED_MPS)
        street = Street(calibration, route, scatter(route, 1, 2), leafy)
        self._frames = [to_bayer_rg(street.picture(2 + number / FRAME_RATE)) for number in range(_LOOP)]
        self._shown = 0

    def picture(self, time_s: float) -> np.ndarray:
        self._shown += 1
        return self._frames[self._shown % _LOOP]


def spread_ms(seconds: Sequence[float] | np.ndarray) -> dict[str, float]:
    median, high = (1000 * np.percentile(seconds, (50, 99))).round(2).tolist()
    return {"median_ms": median, "p99_ms": high}


def stages(backend: Backend, profile: Profile, calibration: Calibration, leafy: bool, frames: int) -> dict[str, Any]:
    """One thing at a time, from a raw Bayer frame to the updated buffer, and then a tick."""
    loop, core, eyes = (
        Loop(calibration, leafy),
        Core(profile, assume_forward=True),
        RoadEyes(calibration, profile, backend.info),
    )
    picture, tensor, times = eyes.blank(), backend.info.empty_input(), defaultdict(list)
    for number in range(-5, frames):
        now_s = number / FRAME_RATE
        for name, value in (("speed", SPEED_MPS), ("steering", 0), ("sweep_switch", 1)):
            core.hear(Reading(name, now_s, value))
        frame, marks = Frame(now_s, loop.picture(now_s), "BayerRG"), [time.perf_counter()]
        backend.info.normalise(eyes.prepare(frame, picture), tensor)
        marks.append(time.perf_counter())
        output = backend.infer(tensor)
        marks.append(time.perf_counter())
        result = eyes.read(now_s, picture, output, core.motion_before(now_s))
        marks.append(time.perf_counter())
        core.see(result, now_s)
        marks.append(time.perf_counter())
        core.tick(now_s)
        marks.append(time.perf_counter())
        spans = dict(zip(("top_view", "network", "sighting", "buffer", "tick"), np.diff(marks).tolist()))
        spans.update(frame=marks[4] - marks[0], outside_network=marks[4] - marks[0] - spans["network"])
        for name, span_s in spans.items() if number >= 0 else ():
            times[name].append(span_s)
    return {name: spread_ms(spans_s) for name, spans_s in times.items()}


def whole_daemon(profile: Profile, calibration: Calibration, seconds: float) -> dict[str, Any]:
    loop, truck = Loop(calibration), Truck(profile, Route(seconds + 2, lambda _: SPEED_MPS))
    daemon = Daemon(profile, camera=lambda: SimulatedCamera(loop, truck.clock_s, FRAME_RATE))
    with running(daemon, truck):
        daemon.stop.wait(1.5)
        began_s, busy_s = time.monotonic(), time.process_time()
        daemon.stop.wait(seconds)
        cores = (time.process_time() - busy_s) / (time.monotonic() - began_s)
    times_s, latencies_s = np.array([pair for pair in daemon.latencies if pair[0] > began_s]).T
    return {
        "frames_per_s": round((len(times_s) - 1) / max(np.ptp(times_s), 1e-3), 1),
        "exposure_to_command": spread_ms(latencies_s),
        "cpu_cores": round(cores, 2),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
    }


def paper_network(like: Backend, folder: Path, runs: int) -> dict[str, float]:
    """On the same back end as ours."""
    from edgeclean.bench.paper import write_unet

    model, on_gpu = folder / "unet.onnx", like.name.startswith("TensorRT")
    write_unet(model, like.info.shape_px)
    if on_gpu:
        from edgeclean.inference.trt_build import build_engine

        build_engine(model, folder)
    with closing(
        open_backend(Network(model=model, backend="tensorrt" if on_gpu else "cpu", engines=folder))
    ) as backend:
        tensor, marks = backend.info.reference_input(), []
        for _ in range(runs + 1):
            backend.infer(tensor)
            marks.append(time.perf_counter())
    return spread_ms(np.diff(marks))


def bench(network: Network, seconds: float, paper: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        profile = virtual_profile(Path(scratch), PAPER_LENS, network=network.model_dump(exclude_none=True))
        figures = {"daemon": whole_daemon(profile, PAPER_LENS, seconds)}  # first, before anything else takes memory
        with closing(open_backend(network, "segmenter")) as backend:
            frames = round(seconds * FRAME_RATE)
            for street in ("clean", "leafy"):
                figures[street] = stages(backend, profile, PAPER_LENS, street == "leafy", frames)
            if paper:
                figures["paper"] = paper_network(backend, Path(scratch), 3)
                figures["times_faster"] = {
                    part: round(
                        figures["paper"]["median_ms"]
                        / max(figures[street][part]["median_ms"] for street in ("clean", "leafy"))
                    )
                    for part in ("frame", "outside_network")
                }
            return {"backend": backend.name, **figures}
