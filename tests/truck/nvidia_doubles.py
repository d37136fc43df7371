"""Strict stand-ins for pycuda and for TensorRT's 8.2 and 10 interfaces. They compute with ONNX Runtime.

A call off the owning thread, without a current context, or out of teardown order is noted in `Gpu.violations`.
Copies and execution are queued, and happen only when the stream is synchronized.
"""

import threading
from enum import IntEnum
from types import SimpleNamespace

import numpy as np
import onnxruntime


class Gpu:
    def __init__(self):
        self.violations, self.stack, self.alive, self.memory, self.queue = [], [], [], {}, []
        self.allocations, self.configs, self.name = 0, [], "Tegra X2"
        self.refuse, self.spoil = set(), lambda output: output

    def check(self, what):
        if not self.stack or self.stack[-1] != threading.get_ident():
            self.violations.append(f"{what} with no context current on this thread")
        return what not in self.refuse

    def resource(self, outlived_by=()):
        """A base class whose objects must die on the owning thread, and after every object of those kinds."""
        gpu = self

        class Resource:
            def __init__(self):
                gpu.check(type(self).__name__)
                gpu.alive.append(type(self).__name__)

            def __del__(self):
                name = type(self).__name__
                gpu.check(f"freeing {name}")
                gpu.alive.remove(name)
                gpu.violations += [f"{name} freed before {other}" for other in outlived_by if other in gpu.alive]

        return Resource


def pycuda_driver(gpu):
    class Error(Exception):
        pass

    class Context:
        def push(self):
            gpu.stack.append(threading.get_ident())

        def pop(self):
            gpu.check("pop")
            gpu.stack.pop()
            if gpu.alive and not gpu.stack:
                gpu.violations.append(f"the context was popped under {gpu.alive}")

    class Device:
        def __init__(self, number):
            assert number == 0

        def retain_primary_context(self):
            return Context()

        def name(self):
            return gpu.name

        def compute_capability(self):
            return 6, 2

    class Stream(gpu.resource(["IExecutionContext"])):
        handle = 77

        def synchronize(self):
            del self  # the real one is compiled, so no traceback holds the stream
            jobs, gpu.queue = gpu.queue, []
            if not gpu.check("synchronize"):
                raise Error("an illegal memory access was encountered")
            for job in jobs:
                job()

    class DeviceAllocation(gpu.resource(["IExecutionContext"])):
        def __int__(self):
            return id(self)

    def mem_alloc(nbytes):
        if not gpu.check("mem_alloc"):
            raise Error("out of memory")
        block = DeviceAllocation()
        gpu.memory[int(block)], gpu.allocations = np.zeros(nbytes // 4, np.float32), gpu.allocations + 1
        return block

    def copy(target, source, stream):
        gpu.check("memcpy")
        assert isinstance(stream, Stream)
        gpu.queue.append(lambda: np.copyto(target.reshape(-1), source.reshape(-1), "no"))

    return SimpleNamespace(
        Error=Error,
        Device=Device,
        Stream=Stream,
        mem_alloc=mem_alloc,
        init=lambda: None,
        pagelocked_empty=lambda shape, dtype: gpu.check("pagelocked_empty") and np.empty(shape, dtype),
        memcpy_htod_async=lambda dest, src, stream: copy(gpu.memory[int(dest)], src, stream),
        memcpy_dtoh_async=lambda dest, src, stream: copy(dest, gpu.memory[int(src)], stream),
    )


def tensorrt(gpu, version):
    old, stamp = version.startswith("8.2"), version.encode().ljust(16)

    class Logger:
        WARNING = 2

        def __init__(self, severity):
            assert severity == 2

    class ITimingCache:
        def serialize(self):
            return memoryview(stamp)

    class IBuilderConfig:
        __slots__ = ("_cache", "_flags", "_workspace", *["max_workspace_size"] * old)

        def set_flag(self, flag):
            self._flags.append(flag.name)

        def create_timing_cache(self, content):
            self._cache = content
            return ITimingCache()

        def set_timing_cache(self, cache, ignore_mismatch):
            return self._cache in (b"", stamp)

        if not old:

            def set_memory_pool_limit(self, pool, size):
                self._workspace = size

    class Builder:
        platform_has_fast_fp16 = True

        def __init__(self, logger):
            gpu.check("Builder")

        def create_network(self, flags):
            assert flags == 1 or not old, "8.2 needs an explicit batch"
            return SimpleNamespace()

        def create_builder_config(self):
            gpu.configs.append(IBuilderConfig())
            gpu.configs[-1]._flags = []
            return gpu.configs[-1]

        def build_serialized_network(self, network, config):
            assert 0 < (config.max_workspace_size if old else config._workspace) <= 1 << 30
            return memoryview(stamp + network.model) if gpu.check("build_serialized_network") else None

    class OnnxParser:
        num_errors = 1

        def __init__(self, network, logger):
            self._network = network

        def parse(self, model):
            self._network.model = model
            return gpu.check("parse")

        def get_error(self, number):
            return "unsupported node"

    class IExecutionContext(gpu.resource()):
        def _execute(self, image, litter, handle):
            assert handle == 77
            session, shape = self._session, self._session.get_inputs()[0].shape

            def job():
                gpu.memory[litter][:] = gpu.spoil(
                    session.run(None, {"image": gpu.memory[image].reshape(shape)})[0]
                ).ravel()

            gpu.queue.append(job)
            return gpu.check("execute")

        if old:

            def execute_async_v2(self, bindings, stream_handle):
                return self._execute(*bindings[::-1], stream_handle)
        else:

            def set_tensor_address(self, name, memory):
                self._addresses[name] = memory
                return gpu.check("set_tensor_address")

            def execute_async_v3(self, stream_handle):
                return self._execute(self._addresses["image"], self._addresses["litter"], stream_handle)

    class ICudaEngine(gpu.resource(["IExecutionContext"])):
        def create_execution_context(self):
            if not gpu.check("create_execution_context"):
                return None
            context = IExecutionContext()
            context._session, context._addresses = self._session, {}
            return context

        if old:  # the output comes first, which nothing forbids
            num_bindings = 2

            def get_binding_name(self, index):
                return self._ports[index].name

            def get_binding_shape(self, index):
                return self._ports[index].shape
        else:

            def get_tensor_shape(self, name):
                return next(port.shape for port in self._ports if port.name == name)

    class Runtime(gpu.resource(["ICudaEngine"])):
        def __init__(self, logger):
            super().__init__()

        def deserialize_cuda_engine(self, serialized):
            if not gpu.check("deserialize_cuda_engine") or serialized[:16] != stamp:
                return None
            engine = ICudaEngine()
            engine._session = onnxruntime.InferenceSession(serialized[16:], providers=["CPUExecutionProvider"])
            engine._ports = engine._session.get_outputs() + engine._session.get_inputs()
            return engine

    classes = (Logger, ITimingCache, IBuilderConfig, Builder, OnnxParser, IExecutionContext, ICudaEngine, Runtime)
    enums = {"NetworkDefinitionCreationFlag": "EXPLICIT_BATCH", "BuilderFlag": "FP16"}
    enums.update({} if old else {"MemoryPoolType": "WORKSPACE"})
    members = {**{kind.__name__: kind for kind in classes}, **{n: IntEnum(n, {first: 0}) for n, first in enums.items()}}
    return type("tensorrt", (), {"__version__": version, **members})
