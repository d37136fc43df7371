"""What a simulated camera sees: a street or a pond, with litter."""

from __future__ import annotations

import time
from functools import lru_cache
from typing import Callable, Protocol

import cv2
import numpy as np

from edgeclean.camera.frame import Frame, to_bayer_rg
from edgeclean.core.odometry import Pose
from edgeclean.sim.route import Litter, Route
from edgeclean.train.scenes.canvas import clouds
from edgeclean.train.water.afloat import bottle, posed, set_afloat
from edgeclean.train.water.surface import surface
from edgeclean.vision.calibration import Calibration, project

_TILE_PX, _TEXEL_M = 1200, 0.01


class Scenery(Protocol):
    def picture(self, time_s: float) -> np.ndarray: ...


class Street:
    def __init__(self, calibration: Calibration, route: Route, litter: Litter, leafy: bool = False) -> None:
        self._calibration, self._route, self._litter = calibration, route, litter
        self.sway: Callable[[float], np.ndarray] = lambda _: np.eye(3)
        """From true ground to where it appears, for a camera that nods."""
        rng = np.random.default_rng(5)
        tone = (
            118 + 5 * clouds(rng, _TILE_PX, 260) + 2.2 * clouds(rng, _TILE_PX, 5, 2) + 3 * clouds(rng, _TILE_PX, 1, 1)
        )
        fade = np.abs(np.linspace(-1, 1, _TILE_PX, dtype=np.float32))  # the slow part meets itself at the tile's edges
        slow = cv2.blur(tone, (61, 61))
        tone += (118 - slow) * np.maximum.outer(fade, fade) ** 4
        self._tile = cv2.merge([cv2.convertScaleAbs(tone, alpha=gain) for gain in (1.02, 1, 0.99)])
        self._tile[194:206, :400] = self._tile[194:206, :400] // 4 + 175
        for spot in rng.integers(_TILE_PX, size=(9000 * leafy, 2)).tolist():
            colour = (np.array([40, 120, 180]) * rng.uniform(0.6, 1.3, 3)).tolist()
            cv2.ellipse(self._tile, spot, (6, 3), rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)

    def picture(self, time_s: float) -> np.ndarray:
        size = self._calibration.width_px, self._calibration.height_px
        to_pixels = np.array(self._calibration.ground_to_pixels) @ self.sway(time_s)
        pose = self._route.pose(time_s)
        on_tile = Pose(
            complex(*np.remainder([pose.place_m.real, pose.place_m.imag], _TILE_PX * _TEXEL_M)), pose.heading_rad
        )
        from_tile = to_pixels @ np.linalg.inv(on_tile.matrix()) @ np.diag([_TEXEL_M, _TEXEL_M, 1])
        picture = cv2.warpPerspective(self._tile, from_tile, size, borderMode=cv2.BORDER_WRAP)
        for number, ground_m in zip(*self._litter.ahead(self._route, time_s)):
            sprite, length_m = _piece(number)
            (height, width), scale = sprite.shape[:2], length_m / sprite.shape[1]
            centred = np.array([[scale, 0, -scale * width / 2], [0, scale, -scale * height / 2], [0, 0, 1]])
            move = to_pixels @ Pose(ground_m, 2.4 * number - pose.heading_rad).matrix() @ centred
            corners = project(move, np.array([(0, 0), (width, 0), (0, height), (width, height)]))
            if not self._calibration.inside(corners).all():
                continue
            left, top, wide, tall = cv2.boundingRect(corners.astype(np.float32))
            move = np.array([[3, 0, 1 - 3 * left], [0, 3, 1 - 3 * top], [0, 0, 1]]) @ move
            drawn = cv2.resize(
                cv2.warpPerspective(sprite, move, (3 * wide, 3 * tall)), (wide, tall), interpolation=cv2.INTER_AREA
            )
            under = picture[top : top + tall, left : left + wide]
            under[:] = np.minimum(under * (1 - drawn[..., 3:] / 255) + drawn[..., :3], 255)
        return picture


