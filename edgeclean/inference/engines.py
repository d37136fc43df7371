"""Engine files. An engine fits one model, TensorRT version and GPU, so a record of those sits beside it."""

from __future__ import annotations

import hashlib
from pathlib import Path

from edgeclean.errors import DeviceError, InputError
from edgeclean.files import write_whole
from edgeclean.inference.model import ModelInfo
from edgeclean.schema import Checked, load_json


class EngineRecord(Checked):
    version: int = 1
    onnx_sha256: str
    engine_sha256: str
    tensorrt: str
    gpu: str
    fp16: bool
    model: ModelInfo


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def store(folder: Path, model: Path, engine: bytes, record: EngineRecord) -> Path:
    """The engine's name holds its checksum and the record is written last, so a power cut leaves a matching pair."""
    path = _engine_path(folder, model, record)
    write_whole(path, engine)
    write_whole(folder / f"{model.stem}.json", record.model_dump_json())
    for old in folder.glob("*.engine"):
        if old != path and old.stem.rpartition(".")[0] == model.stem:
            old.unlink()
    return path


def fetch(folder: Path, model: Path, tensorrt: str, gpu: str) -> tuple[bytes, EngineRecord]:
    remedy = f"Run `edgeclean engine build {model} --engines {folder}`."
    if not model.is_file():
        raise InputError(f"{model} does not exist. Check network.model in the profile.")
    record = load_json(EngineRecord, folder / f"{model.stem}.json", remedy)
    path = _engine_path(folder, model, record)
    engine = path.read_bytes() if path.exists() else b""
    faults = {
        f"is stale: {model} has changed since it was built": record.onnx_sha256 != sha256(model.read_bytes()),
        f"was built by TensorRT {record.tensorrt}, and this is {tensorrt}": record.tensorrt != tensorrt,
        f"was built for {record.gpu}, and this is {gpu}": record.gpu != gpu,
        "is missing, truncated or damaged": record.engine_sha256 != sha256(engine),
    }
    for fault, found in faults.items():
        if found:
            raise DeviceError(f"{path} {fault}. {remedy}")
    return engine, record


def _engine_path(folder: Path, model: Path, record: EngineRecord) -> Path:
    return folder / f"{model.stem}.{record.engine_sha256[:12]}.engine"
