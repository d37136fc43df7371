"""The detector's task: its scenes and its loss."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from edgeclean.errors import InputError
from edgeclean.pictures import read_picture
from edgeclean.train.augment import normalised
from edgeclean.train.recipe import Recipe
from edgeclean.train.scenes import stock
from edgeclean.train.scenes.canvas import between, pick
from edgeclean.train.water.afloat import afloat
from edgeclean.train.water.boxes import Boxed, class_names, read_boxed
from edgeclean.train.water.loss import detection_loss
from edgeclean.vision.topview import OUT_OF_VIEW

_SLOTS = 96
_RIVER_SHARE = 0.08
_USUAL_WIDTH_PX = 960


class Detecting:
    def __init__(self, data: Path, recipe: Recipe) -> None:
        self._recipe = recipe
        public = recipe.scenes == "collection"
        self._photos = read_boxed(data / "water/drone-river/train.json" if public else data)
        self._stock = stock.from_collection(data / "road") if public else None
        self.classes, self.pictures = class_names(self._photos), len(self._photos)
        if not self.classes:
            raise InputError(f"{data} has no boxes. Label the waste, and export again.")
        for photo in self._photos:  # a damaged file should stop the run now, not hours into it
            read_picture(photo.path, cv2.IMREAD_REDUCED_GRAYSCALE_8)

    def scene(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        size = self._recipe.crop_px
        if self._stock is None or rng.random() < _RIVER_SHARE:
            picture, rows = self._cropped(rng, pick(rng, self._photos))
        else:
            picture, boxes = afloat(rng, self._stock, (size, size))
            rows = np.column_stack([boxes, np.zeros(len(boxes)), np.ones(len(boxes))])
        whole = np.prod(rows[:, 2:4] - rows[:, :2], axis=1)
        rows[:, :4] = rows[:, :4].clip(0, size)
        rows = rows[np.prod(rows[:, 2:4] - rows[:, :2], axis=1) > 0.25 * whole][:_SLOTS]
        targets = np.tile(np.array([0, 0, 1, 1, -1, 0], np.float32), (_SLOTS, 1))
        targets[: len(rows)] = rows
        return picture, targets

    def _cropped(self, rng: Generator, photo: Boxed) -> tuple[np.ndarray, np.ndarray]:
        picture, size = read_picture(photo.path), self._recipe.crop_px
        extent = np.array(picture.shape[1::-1])
        scale = (size if self._recipe.scenes == "paper" else _USUAL_WIDTH_PX) / extent.max() * between(rng, 0.65, 1.5)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
        spare = size - extent * scale
        shift = np.round(spare * rng.random(2))
        if len(photo.boxes) and rng.random() < 0.6:
            aimed = rng.uniform(0.1, 0.8, 2) * size - pick(rng, list(photo.boxes))[:2] * scale
            shift = np.round(np.clip(aimed, np.minimum(spare, 0), np.maximum(spare, 0)))
        move = np.column_stack([np.eye(2), shift])
        picture = cv2.warpAffine(picture, move, (size, size), flags=cv2.INTER_NEAREST, borderValue=(OUT_OF_VIEW,) * 3)
        # The public river's boxes are about twice their objects' size, so they teach presence and not edges.
        tight = np.full(len(photo.boxes), self._stock is None)
        numbers = [self.classes.index(name) for name in photo.names]
        return picture, np.column_stack([photo.boxes * scale + np.tile(shift, 2), numbers, tight])

    def loss(self, network: nn.Module, pictures: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        size = self._recipe.crop_px
        if torch.rand(()) < 0.5:
            left, top, right, *rest = targets.unbind(2)
            pictures, targets = pictures.flip(2), torch.stack([size - right, top, size - left, *rest], dim=2)
        found, region = network(normalised(pictures))
        return detection_loss(found, region, targets, size)
