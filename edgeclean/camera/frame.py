"""A picture as the sensor delivered it, and the interface of anything that delivers them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

# OpenCV's two-letter Bayer names are not GenICam's; its four-letter ones are.
TO_BGR = {
    "BayerRG": cv2.COLOR_BayerRGGB2BGR,
    "BayerBG": cv2.COLOR_BayerBGGR2BGR,
    "BayerGR": cv2.COLOR_BayerGRBG2BGR,
    "BayerGB": cv2.COLOR_BayerGBRG2BGR,
    "Mono": cv2.COLOR_GRAY2BGR,
    "RGB": cv2.COLOR_RGB2BGR,
    "RGBa": cv2.COLOR_RGBA2BGR,
    "BGRa": cv2.COLOR_BGRA2BGR,
    "BGR": None,
}


@dataclass(frozen=True)
class Frame:
    time_s: float
    """The middle of the exposure, on the control loop's clock."""
    pixels: np.ndarray
    """8 bits a value."""
    layout: str = "BGR"
    """A key of TO_BGR."""


class Camera(Protocol):
    description: str

    def grab(self, timeout_s: float) -> Frame | None:
        """The newest frame not yet delivered, or None after `timeout_s`. Raises DeviceError if the source fails."""

    def close(self) -> None: ...


def to_bgr(pixels: np.ndarray, layout: str, out: np.ndarray | None = None) -> np.ndarray:
    code = TO_BGR[layout]
    return pixels if code is None else cv2.cvtColor(pixels, code, dst=out)


def to_bayer_rg(bgr: np.ndarray) -> np.ndarray:
    """What a BayerRG sensor records of a colour picture."""
    raw = bgr[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    return raw
