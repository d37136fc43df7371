"""Building a network by name, and reading its weights from a run folder or an exported model."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import torch
from onnx import numpy_helper
from torch import Tensor, nn

from edgeclean.errors import InputError
from edgeclean.inference.graph import read_graph
from edgeclean.train.networks.compact import Compact
from edgeclean.train.networks.layers import fold
from edgeclean.train.networks.unet import MiniUNet
from edgeclean.train.networks.yolo_float import YoloFloat
from edgeclean.train.recipe import Recipe

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_VERSION = 1


def build(recipe: Recipe, classes: int = 1, pretrained: bool = False) -> nn.Module:
    family, _, size = recipe.network.partition("-")
    if family == "compact":
        return Compact()
    if family == "unet":
        return MiniUNet(int(size))
    if family == "float":
        return YoloFloat(size, recipe.modules, classes)
    from edgeclean.train.networks.pretrained import LiteRASPP, Teacher

    return Teacher(pretrained) if family == "teacher" else LiteRASPP(pretrained)


def read_checkpoint(run: Path) -> dict[str, Any]:
    path = run / CHECKPOINT if run.is_dir() else run
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = checkpoint["version"]
    except (OSError, RuntimeError, KeyError, EOFError, pickle.UnpicklingError):
        raise InputError(f"{path} is missing or is not a checkpoint. Give the --out folder of a training.") from None
    if version > CHECKPOINT_VERSION:
        raise InputError(f"{path} has format version {version}, from a newer edgeclean. Upgrade edgeclean.")
    return checkpoint


def read_weights(source: Path) -> dict[str, Tensor]:
    if source.suffix.lower() != ".onnx":
        return read_checkpoint(source)["average"]
    tensors = read_graph(source)[0].graph.initializer
    return {tensor.name.removeprefix("network."): torch.tensor(numpy_helper.to_array(tensor)) for tensor in tensors}


def adopt(network: nn.Module, weights: dict[str, Tensor], source: Path) -> nn.Module:
    """Take stored weights, folding first if they were folded. Only a detector's heads may be new."""
    if not any(name.endswith(".norm.weight") for name in weights):
        fold(network)
    own = network.state_dict()
    fitting = {name: tensor for name, tensor in weights.items() if name in own and own[name].shape == tensor.shape}
    if any("heads." not in name and "region." not in name for name in own.keys() - fitting.keys()):
        raise InputError(f"{source} holds another kind of network. Set --network to match it.")
    network.load_state_dict(fitting, strict=False)
    return network


def load_trained(run: Path) -> tuple[nn.Module, Recipe, tuple[str, ...]]:
    """A run's averaged network, folded and ready to use, with its recipe and class names."""
    checkpoint = read_checkpoint(run)
    recipe, classes = Recipe.model_validate(checkpoint["recipe"]), tuple(checkpoint["classes"])
    return fold(adopt(build(recipe, len(classes)), checkpoint["average"], run).eval()), recipe, classes
