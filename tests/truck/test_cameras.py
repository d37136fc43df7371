"""One suite for every source of frames, and real harvesters on genicam's simulator producer."""

import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import can
import cv2
import genicam
import numpy as np
import pytest

from edgeclean.camera.clock import CameraClock
from edgeclean.camera.frame import to_bgr
from edgeclean.camera.sources import open_camera, sample_frames
from edgeclean.daemon.service import Daemon
from edgeclean.drives.writer import DriveWriter
from edgeclean.errors import DeviceError, InputError
from edgeclean.fitting.doctor import examine
from edgeclean.profile import CameraSettings
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Route
from edgeclean.sim.truck import Truck
from edgeclean.vision.calibration import Calibration
from tests.helpers import edgeclean, until

PRODUCER = next(Path(genicam.__file__).parent.rglob("*.cti"))
SIMULATOR = {"producer": PRODUCER, "features": {"Width": 640, "Height": 400}}
LENS = Calibration.pinhole(683, 3, 2.6, 30, (640, 400))


@pytest.fixture(params=["genicam", "mono", "folder", "video"])
def settings(request, tmp_path):
    if request.param in ("genicam", "mono"):
        return CameraSettings(**SIMULATOR, pixel_format="Mono8" if request.param == "mono" else None)
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 400))
    for number in range(5):
        picture = np.full((400, 640, 3), 40 * number, np.uint8)
        video.write(picture)
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
    video.release()
    return CameraSettings(source=tmp_path if request.param == "folder" else tmp_path / "clip.avi")


def test_frames_come_in_order_on_the_monotonic_clock_and_stay_whole(settings):
    with closing(open_camera(settings)) as camera:
        began_s, first = time.monotonic(), until(lambda: camera.grab(1))
        kept, frames = first.pixels.copy(), [until(lambda: camera.grab(1)) for _ in range(4)]
    assert to_bgr(first.pixels, first.layout).shape == (400, 640, 3) and (first.pixels == kept).all()
    assert began_s - 1 < first.time_s <= frames[0].time_s < frames[-1].time_s <= time.monotonic()


def test_a_wrong_feature_serial_or_producer_is_named():
    with pytest.raises(InputError, match="Wdith"):
        sample_frames(CameraSettings(producer=PRODUCER, features={"Wdith": 5}), 1)
    with pytest.raises(DeviceError, match="not found"):
        sample_frames(CameraSettings(producer=PRODUCER, serial="nobody"), 1)
    with pytest.raises(InputError, match=r"none\.cti does not exist"):
        sample_frames(CameraSettings(producer="none.cti"), 1)


def test_a_frame_that_waited_keeps_its_time_of_exposure_and_a_reset_clock_is_noticed():
    clock = CameraClock()
    assert [clock.convert(camera_s, at_s) for camera_s, at_s in [(5, 100), (5.1, 100.4)]] == pytest.approx(
        [100, 100.1], abs=1e-3
    )
    assert clock.convert(0.2, 101) == 101


def test_the_daemon_takes_frames_through_harvesters_and_a_second_node_decodes_its_commands(tmp_path):
    profile = virtual_profile(tmp_path, LENS, camera=SIMULATOR)
    daemon, truck = Daemon(profile), Truck(profile, Route(60, lambda _: 2.0))
    with running(daemon, truck):
        until(lambda: len(daemon.latencies) > 10 and len(truck.percents) > 25)
    assert [100, 100, 100] in truck.percents


def test_run_stops_cleanly_on_sigterm_and_refuses_a_calibration_of_another_size(tmp_path):
    DriveWriter(tmp_path, virtual_profile(tmp_path, LENS, camera={"frame_rate": 5}))
    config = tmp_path / "edgeclean.toml"
    config.write_text(
        config.read_text().replace("[camera]", f'[live_view]\nport = 0\n[camera]\nproducer = "{PRODUCER}"')
    )
    assert "but the calibration is for 640 x 400" in edgeclean("run", "--config", config, code=2, timeout=60)
    config.write_text(config.read_text().replace("[camera]", "[camera]\nfeatures = {Width = 640, Height = 400}"))
    with subprocess.Popen(
        [sys.executable, "-m", "edgeclean", "run", "--config", config], stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert any("camera_open" in line for line in run.stderr)
        finally:
            run.send_signal(signal.SIGTERM)
        assert run.wait(30) == 0


def test_the_doctor_reports_each_signal_says_how_to_mend_and_sends_nothing(tmp_path, drive):
    profile = virtual_profile(tmp_path, Calibration.load(drive / "calibration.json"), can={"reverse": "TCO1.Direction"})
    DriveWriter(tmp_path, profile)
    config = tmp_path / "edgeclean.toml"
    config.write_text(config.read_text().replace("[camera]", f'[camera]\nsource = "{drive}/frames"'))
    truck, stop = Truck(profile, Route(60, lambda _: 2.0)), threading.Event()
    threading.Thread(target=truck.drive, args=(stop,)).start()
    with can.Bus(profile.can.channel, "virtual") as bus:
        checks = {check.subject: check for check in examine(config, 1)}
        stop.set()
        assert 0x80 not in {message.arbitration_id & 0xFF for message in iter(lambda: bus.recv(0), None)}
    assert [name for name, check in checks.items() if check.state == "FAIL"] == ["reverse"]
    assert "= 7.199 km/h" in checks["speed"].detail and "name another signal" in checks["reverse"].detail
    assert checks["picture"].state == checks["network"].state == "ok"
