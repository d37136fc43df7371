"""Kill a process that writes every kind of stored file, at random moments."""

import os
import random
import signal
import time
from datetime import datetime
from itertools import count

import numpy as np

from edgeclean.camera.frame import Frame
from edgeclean.drives.folder import Drive
from edgeclean.drives.writer import DriveWriter, encode
from edgeclean.inference import engines
from edgeclean.inference.model import ROAD, ModelInfo
from edgeclean.shifts.log import ShiftFile, header_line, shift_files
from edgeclean.shifts.totals import Totals
from edgeclean.sim.rig import virtual_profile
from edgeclean.sim.truck import WIDE_LENS, frame
from edgeclean.vision.calibration import Calibration
from tests.truck.test_shifts import entry


def test_two_hundred_kills_leave_every_stored_file_readable(tmp_path):
    profile, rng, model = virtual_profile(tmp_path, WIDE_LENS), random.Random(1), tmp_path / "road.onnx"
    model.write_bytes(ROAD.read_bytes()[:99])
    picture, speed = encode(Frame(0, np.zeros((64, 64), np.uint8), "Mono"), 0, True), frame("CCVS1")
    record = {"onnx_sha256": engines.sha256(model.read_bytes()), "tensorrt": "8", "gpu": "g", "fp16": True}
    record["model"] = ModelInfo(kind="segmenter", network="compact", shape_px=(64, 64))

    def write(writer, shift, number):
        WIDE_LENS.save(profile.calibration)
        shift.append(entry())
        writer.add_messages([speed] * 20)
        writer.add_frame(picture._replace(time_s=number))
        engine = os.urandom(20_000)
        engines.store(tmp_path, model, engine, engines.EngineRecord(engine_sha256=engines.sha256(engine), **record))

    for kill in range(200):
        writer = DriveWriter(tmp_path / f"drive{kill}", profile)
        write(writer, ShiftFile(tmp_path / "shifts", header_line(profile, datetime.now()), 0.02), 0)
        child = os.fork()
        if not child:
            try:
                shift = ShiftFile(tmp_path / "shifts", header_line(profile, datetime.now()), 0.02)
                for number in count(1):
                    write(writer, shift, number)
            finally:
                os._exit(1)
        time.sleep(rng.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1])

        assert Calibration.load(profile.calibration) == WIDE_LENS
        assert len(engines.fetch(tmp_path, model, "8", "g")[0]) == 20_000
        drive, totals = Drive(tmp_path / f"drive{kill}"), Totals()
        assert (
            all(drive.frame(shot).pixels.shape == (64, 64) for shot in drive.shots)
            and len(list(drive.messages())) >= 20
        )
        for path in shift_files(tmp_path / "shifts"):
            totals.add_file(path)
        assert totals.sums["distance_m"] >= 100
