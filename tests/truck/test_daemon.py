"""The real daemon, in real time, on a virtual bus. Nothing here asserts on latency."""

import json
import os
import threading
import urllib.error
import urllib.request

import can
import numpy as np
import pytest

from edgeclean.core.control import TICK_S
from edgeclean.core.faults import Cause
from edgeclean.daemon import lookout
from edgeclean.daemon.service import Daemon
from edgeclean.drives.folder import Drive
from edgeclean.drives.recorder import DriveRecorder
from edgeclean.drives.replay import replay
from edgeclean.errors import BadOutputError, DeviceError
from edgeclean.inference.cpu import OnnxRuntimeBackend
from edgeclean.inference.model import ROAD
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Route, lay
from edgeclean.sim.scenery import SimulatedCamera, Street
from edgeclean.sim.truck import Truck, decoded, frame
from tests.helpers import SMALL_CAMERA, requests_in, until


class Rig:
    def __init__(self, folder, recorder=lambda _: None, seconds=90, **changes):
        self.profile, route = (
            virtual_profile(folder, SMALL_CAMERA, **changes),
            Route(seconds, lambda t: np.minimum(2 * t, 3)),
        )
        self.truck, self.plugged, self.trouble = Truck(self.profile, route), True, lambda: None
        self.street = Street(SMALL_CAMERA, route, lay(route, np.array([17.0]), np.array([1.0])))
        self.daemon = Daemon(self.profile, recorder(self.profile), self.camera, self.backend)

    def camera(self):
        def picture(time_s):
            if not self.plugged:
                raise DeviceError("unplugged")
            return self.street.picture(time_s)

        picture(0)
        return SimulatedCamera(type("Scenery", (), {"picture": staticmethod(picture)}), self.truck.clock_s, 8)

    def backend(self):
        backend = OnnxRuntimeBackend(ROAD)
        backend.infer = lambda tensor, real=backend.infer: self.trouble() or real(tensor)
        return backend

    def reaches(self, cause):
        until(lambda: self.daemon.decision.cause is cause)

    def get(self, path, **headers):
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(urllib.request.Request(self.daemon.address + path, headers=headers))
            .read()
        )


def test_it_recovers_from_an_absent_camera_an_unplugged_one_and_bad_output_and_hands_back_at_the_end(tmp_path):
    def bad():
        raise BadOutputError("not finite")

    rig = Rig(tmp_path)
    rig.plugged = False
    with can.Bus(rig.profile.can.channel, "virtual") as bus:
        with running(rig.daemon, rig.truck):
            for name, value, cause in (("plugged", False, Cause.NO_PICTURE),) * 2 + (
                ("trouble", bad, Cause.BAD_OUTPUT),
            ):
                setattr(rig, name, value)
                rig.reaches(cause)
                assert rig.daemon.decision.percents == (100, 100, 100)
                rig.plugged, rig.trouble = True, lambda: None
                rig.reaches(Cause.WATCHING)
        sent = [values for name, values in map(decoded, iter(lambda: bus.recv(0), None)) if name == "Request1"]
    assert sent[-1]["Enable"] == 0


def test_a_hung_network_means_sweeping_and_then_a_fresh_process(tmp_path, monkeypatch):
    monkeypatch.setattr(lookout, "_HUNG_S", 2.0)
    rig, released = Rig(tmp_path), threading.Event()
    with pytest.raises(DeviceError, match="hung"), running(rig.daemon, rig.truck):
        rig.reaches(Cause.WATCHING)
        rig.trouble = lambda: released.wait(60) and None
        rig.reaches(Cause.NO_PICTURE)
        until(rig.daemon.stop.is_set)
    released.set()


