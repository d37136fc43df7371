"""Reading an ONNX graph, and checking it against what TensorRT 8.2, the TX2's last, can parse."""

from __future__ import annotations

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from edgeclean.errors import InputError
from edgeclean.inference.model import REMEDY, ModelInfo


def read_graph(path: Path) -> tuple[onnx.ModelProto, ModelInfo]:
    try:
        model = onnx.load_from_string(path.read_bytes())
    except (OSError, DecodeError):
        raise InputError(f"{path} is missing, damaged or not an ONNX file. {REMEDY}") from None
    return model, ModelInfo.from_metadata({entry.key: entry.value for entry in model.metadata_props}, path)
