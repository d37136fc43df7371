import json

import cv2
import numpy as np
import pytest

from edgeclean.core.odometry import Motion
from edgeclean.inference.model import ModelInfo
from edgeclean.pilot import Pilot
from edgeclean.sim.demo import BOAT_CAMERA
from edgeclean.sim.route import Route, lay
from edgeclean.sim.scenery import Pond
from edgeclean.sim.truck import decoded, example_profile, frame
from edgeclean.vision.water import WaterEyes
from tests.helpers import edgeclean

INFO = ModelInfo(kind="detector", network="none", shape_px=(544, 960))


def boxes_at(*grounds_m):
    rows = [(u - 15, v - 10, u + 15, v, 6) for u, v in BOAT_CAMERA.to_pixels(np.array(grounds_m, float)) + 0.5]
    return np.array([rows], np.float32)


def test_a_glint_is_outvoted_the_nearest_piece_goes_out_on_can_and_evidence_ages():
    profile, rng = example_profile(boat=True), np.random.default_rng(0)
    pilot, eyes, status = Pilot(profile), WaterEyes(BOAT_CAMERA, profile, INFO), []
    for step in range(200):
        now_s = step / 10
        for message in (
            frame("CCVS1", WheelBasedVehicleSpeed=0),
            frame("VDC2", YawRate=0),
            frame("DriverSwitches", SweepSwitch=1),
        ):
            pilot.hear(message, now_s)
        if step < 20:
            output = boxes_at((7, 1), *[(4, -0.5)] * (step % 7 == 3))
            pilot.core.see(
                eyes.read(now_s, rng.integers(255, size=(544, 960, 3), dtype=np.uint8), output, Motion()), now_s
            )
        status += [values for name, values in map(decoded, pilot.tick(now_s)[1]) if name == "Status"]
    for values in status[1:50]:
        assert (values["NearestRange"], values["NearestBearing"]) == (
            pytest.approx(7.07, abs=0.35),
            pytest.approx(8.1, abs=1.5),
        )
    assert status[-1]["NearestRange"] == pytest.approx(655.35)


def test_detect_gives_boxes_in_the_pictures_own_pixels_from_a_folder_or_a_video(tmp_path):
    route = Route(9, lambda _: 1.0)
    picture = cv2.resize(
        Pond(BOAT_CAMERA, route, lay(route, np.array([4.5]), np.array([0.5]))).picture(0), (1920, 1088)
    )
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/pond.jpg"), picture)
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (1920, 1088))
    for _ in range(2):
        video.write(picture)
    video.release()
    for source, name, drawn in (("in", "pond.jpg", "pond.jpg"), ("clip.avi", "clip.avi", "000001.jpg")):
        edgeclean("detect", source, "--out", "boxes.json", "--draw", "drawn", cwd=tmp_path)
        best = json.loads((tmp_path / "boxes.json").read_text())[0]
        left, top, width, height = best["bbox"]
        assert (left + width / 2, top + height) == pytest.approx(
            2 * BOAT_CAMERA.to_pixels(np.array([4.5, 0.5])), abs=15
        )
        assert (best["file_name"], best["category"]) == (name, "floating_object") and best["score"] > 0.3
        assert (tmp_path / "drawn" / drawn).exists()
