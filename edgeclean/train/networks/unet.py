"""The road-sweeper paper's Mini U-Net."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgeclean.train.networks.layers import enlarged


def _pair(ins: int, outs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(ins, outs, 3, padding=1), nn.ReLU(True), nn.Conv2d(outs, outs, 3, padding=1), nn.ReLU(True)
    )


class MiniUNet(nn.Module):
    """A U-Net whose channel counts stop at `cap`: 8,288,067 parameters at 256.

    The paper's table calls the up-convolutions and the last layer 3x3, but its parameter counts are those of
    2x2 and 1x1, which are used here. Its three outputs are the colours of its label pictures: red is dirt,
    blue is clean and green is never the answer.
    """

    def __init__(self, cap: int = 256) -> None:
        super().__init__()
        widths = [min(64 * 2**level, cap) for level in range(5)]
        self.down = nn.ModuleList(_pair(ins, outs) for ins, outs in zip([3, *widths], widths))
        rising = list(zip(widths[:0:-1], widths[-2::-1]))
        self.up = nn.ModuleList(nn.Conv2d(ins, outs, 2) for ins, outs in rising)
        self.merge = nn.ModuleList(_pair(2 * outs, outs) for _, outs in rising)
        self.head = nn.Conv2d(widths[0], 3, 1)
        for module in self.modules():
            if isinstance(module, nn.Conv2d) and module.bias is not None:
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
                nn.init.zeros_(module.bias)

    def forward(self, image: Tensor) -> Tensor:
        skips, x = [], image
        for level, pair in enumerate(self.down):
            x = pair(F.max_pool2d(x, 2) if level else x)
            skips.append(x)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1]):
            x = F.relu(up(F.pad(enlarged(x), (0, 1, 0, 1))))
            x = merge(torch.cat([skip, x], dim=1))
        return self.head(x)  # [N, 3, H, W]
