"""YOLO-Float, written from its paper. docs/water.md lists what was chosen where the paper is silent."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from edgeclean.train.networks.layers import Unit, enlarged

SIZES = {"n": (1 / 3, 16), "s": (1 / 3, 32), "m": (2 / 3, 48), "l": (1.0, 64), "x": (4 / 3, 80)}
"""The depth factor, and the stem's width."""
STRIDES = (8, 16, 32)


def _conv(ins: int, outs: int, size: int = 1, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(Unit(ins, outs, size, stride, identity=False, dilation=dilation), nn.SiLU(inplace=True))


class _CSP(nn.Module):
    def __init__(self, ins: int, outs: int, repeats: int, residual: bool = True) -> None:
        super().__init__()
        half = outs // 2
        self.main, self.bypass, self.join = _conv(ins, half), _conv(ins, half), _conv(outs, outs)
        self.blocks = nn.ModuleList(nn.Sequential(_conv(half, half), _conv(half, half, 3)) for _ in range(repeats))
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        y = self.main(x)
        for block in self.blocks:
            y = y + block(y) if self.residual else block(y)
        return self.join(torch.cat([y, self.bypass(x)], dim=1))


class _Pyramid(nn.Module):
    """Maxima over 5, 9 and 13 cells, as one pool applied three times."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.pool, self.join = _conv(width, width // 2), nn.MaxPool2d(5, 1, 2), _conv(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.narrow(x)]
        for _ in range(3):
            pooled.append(self.pool(pooled[-1]))
        return self.join(torch.cat(pooled, dim=1))


class Enhancement(nn.Module):
    """The low-level representation-enhancement module: three views of P5, taught by a region head."""

    def __init__(self, ins: int, branch: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList([_conv(ins, branch), _conv(ins, branch, 3), _conv(ins, branch, 3, dilation=3)])
        self.region = nn.Conv2d(3 * branch, 1, 1)

    def forward(self, p5: Tensor) -> tuple[Tensor, Tensor]:
        views = torch.cat([branch(p5) for branch in self.branches], dim=1)
        return torch.cat([views, p5], dim=1), self.region(views)


class AttentionFusion(nn.Module):
    """Each cell of P3 asks the enhanced P5 for context."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv2d(ins, fine, 1) for ins in (fine, coarse, coarse))
        self.out = _conv(fine, fine, 3)
        with torch.no_grad():  # the paper does not scale the product, so start it small
            self.query.weight *= fine**-0.5

    def attend(self, p3: Tensor, p5: Tensor) -> Tensor:
        query = self.query(p3).flatten(2).transpose(1, 2)  # [N, fine cells, C]
        weights = torch.softmax(query @ self.key(p5).flatten(2), dim=2)  # [N, fine cells, coarse cells]
        return (weights @ self.value(p5).flatten(2).transpose(1, 2)).transpose(1, 2).reshape(p3.shape)

    def forward(self, p3: Tensor, p5: Tensor) -> Tensor:
        return self.out(self.attend(p3, p5))


class YoloFloat(nn.Module):
    def __init__(self, size: str, modules: str, classes: int) -> None:
        super().__init__()
        depth, w = SIZES[size]
        short, long = round(3 * depth), round(9 * depth)
        self.to3 = nn.Sequential(
            _conv(3, w, 6, 2),
            _conv(w, 2 * w, 3, 2),
            _CSP(2 * w, 2 * w, short),
            _conv(2 * w, 4 * w, 3, 2),
            _CSP(4 * w, 4 * w, long),
        )
        self.to4 = nn.Sequential(_conv(4 * w, 8 * w, 3, 2), _CSP(8 * w, 8 * w, long))
        self.to5 = nn.Sequential(_conv(8 * w, 16 * w, 3, 2), _Pyramid(16 * w), _CSP(16 * w, 16 * w, short, False))

        branch = w // 5 * 16
        self.enhance = Enhancement(16 * w, branch) if modules in ("both", "lrem", "upsample") else None
        coarse = 16 * w + (3 * branch if self.enhance else 0)
        self.fuse = AttentionFusion(4 * w, coarse) if modules in ("both", "afm") else None
        self.upsamples = modules == "upsample"
        context = 4 * w if self.fuse else coarse if self.upsamples else 0

        self.side5, self.down4 = _conv(coarse, 8 * w), _CSP(16 * w, 8 * w, short, False)
        self.side4, self.down3 = _conv(8 * w, 4 * w), _CSP(8 * w + context, 4 * w, short, False)
        self.rise3, self.up4 = _conv(4 * w, 4 * w, 3, 2), _CSP(8 * w, 8 * w, short, False)
        self.rise4, self.up5 = _conv(8 * w, 8 * w, 3, 2), _CSP(16 * w, 16 * w, short, False)
        heads = [nn.Conv2d(width * w, 4 + classes, 1) for width in (4, 8, 16)]
        for head in heads:
            head.bias = nn.Parameter(torch.tensor([0.0] * 4 + [-6.0] * classes))
        self.heads = nn.ModuleList(heads)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor | None]:
        """[N, cells, 4 + classes], finest level first, and the region head's logits."""
        p3 = self.to3(image)
        p4 = self.to4(p3)
        p5, region = self.to5(p4), None
        if self.enhance:
            p5, region = self.enhance(p5)
        context = [self.fuse(p3, p5)] if self.fuse else [enlarged(p5, 4.0)] if self.upsamples else []
        side5 = self.side5(p5)
        side4 = self.side4(self.down4(torch.cat([enlarged(side5), p4], dim=1)))
        n3 = self.down3(torch.cat([enlarged(side4), p3, *context], dim=1))
        n4 = self.up4(torch.cat([self.rise3(n3), side4], dim=1))
        n5 = self.up5(torch.cat([self.rise4(n4), side5], dim=1))
        levels = [_decoded(head(x).float(), stride) for head, x, stride in zip(self.heads, (n3, n4, n5), STRIDES)]
        return torch.cat(levels, dim=2).transpose(1, 2), region


def _decoded(raw: Tensor, stride: int) -> Tensor:
    """A box's centre lies within a cell of its own cell's, and its sides are up to 16 cells, or 32 on P5."""
    rows, columns = (torch.arange(int(count), device=raw.device).float() for count in raw.shape[2:])
    cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1)
    raw = raw.flatten(2)
    centre = (2 * raw[:, :2].sigmoid() - 0.5 + cells) * stride
    side = raw[:, 2:4].sigmoid()
    half = side * side * side * (stride * (16 if stride == STRIDES[-1] else 8))
    return torch.cat([centre - half, centre + half, raw[:, 4:]], dim=1)
