"""Layers that train with batch norm and side branches, and fold into single convolutions for export."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights


class Unit(nn.Module):
    """A convolution. In training it has batch norm and, beside it, an identity path and a 1x1 one if `branched`."""

    def __init__(
        self,
        ins: int,
        outs: int,
        size: int = 3,
        stride: int = 1,
        branched: bool = False,
        identity: bool = True,
        dilation: int = 1,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(ins, outs, size, stride, (size - 1) // 2 * dilation, dilation, bias=False)
        self.norm: nn.BatchNorm2d | None = nn.BatchNorm2d(outs)
        self.point = nn.Conv2d(ins, outs, 1, stride, bias=False) if branched else None
        self.point_norm = nn.BatchNorm2d(outs) if branched else None
        self.identity = identity and ins == outs and stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x) if self.norm is None else self.norm(self.conv(x))
        if self.point is not None and self.point_norm is not None:
            y = y + self.point_norm(self.point(x))
        return y + x if self.identity else y

    @torch.no_grad()
    def fold(self) -> None:
        """Become one convolution with a bias that computes what evaluation mode did."""
        if self.norm is None:
            return
        weight, bias = _fused(self.conv, self.norm)
        middle = weight.shape[-1] // 2
        if self.point is not None and self.point_norm is not None:
            point_weight, point_bias = _fused(self.point, self.point_norm)
            weight[:, :, middle, middle] += point_weight[:, :, 0, 0]
            bias += point_bias
        if self.identity:
            weight[:, :, middle, middle] += torch.eye(len(weight), device=weight.device)
        self.conv.weight, self.conv.bias = nn.Parameter(weight), nn.Parameter(bias)
        self.norm = self.point = self.point_norm = None
        self.identity = False


def _fused(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    assert norm.running_mean is not None and norm.running_var is not None
    return fuse_conv_bn_weights(
        conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )


def enlarged(x: Tensor, factor: float = 2.0) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="nearest")


def fold(network: nn.Module) -> nn.Module:
    for module in list(network.modules()):
        if isinstance(module, Unit):
            module.fold()
    return network


def litter_logits(output: Tensor) -> Tensor:
    """One logit a pixel, from a network with one output or with the paper's red, green and blue."""
    return output if int(output.shape[1]) == 1 else output[:, :1] - output[:, 2:]
