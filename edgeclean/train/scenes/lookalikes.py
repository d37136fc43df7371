"""Things on a road that are not litter: paint, ironwork, kerbs, stains, cracks, shadows and glare."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.datasets import CLEAN
from edgeclean.train.scenes.canvas import Canvas, between, clouds, pick

_INK = (255,)
_PAINTS = [(235, 235, 235)] * 6 + [(70, 195, 230), (110, 200, 225), (50, 150, 225), (190, 130, 70), (80, 80, 180)]


def _placed(rng: Generator, stencil: np.ndarray) -> np.ndarray:
    """A stencil drawn about its middle, turned and moved at random, as opacity."""
    size = len(stencil)
    turn: np.ndarray = cv2.getRotationMatrix2D(
        (size / 2, size / 2), rng.uniform(0, 360) if rng.random() < 0.7 else 0, 1
    )
    turn[:, 2] += rng.uniform(-0.45, 0.45, 2) * size
    return cv2.warpAffine(stencil, turn, (size, size)).astype(np.float32) / 255


def paint(rng: Generator, canvas: Canvas) -> None:
    size, middle = canvas.size, canvas.size // 2
    stencil = np.zeros((size, size), np.uint8)
    width, kind = round(between(rng, 5, 20)), rng.random()
    if kind < 0.15:
        text = "".join(rng.choice(list("ABELOPSTUW0235<>"), 3))
        cv2.putText(stencil, text, (0, middle + 30), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(2.5, 5), _INK, width)
    elif kind < 0.25:
        cv2.arrowedLine(stencil, (0, middle), (size - 30, middle), _INK, width, tipLength=0.35)
    elif kind < 0.35:
        stencil[:, np.arange(size) // round(between(rng, 30, 60)) % 2 == 0] = 255
    else:
        start = 0 if rng.random() < 0.4 else rng.integers(max(1, size - 4 * width - 25))
        stencil[middle : middle + width, start:] = 255
        if kind < 0.5:
            stencil[middle - 2 * width : middle - width, start:] = 255
        elif kind < 0.6:
            stencil[:, start : start + width] = 255
    alpha = _placed(rng, stencil) * np.float32(rng.uniform(0.35, 1))
    if rng.random() < 0.6:
        alpha *= np.clip(rng.uniform(0.6, 1.3) + rng.uniform(0.1, 0.6) * clouds(rng, size, between(rng, 2, 25)), 0, 1)
    canvas.blend(np.array(pick(rng, _PAINTS)) * rng.uniform(0.75, 1.08), alpha, CLEAN)


def ironwork(rng: Generator, canvas: Canvas) -> None:
    """A drain or a manhole cover."""
    size, middle = canvas.size, canvas.size // 2
    plate, half = np.zeros((size, size), np.uint8), round(between(rng, 13, 45))
    if rng.random() < 0.5:
        cv2.circle(plate, (middle, middle), half, _INK, -1)
    else:
        other = round(half * rng.uniform(0.6, 1))
        cv2.rectangle(plate, (middle - half, middle - other), (middle + half, middle + other), _INK, -1)
    bars = np.arange(size) // rng.integers(2, 6) % 2 == 0
    pattern = np.outer(bars, bars if rng.random() < 0.5 else np.arange(size) % (half + 3) > 2)
    inside = cv2.erode(plate, np.ones((7, 7), np.uint8))
    grooves = inside * pattern + cv2.morphologyEx(plate, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    plate_alpha, groove_alpha = cv2.split(_placed(rng, np.dstack([plate, grooves])))
    rust = 1 + rng.uniform(0, 0.25) * np.array([-1, -0.2, 1])
    canvas.blend(canvas.picture.mean() * between(rng, 0.45, 1.25) * rust, plate_alpha * 0.8, CLEAN)
    canvas.shade(1 - groove_alpha * rng.uniform(0.25, 0.95))


def kerb(rng: Generator, canvas: Canvas) -> None:
    size, middle = canvas.size, canvas.size // 2
    layers, width = np.zeros((size, size, 2), np.uint8), rng.integers(10, 32)
    layers[middle : middle + width, :, 0] = 255
    layers[middle : middle + width, :: rng.integers(35, 100), 1] = 200
    layers[middle - rng.integers(1, 9) : middle, :, 1] = 255
    stone, shadow = cv2.split(_placed(rng, layers))
    canvas.blend(between(rng, 110, 220) * rng.normal(1, 0.03, 3), stone * rng.uniform(0.5, 0.85), CLEAN)
    canvas.shade(1 - shadow * rng.uniform(0.3, 0.8))


def stains(rng: Generator, canvas: Canvas) -> None:
    """Oil spots, damp patches and thin smears of mud or cement, which the road's grain shows through."""
    size = canvas.size
    if rng.random() < 0.5:
        spots = np.zeros((size, size), np.uint8)
        for _ in range(rng.integers(1, 12)):
            radius = between(rng, 2.5, 16)
            axes = (round(radius), round(radius * rng.uniform(0.6, 1)))
            centre = rng.integers(size, size=2).tolist()
            cv2.ellipse(spots, centre, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(100, 255),), -1)
        soft = cv2.GaussianBlur(spots, (0, 0), between(rng, 0.7, 3)).astype(np.float32) / 255
        canvas.shade(1 - soft * rng.uniform(0.15, 0.55) * (1 + 0.25 * clouds(rng, size, 4, 2)))
        return
    alpha = np.clip((clouds(rng, size, between(rng, 18, 90), 4) - rng.uniform(0.4, 1.6)) * between(rng, 0.7, 5), 0, 1)
    colour = pick(rng, [(25, 25, 25), (75, 105, 150), (95, 130, 175), (190, 190, 190)])
    canvas.blend(np.array(colour), alpha * rng.uniform(0.15, 0.55))


