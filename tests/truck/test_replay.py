import csv
import json
import shutil

import can
import cv2
import numpy as np
import pytest

from edgeclean.core.faults import Cause
from edgeclean.drives.folder import Drive
from edgeclean.drives.replay import replay
from edgeclean.errors import InputError
from edgeclean.sim.route import Route, lay
from edgeclean.sim.score import Judge
from edgeclean.sim.truck import decoded, example_profile
from tests.helpers import edgeclean, requests_in, write_drive


def test_replay_collects_the_litter_and_its_summary_agrees_with_the_truth(replayed, street):
    score = Judge(street[0], example_profile().actuators, *requests_in(replayed / "commands.log")).score(street[1])
    summary = json.loads((replayed / "summary.json").read_text())
    assert score.collected.tolist() == [1, 1, 1] and score.energy_saved > 0.35
    assert summary["distance_m"] == pytest.approx(street[0].distance_m[-1], rel=0.01)
    assert summary["tools"]["vacuum"]["wear_saved"] == pytest.approx(1 - score.running[2].mean(), abs=0.03)
    track = list(csv.reader((replayed / "track.csv").open()))
    assert track[0] == "time_s,x_m,y_m,heading_rad,speed_mps,mode".split(",")
    assert list(map(float, track[1][:5])) == [0] * 5 and track[-1][5] == "auto"


def test_replay_is_deterministic_and_can_be_filmed(drive, replayed, tmp_path):
    edgeclean("replay", drive, "--out", tmp_path, "--video")
    for name in ("commands.log", "track.csv", "summary.json"):
        assert (tmp_path / name).read_bytes() == (replayed / name).read_bytes()
    assert cv2.VideoCapture(str(tmp_path / "replay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == pytest.approx(175, abs=2)


@pytest.fixture
def blind(drive, tmp_path):
    (tmp_path / "blind").mkdir()
    for name in ("edgeclean.toml", "can.log"):
        shutil.copy(drive / name, tmp_path / "blind")
    return tmp_path / "blind"


@pytest.mark.parametrize("suffix", [".asc", ".blf", ".trc", ".csv", ".log.gz"])
def test_a_drive_with_no_frames_needs_no_calibration_and_sweeps_in_any_log_format(blind, tmp_path, suffix):
    with can.Logger(blind / f"can{suffix}") as writer:
        for message in can.LogReader(blind / "can.log"):
            message.timestamp, message.channel = message.timestamp + 1.7e9, 0
            writer(message)
    (blind / "can.log").unlink()
    assert replay(Drive(blind), tmp_path)["distance_m"] == pytest.approx(43, abs=0.5)
    assert (requests_in(tmp_path / "commands.log")[1][25:] == 100).all()


@pytest.mark.parametrize(
    ("line", "words"), [("nonsense\n", "cannot be read after frame"), ("(9e8) can0 123#00\n", "Split")]
)
def test_a_bad_log_is_named_and_earlier_results_are_kept(blind, tmp_path, line, words):
    replay(Drive(blind), tmp_path)
    before = (tmp_path / "commands.log").read_bytes()
    with (blind / "can.log").open("a") as log:
        log.write(line)
    with pytest.raises(InputError, match=words):
        replay(Drive(blind), tmp_path)
    assert (tmp_path / "commands.log").read_bytes() == before and not list(tmp_path.glob(".partial*"))


def test_replay_falls_back_and_recovers_as_the_daemon_does(tmp_path):
    route = Route(12, lambda _: 3.0)
    write_drive(
        tmp_path,
        route,
        lay(route, np.array([]), np.array([])),
        lambda t, p: None if 3 < t < 4 else p * 0 if 7 < t < 8 else p,
    )
    replay(Drive(tmp_path), tmp_path / "out")
    status = [
        (m.timestamp, v["Reason"])
        for m in can.LogReader(tmp_path / "out/commands.log")
        for n, v in [decoded(m)]
        if n == "Status"
    ]
    times_s, levels = requests_in(tmp_path / "out/commands.log")
    for start_s, cause in ((3, Cause.NO_PICTURE), (7, Cause.DARK)):
        assert start_s < min(time_s for time_s, code in status if code == cause.code) < start_s + 0.5
        assert (levels[(times_s > start_s + 0.5) & (times_s < start_s + 1)] == 100).all()
    assert status[-1][1] == Cause.WATCHING.code and not levels[-1].any()


def test_segment_takes_any_size_and_a_damaged_file_costs_only_itself(tmp_path):
    (tmp_path / "in").mkdir()
    for name, (height, width) in {"tiny.png": (1, 1), "wide.JPG": (300, 1500), "big.png": (1000, 900)}.items():
        picture = np.random.default_rng(0).normal(110, 2, (height, width, 1)).repeat(3, 2).astype(np.uint8)
        cv2.ellipse(picture, (width // 2, height // 2), (9, 4), 30, 0, 360, (40, 40, 220), -1)
        cv2.imwrite(str(tmp_path / "in" / name), picture)
    (tmp_path / "in/torn.jpg").write_bytes(b"not a picture")
    assert "torn.jpg is damaged" in edgeclean("segment", "in", "--out", "out", cwd=tmp_path, code=2)
    assert cv2.imread(str(tmp_path / "out/tiny.png"), 0).shape == (1, 1)
    for name, shape in {"wide": (300, 1500), "big": (1000, 900)}.items():
        mask = cv2.imread(str(tmp_path / f"out/{name}.png"), 0)
        assert mask.shape == shape and mask[shape[0] // 2, shape[1] // 2] == 255 and np.count_nonzero(mask) < 250
    assert "overwritten" in edgeclean("segment", "in", "--out", "in", cwd=tmp_path, code=2)
