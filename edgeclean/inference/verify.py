"""The self-test of a back end."""

from __future__ import annotations

import time
from typing import NamedTuple

import numpy as np

from edgeclean.errors import DeviceError
from edgeclean.inference.model import AGREEMENT, Backend


class Verified(NamedTuple):
    disagreement: float
    median_ms: float
    worst_ms: float


def verify(backend: Backend, runs: int) -> Verified:
    """Raises DeviceError if the output is not the reference that the model file holds."""
    tensor, times_ms, disagreement = backend.info.reference_input(), [], 0.0
    for _ in range(runs):
        began_s = time.perf_counter()
        output = backend.infer(tensor)
        times_ms.append(1000 * (time.perf_counter() - began_s))
        disagreement = max(disagreement, backend.info.disagreement(output))
    if disagreement > AGREEMENT:
        raise DeviceError(
            f"The {backend.info.network} network on {backend.name} differs from its reference by {disagreement:.1%}. "
            "Run `edgeclean engine build --fp32`."
        )
    return Verified(disagreement, float(np.median(times_ms)), max(times_ms))
