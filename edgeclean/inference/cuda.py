"""The CUDA context and TensorRT's logger, owned by the thread that opens them."""

from __future__ import annotations

from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Iterator

from edgeclean.errors import DeviceError
from edgeclean.inference.jetson import nvidia


@lru_cache(maxsize=None)
def logger(trt: Any) -> Any:
    """TensorRT keeps the first logger it is given for the life of the process."""
    return trt.Logger(trt.Logger.WARNING)


@contextmanager
def gpu() -> Iterator[str]:
    """Make the first GPU current on this thread, and yield its name. pycuda aborts at exit if a push is unmatched."""
    cuda = nvidia("pycuda.driver")
    try:
        cuda.init()
        device = cuda.Device(0)
        context = device.retain_primary_context()
        context.push()
    except cuda.Error as error:
        raise DeviceError(f"The GPU would not open: {error}. Check that this user is in the group `video`.") from None
    try:
        yield "{} (compute {}.{})".format(device.name(), *device.compute_capability())
    finally:
        context.pop()
