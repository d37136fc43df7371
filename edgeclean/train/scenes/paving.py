"""Drawn setts, slabs, bricks and cobbles: stones look like litter to a network that has met too few."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from edgeclean.train.scenes.canvas import Canvas, between, clouds


def paving(rng: Generator, size: int) -> Canvas:
    if rng.random() < 0.33:
        return _pebbles(rng, size)
    stone_px = between(rng, 5, 70)
    stones = _cobbles(rng, size, stone_px) if rng.random() < 0.45 else _courses(rng, size, stone_px)
    stones = (stones % 997).astype(np.uint16)
    inner = (cv2.morphologyEx(stones, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) == 0).astype(np.uint8)
    depth = np.minimum(cv2.distanceTransform(inner, cv2.DIST_L2, 3), stone_px)
    depth = cv2.GaussianBlur(depth, (0, 0), between(rng, 0.3, 0.5 + stone_px / 10))
    joint_px = rng.uniform(0, 0.14) * stone_px * rng.random() + rng.uniform(0.2, 0.9)
    face = np.clip((depth - joint_px + 0.7) * (1 + 0.2 * clouds(rng, size, 9, 1)), 0, 1)

    warmth = rng.normal(0.05, 0.13)
    base = between(rng, 55, 210) * np.array([1 - warmth, 1 + rng.normal(0, 0.025), 1 + warmth])
    tones = np.exp(rng.normal(0, between(rng, 0.03, 0.25), (997, 1)))
    tints = 1 + rng.normal(0, between(rng, 0.01, 0.1), (997, 1)) * [-1, 0, 1] + rng.normal(0, 0.012, (997, 3))
    canvas = Canvas(np.clip(base * tones * tints, 0, 255).astype(np.uint8)[stones], np.zeros((size, size), np.uint8))

    dome = np.sqrt(np.minimum(depth, between(rng, 1, stone_px)))
    relief = cv2.Sobel(dome, -1, 1, 0) * np.float32(rng.uniform(0, 0.16))
    canvas.shade(np.exp(relief + between(rng, 0.01, 0.12) * clouds(rng, size, between(rng, 2, 12), 2)))
    mossy = np.array([0.5, 1.1, 0.9]) if rng.random() < 0.2 else 1
    canvas.blend(base * between(rng, 0.12, 1.3) * mossy, (1 - face) * np.float32(rng.uniform(0.5, 1)))
    canvas.shade(np.exp(0.1 * rng.random() * clouds(rng, size, 60) + rng.uniform(0, 0.07) * clouds(rng, size, 1, 1)))
    return canvas


def _pebbles(rng: Generator, size: int) -> Canvas:
    """Rounded stones set in mortar, each lit as a dome with its own shadow."""
    stone_px, slim, lie = between(rng, 16, 80), rng.uniform(0.3, 0.9), rng.uniform(0, 180)
    warmth, spread = rng.normal(0.03, 0.13), between(rng, 0.05, 0.3)
    base = between(rng, 70, 190) * np.array([1 - warmth, 1, 1 + warmth])
    mortar = base * between(rng, 0.2, 1.1) * (1 + rng.uniform(0, 0.6) * np.array([-1, 0.1, 0.5]))
    canvas = Canvas(np.full((size, size, 3), mortar.clip(0, 255), np.uint8), np.zeros((size, size), np.uint8))
    faces, step, turning = np.zeros((size, size), np.uint8), stone_px * slim**0.5 * rng.uniform(0.85, 1.3), rng.random()
    places = np.arange(0, size + step, step)
    for x, y in rng.permutation(np.stack(np.meshgrid(places, places), -1).reshape(-1, 2)):
        dx, dy, length, angle, tone, tint = rng.normal(0, [step / 5, step / 5, 0.2, 60 * turning, spread, spread / 3])
        axes = stone_px * np.exp(length) * np.array([1, slim])
        shape = ((x + dx, y + dy), axes.tolist(), lie + angle)
        cv2.ellipse(canvas.picture, shape, (base * np.exp([tone - tint, tone, tone + tint])).tolist(), -1, cv2.LINE_AA)
        cv2.ellipse(faces, shape, (255,), -1)
        cv2.ellipse(faces, shape, (0,), 1)
    dome = cv2.GaussianBlur(np.sqrt(cv2.distanceTransform(faces, cv2.DIST_L2, 3) / stone_px), (0, 0), 1)
    relief = cv2.Sobel(dome, -1, 0, 1) * np.float32(stone_px * rng.uniform(0, 0.03))
    grain = (rng.uniform(0.02, 0.16) + rng.uniform(0, 0.8) * (faces == 0)) * clouds(rng, size, between(rng, 2, 6), 2)
    canvas.shade(np.exp(np.clip(relief, -1.2, 0.5) + rng.uniform(0, 2) * (dome - 0.3) + grain))
    return canvas


def _courses(rng: Generator, size: int, stone_px: float) -> np.ndarray:
    """Rows of rectangles, straight or in arcs, with a wobble and some perspective."""
    row, column = np.mgrid[:size, :size].astype(np.float32)
    distance = 1 + row * np.float32(rng.uniform(0, 0.8) * rng.integers(2) / size)
    angle = rng.uniform(0, np.pi) * rng.integers(2)
    wobble = stone_px * rng.uniform(0, 0.09)
    along = (np.cos(angle) * column + np.sin(angle) * row) / distance + wobble * clouds(rng, size, stone_px, 2)
    across = (np.cos(angle) * row - np.sin(angle) * column) / distance + wobble * clouds(rng, size, stone_px, 2)
    if rng.random() < 0.2:
        across += 2 * stone_px * np.abs(np.sin(along / (3 * stone_px)))
    course = np.floor(across / stone_px).astype(np.int32)
    shift = rng.random(64) if rng.random() < 0.5 else np.arange(64) * rng.choice([0, 0.5])
    return course * 61 + np.floor(along / (stone_px * between(rng, 1, 3)) + shift[course % 64]).astype(np.int32)


def _cobbles(rng: Generator, size: int, stone_px: float) -> np.ndarray:
    """The cells around a shaken grid of points."""
    height = round(size * between(rng, 1, 1.8))
    points = np.mgrid[0:height:stone_px, 0:size:stone_px].reshape(2, -1)  # type: ignore[misc]
    points = (points + rng.normal(0, stone_px * rng.uniform(0.08, 0.35), points.shape)).astype(int)
    seeds = np.ones((height, size), np.uint8)
    seeds[points[0] % height, points[1] % size] = 0
    cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return cells[np.linspace(0, height - 1, size).astype(int)]
