"""Litter against energy at several values of thoroughness, and under the paper's control.

    python benchmarks/drives.py SCORER DRIVE...

SCORER is a script that takes a drive and a CAN log, and prints JSON with litter, collected, missed, energy_saved,
ideal_energy_saved and unseen_swept. The network runs once on each frame, and every variant shares its output.
"""

import copy
import dataclasses
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict, deque
from pathlib import Path

import can
import numpy as np

from edgeclean.core.buffer import Sighting
from edgeclean.core.control import TICK_S
from edgeclean.drives.folder import Drive
from edgeclean.drives.replay import events
from edgeclean.inference.backends import open_backend
from edgeclean.pilot import Pilot
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.perception import Perception

THOROUGHNESS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8)


class Variant:
    def __init__(self, profile, eyes, thoroughness, log):
        self.pilot, self.eyes = Pilot(profile, assume_forward=True), copy.copy(eyes)
        self.eyes._thoroughness = thoroughness
        self.log, self.waiting, self.tick_s = can.CanutilsLogWriter(log, "can0"), deque(), None

    def until(self, time_s):
        self.tick_s = self.tick_s or time_s
        while self.tick_s < time_s:
            while self.waiting and self.waiting[0][0] <= self.tick_s:
                self.pilot.core.see(self.waiting[0][1], self.waiting.popleft()[0])
            for frame in self.pilot.tick(self.tick_s)[1]:
                frame.timestamp = self.tick_s
                self.log(frame)
            self.tick_s += TICK_S

    def see(self, ready_s, result, logits):
        if isinstance(result, Sighting):
            result = dataclasses.replace(result, layers=self.eyes.layers(logits, result.layers[..., 2].copy()))
        self.waiting.append((ready_s, result))


class Paper(Variant):
    """One frame a second, 660 ms late, speed only and no fusion."""

    seen_s = 0

    def __init__(self, *given):
        super().__init__(*given)
        core = self.pilot.core
        core.buffer.fade_s = 1e-3
        core.hear = lambda reading, hear=core.hear: hear(
            reading._replace(value=0) if reading.name == "steering" else reading
        )

    def see(self, ready_s, result, logits):
        if result.time_s > self.seen_s + 0.99 and isinstance(result, Sighting):
            self.seen_s = result.time_s
            super().see(result.time_s + 0.66, dataclasses.replace(result, to_ground=self.eyes.to_ground), logits)


def score(scorer, folder, scratch):
    drive = Drive(folder)
    perception = Perception(
        open_backend(drive.profile.network), Calibration.load(drive.profile.calibration), drive.profile
    )
    eyes, picture = perception.eyes, perception.eyes.blank()
    variants = {value: Variant(drive.profile, eyes, value, scratch / f"{value}.log") for value in THOROUGHNESS}
    variants["paper"] = Paper(drive.profile, eyes, 0.5, scratch / "paper.log")
    for time_s, event in events(drive):
        if not isinstance(event, can.Message):
            motion = variants[0.5].pilot.core.motion_before(event.time_s)
            result = perception.perceive(event.time_s, eyes.prepare(event, picture), motion)
        for variant in variants.values():
            variant.until(time_s)
            if isinstance(event, can.Message):
                variant.pilot.hear(event, time_s)
            else:
                variant.see(time_s, result, perception.output[0, 0])
    for name, variant in variants.items():
        variant.log.stop()
        yield name, json.loads(subprocess.check_output([sys.executable, scorer, folder, scratch / f"{name}.log"]))


if __name__ == "__main__":
    pooled = defaultdict(list)
    for folder in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            for name, figures in score(sys.argv[1], Path(folder), Path(scratch)):
                pooled[name].append(figures)
        print(folder, pooled[0.5][-1], flush=True)
    for name, rows in pooled.items():
        collected, litter, flickers = (sum(row[key] for row in rows) for key in ("collected", "litter", "flickers"))
        saved, ideal, unseen = (
            np.mean([row[key] for row in rows]) for key in ("energy_saved", "ideal_energy_saved", "unseen_swept")
        )
        missed = dict(sum((Counter(row["missed"]) for row in rows), Counter()))
        print(
            f"{name}: {collected} of {litter}, saved {saved:.3f} of an ideal {ideal:.3f}, unseen swept {unseen:.3f},",
            end=" ",
        )
        print(f"{flickers} flickers, missed {missed}")
