"""The shipped segmenter: plain convolutions in a small U, with training branches that fold away."""

from __future__ import annotations

import math

from torch import Tensor, nn
from torch.nn import functional as F

from edgeclean.train.networks.layers import Unit, enlarged


def _stage(ins: int, outs: int, repeats: int, branched: bool) -> nn.Sequential:
    layers = [Unit(ins, outs, stride=2, branched=branched), nn.ReLU(inplace=True)]
    for _ in range(repeats):
        layers += [Unit(outs, outs, branched=branched), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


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
        """Training lays a batch edge to edge. Every pixel of a small crop feels its border, unlike a whole view's."""
        if not self.training:
            return self._logits(image)
        count, _, height, width = image.shape
        rows = max(n for n in range(1, math.isqrt(count) + 1) if count % n == 0)
        sheet = image.unflatten(0, (rows, -1)).permute(0, 3, 1, 4, 2).reshape(1, rows * height, -1, 3)
        logits = self._logits(sheet.permute(0, 3, 1, 2))
        return logits.reshape(rows, height, -1, width).transpose(1, 2).reshape(count, 1, height, width)

    def _logits(self, image: Tensor) -> Tensor:
        at4 = self.down4(self.stem(image))  # [N, 32, H/4, W/4]
        at8 = self.down8(at4)  # [N, 48, H/8, W/8]
        at16 = self.down16(at8)  # [N, 64, H/16, W/16]
        context = enlarged(self.from32(self.down32(at16)))[:, :, : int(at16.shape[2]), : int(at16.shape[3])]
        at16 = F.relu(self.mix16(F.relu(at16 + context)))
        at8 = F.relu(self.mix8(F.relu(at8 + enlarged(self.from16(at16)))))
        at4 = F.relu(self.mix4(F.relu(at4 + enlarged(self.from8(at8)))))
        return F.pixel_shuffle(self.head(at4), 4)  # [N, 1, H, W]