@lru_cache(maxsize=64)
def _piece(number: int) -> tuple[np.ndarray, float]:
    """A bottle, a can, a wrapper or a cap, with its colours multiplied by its opacity; and its length."""
    rng = np.random.default_rng(number)
    if number % 4 < 2:
        bgra = bottle(rng)
        return cv2.cvtColor(bgra, cv2.COLOR_RGBA2mRGBA), bgra.shape[1] / 420
    bgra, angles = np.zeros((48, 48, 4), np.uint8), np.linspace(0, 2 * np.pi, 9, endpoint=False)
    radii = rng.uniform(12, 23, 9) if number % 4 == 2 else np.full(9, 22)
    colour = [(240, 240, 240), (40, 40, 215), (200, 110, 30), (60, 200, 240)][rng.integers(4)]
    cv2.fillPoly(bgra, [(24 + radii * np.array([np.cos(angles), np.sin(angles)])).T.astype(np.int32)], (*colour, 255))
    bgra[..., :3] = (bgra[..., :3] * (0.9 + 0.1 * clouds(rng, 48, 10))[..., None]).clip(0, 255)
    return bgra, 0.17 if number % 4 == 2 else 0.045


class Pond:
    def __init__(self, calibration: Calibration, route: Route, litter: Litter) -> None:
        self._calibration, self._route, self._litter = calibration, route, litter
        self._rng = rng = np.random.default_rng(8)
        trees = (np.arange(320)[:, None] > 235 + 22 * clouds(rng, 320, 40, 5))[..., None]
        leaves = (np.array([55, 95, 65]) * (1 + 0.25 * clouds(rng, 320, 8))[..., None]).clip(0, 255)
        self._shore_row = round(calibration.to_pixels(np.array([60.0, 0]))[1])
        land = np.where(trees, leaves, (245, 228, 205)).astype(np.uint8)
        self._water = surface(rng, land, (calibration.height_px, calibration.width_px + 240), self._shore_row)

    def picture(self, time_s: float) -> np.ndarray:
        camera, left = self._calibration, round(120 + 110 * np.sin(time_s / 3))
        picture = self._water[:, left : left + camera.width_px].copy()
        for spot in self._rng.integers((0, self._shore_row), (camera.width_px, camera.height_px), (12, 2)).tolist():
            cv2.ellipse(picture, spot, (int(self._rng.integers(1, 8)), 1), 0, 0, 360, (255, 255, 255), -1, cv2.LINE_AA)
        for number, ground_m in reversed(list(zip(*self._litter.ahead(self._route, time_s)))):
            ends = camera.to_pixels(np.array([(ground_m.real, ground_m.imag + side) for side in (0.13, -0.13)]))
            if camera.inside(ends).all():
                rng = np.random.default_rng(number)
                piece = posed(rng, bottle(rng), ends[1, 0] - ends[0, 0], rng.normal(0, 8), 1.0)
                set_afloat(rng, picture, piece, tuple(ends.mean(axis=0)), 0.2)
        return picture


class SimulatedCamera:
    """Films scenery in real time, as a Bayer sensor."""

    description = "simulated"

    def __init__(self, scenery: Scenery, clock_s: Callable[[float], float], frame_rate: float) -> None:
        self._scenery, self._clock_s, self._period_s = scenery, clock_s, 1 / frame_rate
        self._due_s = time.monotonic()

    def grab(self, timeout_s: float) -> Frame | None:
        wait_s = self._due_s - time.monotonic()
        time.sleep(min(max(wait_s, 0), timeout_s))
        if wait_s > timeout_s:
            return None
        now_s = time.monotonic()
        self._due_s = max(self._due_s + self._period_s, now_s)
        picture = self._scenery.picture(self._clock_s(now_s))
        return Frame(now_s, picture if picture.ndim == 2 else to_bayer_rg(picture), "BayerRG")

    def close(self) -> None:
        """There is nothing to release."""
