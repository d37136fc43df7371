"""Laying litter on a scene: cut-outs at their true size, leaves, and spills of gravel or soil."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.datasets import LITTER, UNKNOWN, VOID
from edgeclean.train.scenes.canvas import Canvas, between, clouds, crop, pick
from edgeclean.train.scenes.stock import Cutout, Stock

# A piece must differ from its ground by this many grey levels, and by more on rough ground, to be told from grain.
_FAINTEST = 9


def scatter(rng: Generator, canvas: Canvas, stock: Stock, px_per_cm: int) -> None:
    ground = np.array(cv2.mean(canvas.picture)[:3]) + 8
    light = ((ground / ground.mean()) ** rng.random() * (ground.mean() / 125) ** (0.5 * rng.random())).astype(
        np.float32
    )
    sun = rng.normal(0, 1.2, 2) * px_per_cm if rng.random() < 0.6 else None
    if stock.dirt and rng.random() < 0.02:
        _spill(rng, canvas, stock, px_per_cm)
    if stock.leaves and rng.random() < 0.14:
        centre, spread = rng.uniform(0, canvas.size, 2), between(rng, 12, 90) * px_per_cm * rng.uniform(0.4, 1, 2)
        size_factor = between(rng, 0.7, 1.8)
        for _ in range(int(between(rng, 1, 60))):
            leaf = pick(rng, stock.leaves)
            length_px = leaf.length_cm * size_factor * between(rng, 0.7, 1.4) * px_per_cm
            _paste(rng, canvas, leaf.bgra, length_px, rng.normal(centre, spread), light * between(rng, 0.6, 1.15), sun)
    for _ in range(rng.integers(1, 5) if stock.cutouts else 0):
        piece = pick(rng, [_small, _small, _thin])(rng) if rng.random() < 0.15 else pick(rng, stock.cutouts)
        bgra = _recoloured(rng, piece.bgra) if rng.random() < 0.3 and piece.length_cm > 5 else piece.bgra
        size_factor = between(rng, 0.75, 1.3) if rng.random() < 0.65 else between(rng, 1.2, 3.6)
        length_px = piece.length_cm * size_factor * px_per_cm
        _paste(rng, canvas, bgra, length_px, rng.uniform(0, canvas.size, 2), light * between(rng, 0.75, 1.2), sun)
    for _ in range(rng.integers(4) if stock.stubs else 0):  # the commonest litter, and the hardest to see
        stub, place = pick(rng, stock.stubs), rng.uniform(0, canvas.size, 2)
        _paste(rng, canvas, stub.bgra, stub.length_cm * between(rng, 0.7, 1.15) * px_per_cm, place, light, None)


def _paste(
    rng: Generator,
    canvas: Canvas,
    bgra: np.ndarray,
    length_px: float,
    centre: np.ndarray,
    light: np.ndarray,
    sun: np.ndarray | None,
) -> None:
    fine = 3 if length_px < 16 else 1  # small pieces are drawn larger and averaged down, as a sensor would
    half = int(length_px * 0.75) + 4
    left, top = centre.astype(int) - half
    x0, y0, x1, y1 = np.clip([left, top, left + 2 * half, top + 2 * half], 0, canvas.size)
    if x1 - x0 <= half or y1 - y0 <= half:
        return
    scale = length_px * fine / max(bgra.shape[:2])
    size = (max(1, round(bgra.shape[1] * scale)), max(1, round(bgra.shape[0] * scale * between(rng, 0.85, 1.15))))
    source = cv2.resize(bgra, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    source = cv2.cvtColor(source, cv2.COLOR_RGBA2mRGBA).astype(np.float32)
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(0, 360), 1)
    turn[:, 2] += (centre - (x0, y0)) * fine - np.array(size) / 2
    piece = cv2.warpAffine(source, turn, ((x1 - x0) * fine, (y1 - y0) * fine))
    piece = cv2.resize(piece, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.3:
        piece = cv2.GaussianBlur(piece, (3, 3), rng.uniform(0.35, 0.6))
    alpha = piece[..., 3] / 255
    covered = alpha > 0.45 * min(1.0, alpha.max() * 1.1)
    if not covered.any():
        return

    before = canvas.picture[y0:y1, x0:x1].astype(np.float32)
    ground = before
    if sun is not None:
        move = np.array([[1, 0, sun[0] * min(1, length_px / 12)], [0, 1, sun[1] * min(1, length_px / 12)]])
        cast = cv2.blur(cv2.warpAffine(alpha, move, alpha.shape[::-1]), (2, 2))
        ground = before * (1 - np.float32(rng.uniform(0.2, 0.65)) * cast)[..., None]
    after = np.minimum(ground * (1 - alpha)[..., None] + piece[..., :3] * light, 255)
    canvas.picture[y0:y1, x0:x1] = after + 0.5
    change = np.abs(after - before)[covered].max(axis=1)
    visible = (change.mean() + change.max()) / 2 > np.clip(3 * before[..., 1].std(), _FAINTEST, 5 * _FAINTEST)
    label = canvas.label[y0:y1, x0:x1]
    label[covered & (label != VOID)] = LITTER if visible else UNKNOWN


def _recoloured(rng: Generator, bgra: np.ndarray) -> np.ndarray:
    shuffled = np.ascontiguousarray(bgra[..., [*rng.permutation(3), 3]])
    if rng.random() < 0.25:  # black plastic is common on roads and rare in photographs
        shuffled[..., :3] //= 5
    return shuffled


def _small(rng: Generator) -> Cutout:
    """A cigarette stub or a cap: the commonest litter, and too small in photographs to cut out well."""
    bgra = np.zeros((24, 24, 4), np.uint8)
    if rng.random() < 0.6:
        bgra[9:15] = (*(np.array([95, 160, 215]) * rng.normal(1, 0.1, 3)).clip(0, 255), 255)
        bgra[9:15, rng.integers(0, 24) :, :3] = rng.integers(180, 256)
    else:
        colour = rng.integers(0, 256, 3) if rng.random() < 0.7 else np.full(3, pick(rng, [20, 200, 245]))
        cv2.circle(bgra, (12, 12), 11, (*colour.tolist(), 255), -1)
    return Cutout(bgra, 3.3)


def _thin(rng: Generator) -> Cutout:
    """A straw, a strap or a cable tie."""
    bgra, along = np.zeros((96, 96, 4), np.uint8), np.linspace(-1, 1, 12)
    points = 48 + np.stack([44 * along, rng.normal(0, 14) * rng.integers(2) * along**2], axis=1)
    vivid, width = rng.permutation([230, int(rng.integers(256)), 40]), int(rng.integers(3, 8))
    colour = vivid if rng.random() < 0.55 else np.full(3, pick(rng, [25, 200, 235]))
    cv2.polylines(bgra, [points.astype(np.int32)], False, (*(0.7 * colour).tolist(), 255), width)
    cv2.polylines(bgra, [points.astype(np.int32) - 1], False, (*colour.tolist(), 255), width // 2)
    return Cutout(bgra, between(rng, 15, 40))


def _spill(rng: Generator, canvas: Canvas, stock: Stock, px_per_cm: int) -> None:
    """A heap with a crumbling edge."""
    size = canvas.size
    dirt = crop(rng, pick(rng, stock.dirt), size, px_per_cm * between(rng, 0.8, 1.6), tile=True)
    heap: np.ndarray = np.zeros((size, size), np.float32)
    axes = [round(between(rng, 14, 60) * px_per_cm) for _ in range(2)]
    cv2.ellipse(heap, rng.integers(size, size=2).tolist(), axes, rng.uniform(0, 180), 0, 360, (1,), -1)
    heap = cv2.blur(heap, (15 * px_per_cm, 15 * px_per_cm))
    alpha = np.clip(6 * (heap * (1 + 0.5 * clouds(rng, size, 8 * px_per_cm)) - 0.4), 0, 1)
    canvas.blend(dirt.picture, alpha, LITTER)
