"""Waste laid on rendered water: half sunk, mirrored, and among leaves that are not waste."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.scenes.canvas import between, pick
from edgeclean.train.scenes.optics import compressed
from edgeclean.train.scenes.stock import Stock
from edgeclean.train.water.surface import bank, surface

_FLOATING = ("Bottle", "Can", "Carton", "Cup")
_FAINTEST = 14


def afloat(rng: Generator, stock: Stock, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A picture, and a box [left, top, right, bottom] round the part of each piece that is above the water."""
    height, width = shape
    shore_row = int(rng.uniform(0.1, 0.75) * height if rng.random() < 0.65 else -rng.uniform(0, 200))
    picture = surface(rng, bank(rng, stock), shape, shore_row)
    first = max(shore_row, 0) + 4
    for _ in range(int(between(rng, 1, 30)) if rng.random() < 0.4 else 0):
        leaf = pick(rng, stock.leaves).bgra
        place = rng.uniform(0, width), rng.uniform(first, height)
        set_afloat(rng, picture, posed(rng, leaf, between(rng, 3, 22), rng.uniform(0, 360), 0.35), place, 0.0)
    pieces = [cutout for cutout in stock.cutouts if cutout.kind in _FLOATING and max(cutout.bgra.shape) >= 32]
    boxes = []
    rows = first + (height - first) * rng.random(rng.integers(7)) ** 1.7
    for row in np.sort(rows):
        length_px = float(np.clip((14 + 0.2 * (row - shore_row)) * between(rng, 0.5, 1.7), 9, 130))
        bgra = bottle(rng) if rng.random() < 0.3 else _level(pick(rng, pieces).bgra)
        if rng.random() < 0.25:
            bgra = np.ascontiguousarray(bgra[..., [*rng.permutation(3), 3]])
        tilt = rng.normal(0, 9) if rng.random() < 0.8 else rng.uniform(-90, 90)
        piece = posed(rng, bgra, length_px, tilt + 180 * rng.integers(2), 1.0)
        boxes += set_afloat(rng, picture, piece, (rng.uniform(0, width), row), rng.uniform(0.05, 0.4))
    if rng.random() < 0.7:
        picture = cv2.GaussianBlur(picture, (5, 5), between(rng, 0.35, 1.0))
    return compressed(rng, picture) if rng.random() < 0.6 else picture, np.array(boxes).reshape(-1, 4)


def _level(bgra: np.ndarray) -> np.ndarray:
    """Turned so that its long axis lies flat."""
    centre, (width, height), angle = cv2.minAreaRect(cv2.findNonZero(bgra[..., 3]))
    if width < height:
        width, height, angle = height, width, angle + 90
    turn = cv2.getRotationMatrix2D(centre, angle, 1)
    turn[:, 2] += np.array([width, height]) / 2 + 1 - centre
    return cv2.warpAffine(bgra, turn, (round(width) + 2, round(height) + 2))


def bottle(rng: Generator) -> np.ndarray:
    """A clear bottle or a can. Cut-outs of clear bottles show the ground they lay on, not the water."""
    girth, can = int(rng.integers(24, 36)), rng.random() < 0.25
    bgra = np.zeros((girth, 64 if can else 96, 4), np.float32)
    tint = pick(rng, [(240, 235, 230)] * 4 + [(120, 210, 110), (240, 200, 150), (60, 150, 230)])
    bgra[:] = (*tint, 255 if can else rng.uniform(90, 230))
    start = rng.integers(4, 10) if can else rng.integers(15, 45)
    label = bgra[:, start : 58 if can else start + rng.integers(15, 40)]
    print_ = rng.normal(rng.integers(256, size=3), rng.uniform(5, 70), (3, 5, 3)).astype(np.float32)
    label[..., :3], label[..., 3] = cv2.resize(print_, label.shape[1::-1]), 255
    across = np.linspace(-1, 1, girth)[:, None]
    if not can:
        bgra[:, 89:] = (*(rng.integers(256, size=3) if rng.random() < 0.6 else (245, 245, 245)), 255)
        bgra[..., 3] *= np.abs(across) <= np.interp(np.arange(96), [0, 4, rng.uniform(60, 76), 87], [0.7, 1, 1, 0.45])
    ribs = 1 + rng.uniform(0, 0.15) * rng.standard_normal(bgra.shape[1])
    bgra[..., :3] *= ((0.9 - rng.uniform(0, 0.35) * across) * ribs)[..., None]
    bgra += (rng.uniform(0, 130) * np.exp(-(((across + 0.5) * 6) ** 2)) * (bgra[..., 3] > 0))[..., None]
    return bgra.clip(0, 255).astype(np.uint8)


def posed(rng: Generator, bgra: np.ndarray, length_px: float, angle: float, flatness: float) -> np.ndarray:
    """Scaled, foreshortened and turned, as floats with the colours multiplied by the opacity."""
    scale = length_px / max(bgra.shape[:2])
    size = (max(2, round(bgra.shape[1] * scale * rng.uniform(0.5, 1.15))), max(2, round(bgra.shape[0] * scale)))
    piece = cv2.resize(cv2.cvtColor(bgra, cv2.COLOR_RGBA2mRGBA), size, interpolation=cv2.INTER_AREA)
    side = int(np.hypot(*size)) + 3
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), angle, 1)
    turn[:, 2] += (side - np.array(size)) / 2
    piece = cv2.warpAffine(piece, turn, (side, side))
    return cv2.resize(piece, (side, max(2, round(side * flatness))), interpolation=cv2.INTER_AREA).astype(np.float32)


def set_afloat(
    rng: Generator, picture: np.ndarray, piece: np.ndarray, place: tuple[float, float], sunk: float
) -> list[list[float]]:
    """Draw a piece with its waterline at `place`. Returns its box, or none if it could not be seen and was left out."""
    x, y, width, height = cv2.boundingRect((piece[..., 3] > 60).view(np.uint8))
    height = round(height * (1 - sunk))
    if min(width, height) < (4 if sunk else 1):
        return []
    piece = piece[y : y + height, x : x + width] * (*[between(rng, 0.75, 1.45)] * 3, 1)
    mirror = piece[::-1] * (*[rng.uniform(0.45, 0.9)] * 3, 1) * np.linspace(1, 0.3, height)[:, None, None]
    for line, shift in zip(mirror, np.round(rng.normal(0, between(rng, 0.01, 0.08) * width, height)).astype(int)):
        line[:] = np.roll(line, shift, axis=0)
    both = np.vstack([piece, cv2.blur(mirror, (3, 2)) * (rng.uniform(0.15, 0.85) if sunk else 0)])
    left, top = round(place[0] - width / 2), round(place[1]) - height
    under = picture[max(top, 0) : top + 2 * height, max(left, 0) : left + width]
    both = both[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
    after = np.minimum(under * (1 - both[..., 3:] / 255) + both[..., :3], 255)
    if not under.size or np.abs(after - under).max(axis=2).mean() < _FAINTEST / 2:
        return []
    under[:] = after
    return [[left, top, left + width, top + height]]
