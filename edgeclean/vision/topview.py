"""The top view: the ground ahead at 1 cm a pixel, forward up and left to the left."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from edgeclean.camera.frame import TO_BGRA, Frame
from edgeclean.errors import InputError
from edgeclean.vision.calibration import Calibration

PIXEL_M = 0.01
SHAPE_PX = (704, 496)
OUT_OF_VIEW = 128
"""The grey of ground that the camera cannot see. The network is trained on it."""

# Bilinear sampling reaches one pixel each way, so at this stride or less no camera pixel is skipped.
_LONGEST_STRIDE_PX = 1.6
_SEARCH_M = 30.0


@dataclass(frozen=True)
class Window:
    """The rectangle of ground that a top view shows, in the vehicle frame."""

    near_m: float
    centre_y_m: float = 0.0
    shape_px: tuple[int, int] = SHAPE_PX

    @property
    def far_m(self) -> float:
        return self.near_m + self.shape_px[0] * PIXEL_M

    @property
    def left_m(self) -> float:
        return self.centre_y_m + self.shape_px[1] * PIXEL_M / 2

    def to_ground(self, step_m: float = PIXEL_M) -> np.ndarray:
        """The homography from (column, row), in a picture of this window at `step_m` a pixel."""
        return np.array([[0, -step_m, self.far_m - step_m / 2], [-step_m, 0, self.left_m - step_m / 2], [0, 0, 1]])

    def ground_m(self, step_m: float = PIXEL_M) -> np.ndarray:
        """[row, column, (x, y)] of each pixel's centre."""
        rows, columns = ((np.arange(round(side * PIXEL_M / step_m)) + 0.5) * step_m for side in self.shape_px)
        return np.stack(np.meshgrid(self.far_m - rows, self.left_m - columns, indexing="ij"), axis=-1)


def place(
    calibration: Calibration,
    shape_px: tuple[int, int] = SHAPE_PX,
    near_m: float | None = None,
    centre_y_m: float | None = None,
) -> Window:
    """Start the view at the nearest ground in sight, as close to the centre line as the camera's aim allows."""
    x, y = np.arange(0, _SEARCH_M, 0.02), np.arange(-5, 5.01, 0.1)
    seen = calibration.inside(calibration.to_pixels(np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1)))
    if not seen.any():
        raise InputError(
            f"The calibrated camera sees no ground within {_SEARCH_M:.0f} m ahead. "
            "Check that the marks are in metres, x forward and y left, and calibrate again."
        )
    length_m, half_width_m = shape_px[0] * PIXEL_M, shape_px[1] * PIXEL_M / 2
    if near_m is None:
        # A rolled camera touches the ground with one corner first: wait for a useful width.
        widths = seen.sum(axis=1)
        near_m = float(x[np.argmax(widths >= min(10, widths.max()))])
    if centre_y_m is None:
        across = y[seen[(x >= near_m) & (x < near_m + length_m)].any(axis=0)]
        limits = sorted([across.min() + half_width_m, across.max() - half_width_m]) if len(across) else [0, 0]
        centre_y_m = float(np.clip(0, limits[0], limits[1]))
    return Window(round(near_m, 2), round(centre_y_m, 2), shape_px)


class TopView:
    """Warps frames of one calibrated camera, averaging over each top-view pixel's area.

    Near the truck a centimetre spans several camera pixels, and more across than along. So the view is cut
    into bands by distance, and each band samples its part of the frame after halving it as often as it needs.
    The bands reuse their scratch pictures, so only one thread may warp at a time.
    """

    def __init__(self, calibration: Calibration, window: Window) -> None:
        self.window, self._calibration = window, calibration
        frame_shape = (calibration.height_px, calibration.width_px)
        pixels = calibration.to_pixels(window.ground_m())
        inside = calibration.inside(pixels)
        self.in_view: np.ndarray = inside
        if not inside.any():
            raise InputError(
                f"The camera sees none of the ground from {window.near_m} m to {window.far_m:.2f} m ahead. "
                "Leave top_view.near_m and top_view.centre_y_m out of the profile."
            )
        self._bands = []
        halvings = _halvings(pixels, inside)
        for key, group in groupby(range(len(halvings)), key=halvings.__getitem__):
            members = list(group)
            rows = slice(members[0], members[-1] + 1)
            if key is not None:
                first, last = np.flatnonzero(inside[rows].any(axis=0))[[0, -1]]
                part = (rows, slice(first, last + 1))
                self._bands.append(_Band(part, pixels[part], inside[part], key, frame_shape))

    def blank(self) -> np.ndarray:
        return np.full((*self.window.shape_px, 3), OUT_OF_VIEW, np.uint8)

    def warp(self, frame: Frame, out: np.ndarray | None = None) -> np.ndarray:
        """The BGR top view, written to `out` if one is given, which must have come from `blank`."""
        self._calibration.check_size(frame.pixels.shape)
        out = self.blank() if out is None else out
        for band in self._bands:
            band.warp(frame, out)
        return out