def scuffs(rng: Generator, canvas: Canvas) -> None:
    """Pits, scuffs and dried splashes: the size of small litter, but soft-edged and near the road's own colour."""
    for _ in range(rng.integers(1, 6)):
        half, radii = 20, between(rng, 1.6, 6) * np.array([1, rng.uniform(0.5, 1)])
        top, left = rng.integers(canvas.size - 2 * half, size=2)
        shape = ((half, half), (2 * radii).tolist(), rng.uniform(0, 180))
        spot = cv2.ellipse(np.zeros((2 * half, 2 * half), np.float32), shape, (1,), -1)
        rough = 1 + rng.uniform(0, 1.3) * clouds(rng, 2 * half, between(rng, 2.5, 6), 1)
        spot = cv2.GaussianBlur(spot * rough, (0, 0), rng.uniform(0.9, 1.7))[..., None]
        colour = rng.choice([-1, 1]) * between(rng, 12, 70) + rng.uniform(0, 28) * np.array([-1, -0.4, 1])
        under = canvas.picture[top : top + 2 * half, left : left + 2 * half]
        under[:] = np.clip(under + spot * colour, 0, 255)


def potholes(rng: Generator, canvas: Canvas) -> None:
    """Ragged hollows and lumps of pale fill, with a shaded lip. The road's grain runs on through them."""
    half = min(40, canvas.size // 2)
    for _ in range(rng.integers(1, 4)):
        top, left = rng.integers(canvas.size - 2 * half + 1, size=2)
        radius = between(rng, 4, 20)
        shape = ((half, half), (2 * radius, 2 * radius * rng.uniform(0.3, 1)), rng.uniform(0, 180))
        blot = cv2.blur(cv2.ellipse(np.zeros((2 * half, 2 * half), np.float32), shape, (1,), -1), (7, 7))
        hollow = np.clip(5 * (blot * (1 + 0.45 * clouds(rng, 2 * half, radius, 3)) - 0.4), 0, 1)
        lip = np.maximum(np.roll(hollow, rng.integers(-3, 4, 2), (0, 1)) - hollow, 0) * rng.uniform(0, 55)
        fill = hollow * (rng.uniform(-25, 60) + rng.uniform(2, 16) * clouds(rng, 2 * half, between(rng, 3, 12), 2))
        change = (fill - lip)[..., None] + hollow[..., None] * rng.uniform(0, 20) * [-1, rng.uniform(-0.5, 0.2), 1]
        under = canvas.picture[top : top + 2 * half, left : left + 2 * half]
        under[:] = np.clip(under + cv2.GaussianBlur(change.astype(np.float32), (0, 0), rng.uniform(0.7, 1.5)), 0, 255)


def cracks(rng: Generator, canvas: Canvas) -> None:
    lines = np.zeros((canvas.size, canvas.size), np.uint8)
    for _ in range(rng.integers(1, 4)):
        heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.35, 40).cumsum()
        points = rng.integers(canvas.size, size=2) + 5 * np.stack([np.cos(heading), np.sin(heading)], 1).cumsum(axis=0)
        cv2.polylines(lines, [points.astype(np.int32)], False, _INK, int(between(rng, 1, 6)), cv2.LINE_AA)
    canvas.shade(1 - lines.astype(np.float32) / 255 * rng.uniform(0.2, 0.75))


def shadow(rng: Generator, canvas: Canvas) -> None:
    """The bluish shade of a tree, a pole or a building."""
    size = canvas.size
    if rng.random() < 0.55:
        alpha = (clouds(rng, size, between(rng, 12, 90), 3) > rng.uniform(-0.8, 1.0)).astype(np.float32)
    else:
        bars = np.zeros((size, size), np.uint8)
        bars[np.arange(size) % between(rng, 25, 400) < between(rng, 6, 120)] = 255
        alpha = _placed(rng, bars)
    alpha = cv2.GaussianBlur(alpha, (0, 0), between(rng, 0.7, 4)) * np.float32(rng.uniform(0.25, 0.72))
    blue = rng.uniform(0, 0.2)
    canvas.shade(cv2.merge([1 - alpha * (1 - blue), 1 - alpha, 1 - alpha * (1 + blue / 2)]))


def glare(rng: Generator, canvas: Canvas) -> None:
    """A lamp or the sky, mirrored by a wet road."""
    size = canvas.size
    patch = np.clip(clouds(rng, size, between(rng, 50, 160), 2) - rng.uniform(0, 0.8), 0, 1)
    sparkle = np.clip(0.6 + rng.uniform(0.1, 0.4) * clouds(rng, size, between(rng, 1, 4), 1), 0, 1)
    colour = pick(rng, [(255, 255, 255), (255, 235, 215), (130, 205, 255)])
    canvas.blend(np.array(colour), patch * sparkle * rng.uniform(0.3, 0.8))


ON_THE_GROUND = [
    (0.22, stains), (0.35, scuffs), (0.2, potholes), (0.1, cracks), (0.25, paint), (0.07, kerb), (0.08, ironwork),
]  # fmt: skip
IN_THE_LIGHT = [(0.2, shadow), (0.05, glare)]
