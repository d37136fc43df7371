"""The TensorRT back end, for versions 8.2 to 11. One thread owns it from opening to closing."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from edgeclean.errors import DeviceError
from edgeclean.inference import engines
from edgeclean.inference.cuda import gpu, logger
from edgeclean.inference.jetson import nvidia
from edgeclean.inference.model import ModelInfo, finite

_PORTS = ("image", "litter")


class TensorRTBackend:
    def __init__(self, engine: bytes, info: ModelInfo) -> None:
        self._trt, self._cuda = nvidia("tensorrt"), nvidia("pycuda.driver")
        self.info = info
        self._held: dict[str, Any] = {}
        self._exit = ExitStack()
        self.name = f"TensorRT {self._trt.__version__} on {self._exit.enter_context(gpu())}"
        try:
            self._open(engine)
            self.infer(info.reference_input())  # the first run takes a second or more
        except BaseException as error:
            self.close()
            if isinstance(error, self._cuda.Error):
                raise DeviceError(f"The GPU refused the engine: {error}. Stop other GPU programs.") from None
            raise

    @classmethod
    def load(cls, model: Path, folder: Path) -> TensorRTBackend:
        version = nvidia("tensorrt").__version__
        with gpu() as name:
            engine, record = engines.fetch(folder, model, version, name)
            return cls(engine, record.model)

    def _open(self, serialized: bytes) -> None:
        # Every CUDA object lives in `_held` alone, never in a local that a traceback could keep past `close`.
        held, cuda = self._held, self._cuda
        held["stream"] = cuda.Stream()
        held["runtime"] = self._trt.Runtime(logger(self._trt))
        held["engine"] = held["runtime"].deserialize_cuda_engine(serialized)
        _require(held["engine"] is not None, "load the engine")
        held["context"] = held["engine"].create_execution_context()
        _require(held["context"] is not None, "make an execution context")
        self._by_name = hasattr(held["context"], "execute_async_v3")
        if self._by_name:
            ports = {name: tuple(held["engine"].get_tensor_shape(name)) for name in _PORTS}
        else:
            indices = range(held["engine"].num_bindings)
            ports = {held["engine"].get_binding_name(i): tuple(held["engine"].get_binding_shape(i)) for i in indices}
        for name, shape in ports.items():
            held[f"host {name}"] = cuda.pagelocked_empty(shape, np.float32)
            held[name] = cuda.mem_alloc(held[f"host {name}"].nbytes)
            if self._by_name:
                _require(held["context"].set_tensor_address(name, int(held[name])), f"bind {name}")
        self._addresses = [int(held[name]) for name in ports]
        self._output = np.empty(ports["litter"], np.float32)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        held, cuda = self._held, self._cuda
        # A TX2 does not cache pinned memory, so it is only ever copied, once each way.
        np.copyto(held["host image"], tensor)
        try:
            cuda.memcpy_htod_async(held["image"], held["host image"], held["stream"])
            if self._by_name:
                started = held["context"].execute_async_v3(held["stream"].handle)
            else:
                started = held["context"].execute_async_v2(self._addresses, held["stream"].handle)
            _require(started, "run the engine")
            cuda.memcpy_dtoh_async(held["host litter"], held["litter"], held["stream"])
            held["stream"].synchronize()
        except cuda.Error as error:
            raise DeviceError(f"The GPU failed: {error}. Restart edgeclean.") from None
        np.copyto(self._output, held["host litter"])
        return finite(self._output)

    def close(self) -> None:
        with self._exit:
            try:
                if "stream" in self._held:
                    self._held["stream"].synchronize()
            except self._cuda.Error:
                pass  # a faulted context has already been reported, and must still be released in order
            for name in ("context", "engine", "runtime"):
                self._held.pop(name, None)
            self._held.clear()


def _require(done: bool, step: str) -> None:
    if not done:
        raise DeviceError(f"TensorRT could not {step}; its log above says why. Run `edgeclean engine build` again.")
