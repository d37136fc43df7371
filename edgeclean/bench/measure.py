"""Timing each stage, the whole daemon, and the paper's network, in one run."""

from __future__ import annotations

import resource
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np

from edgeclean.camera.frame import Frame, to_bayer_rg
from edgeclean.core.control import Core
from edgeclean.core.signals import Reading
from edgeclean.daemon.service import Daemon
from edgeclean.inference.backends import open_backend
from edgeclean.inference.model import Backend
from edgeclean.inference.verify import verify
from edgeclean.profile import Network, Profile
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Route, scatter
from edgeclean.sim.scenery import SimulatedCamera, Street
from edgeclean.sim.truck import PAPER_LENS, Truck
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.road import RoadEyes

SPEED_MPS, FRAME_RATE = 3.0, 30
_LOOP, _ROUNDS = 8, 5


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


def stages(backend: Backend, profile: Profile, loop: Loop, frames: int) -> Iterator[dict[str, float]]:
    """One thing at a time, from a raw Bayer frame to the updated buffer, and then a tick."""
    core, eyes = Core(profile, assume_forward=True), RoadEyes(PAPER_LENS, profile, backend.info)
    picture, tensor = eyes.blank(), backend.info.empty_input()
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
        if number >= 0:
            yield spans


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


def paper_network(like: Backend, folder: Path) -> Backend:
    """On the same back end as ours."""
    from edgeclean.bench.paper import write_unet

    model, on_gpu = folder / "unet.onnx", like.name.startswith("TensorRT")
    write_unet(model, like.info.shape_px)
    if on_gpu:
        from edgeclean.inference.trt_build import build_engine

        build_engine(model, folder)
    backend = open_backend(Network(model=model, backend="tensorrt" if on_gpu else "cpu", engines=folder))
    verify(backend, 1)  # the first run is slow
    return backend


def bench(network: Network, seconds: float, paper: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        profile = virtual_profile(Path(scratch), PAPER_LENS, network=network.model_dump(exclude_none=True))
        figures = {"daemon": whole_daemon(profile, PAPER_LENS, seconds)}  # first, before anything else takes memory
        backend = stack.enter_context(closing(open_backend(network, "segmenter")))
        rival = stack.enter_context(closing(paper_network(backend, Path(scratch)))) if paper else None
        loops = {street: Loop(PAPER_LENS, street == "leafy") for street in ("clean", "leafy")}
        spans: dict[str, list[dict[str, float]]] = {street: [] for street in loops}
        rival_s = []
        for _ in range(_ROUNDS):  # in turns, because a machine's speed drifts
            for street, loop in loops.items():
                spans[street] += stages(backend, profile, loop, round(seconds * FRAME_RATE / _ROUNDS))
            rival_s += [verify(rival, 1).median_ms / 1000] if rival else []
        for street, rows in spans.items():
            figures[street] = {stage: spread_ms([row[stage] for row in rows]) for stage in rows[0]}
        if rival:
            figures["paper"] = spread_ms(rival_s)
            slower = {
                stage: max(figures[street][stage]["median_ms"] for street in loops)
                for stage in ("frame", "outside_network")
            }
            figures["times_faster"] = {stage: round(figures["paper"]["median_ms"] / ms) for stage, ms in slower.items()}
        return {"backend": backend.name, **figures}
