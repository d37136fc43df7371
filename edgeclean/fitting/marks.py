"""Fitting a calibration to marks on the ground, and catching the slips that people make."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import cv2
import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.errors import InputError
from edgeclean.pictures import write_picture
from edgeclean.tables import read_table
from edgeclean.vision.calibration import Calibration, project
from edgeclean.vision.lens import Lens
from edgeclean.vision.topview import PIXEL_M, TopView, place

MOST_MARKS = 200
_FARTHEST_M = 40
_SLIP_M, _ROUGHEST_M = 0.15, 0.05
_CAREFUL_M, _CARELESS_M, _LOOSE_M = 0.004, 0.008, 0.25


@dataclass(frozen=True)
class Marks:
    source: str
    names: Sequence[str]
    pixels: np.ndarray
    ground_m: np.ndarray

    def fault(self, message: str) -> InputError:
        return InputError(f"{self.source}: {message}")

    def describe(self, number: int) -> str:
        return "{} at x = {:g}, y = {:g}".format(self.names[number], *self.ground_m[number])


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    errors_cm: list[float | None]
    """How far each mark is from where the others put it. None where the others alone fix nothing."""

    @property
    def verdict(self) -> str:
        if self.calibration.error_cm is None:
            return "This calibration cannot be checked, as four marks always fit. Add two more, off its diagonals."
        loose = self.errors_cm.count(None)
        note = f" The rest cannot check {loose} of them: add a mark off the diagonals." if loose else ""
        return f"Leave-one-out error: {self.calibration.error_cm:.1f} cm, the median over the marks.{note}"


def read_marks(path: Path) -> Marks:
    columns = ("u_px", "v_px", "x_m", "y_m")
    names, rows = [], []
    for row in read_table(path, columns, most_mb=1):
        rows.append([row.number(column) for column in columns])
        names.append(f"point {len(rows)} (line {row.line})")
    values = np.array(rows).reshape(-1, 4)
    return Marks(str(path), names, values[:, :2], values[:, 2:])


def fit_marks(marks: Marks, shape: tuple[int, ...], lens: Lens | None = None) -> Fit:
    size_px, ground_m, count = (shape[1], shape[0]), marks.ground_m, len(marks.names)
    _check(marks, size_px, lens)
    pixels = lens.undistort(marks.pixels) if lens else marks.pixels
    whole = _to_ground(pixels, ground_m)
    if whole is None:
        raise marks.fault("the points are collinear, or all but one are. Lay four of them out as a wide box.")
    others = [_to_ground(np.delete(pixels, n, 0), np.delete(ground_m, n, 0)) for n in range(count)]
    errors_m = [None if fit is None else float(_misses(fit, pixels, ground_m)[n]) for n, fit in enumerate(others)]
    swings_m = _swings(ground_m)
    telling_m = [error if (error or 0) > swing_m else None for error, swing_m in zip(errors_m, swings_m)]
    _name_any_slip(marks, pixels, whole, others, telling_m)
    errors_m = [error if swing_m < _LOOSE_M else None for error, swing_m in zip(errors_m, swings_m)]
    misses_m = _misses(whole, pixels, ground_m)
    if np.sqrt(np.mean(misses_m**2)) > _ROUGHEST_M:
        raise marks.fault(
            "the points do not fit one flat ground. Check that each pixel is paired with its own mark, and measure "
            "again. With a wide lens, run `edgeclean calibrate lens` first."
        )
    if np.linalg.det(whole) > 0:
        raise marks.fault(
            "the points are mirrored. x is forward and y is to the left; u is to the right and v is down."
        )
    checked_cm = [100 * error for error in errors_m if error is not None]
    calibration = Calibration(
        width_px=size_px[0],
        height_px=size_px[1],
        ground_to_pixels=np.linalg.inv(whole).tolist(),
        lens=lens,
        error_cm=round(float(np.median(checked_cm)), 2) if checked_cm else None,
    )
    return Fit(calibration, [None if error is None else round(100 * error, 1) for error in errors_m])


def _check(marks: Marks, size_px: tuple[int, int], lens: Lens | None) -> None:
    if not 4 <= len(marks.names) <= MOST_MARKS:
        raise marks.fault(
            f"there are {len(marks.names)} points. Give from 4 to {MOST_MARKS}; six or more can be checked."
        )
    if lens and np.abs(np.subtract(lens.size_px, size_px)).max() > 1:
        raise InputError(f"The lens was calibrated at {lens.size_px}, and this frame is {size_px}. Use one size.")
    for number, (pixel, ground_m) in enumerate(zip(marks.pixels, marks.ground_m)):
        if (pixel < -1).any() or (pixel > size_px).any():
            raise marks.fault(
                f"{marks.describe(number)} is outside the {size_px[0]} x {size_px[1]} frame. Check its pixel."
            )
        if np.abs(ground_m).max() > _FARTHEST_M:
            raise marks.fault(f"{marks.describe(number)} is over {_FARTHEST_M} m away. Give distances in metres.")


def _to_ground(pixels: np.ndarray, ground_m: np.ndarray) -> np.ndarray | None:
    """The least-squares homography, or None if the points do not fix one."""
    if len(pixels) < 4 or not all(_spread_out(points) for points in (pixels, ground_m)):
        return None
    middle = pixels.mean(axis=0)  # OpenCV sets the third term at the origin to 1, which must be below the horizon
    homography = cv2.findHomography(pixels - middle, ground_m)[0]
    return None if homography is None else homography @ np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, 1]])


def _spread_out(points: np.ndarray) -> bool:
    """Whether, without any one point, the rest still do not lie on a line."""
    spans = (
        np.linalg.svd(rest - rest.mean(axis=0), compute_uv=False)
        for rest in (np.delete(points, n, 0) for n in range(len(points)))
    )
    return all(across > 0.02 * along for along, across in spans)


def _misses(homography: np.ndarray, pixels: np.ndarray, ground_m: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.linalg.norm(project(homography, pixels) - ground_m, axis=1), nan=_FARTHEST_M)


def _swings(ground_m: np.ndarray) -> np.ndarray:
    """How far off each mark could seem through honest errors in the rest. It is huge if they lie on its diagonal."""
    x, y = (ground_m - ground_m.mean(axis=0)).T
    one, none = np.ones_like(x), np.zeros_like(x)
    slopes = np.array([[x, y, one, none, none, none, x * x, x * y], [none, none, none, x, y, one, x * y, y * y]])
    basis = np.linalg.qr(slopes.transpose(2, 0, 1).reshape(-1, 8))[0].reshape(-1, 2, 8)
    leverage = np.linalg.norm(basis, ord=2, axis=(1, 2)) ** 2
    return _CARELESS_M / np.sqrt(np.maximum(1 - leverage, 1e-9))


def _name_any_slip(
    marks: Marks, pixels: np.ndarray, whole: np.ndarray, others: list[np.ndarray | None], errors_m: list[float | None]
) -> None:
    """A slip is a mark far from where the others put it, without which they agree much better."""

    def disagreement(homography: np.ndarray, without: int | None = None) -> float:
        misses_m = _misses(homography, pixels, marks.ground_m)
        return float(np.sum(misses_m**2, where=np.arange(len(pixels)) != without)) / _CAREFUL_M**2

    rest = {n: disagreement(fit, n) for n, fit in enumerate(others) if fit is not None and (errors_m[n] or 0) > _SLIP_M}
    least = min(rest.values(), default=np.inf)
    if disagreement(whole) < 3 + 1.5 * least:
        return
    if len(pixels) == 5:
        raise marks.fault("one of the five points is off, and five cannot show which. Add a sixth, or measure again.")
    suspects = [n for n in sorted(rest, key=rest.__getitem__) if rest[n] < 3 * least + 3]
    named = ", or else ".join(f"{marks.describe(n)} is {100 * (errors_m[n] or 0):.0f} cm off" for n in suspects)
    raise marks.fault(f"{named}. Measure and click it again. If it is right, add another mark near it.")


def preview(calibration: Calibration, picture: np.ndarray, ground_m: np.ndarray) -> np.ndarray:
    """The top view with a metre grid and a ring at each mark."""
    window = place(calibration)
    view = TopView(calibration, window).warp(Frame(0, picture))
    for axis, edge_m in enumerate((window.far_m, window.left_m)):
        for metres in range(int(edge_m - window.shape_px[axis] * PIXEL_M) - 1, int(edge_m) + 1):
            at = round((edge_m - metres) / PIXEL_M)
            ends = ((0, at), (view.shape[1], at)) if axis == 0 else ((at, 0), (at, len(view)))
            cv2.line(view, ends[0], ends[1], (255, 255, 255))
            label = (f"x {metres} m", (4, at - 5)) if axis == 0 else (f"y {metres}", (at + 4, 16))
            cv2.putText(view, *label, cv2.FONT_HERSHEY_DUPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    for spot in project(np.linalg.inv(window.to_ground()), ground_m).round().astype(int).tolist():
        cv2.circle(view, spot, 9, (40, 110, 255), 2, cv2.LINE_AA)
    return view


def save(fit: Fit, marks: Marks, picture: np.ndarray, out: Path) -> Path:
    """Write the calibration and its preview, and return the preview's path."""
    preview_path = out.with_name(f"{out.stem}-preview.png")
    write_picture(preview_path, preview(fit.calibration, picture, marks.ground_m))
    fit.calibration.save(out)
    return preview_path
