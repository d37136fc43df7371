"""A square scene under construction, and the brushwork that every layer shares."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.datasets import LITTER, UNKNOWN, VOID, Labelled

T = TypeVar("T")


@dataclass
class Canvas:
    picture: np.ndarray
    label: np.ndarray

    @property
    def size(self) -> int:
        return len(self.label)

    def blend(self, layer: np.ndarray, alpha: np.ndarray, label: int | np.ndarray | None = None) -> None:
        """Lay a picture or a colour over the scene. Where it is mostly opaque, it brings its own label."""
        if layer.ndim == 1:
            layer = cv2.merge([np.full(alpha.shape, value, np.uint8) for value in np.clip(layer, 0, 255)])
        alpha = alpha.astype(np.float32, copy=False)
        self.picture = cv2.blendLinear(layer, self.picture, alpha, 1 - alpha)
        if label is None:
            return
        self.label[(alpha > 0.25) & (self.label == LITTER)] = UNKNOWN
        np.copyto(self.label, np.asarray(label, np.uint8), where=(alpha > 0.6) & (self.label != VOID))

    def shade(self, light: np.ndarray) -> None:
        """Multiply by a field of one value a pixel, or three."""
        light = light.astype(np.float32, copy=False)
        self.picture = cv2.multiply(self.picture, cv2.merge([light] * 3) if light.ndim == 2 else light, dtype=cv2.CV_8U)


def pick(rng: Generator, choices: Sequence[T]) -> T:
    return choices[int(rng.integers(len(choices)))]


def between(rng: Generator, low: float, high: float) -> float:
    """Log-uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def clouds(rng: Generator, size: int, feature_px: float, octaves: int = 3) -> np.ndarray:
    """Smooth noise with a spread of about 1."""
    total = None
    for octave in range(octaves):
        cells = int(np.clip(size / feature_px * 2**octave + 2, 2, size))
        layer = rng.standard_normal((cells, cells), np.float32) * np.float32(0.55**octave)
        total = layer if total is None else layer + cv2.resize(total, (cells, cells), interpolation=cv2.INTER_CUBIC)
    assert total is not None
    return cv2.resize(total, (size, size))


def crop(rng: Generator, source: Labelled, size: int, zoom: float, tile: bool = False, aimed: bool = False) -> Canvas:
    """A turned square of a picture, at `zoom` pixels a centimetre. Past its edges is VOID, or a mirror if `tile`."""
    scale = zoom / source.px_per_cm
    height, width = source.label.shape
    half = size / scale / 2
    inset = np.minimum(half, np.array([width, height]) * 0.42)
    centre = rng.uniform(inset, (width, height) - inset)
    if aimed and source.sights:
        target = np.array(pick(rng, source.sights))
        centre = np.clip(centre, target - 0.7 * half, target + 0.7 * half)
    x0, y0 = np.maximum(centre - 1.5 * half, 0).astype(int)
    box = np.s_[y0 : int(centre[1] + 1.5 * half), x0 : int(centre[0] + 1.5 * half)]
    stretch = between(rng, 0.85, 1.18)
    fx, fy = scale * stretch, scale / stretch
    picture, litter = source.picture[box], (source.label[box] == LITTER).view(np.uint8) * np.uint8(255)
    new_size = (max(2, round(picture.shape[1] * fx)), max(2, round(picture.shape[0] * fy)))
    picture, litter = (_resized(plane, new_size) for plane in (picture, litter))
    label = cv2.resize(source.label[box], new_size, interpolation=cv2.INTER_NEAREST_EXACT)
    label[label == LITTER] = 0
    label[litter > 120] = LITTER

    # Unturned crops move by whole pixels, so that some stay as sharp as the source.
    x, y = np.round((centre - (x0, y0)) * (fx, fy))
    turn = cv2.getRotationMatrix2D((x, y), rng.uniform(0, 360) if rng.random() < 0.55 else 0, 1)
    turn[:, 2] += size // 2 - np.array([x, y])
    picture = cv2.warpAffine(picture, turn, (size, size), borderMode=cv2.BORDER_REFLECT)
    border = cv2.BORDER_REFLECT if tile else cv2.BORDER_CONSTANT
    label = cv2.warpAffine(label, turn, (size, size), flags=cv2.INTER_NEAREST, borderMode=border, borderValue=(VOID,))
    return Canvas(picture, label)


def _resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Area averaging, by halves while it can, which is several times quicker."""
    while picture.shape[1] >= 2.4 * size[0] and picture.shape[0] >= 2.4 * size[1]:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    shrinking = picture.shape[1] > 1.5 * size[0]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
