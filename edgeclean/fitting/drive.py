"""Finding errors of pitch, speed, steering and timing, by comparing the road's motion with the odometry."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Callable, NamedTuple

import cv2
import numpy as np

from edgeclean.bus.dbc import Catalogue
from edgeclean.bus.decode import Decoder
from edgeclean.core.odometry import Pose, pivot_m, steered
from edgeclean.drives.folder import Drive
from edgeclean.errors import InputError
from edgeclean.parallel import ahead
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.flow import RoadFlow, grain, halved_grey
from edgeclean.vision.mount import find_mount
from edgeclean.vision.pitch import PitchTracker
from edgeclean.vision.topview import TopView, place

MOST_FRAMES = 6000
_FEWEST_PAIRS = 200
_MATCH_M = 0.005
_DOUBT = 2.5
"""Errors in neighbouring frames are alike, so a fit is this much less sure than its arithmetic says."""


class Unknown(NamedTuple):
    key: str
    prior: float
    """Its likely size before the drive, in the unit that it is fitted in."""
    good_to: float
    advice: str


UNKNOWNS = (
    Unknown("pitch_deg", 3, 0.1, "drive 100 m or more on level, dry road"),
    Unknown("speed_scale", 0.2, 0.005, "drive 100 m or more on level, dry road"),
    Unknown("delay_s", 0.5, 0.02, "speed up and slow down several times"),
    Unknown("steering_zero_deg", 30, 3, "drive 100 m or more, partly straight"),
    Unknown("steering_ratio", 0.5, 0.03, "take bends both ways, tighter than 40 m"),
    Unknown("yaw_deg", 3, math.inf, ""),
)


@dataclass(frozen=True)
class Finding:
    value: float
    spread: float
    advice: str | None
    """What to drive next, if this drive could not tell."""


class _Travel:
    """Speed and turning from the log, smooth between readings, so that holding them adds no delay of its own."""

    def __init__(self, drive: Drive) -> None:
        self.vehicle, series = drive.profile.vehicle, defaultdict(list)
        decoder = Decoder(drive.profile, Catalogue(drive.profile.can.dbc))
        for message in drive.messages():
            for name, time_s, value in decoder.decode(message, message.timestamp):
                series[name].append((time_s, value))
        if not series["speed"]:
            raise InputError(f"{drive.log} holds no valid speed. Check can.speed with `edgeclean doctor`.")
        self._series = {name: np.array(rows).T.copy() for name, rows in series.items() if rows}
        self.steers = "steering" in self._series

    def _mean(self, name: str, spans_s: np.ndarray) -> np.ndarray:
        if name not in self._series:
            return np.zeros(len(spans_s))
        times_s = spans_s[:, :1] + np.diff(spans_s) * np.linspace(0.1, 0.9, 5)
        return np.interp(times_s, *self._series[name]).mean(axis=1)

    def steps(self, spans_s: np.ndarray, scale: float = 0, zero_deg: float = 0, ratio: float = 0) -> np.ndarray:
        """Distance and turn over each span of time, with these changes to the profile's values."""
        vehicle, seconds = self.vehicle, np.diff(spans_s).ravel()
        backward = (self._mean("gear", spans_s) < 0) | (self._mean("reverse", spans_s) > 0)
        distance_m = self._mean("speed", spans_s) * seconds * vehicle.speed_scale * (1 + scale) * (1 - 2 * backward)
        if not self.steers:
            rate_rps = (
                self._mean("yaw_rate", spans_s) - math.radians(vehicle.yaw_rate_zero_dps)
            ) * vehicle.yaw_rate_scale
            return np.array([distance_m, rate_rps * seconds])
        angles = (self._mean("steering", spans_s) - math.radians(zero_deg + vehicle.steering_zero_deg)) / (1 + ratio)
        zero_rad = math.radians(vehicle.steering_zero_deg)
        return np.array([distance_m, distance_m * [steered(vehicle, angle + zero_rad)[0] for angle in angles]])