def test_a_disk_that_takes_nothing_does_not_stop_the_sweeping(tmp_path, monkeypatch):
    monkeypatch.setattr("edgeclean.shifts.log.ENTRY_S", 0.1)
    (tmp_path / "shifts").write_text("a file where the folder should be")
    rig = Rig(tmp_path)
    with running(rig.daemon, rig.truck):
        until(lambda: len(rig.truck.percents) > 30)
        (tmp_path / "shifts").unlink()
    entries = [json.loads(line) for line in (tmp_path / "shifts/shift-0000001.jsonl").read_text().splitlines()[1:]]
    assert sum(entry["distance_m"] for entry in entries) == pytest.approx(
        rig.daemon.decision.motion.distance_m, abs=0.2
    )


def test_by_default_no_picture_or_position_is_stored_and_the_view_is_read_only_on_loopback(tmp_path):
    rig = Rig(tmp_path)
    with running(rig.daemon, rig.truck), can.Bus(rig.profile.can.channel, "virtual") as bus:
        rig.reaches(Cause.WATCHING)
        bus.send(frame("VP1", Latitude=52.1, Longitude=4.3))
        bus.send(frame("DriverSwitches", SweepSwitch=1, Missed=1))
        assert rig.daemon.address.startswith("http://127.0.0.1:")
        assert b'edgeclean_request_percent{tool="vacuum"}' in rig.get("metrics")
        assert rig.get("memory.jpg").startswith(b"\xff\xd8") and "52.1" not in rig.get("status.json").decode()
        for header in ({"Host": "elsewhere.example"}, {"Origin": "http://elsewhere.example"}):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                rig.get("camera.jpg", **header)
        with pytest.raises(urllib.error.HTTPError, match="404"):
            rig.get("../profile.py")
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == ["calibration.json", "shift-0000001.jsonl"]
    assert "position" not in (tmp_path / "shifts/shift-0000001.jsonl").read_text()


def test_a_lossless_recording_replays_to_the_same_commands_within_a_tick(tmp_path):
    rig, live = Rig(tmp_path, lambda profile: DriveRecorder(profile, tmp_path / "drive", True), seconds=8), []
    tick = rig.daemon.pilot.tick
    rig.daemon.pilot.tick = lambda *given: live.append(tick(*given)) or live[-1]
    with running(rig.daemon, rig.truck):
        until(rig.daemon.stop.is_set)
    replay(Drive(tmp_path / "drive"), tmp_path / "out")
    times_s, levels = requests_in(tmp_path / "out/commands.log")
    sent = [(d.motion.time_s, d.percents) for d, _ in live if times_s[0] + 0.1 < d.motion.time_s < times_s[-1] - 0.1]
    assert len({percents for _, percents in sent}) >= 4
    for time_s, percents in sent:
        assert (levels[np.abs(times_s - time_s) <= TICK_S * 1.5] == percents).any(axis=0).all()


def test_missed_that_saves_the_last_seconds_within_the_quota_and_the_expiry(tmp_path):
    for name, size, days in (("missed-0000001", 6_000_000, 0), ("missed-0000002", 10, 15), ("missed-0000003", 10, 1)):
        (tmp_path / "clips" / name).mkdir(parents=True)
        (tmp_path / "clips" / name / "can.log").write_bytes(bytes(size))
        os.utime(tmp_path / "clips" / name, (0, tmp_path.stat().st_mtime - days * 86_400))
    rig = Rig(tmp_path, record={"missed_s": 2, "folder": tmp_path / "clips", "quota_mb": 5})
    with running(rig.daemon, rig.truck), can.Bus(rig.profile.can.channel, "virtual") as bus:
        until(lambda: rig.daemon.decision.motion.distance_m > 8)
        bus.send(frame("DriverSwitches", SweepSwitch=1, Missed=1))
        until((tmp_path / "clips/missed-0000004").exists)
    assert sorted(path.name[-1] for path in (tmp_path / "clips").iterdir()) == ["3", "4"]
    summary = replay(Drive(tmp_path / "clips/missed-0000004"), tmp_path / "out")
    assert summary["duration_s"] < 2.3 and summary["frames"] >= 2
