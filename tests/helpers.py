"""What the tests share."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import can
import numpy as np
import pytest

from edgeclean.camera.frame import Frame
from edgeclean.drives.writer import DriveWriter, encode
from edgeclean.sim.rig import virtual_profile
from edgeclean.sim.scenery import Street
from edgeclean.sim.truck import PERIOD_S, decoded, frames_due
from edgeclean.vision.calibration import Calibration

ROOT = Path(__file__).parent.parent
SMALL_CAMERA = Calibration.pinhole(1024, 3, 2.6, 30, (960, 600))


def edgeclean(*words, code=0, **options):
    """Run the command as a user would, and return all that it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "edgeclean", *map(str, words)], capture_output=True, text=True, **options
    )
    printed = done.stdout + done.stderr
    assert done.returncode == code and "Traceback" not in printed, printed
    return printed


def program(name):
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def until(condition, seconds=40):
    """The deadline is generous: it only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def write_drive(folder, route, litter, alter=None, sway=None, speed_error=1.0, delay_s=0.0, steer=1.0, **changes):
    """A drive folder at 10 frames a second. `alter(time_s, picture)` may spoil a frame, or drop it with None."""
    profile = virtual_profile(folder / "made", SMALL_CAMERA, **changes)
    writer, street, messages = DriveWriter(folder, profile), Street(SMALL_CAMERA, route, litter), []
    street.sway = sway or street.sway
    for beat in range(int(route.time_s[-1] / PERIOD_S)):
        time_s, step = beat * PERIOD_S, route.step(beat * PERIOD_S)
        for message in frames_due(
            profile.vehicle, beat, route.speed_mps[step] * speed_error, route.curvature[step] * steer
        ):
            message.timestamp = time_s
            messages.append(message)
        if beat % 5 == 1:
            picture = street.picture(time_s) if alter is None else alter(time_s, street.picture(time_s))
            if picture is not None:
                writer.add_frame(encode(Frame(time_s + delay_s, picture), time_s + delay_s + 0.05, lossless=False))
    writer.add_messages(messages)
    return profile


def requests_in(log):
    """The times of the default request message, and the three tools' levels."""
    rows = [(m.timestamp, values) for m in can.LogReader(log) for name, values in [decoded(m)] if name == "Request1"]
    return np.array([t for t, _ in rows]), np.array([[v["Tool1"], v["Tool2"], v["Tool3"]] for _, v in rows])
