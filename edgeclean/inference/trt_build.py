"""Building a TensorRT engine from an ONNX model."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from edgeclean.errors import DeviceError, InputError
from edgeclean.files import write_whole
from edgeclean.inference import engines
from edgeclean.inference.cuda import gpu, logger
from edgeclean.inference.graph import check_for_tensorrt_82, read_graph
from edgeclean.inference.jetson import nvidia
from edgeclean.inference.trt_runtime import TensorRTBackend
from edgeclean.inference.verify import verify

WORKSPACE_BYTES = 512 << 20


def build_engine(model: Path, folder: Path, fp16: bool = True) -> tuple[Path, float]:
    """Replace the old engine only if the new one agrees with the reference. Returns it, and their disagreement."""
    trt, info = nvidia("tensorrt"), read_graph(model)[1]
    with gpu() as name:
        engine, fp16 = serialize(trt, model, folder / f"timing-{trt.__version__}.cache", fp16)
        with closing(TensorRTBackend(engine, info)) as backend:
            disagreement = verify(backend, 1).disagreement
    record = engines.EngineRecord(
        onnx_sha256=engines.sha256(model.read_bytes()),
        engine_sha256=engines.sha256(engine),
        tensorrt=trt.__version__,
        gpu=name,
        fp16=fp16,
        model=info,
    )
    return engines.store(folder, model, engine, record), disagreement


def serialize(trt: Any, model: Path, cache_path: Path, fp16: bool = True) -> tuple[bytes, bool]:
    """The engine, and whether it uses FP16. `trt` is any version's module; its features are probed by name."""
    check_for_tensorrt_82(model)
    builder = trt.Builder(logger(trt))
    explicit = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit is None else 1 << int(explicit))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(model.read_bytes()):
        errors = "; ".join(str(parser.get_error(number)) for number in range(parser.num_errors))
        raise InputError(f"TensorRT cannot parse {model}: {errors}. Export it again.")
    config = builder.create_builder_config()
    if hasattr(config, "set_memory_pool_limit"):
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    else:
        config.max_workspace_size = WORKSPACE_BYTES
    fp16 = fp16 and hasattr(trt.BuilderFlag, "FP16") and builder.platform_has_fast_fp16
    if fp16:
        config.set_flag(trt.BuilderFlag.FP16)
    cache = _timing_cache(config, cache_path) if hasattr(config, "create_timing_cache") else None
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise DeviceError(f"TensorRT could not build {model}; its log above says why. Free some memory and try again.")
    timings = None if cache is None else cache.serialize()
    if timings is not None:
        write_whole(cache_path, bytes(timings))
    return bytes(engine), fp16


def _timing_cache(config: Any, path: Path) -> Any:
    """TensorRT refuses a cache from another GPU, and then a new one is started."""
    for content in (path.read_bytes() if path.exists() else b"", b""):
        cache = config.create_timing_cache(content)
        if cache is not None and config.set_timing_cache(cache, False):
            return cache
    return None
