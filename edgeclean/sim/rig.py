"""The real daemon on a virtual bus, with a simulated truck and camera."""

from __future__ import annotations

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from edgeclean.daemon.service import Daemon
from edgeclean.profile import Profile
from edgeclean.sim.truck import Truck, example_profile
from edgeclean.vision.calibration import Calibration


def virtual_profile(folder: Path, calibration: Calibration, boat: bool = False, **changes: Any) -> Profile:
    """Keeps its files in `folder`, and shares its bus and port with nothing else."""
    calibration.save(folder / "calibration.json")
    own = {
        "can": {"interface": "virtual", "channel": uuid.uuid4().hex},
        "log": {"folder": folder / "shifts"},
        "live_view": {"port": 0},
    }
    merged = {key: {**own[key], **changes.get(key, {})} for key in own}  # type: ignore[dict-item]
    return example_profile(boat, **{**changes, **merged}, calibration=folder / "calibration.json")


@contextmanager
def running(daemon: Daemon, truck: Truck | None = None) -> Iterator[None]:
    """Run both on other threads. The daemon stops at the route's end, and any error is raised on leaving."""
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(daemon.run)]
        try:
            daemon.ready.wait()
            if truck:
                jobs.append(pool.submit(truck.drive, daemon.stop))
            for job in jobs:
                job.add_done_callback(lambda _: daemon.stop.set())
            yield
        finally:
            daemon.stop.set()
            for job in jobs:
                job.result()
