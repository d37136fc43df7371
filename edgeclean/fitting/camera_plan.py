"""Choosing a lens and a place for the camera."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Sequence

import cv2
import numpy as np

from edgeclean.core.planner import SPARE_ACCELERATION_MPS2
from edgeclean.errors import InputError
from edgeclean.profile import Tool
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.topview import PIXEL_M, SHAPE_PX
from edgeclean.web.drawing import CLEAN, INK, PAPER, WORKING, write


@dataclass(frozen=True)
class CameraPlan:
    """Distances are along the ground from the camera, as in the paper."""

    near_m: float
    far_m: float
    height_m: float
    width_m: float
    camera_x_m: float
    pixel_um: float
    size_px: tuple[int, int]

    def __post_init__(self) -> None:
        if not 0 < self.near_m < self.far_m <= 100 or not all(
            0 < v < 1e5 for v in (self.height_m, self.width_m, self.pixel_um, *self.size_px)
        ):
            raise InputError("Every size must be above 0, and --far must be beyond --near and within 100 m.")

    @property
    def vertical_deg(self) -> float:
        return math.degrees(math.atan(self.far_m / self.height_m) - math.atan(self.near_m / self.height_m))

    @property
    def horizontal_deg(self) -> float:
        return math.degrees(2 * math.atan(self.width_m / 2 / math.hypot(self.near_m, self.height_m)))

    @property
    def focal_px(self) -> float:
        """The longest that covers both angles."""
        angles = (self.horizontal_deg, self.vertical_deg)
        return min(side / 2 / math.tan(math.radians(angle) / 2) for side, angle in zip(self.size_px, angles))

    @property
    def tilt_deg(self) -> float:
        """With the near edge at the bottom of the frame."""
        return math.degrees(math.atan2(self.height_m, self.near_m) - math.atan(self.size_px[1] / 2 / self.focal_px))

    @property
    def used_far_m(self) -> float:
        return min(self.far_m, self.near_m + SHAPE_PX[0] * PIXEL_M)

    def calibration(self) -> Calibration:
        return Calibration.pinhole(self.focal_px, self.camera_x_m, self.height_m, self.tilt_deg, self.size_px)

    def pixel_cm(self, ahead_m: float) -> tuple[float, float]:
        """The ground that one camera pixel covers, across and along."""
        range_m = math.hypot(ahead_m, self.height_m)
        return 100 * range_m / self.focal_px, 100 * range_m**2 / self.height_m / self.focal_px

    def top_speed_mps(self, tool: Tool, latency_s: float) -> float:
        """Above this, ground still unseen is within the tool's lead, so it runs all the time."""
        room_m = (
            self.camera_x_m + self.used_far_m - tool.x_m - tool.margin_m - SPARE_ACCELERATION_MPS2 * tool.start_s**2 / 2
        )
        return max(room_m, 0) / (tool.start_s + latency_s)

    def sees(self, ground_m: np.ndarray) -> np.ndarray:
        """For complex points in the vehicle frame."""
        camera = self.calibration()
        ahead_m = ground_m.real - self.camera_x_m
        in_window = (
            (ahead_m > self.near_m) & (ahead_m < self.used_far_m) & (np.abs(ground_m.imag) < SHAPE_PX[1] * PIXEL_M / 2)
        )
        return in_window & camera.inside(camera.to_pixels(np.stack([ground_m.real, ground_m.imag], axis=-1)))

    def tightest_bend_m(self, tools: Sequence[Tool]) -> float | None:
        """The least radius, either way, on which all of the tools' path comes into view, if there is one."""
        tightest = None
        for radius_m in np.geomspace(2000, 3, 400):
            if not all(self.sees(tool_paths(tools, side * radius_m)).any(axis=1).all() for side in (1, -1)):
                break
            tightest = float(radius_m)
        return tightest


def tool_paths(tools: Sequence[Tool], radius_m: float) -> np.ndarray:
    """[edge, step]: the ground that each edge of each tool will pass over on a steady bend."""
    edges_m = np.array([tool.x_m + 1j * (tool.y_m + side * tool.width_m / 2) for tool in tools for side in (1, -1)])
    turn = np.exp(1j * np.clip(np.arange(0, 30, 0.05) / radius_m, -1.5, 1.5))
    return 1j * radius_m + (edges_m[:, None] - 1j * radius_m) * turn


def draw(plan: CameraPlan, tools: Sequence[Tool]) -> np.ndarray:
    """From the side and from above."""
    px_per_m = 1000 / (plan.camera_x_m + plan.far_m + 3)
    road_row = round(60 + plan.height_m * px_per_m)
    middle_row = round(road_row + 80 + 3.5 * px_per_m)
    picture = np.full((round(middle_row + 3.2 * px_per_m), 1000, 3), PAPER, np.uint8)

    def at(points_m: np.ndarray | list[complex], row: int) -> np.ndarray:
        points = np.asarray(points_m, complex)
        return np.stack([(points.real + 1.5) * px_per_m, row - points.imag * px_per_m], -1).round().astype(np.int32)

    row, column = np.indices(picture.shape[:2])
    picture[plan.sees(column / px_per_m - 1.5 + 1j * (middle_row - row) / px_per_m)] = CLEAN
    x_m = plan.camera_x_m
    cone = at([x_m + 1j * plan.height_m, x_m + plan.near_m, x_m + plan.far_m], road_row)
    cv2.fillPoly(picture, [cone], CLEAN)
    bodies = [
        at([-1, x_m, x_m + 1j * plan.height_m, -1 + 1j * plan.height_m], road_row),
        at([-1 + 0.8j, x_m + 0.8j, x_m - 0.8j, -1 - 0.8j], middle_row),
    ]
    cv2.polylines(picture, [cone, *bodies, at([-2, 100], road_row)], True, INK, 1, cv2.LINE_AA)
    for spot, ahead_m in zip(cone[1:].tolist(), (plan.near_m, plan.far_m)):
        write(picture, f"{ahead_m:g} m", (spot[0] - 20, spot[1] + 22), 0.55)
    radius_m = plan.tightest_bend_m(tools)
    for edge in tool_paths(tools, radius_m or 1e6):
        cv2.polylines(picture, [at(edge[np.abs(edge.imag) < 3.2], middle_row)], False, WORKING, 1, cv2.LINE_AA)
    for tool in tools:
        ends = at([tool.x_m + 1j * (tool.y_m + side * tool.width_m * 0.45) for side in (1, -1)], middle_row)
        cv2.polylines(picture, [ends], False, WORKING, 7)
    write(picture, f"From the side: {plan.height_m:g} m high, tilted {plan.tilt_deg:.1f} degrees down", (16, 30), 0.6)
    bend = f"on a {radius_m:.0f} m bend" if radius_m else "which leave it even on a straight road"
    write(picture, f"From above: the ground in view, and the tools' paths {bend}", (16, road_row + 62), 0.6)
    return picture