def _halvings(pixels: np.ndarray, inside: np.ndarray) -> list[tuple[int, int] | None]:
    """For each row, how often the frame must be halved in u and in v; None for a row wholly out of view."""
    along, across = np.gradient(pixels, axis=(0, 1))
    stride_px = np.where(inside[..., None], np.fmax(np.fmax(np.abs(along), np.abs(across)), 1), 1).max(axis=1)
    counts = np.ceil(np.log2(stride_px / _LONGEST_STRIDE_PX)).astype(int).tolist()
    return [(u, v) if seen else None for (u, v), seen in zip(counts, np.count_nonzero(inside, axis=1))]


class _Band:
    def __init__(
        self,
        part: tuple[slice, slice],
        pixels: np.ndarray,
        inside: np.ndarray,
        halvings: tuple[int, int],
        shape: tuple[int, int],
    ) -> None:
        self._part = part
        factor, limit = 2 ** np.array(halvings), np.array(shape[::-1])
        block = np.maximum(factor, 2)  # an even origin keeps the Bayer pattern's phase
        start = np.maximum(pixels[inside].min(axis=0) // block - 1, 0).astype(int) * block
        size = np.minimum(pixels[inside].max(axis=0) // block + 3, limit // block).astype(int) * block - start
        self._crop = (slice(start[1], start[1] + size[1]), slice(start[0], start[0] + size[0]))
        self._halvings = halvings
        self._scratch: dict[tuple[int | str, ...], np.ndarray] = {}
        local = np.clip((pixels - start + 0.5) / factor - 0.5, 0, size // factor - 1.001)
        self._maps = cv2.split(np.where(inside[..., None], local, -8).astype(np.float32))

    def warp(self, frame: Frame, out: np.ndarray) -> None:
        picture, (across, down) = frame.pixels[self._crop], self._halvings
        if frame.layout.startswith("Bayer"):  # a halved mosaic is still a mosaic, and half the work to demosaic
            for _ in range(across - 1):
                picture = self._narrowed(picture, np.uint16)
            across = min(across, 1)
        # OpenCV's vector code is twice as fast on four channels as on three.
        code = TO_BGRA[frame.layout]
        picture = picture if code is None else cv2.cvtColor(picture, code, dst=self._spare(*picture.shape[:2], 4))
        for _ in range(min(across, down)):
            half = self._spare(len(picture) // 2, picture.shape[1] // 2, 4)
            picture = cv2.resize(picture, half.shape[1::-1], dst=half, interpolation=cv2.INTER_AREA)
        for _ in range(down - across):
            picture = self._mean(picture[::2], picture[1::2])
        for _ in range(across - down):
            picture = self._narrowed(picture, np.int32)
        flat, grey = self._spare(*self._maps[0].shape, 4, use="flat"), (OUT_OF_VIEW,) * 4
        cv2.remap(picture, self._maps[0], self._maps[1], cv2.INTER_LINEAR, dst=flat, borderValue=grey)
        cv2.cvtColor(flat, cv2.COLOR_BGRA2BGR, dst=out[self._part])

    def _narrowed(self, picture: np.ndarray, unit: type) -> np.ndarray:
        """Half as wide: the mean of each two neighbouring groups of bytes, a group being one `unit` long."""
        height, width = picture.shape[:2]
        halves = [self._spare(height, width // 2, *picture.shape[2:], use=side) for side in ("even", "odd")]
        pairs: np.ndarray = picture.reshape(height, -1).view(unit).reshape(height, -1, 2)
        cv2.split(pairs, [half.reshape(height, -1).view(unit) for half in halves])
        return self._mean(*halves)

    def _mean(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return cv2.addWeighted(one, 0.5, other, 0.5, 0, dst=self._spare(*one.shape))

    def _spare(self, *shape: int, use: str = "") -> np.ndarray:
        if (use, *shape) not in self._scratch:
            self._scratch[(use, *shape)] = np.empty(shape, np.uint8)
        return self._scratch[(use, *shape)]
