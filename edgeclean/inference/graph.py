"""Reading an ONNX graph, and checking it against what TensorRT 8.2, the TX2's last, can parse."""

from __future__ import annotations

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from edgeclean.errors import InputError
from edgeclean.files import limited
from edgeclean.inference.model import MOST_MB, REMEDY, ModelInfo

_OPERATORS = {
    "Abs", "Add", "ArgMax", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat", "Constant",
    "ConstantOfShape", "Conv", "ConvTranspose", "DepthToSpace", "Div", "Equal", "Exp", "Expand", "Flatten", "Floor",
    "Gather", "Gemm", "GlobalAveragePool", "HardSigmoid", "Identity", "LeakyRelu", "MatMul", "Max", "MaxPool",
    "Min", "Mul", "Neg", "PRelu", "Pad", "Pow", "Range", "ReduceMax", "ReduceMean", "ReduceSum", "Relu", "Reshape",
    "Resize", "Shape", "Sigmoid", "Slice", "Softmax", "SpaceToDepth", "Split", "Sqrt", "Squeeze", "Sub", "Tanh",
    "TopK", "Transpose", "Unsqueeze", "Where",
}  # fmt: skip
_TYPES = ("FLOAT", "FLOAT16", "DOUBLE", "INT8", "INT32", "INT64", "BOOL")
_NEWEST_OPSET, _NEWEST_IR = 13, 9


def read_graph(path: Path) -> tuple[onnx.ModelProto, ModelInfo]:
    try:
        model = onnx.load_from_string(limited(path, MOST_MB).read_bytes())
    except (OSError, DecodeError):
        raise InputError(f"{path} is missing, damaged or not an ONNX file. {REMEDY}") from None
    return model, ModelInfo.from_metadata({entry.key: entry.value for entry in model.metadata_props}, path)


def check_for_tensorrt_82(path: Path) -> None:
    faults = _faults(read_graph(path)[0])
    if faults:
        raise InputError(f"{path} uses what TensorRT 8.2 may reject: {'; '.join(faults)}. Export it without them.")


def _faults(model: onnx.ModelProto) -> list[str]:
    """Everything in the model that is not known to work on TensorRT 8.2."""
    graph = model.graph
    faults = [f"opset {o.version} is over {_NEWEST_OPSET}" for o in model.opset_import if o.version > _NEWEST_OPSET]
    if model.ir_version > _NEWEST_IR:
        faults.append(f"IR version {model.ir_version} is over {_NEWEST_IR}")
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    for port in (*graph.input, *graph.output):
        types[port.name] = port.type.tensor_type.elem_type
        if not all(side.dim_value for side in port.type.tensor_type.shape.dim):
            faults.append(f"{port.name} has no fixed shape")
    constants = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        label = f"{node.op_type} ({node.name or node.output[0]})"
        if node.op_type == "Constant" or (node.op_type == "Identity" and node.input[0] in constants):
            constants.update(node.output)
        if node.op_type not in _OPERATORS or node.domain:
            faults.append(f"the operator {label}")
        elif node.op_type == "Cast":
            types[label] = given["to"]
        elif node.op_type == "Resize" and given.get("mode") == b"cubic":
            faults.append(f"{label} is cubic")
        elif node.op_type == "MaxPool" and len(node.output) > 1:
            faults.append(f"{label} returns indices")
        needs_constant = {"Conv": node.input[1:], "ConvTranspose": node.input[1:], "Resize": node.input[2:3]}
        if any(name and name not in constants for name in needs_constant.get(node.op_type, ())):
            faults.append(f"{label} has weights or scales that are not constants")
    names = {name: onnx.TensorProto.DataType.Name(kind) for name, kind in types.items()}
    return faults + [f"{name} has the type {kind}" for name, kind in names.items() if kind not in _TYPES]
