"""The shipped segmenter: plain convolutions in a small U, with training branches that fold away."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights


class Unit(nn.Module):
    """A convolution. In training it has batch norm and, if `branched`, 1x1 and identity paths beside it."""

    def __init__(self, ins: int, outs: int, size: int = 3, stride: int = 1, branched: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv2d(ins, outs, size, stride, (size - 1) // 2, bias=False)
        self.norm: nn.BatchNorm2d | None = nn.BatchNorm2d(outs)
        self.point = nn.Conv2d(ins, outs, 1, stride, bias=False) if branched else None
        self.point_norm = nn.BatchNorm2d(outs) if branched else None
        self.identity = ins == outs and stride == 1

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


def _stage(ins: int, outs: int, repeats: int, branched: bool) -> nn.Sequential:
    layers = [Unit(ins, outs, stride=2, branched=branched), nn.ReLU(inplace=True)]
    for _ in range(repeats):
        layers += [Unit(outs, outs, branched=branched), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


class Compact(nn.Module):
    """Channel counts are multiples of 16, the block size of ONNX Runtime's fastest CPU kernels.

    Nothing runs at full resolution: the last layer predicts each 4 x 4 block's sixteen pixels at once.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = _stage(3, 16, 0, branched=False)
        self.down4 = _stage(16, 32, 1, branched=False)
        self.down8 = _stage(32, 48, 1, branched=True)
        self.down16 = _stage(48, 64, 2, branched=True)
        self.down32 = _stage(64, 128, 2, branched=True)
        self.from32 = Unit(128, 64, size=1)
        self.mix16 = Unit(64, 64, branched=True)
        self.from16 = Unit(64, 48, size=1)
        self.mix8 = Unit(48, 48, branched=True)
        self.from8 = Unit(48, 32, size=1)
        self.mix4 = Unit(32, 32)
        self.head = nn.Conv2d(32, 16, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -4.0)

    def forward(self, image: Tensor) -> Tensor:
        at4 = self.down4(self.stem(image))  # [N, 32, H/4, W/4]
        at8 = self.down8(at4)  # [N, 48, H/8, W/8]
        at16 = self.down16(at8)  # [N, 64, H/16, W/16]
        context = _doubled(self.from32(self.down32(at16)))[:, :, : int(at16.shape[2]), : int(at16.shape[3])]
        at16 = F.relu(self.mix16(F.relu(at16 + context)))
        at8 = F.relu(self.mix8(F.relu(at8 + _doubled(self.from16(at16)))))
        at4 = F.relu(self.mix4(F.relu(at4 + _doubled(self.from8(at8)))))
        return F.pixel_shuffle(self.head(at4), 4)  # [N, 1, H, W]


def fold(network: nn.Module) -> nn.Module:
    for module in list(network.modules()):
        if isinstance(module, Unit):
            module.fold()
    return network
