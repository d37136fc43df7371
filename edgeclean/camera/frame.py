"""A picture as the sensor delivered it, and the interface of anything that delivers them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

# Each layout's name in OpenCV, whose two-letter Bayer names are not GenICam's; its four-letter ones are.
_NAMES = {
    "BayerRG": "BayerRGGB", "BayerBG": "BayerBGGR", "BayerGR": "BayerGRBG", "BayerGB": "BayerGBRG",
    "Mono": "GRAY", "RGB": "RGB", "RGBa": "RGBA", "BGRa": "BGRA", "BGR": "BGR",
}  # fmt: skip
TO_BGR, TO_BGRA = (
    {layout: None if name == target else getattr(cv2, f"COLOR_{name}2{target}") for layout, name in _NAMES.items()}
    for target in ("BGR", "BGRA")
)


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


def to_bgr(pixels: np.ndarray, layout: str) -> np.ndarray:
    code = TO_BGR[layout]
    return pixels if code is None else cv2.cvtColor(pixels, code)


def to_bayer_rg(bgr: np.ndarray) -> np.ndarray:
    """What a BayerRG sensor records of a colour picture."""
    raw = bgr[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    return raw
