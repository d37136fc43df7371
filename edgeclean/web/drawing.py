"""The live view's pictures, which `replay --video` and the demo also use."""

from __future__ import annotations

import cmath

import cv2
import numpy as np

from edgeclean.camera.frame import Frame, to_bgr
from edgeclean.core.buffer import CELL_M, LitterBuffer
from edgeclean.core.control import Decision
from edgeclean.core.planner import path
from edgeclean.profile import Profile
from edgeclean.vision.eyes import MARK_BGR
from edgeclean.vision.perception import Glimpse

INK, PAPER, CLEAN, UNSEEN, WORKING = (48, 38, 28), (250, 248, 246), (222, 236, 224), (200, 194, 190), (190, 110, 20)
_AHEAD_M, _BEHIND_M, _SIDE_M, _ZOOM = 17.6, 1.6, 4.8, 3
_HEIGHT_PX = 720


def thumbnail(frame: Frame, width_px: int = 640) -> np.ndarray:
    picture = to_bgr(frame.pixels, frame.layout)
    return _scaled(picture, width_px / picture.shape[1])


def memory_map(profile: Profile, buffer: LitterBuffer, decision: Decision) -> np.ndarray:
    """The buffer round the truck, forward up, with the predicted path and each tool."""
    pose, px_per_m = decision.motion.pose, _ZOOM / CELL_M
    turn = cmath.exp(1j * pose.heading_rad)
    ahead_m = _AHEAD_M - (np.arange(round((_AHEAD_M + _BEHIND_M) / CELL_M)) + 0.5) * CELL_M
    left_m = _SIDE_M - (np.arange(round(2 * _SIDE_M / CELL_M)) + 0.5) * CELL_M
    ground = buffer.look(pose.to_world(ahead_m[:, None] + 1j * left_m), decision.motion.time_s)
    cells = np.array([CLEAN, UNSEEN, MARK_BGR], np.uint8)[ground.unseen + 2 * ground.litter]
    picture = cv2.resize(cells, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_NEAREST)

    def pixels(points_m: np.ndarray) -> np.ndarray:
        return (np.stack([_SIDE_M - points_m.imag, _AHEAD_M - points_m.real], -1) * px_per_m).round().astype(np.int32)

    def box(middle_m: complex, half_length_m: float, half_width_m: float) -> np.ndarray:
        return pixels(middle_m + np.array([1, 1, -1, -1]) * half_length_m + np.array([1j, -1j, -1j, 1j]) * half_width_m)

    wheelbase_m = profile.vehicle.wheelbase_m
    cv2.fillPoly(picture, [box(wheelbase_m / 2 - 0.2, wheelbase_m / 2 + 0.7, 0.75)], PAPER)
    cv2.polylines(picture, [box(wheelbase_m / 2 - 0.2, wheelbase_m / 2 + 0.7, 0.75)], True, INK, 1, cv2.LINE_AA)
    places, directions = path(decision.motion, np.arange(0, _AHEAD_M, CELL_M))
    for tool, percent in zip(profile.actuators, decision.percents):
        for edge_m in (tool.y_m - tool.width_m / 2, tool.y_m + tool.width_m / 2):
            world_m = places + directions * (tool.x_m - decision.motion.pivot_m + 1j * edge_m)
            dashes = pixels((world_m - pose.place_m) / turn)[: len(places) // 6 * 6].reshape(-1, 6, 2)[:, [0, 3]]
            cv2.polylines(picture, list(np.ascontiguousarray(dashes)), False, (150, 135, 125), 1, cv2.LINE_AA)
        outline = box(tool.x_m + 1j * tool.y_m, 0.25, tool.width_m / 2)
        cv2.fillPoly(picture, [outline], WORKING if percent else PAPER)
        cv2.polylines(picture, [outline], True, INK, 2)
    return picture


def dashboard(profile: Profile, buffer: LitterBuffer, decision: Decision, glimpse: Glimpse | None) -> np.ndarray:
    """Everything in one picture, whose size is fixed for a given model."""
    panel = np.full((_HEIGHT_PX, 520, 3), PAPER, np.uint8)
    if glimpse:
        camera = thumbnail(glimpse.frame, 520)[:390]
        panel[: len(camera)] = camera
    top = 430
    write(panel, f"{decision.mode.name.replace('_', ' ')}   {decision.motion.speed_mps * 3.6:.0f} km/h", (20, top), 0.9)
    write(panel, decision.cause.told, (20, top + 34), 0.62)
    step = min(44, 220 // len(profile.actuators))
    for number, (tool, percent) in enumerate(zip(profile.actuators, decision.percents)):
        y = top + 62 + number * step
        write(panel, tool.name[:20], (20, y + step * 3 // 5), step / 70)
        cv2.rectangle(panel, (250, y + 2), (500, y + step * 3 // 4), UNSEEN, -1)
        if percent:
            cv2.rectangle(panel, (250, y + 2), (250 + round(2.5 * percent), y + step * 3 // 4), WORKING, -1)
    seen = np.full((_HEIGHT_PX, 508, 3), PAPER, np.uint8)
    if glimpse:
        marked = _scaled(glimpse.marked, min(_HEIGHT_PX / len(glimpse.marked), 508 / glimpse.marked.shape[1]))
        seen[: len(marked), : marked.shape[1]] = marked
    gap = np.full((_HEIGHT_PX, 10, 3), PAPER, np.uint8)
    return np.hstack([panel, gap, seen, gap, memory_map(profile, buffer, decision)])


def write(picture: np.ndarray, text: str, place: tuple[int, int], size: float, colour: tuple[int, ...] = INK) -> None:
    cv2.putText(picture, text, place, cv2.FONT_HERSHEY_DUPLEX, size, colour, 1, cv2.LINE_AA)


def _scaled(picture: np.ndarray, scale: float) -> np.ndarray:
    while scale <= 0.5:
        picture, scale = cv2.resize(picture, None, fx=0.5, fy=0.5), 2 * scale
    return cv2.resize(picture, None, fx=scale, fy=scale)
