"""YOLO-Float's loss: region, class and GIoU terms."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from edgeclean.train.networks.yolo_float import STRIDES

# The longest sides, in pixels, that each level answers for. They overlap, so no size falls on an edge.
_RANGES_PX = ((0, 64), (40, 128), (96, 10_000))
_LOOSE_QUALITY = 0.6


def detection_loss(found: Tensor, region: Tensor | None, targets: Tensor, size_px: int) -> tuple[Tensor, Tensor]:
    """`targets` is [N, slots, (left, top, right, bottom, class, tight)], with class -1 in an empty slot."""
    cells, used = _assigned(targets, size_px)  # both [N, slots, 9]
    count, classes = len(found), found.shape[2] - 4
    chosen = found[..., :4].gather(1, cells.flatten(1)[..., None].expand(-1, -1, 4)).view(*cells.shape, 4)
    iou, giou = overlaps(chosen, targets[:, :, None, :4])
    tight = targets[:, :, None, 5] * used
    quality = torch.where(tight > 0, iou.detach().clamp(min=0.1), _LOOSE_QUALITY) * used
    places = cells * classes + targets[:, :, None, 4].clamp(min=0).long()
    wanted = found.new_zeros(count, found.shape[1] * classes)
    wanted.scatter_reduce_(1, places.flatten(1), quality.flatten(1), "amax")

    named = F.binary_cross_entropy_with_logits(found[..., 4:].flatten(1), wanted, reduction="none").sum(1)
    each = named + 3 * ((1 - giou) * tight).sum((1, 2))
    loss = each.sum() / used.sum().clamp(min=count)
    if region is not None:
        centres, counted = region_targets(targets, region.shape[-1])
        loss = loss + 2 * F.binary_cross_entropy_with_logits(region[:, 0].float(), centres.float(), counted.float())
    return loss, each / (3 + used.sum((1, 2)))


def overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    shared = area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared + 1e-6
    hull = area(torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])) + 1e-6
    return shared / union, shared / union - (hull - union) / hull


def region_targets(targets: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """On P5's grid: the cells that hold a centre, and those that count, which an object's other cells do not."""
    index = torch.arange(side, device=targets.device)
    boxes, real = targets[..., :4, None] / STRIDES[-1], (targets[..., 4] >= 0)[..., None, None]

    def spanned(low: Tensor, high: Tensor) -> Tensor:
        within = (index >= low.floor()) & (index <= high.floor())  # [N, slots, (x, y), side]
        return (within[:, :, 1, :, None] & within[:, :, 0, None, :] & real).any(dim=1)

    middle = (boxes[:, :, :2] + boxes[:, :, 2:]) / 2
    centres = spanned(middle, middle)
    return centres, centres | ~spanned(boxes[:, :, :2], boxes[:, :, 2:])


def _assigned(targets: Tensor, size_px: int) -> tuple[Tensor, Tensor]:
    """On each level, the cell under a box's centre and its two nearest neighbours; and whether each is used."""
    centre = (targets[..., :2] + targets[..., 2:4]) / 2
    longest = (targets[..., 2:4] - targets[..., :2]).amax(dim=2)
    cells, used, start = [], [], 0
    for stride, (least, most) in zip(STRIDES, _RANGES_PX):
        side, place = size_px // stride, centre / stride
        x, y = place.long().clamp(0, side - 1).unbind(2)
        beside_x, beside_y = (place.long() + torch.where(place % 1 < 0.5, -1, 1)).clamp(0, side - 1).unbind(2)
        cells += [start + y * side + x, start + y * side + beside_x, start + beside_y * side + x]
        used += [(targets[..., 4] >= 0) & (longest >= least) & (longest < most)] * 3
        start += side * side
    return torch.stack(cells, dim=2), torch.stack(used, dim=2)
