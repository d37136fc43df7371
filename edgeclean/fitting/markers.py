"""Printed ArUco markers: the sheets, and finding them in a frame."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgeclean.errors import InputError
from edgeclean.fitting.marks import Marks
from edgeclean.tables import read_table

SHEETS = 8
SHEET_MM, MARKER_MM = (297, 420), (228, 324)
"""A3. The marker is longer than it is wide, because the camera sees the road at a grazing angle."""
_CELLS = 6


def _dictionary() -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)


def cells(number: int) -> np.ndarray:
    """0 for black and 255 for white."""
    return cv2.aruco.generateImageMarker(_dictionary(), number, _CELLS)


def sheet_svg(number: int) -> str:
    (width, height), (wide, tall) = SHEET_MM, np.array(MARKER_MM) / _CELLS
    left, top = (width - MARKER_MM[0]) / 2, (height - MARKER_MM[1]) / 2
    black = "".join(
        f"M{left + x * wide:g} {top + y * tall:g}h{wide:g}v{tall:g}h-{wide:g}z"
        for y, x in np.argwhere(cells(number) == 0)
    )
    ticks = f"M{width / 2} 4v10M{width / 2} {height - 14}v10M4 {height / 2}h8M{width - 12} {height / 2}h8"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{height}mm" viewBox="0 0 {width} {height}">'
        f'<path fill="#fff" d="M0 0h{width}v{height}H0z"/><path d="{black}"/>'
        f'<path stroke="#888" stroke-width=".4" d="{ticks}"/>'
        f'<text x="12" y="{height - 8}" font-family="sans-serif" font-size="5" fill="#888">Marker {number}. '
        "Long side along the road.</text>"
        f'<text x="{width / 2 + 8}" y="{height - 8}" font-family="sans-serif" font-size="5" fill="#888">'
        "Measure to where the ticks cross.</text></svg>\n"
    )


def find_marks(layout: Path, picture: np.ndarray) -> tuple[Marks, list[int]]:
    """`layout` has id,x_m,y_m for each marker's middle. Also returns the ids that were not found."""
    laid: dict[Any, tuple[float, float]] = {}
    for row in read_table(layout, ("id", "x_m", "y_m"), most_mb=1):
        if row.number("id") in laid:
            raise row.fault(f"marker {row.text('id')} is listed twice. Use each sheet once.")
        laid[round(row.number("id"))] = row.number("x_m"), row.number("y_m")
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod, settings.minMarkerPerimeterRate = cv2.aruco.CORNER_REFINE_SUBPIX, 0.015
    corners, numbers, _ = cv2.aruco.ArucoDetector(_dictionary(), settings).detectMarkers(picture)
    found: dict[Any, np.ndarray] = {}
    for number, quad in zip([] if numbers is None else numbers.ravel().tolist(), corners):
        a, b, c, d = np.column_stack([quad.reshape(4, 2).astype(float), np.ones(4)])
        middle = np.cross(np.cross(a, c), np.cross(b, d))  # perspective keeps the diagonals' crossing
        if number in laid:
            found[number] = middle[:2] / middle[2]
    missing = sorted(laid.keys() - found.keys())
    if len(found) < 4:
        raise InputError(
            f"{layout}: markers {', '.join(map(str, missing)) or 'beyond these'} were not found in the frame, and four "
            "are needed. Lay them flat, in view and out of glare, or nearer to the truck."
        )
    ids = sorted(found)
    pixels, ground_m = (np.array([table[number] for number in ids]) for table in (found, laid))
    return Marks(str(layout), [f"marker {number}" for number in ids], pixels, ground_m), missing