def calibrate_drive(drive: Drive, advance: Callable[[], None]) -> tuple[dict[str, Finding], Calibration]:
    """The profile's right values, and the calibration with the lasting pitch folded in."""
    profile, calibration = drive.profile, Calibration.load(drive.profile.calibration)
    mount, travel = find_mount(calibration), _Travel(drive)
    if mount is None:
        raise InputError(f"{profile.calibration} does not show where the camera is. Calibrate with `--lens`.")
    top_view = TopView(calibration, place(calibration))
    tracker, pivot = PitchTracker(mount, RoadFlow(top_view)), pivot_m(profile.vehicle)
    shots = sorted(drive.shots, key=lambda shot: shot.time_s)[:MOST_FRAMES]
    times_s = np.array([shot.time_s - profile.camera.delay_s for shot in shots])
    spans_s = np.column_stack([np.concatenate([times_s[:1], times_s[:-1]]), times_s])
    pitches, numbers, pairs = [], [], []
    pictures = (grain(halved_grey(top_view.warp(frame))) for frame in ahead(drive.frame, shots))
    for number, (picture, (distance_m, turn_rad)) in enumerate(zip(pictures, travel.steps(spans_s).T)):
        matched = tracker.follow(picture, np.diff(spans_s[number]).item(), Pose().moved(distance_m, turn_rad, pivot))
        pitches.append((tracker.earlier_pitch_rad, tracker.pitch_rad))
        if abs(distance_m) > 0.01:
            numbers += [number] * len(matched)
            pairs += list(matched)
        advance()
    if len(pairs) < _FEWEST_PAIRS:
        raise InputError(f"The road's motion could not be followed in {drive.folder}. Record 100 m on dry road by day.")
    (before_m, now_m), tilts_rad = (np.array(pairs) @ (1, 1j)).T, np.array(pitches)
    # The tracker is sure of nods and slow to learn the level, so only its nods are kept.
    level_rad = cv2.GaussianBlur(tilts_rad, (1, 0), 0, sigmaY=1.5 / np.median(np.diff(times_s)))
    nods_rad = (tilts_rad - level_rad)[numbers].T

    def misses(guess: np.ndarray) -> np.ndarray:
        pitch_deg, scale, delay_s, zero_deg, ratio, yaw_deg = guess
        distance_m, turn_rad = travel.steps(spans_s - delay_s, scale, zero_deg, ratio)[:, numbers]
        moved_m = distance_m * np.exp(1j * (turn_rad / 2 - math.radians(yaw_deg))) + pivot * (1 - np.exp(1j * turn_rad))
        first_rad, second_rad = nods_rad + math.radians(pitch_deg)
        return (mount.foresee(before_m, first_rad, moved_m, turn_rad, second_rad) - now_m).view(float)

    found, spreads = _robust_fit(misses, np.array([math.degrees(level_rad.mean()), 0, 0, 0, 0, 0]))
    vehicle = profile.vehicle
    bases = (0, vehicle.speed_scale, profile.camera.delay_s, vehicle.steering_zero_deg, vehicle.steering_ratio)
    findings = {}
    for unknown, base, change, spread in zip(UNKNOWNS, bases, found, spreads):
        unit = base if unknown.key in ("speed_scale", "steering_ratio") else 1
        if travel.steers or not unknown.key.startswith("steering"):
            advice = unknown.advice if 2 * spread > unknown.good_to else None
            findings[unknown.key] = Finding(base + change * unit, 2 * spread * abs(unit), advice)
    to_pixels = np.array(calibration.ground_to_pixels) @ np.linalg.inv(mount.turned(math.radians(found[0])))
    return findings, Calibration(**{**dict(calibration), "ground_to_pixels": to_pixels.tolist()})


def _robust_fit(misses: Callable[[np.ndarray], np.ndarray], guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton with Cauchy weights. Returns the values and their standard errors."""
    priors = np.array([unknown.prior for unknown in UNKNOWNS])
    for tolerance_m in (0.1, 0.05, 0.02, 0.02, 0.01, 0.01, 0.01, 0.01):
        left = misses(guess)
        slopes = np.column_stack(
            [(misses(guess + step) - misses(guess - step)) / 2 / step.sum() for step in np.diag(priors / 20)]
        )
        weights = 1 / (1 + (left / tolerance_m) ** 2) / (_DOUBT * max(1.5 * np.median(np.abs(left)), _MATCH_M / 3)) ** 2
        spread = np.linalg.inv(slopes.T * weights @ slopes + np.diag(priors**-2))
        guess = guess - spread @ (slopes.T @ (weights * left) + guess / priors**2)
    return guess, np.sqrt(spread.diagonal())
