"""From a training run to one ONNX file that carries what the daemon needs."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from edgeclean.errors import EdgecleanError, InputError
from edgeclean.files import write_whole
from edgeclean.inference.model import METADATA_KEY, ModelInfo, sampled
from edgeclean.train.networks.layers import litter_logits
from edgeclean.train.networks.store import load_trained
from edgeclean.vision.topview import SHAPE_PX

_DETECTOR_SHAPE_PX = (544, 960)
_TOLERANCE = 2e-3


class _OneOutput(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        output = self.network(image)
        return output[0] if isinstance(output, tuple) else litter_logits(output)


def export_run(run: Path, out: Path, threshold: float = 0.5, shape_px: tuple[int, int] | None = None) -> float:
    network, recipe, classes = load_trained(run)
    usual, multiple = (_DETECTOR_SHAPE_PX, 32) if recipe.detects else (SHAPE_PX, 16)
    if recipe.detects and recipe.scenes == "paper":
        usual = (recipe.crop_px, recipe.crop_px)
    shape_px = shape_px or usual
    if any(side % multiple or not 64 <= side <= 2048 for side in shape_px):
        raise InputError(f"The size {shape_px} will not do. Give multiples of {multiple}, from 64 to 2048.")
    info = ModelInfo(
        kind="detector" if recipe.detects else "segmenter",
        network=recipe.network,
        shape_px=shape_px,
        threshold=threshold,
        classes=classes,
    )
    return export(network, info, out)


def export(network: nn.Module, info: ModelInfo, out: Path) -> float:
    """Write the file only if ONNX Runtime agrees with PyTorch. Returns their largest relative difference."""
    wrapped, image, traced = _OneOutput(network).eval(), info.reference_input(), io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # only the tracing exporter writes opset 13, and it warns that shapes are fixed
        wanted = wrapped(torch.from_numpy(image)).numpy()
        names = {"input_names": ["image"], "output_names": ["litter"]}
        torch.onnx.export(wrapped, (torch.from_numpy(image),), traced, opset_version=13, dynamo=False, **names)  # type: ignore[arg-type]
    model = onnx.load_from_string(traced.getvalue())
    model.ir_version = 7
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("litter", onnx.TensorProto.FLOAT, wanted.shape))
    info = info.model_copy(update={"reference": tuple(np.round(sampled(wanted).astype(float), 4).tolist())})
    onnx.helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    content = model.SerializeToString()
    found = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]).run(None, {"image": image})[0]
    difference = float(np.max(np.abs(found - wanted) / (1 + np.abs(wanted))))
    if not difference < _TOLERANCE:
        raise EdgecleanError(f"The export differs from PyTorch by {difference:.3g}, so {out} was not written.")
    write_whole(out, content)
    return difference
