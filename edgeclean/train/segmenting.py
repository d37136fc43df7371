"""The segmenter's task: its scenes and its loss."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgeclean.train.augment import as_in_paper, normalised, relit, to_rgb
from edgeclean.train.datasets import CLEAN, LITTER, SPECKLED, VOID, read_labelled
from edgeclean.train.networks.layers import enlarged
from edgeclean.train.networks.store import load_trained
from edgeclean.train.recipe import Recipe
from edgeclean.train.scenes import stock
from edgeclean.train.scenes.canvas import pick
from edgeclean.train.scenes.compose import compose
from edgeclean.vision.topview import OUT_OF_VIEW

_TEMPERATURE = 2.0


class Segmenting:
    classes: tuple[str, ...] = ("litter",)

    def __init__(self, data: Path, recipe: Recipe) -> None:
        self._recipe = recipe
        public = recipe.scenes == "collection"
        self._stock = stock.from_collection(data / "road") if public else stock.from_pictures(read_labelled(data))
        self.pictures = len(self._stock.photos)
        self._teacher = load_trained(recipe.teacher)[0] if recipe.teacher else None

    def scene(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if self._recipe.scenes == "paper":
            canvas = as_in_paper(rng, pick(rng, self._stock.photos), self._recipe.crop_px)
        else:
            canvas = compose(rng, self._stock, self._recipe.crop_px)
        return canvas.picture, canvas.label

    def loss(self, network: nn.Module, pictures: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        rgb, labels = to_rgb(pictures), targets[:, None]
        if self._recipe.scenes != "paper":
            flips = [axis for axis in (2, 3) if torch.rand(()) < 0.5]
            rgb, labels = relit(rgb.flip(flips)), labels.flip(flips)
        image = normalised(rgb.masked_fill(labels == VOID, OUT_OF_VIEW))
        output = network(image).float()
        if self._recipe.w_dirt:
            each = weighted_cross_entropy(output, labels, self._recipe.w_dirt)
            return each.mean(), each
        logits = litter_logits(output)
        each = _balanced(logits, labels)
        return each.mean() + (self._distilled(image, logits, labels) if self._teacher else 0), each

    def _distilled(self, image: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        assert self._teacher is not None
        if next(self._teacher.parameters()).device != image.device:
            self._teacher.to(image.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        with torch.no_grad():
            soft = torch.sigmoid(self._teacher(image).float() / _TEMPERATURE)
        return 20 * F.binary_cross_entropy_with_logits(logits / _TEMPERATURE, soft, (labels != VOID).float())


def litter_logits(output: Tensor) -> Tensor:
    """One logit a pixel, from a network with one output or with the paper's red, green and blue."""
    return output if int(output.shape[1]) == 1 else output[:, :1] - output[:, 2:]


def weighted_cross_entropy(output: Tensor, labels: Tensor, w_dirt: float) -> Tensor:
    """The road paper's loss, for each picture."""
    log_p = F.log_softmax(output if output.shape[1] == 3 else F.pad(output, (0, 0, 0, 0, 0, 1)), dim=1)
    return -(w_dirt * (labels == LITTER) * log_p[:, :1] + _clean(labels) * log_p[:, -1:]).mean(dim=(1, 2, 3))


def _clean(labels: Tensor) -> Tensor:
    return (labels == CLEAN) | (labels == SPECKLED)


def _balanced(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy that favours small pieces, Dice, and a price on each picture's worst false alarms."""
    litter, clean, pixels = (labels == LITTER).float(), _clean(labels).float(), (1, 2, 3)
    density = F.avg_pool2d(F.avg_pool2d(litter, 4), 3, 1, 1)
    weight = litter * enlarged((0.75 / density.clamp(min=0.03)).pow(0.9).clamp(min=1), 4.0)
    alarm = F.softplus(logits) * clean
    entropy = (F.softplus(-logits) * weight + alarm).mean(pixels)
    chance, area = torch.sigmoid(logits) * (litter + clean), litter.sum(pixels)
    dice = (1 - 2 * (chance * litter).sum(pixels) / (chance.sum(pixels) + area + 1)) * (area > 0)
    worst = (F.max_pool2d(alarm * (labels == CLEAN), 4) * (density == 0)).flatten(1).topk(6).values.mean(1)
    return 10 * entropy + dice + 0.6 * worst
