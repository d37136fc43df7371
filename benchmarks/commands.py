"""Time each command on a usual input and on ten times as much: python benchmarks/commands.py [COMMAND...]"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.drives.writer import DriveWriter, encode
from edgeclean.shifts.log import ShiftFile, header_line
from edgeclean.sim.rig import virtual_profile
from edgeclean.sim.route import Route, scatter
from edgeclean.sim.scenery import Street
from edgeclean.sim.truck import WIDE_LENS, example_profile, frames_due
from edgeclean.vision.calibration import Calibration

ENTRY = (
    '{"distance_m":101.5,"working_m":101.5,"working_s":30.0,"manual_s":0.0,"litter":4.0,"met":4.0,'
    '"states":{"auto:watching":27.5,"auto:short_stop":2.5},"tools":[[6.1,4.2,2,0,0],[6.4,4.1,2,0,0],[9.1,6.3,2,0,0]]}\n'
)
MEASURED = """
import atexit, edgeclean.cli.main
atexit.register(lambda: print(open("/proc/self/status").read()))
edgeclean.cli.main.main()
"""


def pictures(folder, count):
    picture = np.random.default_rng(0).normal(110, 4, (704, 496, 3)).astype(np.uint8)
    picture[300:312, 200:220] = 240
    for name, content in (("images", picture), ("masks", (picture[..., 0] > 200).astype(np.uint8))):
        (folder / name).mkdir()
        cv2.imwrite(str(folder / "one.png"), content)
        for number in range(count):
            os.link(folder / "one.png", folder / name / f"{number}.png")
        (folder / "one.png").unlink()
    return folder


def can_log(folder, seconds, tools=3, megapixels=0):
    actuators = [
        {"name": str(n), "x_m": 2, "y_m": n / 4 - 1, "width_m": 1, "start_s": 1, "power_w": 1} for n in range(tools)
    ]
    zoom = (megapixels / 2.304) ** 0.5 or 1
    lens = Calibration.pinhole(2048 * zoom, 3, 2.6, 30, (2 * round(960 * zoom), 2 * round(600 * zoom)))
    profile = virtual_profile(folder, lens, actuators=actuators)
    writer, beats = DriveWriter(folder, profile), [frames_due(profile.vehicle, beat, 3, 0.01) for beat in range(5)]
    for beat in range(50 * seconds):
        for message in beats[beat % 5]:
            message.timestamp = beat / 50
        writer.add_messages(beats[beat % 5])
    if megapixels:
        route = Route(seconds, lambda _: 3)
        street = Street(lens, route, scatter(route, 1, 10), leafy=True)
        for time_s in np.arange(0, seconds, 0.1):
            writer.add_frame(encode(Frame(time_s, street.picture(time_s)), time_s + 0.05, lossless=False))
    return folder


def shifts(folder, count):
    for _ in range(count):
        ShiftFile(folder, header_line(example_profile(), datetime.now()), 1e4).append(ENTRY * 960)
    return folder


def marks(folder, count):
    ground_m = np.random.default_rng(3).uniform((6, -1.5), (12, 1.5), (count, 2))
    rows = np.hstack([WIDE_LENS.to_pixels(ground_m), ground_m])
    np.savetxt(folder / "marks.csv", rows, delimiter=",", header="u_px,v_px,x_m,y_m", comments="")
    cv2.imwrite(str(folder / "frame.png"), np.zeros((1200, 1920, 3), np.uint8))
    return ["--points", folder / "marks.csv", "--image", folder / "frame.png"]


CASES = {
    "--help": lambda folder, times: ["--help"],
    "calibrate": lambda folder, times: ["calibrate", *marks(folder, 8 * times)],
    "replay": lambda folder, times: ["replay", can_log(folder, 360 * times), "--out", "out"],
    "tools": lambda folder, times: ["replay", can_log(folder, 120, min(3 * times, 18)), "--out", "out"],
    "camera": lambda folder, times: ["replay", can_log(folder, 20, 12, 0.5 * times), "--out", "out"],
    "segment": lambda folder, times: ["segment", pictures(folder, 1000 * times) / "images", "--out", "out"],
    "detect": lambda folder, times: ["detect", pictures(folder, 30 * times) / "images", "--out", "out.json"],
    "eval": lambda folder, times: ["eval", pictures(folder, 30 * times)],
    "train": lambda folder, times: ["train", pictures(folder, 40 * times), "--steps", 5 * times, "--out", "out"],
    "report": lambda folder, times: ["report", shifts(folder, 25 * times), "--out", "out.html"],
}

for name in sys.argv[1:] or CASES:
    figures = []
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            words, began_s = map(str, CASES[name](Path(folder), times)), time.monotonic()
            status = subprocess.run(
                [sys.executable, "-c", MEASURED, *words], cwd=folder, capture_output=True, text=True, check=True
            )
            figures += [time.monotonic() - began_s, int(status.stdout.split("VmHWM:")[1].split()[0]) / 1024]
    print("{}: {:.2f} s and {:.0f} MB; large, {:.2f} s and {:.0f} MB".format(name, *figures), flush=True)
