"""The segmenter's task: its scenes and its loss."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgeclean.train.augment import as_in_paper, normalised, turned
from edgeclean.train.datasets import VOID, read_labelled
from edgeclean.train.losses import by_the_piece, weighted_cross_entropy
from edgeclean.train.mining import mine
from edgeclean.train.networks.layers import litter_logits
from edgeclean.train.networks.store import adopt, build, load_trained, read_weights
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
        if recipe.mined and recipe.start_from:
            mine(self._stock, adopt(build(recipe), read_weights(recipe.start_from), recipe.start_from).eval())

    def scene(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if self._recipe.scenes == "paper":
            canvas = as_in_paper(rng, pick(rng, self._stock.photos), self._recipe.crop_px)
        else:
            canvas = compose(rng, self._stock, self._recipe.crop_px)
        return canvas.picture, canvas.label

    def loss(self, network: nn.Module, pictures: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        if self._recipe.scenes != "paper":
            pictures, targets = turned(pictures, targets)
        image, labels = normalised(pictures.masked_fill((targets == VOID)[..., None], OUT_OF_VIEW)), targets[:, None]
        output = network(image).float()
        if self._recipe.w_dirt:
            each = weighted_cross_entropy(output, labels, self._recipe.w_dirt)
            return each.mean(), each
        logits = litter_logits(output)
        each = by_the_piece(logits, labels)
        return each.mean() + (self._distilled(image, logits, labels) if self._teacher else 0), each

    def _distilled(self, image: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        assert self._teacher is not None
        if next(self._teacher.parameters()).device != image.device:
            self._teacher.to(image.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        with torch.no_grad():
            soft = torch.sigmoid(self._teacher(image).float() / _TEMPERATURE)
        return 20 * F.binary_cross_entropy_with_logits(logits / _TEMPERATURE, soft, (labels != VOID).float())
