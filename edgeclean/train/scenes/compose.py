"""One training scene, from a seed."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.datasets import LITTER, VOID
from edgeclean.train.scenes import blemishes, lookalikes, optics
from edgeclean.train.scenes.canvas import Canvas, between, clouds, crop, pick
from edgeclean.train.scenes.litter import scatter
from edgeclean.train.scenes.paving import paving
from edgeclean.train.scenes.stock import Stock

_SHARES = {"photos": 0.37, "partial_photos": 0.08, "drifts": 0.015, "lanes": 0.38, "textures": 0.04, "paving": 0.12}


def compose(rng: Generator, stock: Stock, size: int) -> Canvas:
    kind, canvas = _ground(rng, stock, size, as_background=False)
    real_litter = kind in ("photos", "partial_photos", "drifts")
    if rng.random() < (0.12 if real_litter else 0.3):
        _join(rng, canvas, _ground(rng, stock, size, as_background=True)[1])
    if stock.blemishes and rng.random() < {"lanes": 0.85, "textures": 0.4}.get(kind, 0):
        blemishes.lay(rng, canvas, stock.blemishes)
    for chance, draw in lookalikes.ON_THE_GROUND:
        if rng.random() < chance * (0.35 if real_litter else 1):
            draw(rng, canvas)

    through_camera = rng.random() < (0.08 if real_litter else 0.55)
    px_per_cm = optics.SHEET_PX_PER_CM if through_camera else 1
    if through_camera:
        canvas.picture = cv2.resize(canvas.picture, None, fx=px_per_cm, fy=px_per_cm, interpolation=cv2.INTER_CUBIC)
        canvas.label = cv2.resize(canvas.label, None, fx=px_per_cm, fy=px_per_cm, interpolation=cv2.INTER_NEAREST)
    if rng.random() < (0.5 if real_litter else 0.75):
        scatter(rng, canvas, stock, px_per_cm)
    if through_camera:
        covered = cv2.resize((canvas.label == LITTER).view(np.uint8) * np.uint8(4), (size, size)) >= 2
        label = canvas.label[::px_per_cm, ::px_per_cm]
        label = np.where(covered, LITTER, np.where(label == LITTER, 0, label)).astype(np.uint8)
        canvas = Canvas(optics.filmed(rng, canvas.picture), label)

    for chance, draw in lookalikes.IN_THE_LIGHT:
        if rng.random() < chance:
            draw(rng, canvas)
    if rng.random() < 0.1:
        canvas.picture = optics.smeared(rng, canvas.picture)
    if rng.random() < 0.12:
        canvas.picture = optics.compressed(rng, canvas.picture)
    if rng.random() < 0.15:  # the slanting edge of the camera's view
        corners = [(0, 0), (rng.integers(size // 2), 0), (rng.integers(-size, size // 2), size), (0, size)]
        cv2.fillPoly(canvas.label, [np.array(corners, np.int32)], (VOID,))
    return canvas


def _ground(rng: Generator, stock: Stock, size: int, as_background: bool) -> tuple[str, Canvas]:
    kinds = [kind for kind in _SHARES if kind == "paving" or getattr(stock, kind)]
    shares = np.array([_SHARES[kind] for kind in kinds])
    kind = kinds[rng.choice(len(kinds), p=shares / shares.sum())]
    if kind == "paving":
        return kind, paving(rng, size)
    spread = {"lanes": (0.75, 1.5), "textures": (0.45, 3.5)}.get(kind, (0.65, 1.5 if rng.random() < 0.7 else 2.8))
    tile = as_background or kind == "textures" or (kind == "lanes" and rng.random() < 0.7)
    aimed = kind == "partial_photos" or rng.random() < 0.5
    canvas = crop(rng, pick(rng, getattr(stock, kind)), size, between(rng, *spread), tile, aimed)
    if kind == "textures":  # the scans have their lighting removed
        middle = float(canvas.picture.mean())
        contrast = between(rng, 0.8, 2.2)
        canvas.picture = cv2.addWeighted(
            canvas.picture, contrast, canvas.picture, 0, between(rng, 60, 170) - middle * contrast
        )
    if kind == "lanes" and rng.random() < 0.6:  # the grain that those frames are too coarse to show
        canvas.shade(1 + between(rng, 0.005, 0.04) * clouds(rng, size, 1, 1))
    return kind, canvas


def _join(rng: Generator, canvas: Canvas, other: Canvas) -> None:
    """Part of the scene becomes another surface: a repair, a footway, or a slow change of colour."""
    row, column = np.mgrid[: canvas.size, : canvas.size].astype(np.float32) - canvas.size / 2
    angle = rng.uniform(0, 2 * np.pi)
    side = np.cos(angle) * column + np.sin(angle) * row + rng.uniform(-0.35, 0.35) * canvas.size
    canvas.blend(other.picture, np.clip(0.5 + side / between(rng, 1, 60), 0, 1), other.label)
