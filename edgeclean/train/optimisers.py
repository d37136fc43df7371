"""The optimisers that a recipe can name."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from edgeclean.train.recipe import Recipe


def optimiser_for(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer | KernelMuon:
    weights = [tensor for tensor in network.parameters() if tensor.ndim > 1]
    others = [tensor for tensor in network.parameters() if tensor.ndim <= 1]
    if recipe.optimiser == "muon":
        return KernelMuon(weights, others)
    decay = {"adamw": 0.03, "adam": 0.0, "sgd": 5e-4}[recipe.optimiser]
    groups = [{"params": weights, "weight_decay": decay}, {"params": others, "weight_decay": 0.0}]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.937, nesterov=True)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99 if decay else 0.999))


class KernelMuon:
    """PyTorch's Muon takes only matrices, so it gets each channels-last kernel as one. Adam takes the biases."""

    def __init__(self, kernels: list[nn.Parameter], biases: list[nn.Parameter]) -> None:
        self._kernels, self._matrices = kernels, [_matrix(kernel.detach()) for kernel in kernels]
        self._parts = [
            torch.optim.Muon(self._matrices, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(biases, betas=(0.9, 0.99)),
        ]

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for part in self._parts for group in part.param_groups]

    def step(self) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices):
            matrix.grad = None if kernel.grad is None else _matrix(kernel.grad)
        for part in self._parts:
            part.step()

    def state_dict(self) -> dict[str, Any]:
        return {"parts": [part.state_dict() for part in self._parts]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for part, stored in zip(self._parts, state["parts"]):
            part.load_state_dict(stored)


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)
