"""Rendered inland water from a low camera: a bank, its reflection, waves and glints."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.scenes.canvas import between, clouds, crop, pick
from edgeclean.train.scenes.stock import Stock

_BODIES = [(70, 95, 80), (60, 90, 75), (85, 110, 110), (95, 125, 140), (45, 55, 50), (120, 110, 85), (110, 125, 115)]
_SKIES = [(250, 245, 240), (250, 225, 190), (215, 210, 205), (255, 255, 255), (200, 220, 245), (235, 190, 140)]
_SHEET_PX = 320


def surface(rng: Generator, land: np.ndarray, shape: tuple[int, int], shore_row: int) -> np.ndarray:
    """Water below `shore_row`, which may lie above the picture, and land above it."""
    height, width = shape
    land = cv2.resize(land, (width, round(_SHEET_PX * between(rng, 0.6, 1.8))))
    row, column = np.mgrid[:height, :width].astype(np.float32)
    below = row - shore_row
    waves = _waves(rng, np.maximum(below, 0) + rng.uniform(15, 70), column)
    sway = np.sqrt(np.maximum(below, 0) / 100) * np.float32(between(rng, 1.5, 45))
    source_row = np.clip(len(land) - 1 - np.abs(below) + waves * sway, 0, len(land) - 1)
    source_column = column + waves[:, ::-1] * sway * np.float32(0.15)
    picture = cv2.remap(land, source_column, source_row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    first = int(np.clip(shore_row, 0, height - 1))
    waves, below = waves[first:], below[first:]
    mirrored = cv2.blur(picture[first:], (int(between(rng, 1, 5)), int(between(rng, 1, 9))))
    gloss = rng.uniform(0.45, 0.95) * np.exp(-below / between(rng, 200, 1500)) * (1 + between(rng, 0.01, 0.25) * waves)
    gloss = np.clip(gloss, 0.05, 1).astype(np.float32)
    body = np.array(pick(rng, _BODIES)) * between(rng, 0.6, 1.4) * rng.normal(1, 0.05, 3)
    water = cv2.blendLinear(mirrored, _filled(gloss.shape, body), gloss, 1 - gloss)
    if rng.random() < 0.3:
        patch = clouds(rng, max(shape), between(rng, 60, 300), 1)[first:height, :width]
        sparkle = waves + 0.5 * patch + rng.uniform(0, 0.5) * rng.standard_normal(waves.shape, np.float32)
        glint = cv2.blur(np.clip((sparkle - rng.uniform(1.6, 3.2)) * 4, 0, 1), (2, 2))
        water = cv2.blendLinear(_filled(glint.shape, np.full(3, 255)), water, glint, 1 - glint)
    picture[first:] = water
    return picture


def _filled(shape: tuple[int, ...], colour: np.ndarray) -> np.ndarray:
    return cv2.merge([np.full(shape, value, np.uint8) for value in np.clip(colour, 0, 255)])


def _waves(rng: Generator, drop_px: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Slopes of a level surface, seen `drop_px` below the horizon."""
    across = (column - rng.uniform(0, column.shape[1])) / drop_px * np.float32(between(rng, 25, 120))
    along = np.float32(between(rng, 80, 450)) * np.float32(20) / np.sqrt(drop_px)
    sheet = clouds(rng, 256, between(rng, 6, 24), 3)
    return cv2.remap(sheet, across + 128, along % 510, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def bank(rng: Generator, stock: Stock) -> np.ndarray:
    size = _SHEET_PX
    land = _filled((size, size), np.array(pick(rng, _SKIES)) * rng.uniform(0.8, 1.08))
    land = cv2.multiply(land, cv2.merge([1 + rng.uniform(0, 0.08) * clouds(rng, size, 90)] * 3), dtype=cv2.CV_8U)
    for _ in range(rng.integers(6) * rng.integers(2)):
        _building(rng, land)
    rows = np.arange(size, dtype=np.float32)[:, None]
    for _ in range(rng.integers(1, 3)):
        source = pick(rng, stock.partial_photos if rng.random() < 0.8 else stock.lanes)
        cover = crop(rng, source, size, between(rng, 0.35, 0.9) * source.px_per_cm, tile=True).picture
        tint = between(rng, 0.3, 1.1) * (np.array([0.75, 1, 0.85]) if rng.random() < 0.6 else np.ones(3))
        edge = size - between(rng, 20, 300) + rng.uniform(3, 50) * clouds(rng, size, between(rng, 20, 120), 5)
        cv2.copyTo(cv2.transform(cover, np.diag(tint)), (rows > edge).view(np.uint8), land)
    if rng.random() < 0.55:  # a quay, perhaps with a railing
        top = size - round(between(rng, 6, 70))
        wall = crop(rng, pick(rng, stock.textures), size, between(rng, 0.4, 1.5), tile=True).picture
        land[top:] = cv2.convertScaleAbs(wall[top:], alpha=between(rng, 0.6, 2))
        if rng.random() < 0.5:
            rail, tone = top - rng.integers(8, 30), rng.integers(20, 250)
            land[rail : rail + 2] = tone
            land[rail:top, np.arange(size) % rng.integers(6, 50) < rng.integers(1, 6)] = tone
    for _ in range(rng.integers(8)):  # signs, people and moored things
        x, y = int(rng.integers(size)), size - int(between(rng, 8, 120))
        colour = rng.integers(256, size=3) if rng.random() < 0.6 else np.full(3, 240)
        cv2.rectangle(land, (x, y), (x + int(between(rng, 2, 25)), y - int(between(rng, 2, 25))), colour.tolist(), -1)
    return land


def _building(rng: Generator, land: np.ndarray) -> None:
    left = rng.integers(len(land) - 20)
    face = land[rng.integers(len(land) - 30) :, left : left + rng.integers(20, 160)]
    face[:] = np.clip(between(rng, 90, 250) * rng.normal(1, 0.1, 3), 0, 255)
    floors, bays = (np.arange(side) % rng.integers(6, 24) < rng.integers(2, 8) for side in face.shape[:2])
    face[np.outer(floors, bays)] = rng.integers(30, 140)
