"""The paper's Mini U-Net as an ONNX file with random weights, for timing on a board that has no PyTorch."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgeclean.inference.model import METADATA_KEY, ModelInfo

_WIDTHS = (64, 128, 256, 256, 256)


def write_unet(path: Path, shape_px: tuple[int, int]) -> None:
    rng = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    tensors = [numpy_helper.from_array(np.array([1, 1, 2, 2], np.float32), "twice")]

    def node(operator: str, *inputs: str, **settings: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"n{len(nodes)}"], **settings))  # type: ignore[arg-type]
        return nodes[-1].output[0]

    def conv(x: str, ins: int, outs: int, size: int) -> str:
        weight = rng.standard_normal((outs, ins, size, size), np.float32) * np.float32(np.sqrt(2 / ins) / size)
        for values in (weight, np.zeros(outs, np.float32)):
            tensors.append(numpy_helper.from_array(values, f"t{len(tensors)}"))
        pads = [(size - 1) // 2] * 2 + [size // 2] * 2
        return node("Conv", x, tensors[-2].name, tensors[-1].name, pads=pads, kernel_shape=[size] * 2)

    def pair(x: str, ins: int, outs: int) -> str:
        return node("Relu", conv(node("Relu", conv(x, ins, outs, 3)), outs, outs, 3))

    skips = [pair("image", 3, _WIDTHS[0])]
    for ins, outs in zip(_WIDTHS, _WIDTHS[1:]):
        skips.append(pair(node("MaxPool", skips[-1], kernel_shape=[2, 2], strides=[2, 2]), ins, outs))
    x = skips.pop()
    for ins, outs in zip(_WIDTHS[::-1], _WIDTHS[-2::-1]):
        doubled = node("Resize", x, "", "twice", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        x = pair(node("Concat", skips.pop(), node("Relu", conv(doubled, ins, outs, 2)), axis=1), 2 * outs, outs)
    conv(x, _WIDTHS[0], 3, 1)
    nodes[-1].output[0] = "litter"
    ports = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, 3, *shape_px))] for name in ("image", "litter")
    )
    graph = helper.make_graph(nodes, "unet", next(ports), next(ports), tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    info = ModelInfo(kind="segmenter", network="unet-256", shape_px=shape_px)
    helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    onnx.save(model, path)
