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


def normalised(pictures: Tensor) -> Tensor:
    """[N, H, W, BGR] bytes to a network's input, [N, RGB, H, W]."""
    mean, scale = (ModelInfo.model_fields[name].default for name in ("mean", "scale"))
    return torch.stack(pictures.unbind(3)[::-1], 3).float().sub_(mean).mul_(scale).permute(0, 3, 1, 2)


def turned(*batches: Tensor) -> list[Tensor]:
    """Square [N, H, W, ...] batches, all flipped and transposed alike at random: ground has no up."""
    flips, across = [axis for axis in (1, 2) if torch.rand(()) < 0.5], bool(torch.rand(()) < 0.5)
    return [(batch.transpose(1, 2) if across else batch).flip(flips).contiguous() for batch in batches]


def relit(pictures: Tensor) -> Tensor:
    """[N, H, W, BGR] bytes under other light: dusk, street lamps, haze, a mono sensor, noise."""
    rgb = pictures.permute(0, 3, 1, 2).contiguous().flip(1).float()

    def normal(spread: float, channels: int = 1) -> Tensor:
        return spread * torch.randn(len(rgb), channels, 1, 1, device=rgb.device)

    def sometimes(chance: float) -> Tensor:
        return (torch.rand(len(rgb), 1, 1, 1, device=rgb.device) < chance).to(rgb.dtype)

    grey = rgb.mean(dim=1, keepdim=True)
    x = torch.lerp(grey, rgb, normal(0.25).exp() * (1 - sometimes(0.04)))
    edged = F.pad(x, (1, 1, 1, 1), mode="replicate")
    around = (edged[..., 1:-1, :-2] + edged[..., 1:-1, 2:] + edged[..., :-2, 1:-1] + edged[..., 2:, 1:-1]) / 4
    x = torch.lerp(x, around, normal(0.5).clamp(-1.1, 0.65) * sometimes(0.4))
    sodium = (0.3 - 0.55 * torch.arange(3, device=rgb.device)).view(1, 3, 1, 1) * normal(0.7).abs() * sometimes(0.06)
    night = -normal(0.6).abs() * sometimes(0.1)
    gain = normal(0.18) + normal(0.045, 3) + sodium + night
    x = x.clamp_(0.5, 255).div_(255).log_().mul_(normal(0.15).exp()).add_(gain).exp_().mul_(255)
    mean = x.mean(dim=(1, 2, 3), keepdim=True)
    x = torch.lerp(mean, x, normal(0.15).exp())
    x.addcmul_(torch.randn_like(x[:1]), normal(2.2) * sometimes(0.5)).clamp_(0, 255)
    return x.round_().byte().flip(1).permute(0, 2, 3, 1)


def as_in_paper(rng: Generator, photo: Labelled, size: int) -> Canvas:
    """Rotation, shift, zoom, flip, brightness and contrast. The paper gives no ranges, so these are ours."""
    height, width = photo.label.shape
    centre = rng.uniform(0.15, 0.85, 2) * (width, height)
    move: np.ndarray = cv2.getRotationMatrix2D(
        centre.tolist(), rng.uniform(-180, 180), between(rng, 0.8, 1.25) / photo.px_per_cm
    )
    move[:, 2] += size / 2 - centre
    picture = cv2.warpAffine(photo.picture, move, (size, size), borderMode=cv2.BORDER_REPLICATE)
    label = cv2.warpAffine(photo.label, move, (size, size), flags=cv2.INTER_NEAREST, borderValue=(VOID,))
    picture = np.clip(picture * between(rng, 0.7, 1.4) + rng.uniform(-25, 25), 0, 255).astype(np.uint8)
    flip = np.s_[:, :: rng.choice([-1, 1])]
    return Canvas(picture[flip], label[flip])
