"""`edgeclean demo`: one short run of the real daemon, scored against the truth, with a picture."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

import cv2
import numpy as np

from edgeclean.daemon.service import Daemon
from edgeclean.errors import EdgecleanError
from edgeclean.pictures import write_picture
from edgeclean.profile import Profile
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Litter, Route, scatter
from edgeclean.sim.scenery import Pond, SimulatedCamera, Street
from edgeclean.sim.score import Judge, Score
from edgeclean.sim.truck import Truck
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.eyes import MARK_BGR
from edgeclean.web import drawing

STREET_CAMERA = Calibration.pinhole(1365, 3, 2.6, 30, (1280, 800))
BOAT_CAMERA = Calibration.pinhole(720, 1.2, 0.9, 14, (960, 544))
CURRENT_MPS = 0.04 + 0.05j


def world(boat: bool, seconds: float, seed: int = 2) -> tuple[Route, Litter]:
    if boat:
        route = Route(seconds, lambda t: np.clip(t - 0.7, 0, 1.5), lambda s: np.sin(s / 9) / 70)
        return route, scatter(route, seed, 13, 0.7, CURRENT_MPS)
    route = Route(
        seconds, lambda t: np.clip(1.5 * (t - 0.7), 0, 3.8 + 0.3 * np.sin(t / 4)), lambda s: np.sin(s / 14) / 160
    )
    return route, scatter(route, seed, 24)


def demo(out: Path, boat: bool, seconds: float, say: Callable[[str], None]) -> Score:
    calibration, (route, litter) = BOAT_CAMERA if boat else STREET_CAMERA, world(boat, seconds)
    profile = virtual_profile(
        out, calibration, boat, name="demo", camera={"frame_rate": 10}, network={"backend": "cpu"}
    )
    truck, scenery = Truck(profile, route), (Pond if boat else Street)(calibration, route, litter)
    daemon = Daemon(profile, camera=lambda: SimulatedCamera(scenery, truck.clock_s, profile.camera.frame_rate))
    best, busiest = None, -1.0
    with running(daemon, truck):
        say(f"Watch it live at {daemon.address} for the next {seconds:.0f} s.")
        while not daemon.stop.wait(0.25):
            glimpse, decision = daemon.glimpse(), daemon.decision
            if glimpse and decision:
                ahead_m = litter.ahead(route, truck.clock_s(glimpse.frame.time_s))[1].real
                busy = np.count_nonzero((ahead_m > 5.8 - 2 * boat) & (ahead_m < 10 - 2 * boat)) * (
                    0.1 + any(decision.percents)
                )
                if busy > busiest:
                    best, busiest = drawing.dashboard(profile, daemon.pilot.core.buffer, decision, glimpse), busy
    if best is None or not truck.times_s:
        raise EdgecleanError("The demo ended before the daemon had done anything. Give it more --seconds.")
    score = Judge(route, profile.actuators, truck.times_s, truck.percents).score(litter)
    write_picture(out / "demo.png", np.vstack([best, _strip(profile, route, litter, score, best.shape[1])]))
    return score


def _strip(profile: Profile, route: Route, litter: Litter, score: Score, width_px: int) -> np.ndarray:
    """The whole run, straightened: where each tool ran, and where the litter lay."""
    strip = np.full((230, width_px, 3), drawing.PAPER, np.uint8)
    px_per_m, middle = (width_px - 40) / (route.distance_m[-1] + 3), 130
    for tool, running_ in zip(profile.actuators, score.running):
        rows = slice(*(round(middle - 40 * (tool.y_m + side * tool.width_m / 2)) + side for side in (1, -1)))
        strip[rows, 20:-20] = drawing.CLEAN
        strip[rows, (20 + (route.distance_m[running_] + tool.x_m) * px_per_m).astype(int)] = drawing.WORKING
    centre_m = route.beside(litter.along_m, 0 * litter.along_m)
    left_m = ((litter.place_m - centre_m) / (route.beside(litter.along_m, 0 * litter.along_m + 1) - centre_m)).real
    for along_m, across_m, collected in zip(litter.along_m, left_m, score.collected):
        spot = round(20 + along_m * px_per_m), round(middle - 40 * across_m)
        cv2.circle(strip, spot, 7, drawing.PAPER, -1, cv2.LINE_AA)
        cv2.circle(strip, spot, 5, drawing.INK if collected == 0 else MARK_BGR, -1, cv2.LINE_AA)
    drawing.write(strip, f"Simulated run of {route.distance_m[-1]:.0f} m: {score.headline}", (20, 45), 0.75)
    drawing.write(strip, "Blue: a tool is running. Orange: litter. Black: litter that was missed.", (20, 217), 0.55)
    return strip
