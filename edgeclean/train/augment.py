"""Changes of light and colour, made to a whole batch on the training device, and the paper's augmentation."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from edgeclean.inference.model import ModelInfo
from edgeclean.train.datasets import VOID, Labelled
from edgeclean.train.scenes.canvas import Canvas, between


def to_rgb(pictures: Tensor) -> Tensor:
    """[N, H, W, BGR] bytes to [N, RGB, H, W] floats."""
    return pictures.flip(3).permute(0, 3, 1, 2).float()


def normalised(rgb: Tensor) -> Tensor:
    return (rgb - ModelInfo.model_fields["mean"].default) * ModelInfo.model_fields["scale"].default


def relit(rgb: Tensor) -> Tensor:
    """[N, 3, H, W] from 0 to 255, under other light: dusk, street lamps, haze, a mono sensor, noise."""

    def normal(spread: float, channels: int = 1) -> Tensor:
        return spread * torch.randn(len(rgb), channels, 1, 1, device=rgb.device)

    def sometimes(chance: float) -> Tensor:
        return (torch.rand(len(rgb), 1, 1, 1, device=rgb.device) < chance).to(rgb.dtype)

    grey = rgb.mean(dim=1, keepdim=True)
    x = grey + (rgb - grey) * normal(0.25).exp() * (1 - sometimes(0.04))
    x = x + (x - F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)) * normal(0.5).clamp(-0.7, 1.2) * sometimes(0.4)
    x = (x.clamp(0.5, 255) / 255) ** normal(0.15).exp()
    sodium = (0.3 - 0.55 * torch.arange(3, device=rgb.device)).view(1, 3, 1, 1) * normal(0.7).abs() * sometimes(0.06)
    night = -normal(0.6).abs() * sometimes(0.1)
    x = x * (normal(0.18) + normal(0.045, 3) + sodium + night).exp()
    mean = x.mean(dim=(1, 2, 3), keepdim=True)
    x = 255 * (mean + (x - mean) * normal(0.15).exp())
    return (x + torch.randn_like(x) * normal(2.2).abs() * sometimes(0.5)).clamp(0, 255)


def as_in_paper(rng: Generator, photo: Labelled, size: int) -> Canvas:
    """Rotation, shift, zoom, flip, brightness and contrast. The paper gives no ranges, so these are ours."""
    height, width = photo.label.shape
    centre = rng.uniform(0.15, 0.85, 2) * (width, height)
    move = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(-180, 180), between(rng, 0.8, 1.25) / photo.px_per_cm)
    move[:, 2] += size / 2 - centre
    picture = cv2.warpAffine(photo.picture, move, (size, size), borderMode=cv2.BORDER_REPLICATE)
    label = cv2.warpAffine(photo.label, move, (size, size), flags=cv2.INTER_NEAREST, borderValue=(VOID,))
    picture = np.clip(picture * between(rng, 0.7, 1.4) + rng.uniform(-25, 25), 0, 255).astype(np.uint8)
    flip = np.s_[:, :: rng.choice([-1, 1])]
    return Canvas(picture[flip], label[flip])
