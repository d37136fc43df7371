"""What a segmenter's mistakes cost."""

from __future__ import annotations

from torch import Tensor
from torch.nn import functional as F

from edgeclean.train.datasets import CLEAN, LITTER, SPECKLED

_SMALL_PX, _LARGE_PX, _MOST_PIECES = 30, 300, 8


def weighted_cross_entropy(output: Tensor, labels: Tensor, w_dirt: float) -> Tensor:
    """The road paper's loss, for each picture."""
    log_p = F.log_softmax(output if output.shape[1] == 3 else F.pad(output, (0, 0, 0, 0, 0, 1)), dim=1)
    return -(w_dirt * (labels == LITTER) * log_p[:, :1] + _clean(labels) * log_p[:, -1:]).mean(dim=(1, 2, 3))


def by_the_piece(logits: Tensor, labels: Tensor) -> Tensor:
    """For each picture: cross-entropy and Dice for outlines, a price on each piece missed, and one on false alarms.

    One marked pixel is enough to start a tool, so the two prices look at the peak of each 4 x 4 block.
    """
    chance, labels = _blocks(logits.sigmoid()), _blocks(labels)
    litter, pixels, blocks = (labels == LITTER).float(), (1, 2, 3), (1, 2)
    found, false = chance * litter, chance * _clean(labels)
    area, overlap, surprise = litter.sum(pixels), found.sum(pixels), _surprise(1 - litter + found - false)
    entropy = 7 * surprise.mean(pixels) + 0.3 * (surprise * litter).sum(pixels) / (area + _LARGE_PX)
    dice = (1 - 2 * overlap / (overlap + false.sum(pixels) + area + 1)) * (area > 0)

    own_px = litter.sum(-1)
    piece_px = F.avg_pool2d(own_px, 3, 1, 1, divisor_override=1)
    share = own_px / piece_px.clamp(min=1) * (_SMALL_PX / piece_px).clamp(max=1)  # a small piece's shares sum to 1
    missed = (_surprise(found.max(-1).values) * share).sum(blocks) / (share.sum(blocks) / _MOST_PIECES).clamp(min=1)
    specks = _worst((false * (labels == CLEAN)).max(-1).values * (piece_px == 0), 10)
    blots = _worst(false.mean(-1) * (own_px == 0), 12)
    return entropy + 1.4 * dice + 0.15 * missed + 1.5 * specks + 0.5 * blots


def _clean(labels: Tensor) -> Tensor:
    return (labels == CLEAN) | (labels == SPECKLED)


def _worst(alarms: Tensor, count: int) -> Tensor:
    return _surprise(1 - alarms.flatten(1).topk(count).values).mean(1)


def _blocks(plane: Tensor) -> Tensor:
    """[N, 1, H, W] to [N, H/4, W/4, 16]."""
    return plane[:, 0].unfold(1, 4, 4).unfold(2, 4, 4).flatten(3)


def _surprise(chance: Tensor) -> Tensor:
    """The floor keeps a wrong label from costing without limit."""
    return -(chance + 1e-4).log()
