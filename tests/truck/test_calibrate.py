import json
import math

import cv2
import numpy as np
import pytest

from edgeclean.errors import InputError
from edgeclean.fitting import markers
from edgeclean.fitting.marks import Marks, fit_marks
from edgeclean.sim.route import Route, lay
from edgeclean.sim.truck import PAPER_LENS, WIDE_LENS
from edgeclean.vision.calibration import Calibration, project
from edgeclean.vision.lens import Lens
from edgeclean.vision.mount import Mount
from edgeclean.vision.topview import place
from tests.helpers import ROOT, edgeclean, write_drive

SHAPE = (1200, 1920)
LAYOUT = np.array([(0.6, 1.2), (0.6, -1.2), (6.6, 1.6), (6.6, -1.6), (3.6, 0.7), (1.5, -0.2)])


def clicked(lens, seed=0, count=6):
    ground_m = (LAYOUT + np.array([place(lens).near_m, 0]))[:count]
    pixels = lens.to_pixels(ground_m) + np.random.default_rng(seed).normal(0, 0.5, ground_m.shape)
    return Marks("marks.csv", [f"point {n + 1}" for n in range(count)], pixels, ground_m)


def work_area_error_m(fitted, lens):
    ground_m = place(lens).ground_m(0.16).reshape(-1, 2)
    ground_m = ground_m[(np.abs(ground_m[:, 1]) < 1.5) & lens.inside(lens.to_pixels(ground_m))]
    return np.linalg.norm(fitted.to_ground(lens.to_pixels(ground_m)) - ground_m, axis=1)


@pytest.mark.parametrize("lens", [PAPER_LENS, WIDE_LENS])
def test_half_pixel_clicks_give_under_two_centimetres_over_the_work_area(lens):
    errors_m = [work_area_error_m(fit_marks(clicked(lens, seed), SHAPE).calibration, lens) for seed in range(40)]
    assert np.percentile(errors_m, 99) < 0.02 and np.mean(errors_m, axis=1).max() < 0.015


@pytest.mark.parametrize("lens", [PAPER_LENS, WIDE_LENS])
@pytest.mark.parametrize("number", range(6))
def test_one_point_thirty_centimetres_off_is_named(lens, number):
    for seed, angle in enumerate(np.arange(8) * np.pi / 4):
        marks = clicked(lens, seed)
        marks.ground_m[number] += 0.3 * np.array([np.cos(angle), np.sin(angle)])
        with pytest.raises(InputError, match=f"point {number + 1} at .* cm off"):
            fit_marks(marks, SHAPE)


def test_a_tape_measure_good_to_a_centimetre_is_mostly_not_doubted():
    doubts = []
    for seed in range(60):
        marks = clicked(WIDE_LENS, seed)
        marks.ground_m[:] += np.random.default_rng(seed).uniform(-0.01, 0.01, (6, 2))
        try:
            fit_marks(marks, SHAPE)
        except InputError as error:
            doubts.append(str(error))
    assert len(doubts) <= 15 and all("add another mark near it" in doubt for doubt in doubts)


def test_a_corner_that_the_others_cannot_check_is_reported_as_unchecked_and_not_accused():
    for seed in range(20):
        marks = clicked(WIDE_LENS, seed)
        marks.ground_m[4:] = marks.ground_m[1] + np.outer([0.3, 0.62], marks.ground_m[2] - marks.ground_m[1]) + 0.03
        marks.pixels[4:] = WIDE_LENS.to_pixels(marks.ground_m[4:])
        assert "cannot check 2" in fit_marks(marks, SHAPE).verdict


def test_four_corners_work_with_a_note_and_impossible_points_are_refused():
    assert "cannot be checked" in fit_marks(clicked(WIDE_LENS, count=4), SHAPE).verdict
    for words, change in {"mirrored": (1, -1), "collinear": (1, 0), "in metres": (100, 100)}.items():
        marks = clicked(WIDE_LENS)
        marks.ground_m[:] *= change
        with pytest.raises(InputError, match=words):
            fit_marks(marks, SHAPE)


def test_a_failed_calibration_leaves_the_good_one(tmp_path):
    cv2.imwrite(str(tmp_path / "frame.png"), np.full(SHAPE, 90, np.uint8))
    marks, words = clicked(WIDE_LENS), ["calibrate", "--points", "m.csv", "--image", "frame.png"]
    for flip, code in ((1, 0), (-1, 2)):
        rows = np.hstack([marks.pixels, marks.ground_m * (1, flip)])
        np.savetxt(tmp_path / "m.csv", rows, delimiter=",", header="u_px,v_px,x_m,y_m", comments="")
        assert ("mirrored" if code else " cm") in edgeclean(*words, cwd=tmp_path, code=code)
        assert work_area_error_m(Calibration.load(tmp_path / "calibration.json"), WIDE_LENS).max() < 0.03
    assert (tmp_path / "calibration-preview.png").exists()


@pytest.mark.parametrize("lens", [PAPER_LENS, WIDE_LENS])
def test_printed_markers_are_found_on_the_road(tmp_path, lens):
    picture, ground_m = np.full((2400, 3840), 110, np.uint8), clicked(lens).ground_m
    for number, (x_m, y_m) in enumerate(ground_m):
        sheet = np.full(markers.SHEET_MM[::-1], 235, np.uint8)
        sheet[48:-48, 34:-35] = (
            cv2.resize(markers.cells(number), markers.MARKER_MM, interpolation=cv2.INTER_NEAREST) * 0.8 + 30
        )
        to_ground = np.array([[0, -0.001, x_m + 0.2095], [-0.001, 0, y_m + 0.1475], [0, 0, 1]])
        to_pixels = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ lens.ground_to_pixels @ to_ground
        cv2.warpPerspective(sheet, to_pixels, (3840, 2400), picture, borderMode=cv2.BORDER_TRANSPARENT)
    cv2.imwrite(str(tmp_path / "f.png"), cv2.GaussianBlur(cv2.resize(picture, SHAPE[::-1]), (3, 3), 0.6))
    (tmp_path / "l.csv").write_text(
        "id,x_m,y_m\n7,9,0\n" + "".join(f"{n},{x},{y}\n" for n, (x, y) in enumerate(ground_m))
    )
    assert "markers 7." in edgeclean("calibrate", "--markers", "l.csv", "--image", "f.png", cwd=tmp_path)
    assert work_area_error_m(Calibration.load(tmp_path / "calibration.json"), lens).max() < 0.02
    assert (ROOT / "calibration/markers/marker-3.svg").read_text() == markers.sheet_svg(3)


def test_a_lens_is_measured_from_chessboards_and_folded_into_the_calibration(tmp_path):
    true = Lens(size_px=(800, 600), focal_px=(700, 700), centre_px=(405, 295), distortion=(-0.25, 0.08, 0, 0, 0))
    ideal = true.undistort(np.stack(np.meshgrid(np.arange(800.0), np.arange(600.0)), -1))
    board = (
        np.pad(np.kron(np.indices((7, 10)).sum(0) % 2, np.ones((40, 40))), 40, constant_values=1).astype(np.uint8) * 255
    )
    rng = np.random.default_rng(1)
    for number in range(10):
        turn = cv2.Rodrigues(rng.normal(0, 0.3, 3))[0]
        pose = np.column_stack([turn[:, :2], turn @ (-240, -180, 0) + (*rng.uniform(-110, 110, 2), 680)])
        source = project(np.linalg.inv(true.matrix() @ pose), ideal).astype(np.float32)
        cv2.imwrite(
            str(tmp_path / f"{number}.png"), cv2.remap(cv2.blur(board, (3, 3)), source, None, 1, borderValue=128)
        )
    edgeclean("calibrate", "lens", tmp_path, "--out", tmp_path / "lens.json")
    lens = Lens.model_validate_json((tmp_path / "lens.json").read_text())
    assert lens.focal_px[0] == pytest.approx(700, rel=0.01)
    camera = Calibration.pinhole(700, 3, 2.6, 30, (800, 600)).model_copy(update={"lens": true})
    marks = clicked(camera)
    exact = Marks("", marks.names, camera.to_pixels(marks.ground_m), marks.ground_m)
    assert work_area_error_m(fit_marks(exact, (600, 800), lens).calibration, camera).max() < 0.015


@pytest.mark.parametrize("lively", [True, False])
def test_a_drive_shows_its_errors_or_says_what_to_drive_next(tmp_path, lively):
    route = Route(24 if lively else 8, lambda t: 3 + lively * np.sin(t), lambda s: lively * np.sin(s / 5) / 25)
    tilt = Mount(3, 0, 2.6).turned(math.radians(-1))
    empty = lay(route, np.array([]), np.array([]))
    write_drive(tmp_path, route, empty, sway=lambda _: tilt, speed_error=1.03, delay_s=0.08, steer=1.1)
    printed = edgeclean("calibrate", "drive", tmp_path, "--json", "--out", tmp_path / "new.json")
    found = json.loads(printed[: printed.rindex("}") + 1])
    assert found["pitch_deg"]["value"] == pytest.approx(1, abs=0.1)
    if not lively:
        assert "speed up and slow down" in found["delay_s"]["advice"] and "bends" in found["steering_ratio"]["advice"]
        return
    assert found["speed_scale"]["value"] == pytest.approx(1 / 1.03, abs=0.005)
    assert found["delay_s"]["value"] == pytest.approx(0.08, abs=0.02)
    assert found["steering_ratio"]["value"] == pytest.approx(19.8, rel=0.02)
    spot = Calibration.load(tmp_path / "calibration.json").to_pixels(project(tilt, np.array([12.0, 1])))
    assert Calibration.load(tmp_path / "new.json").to_ground(spot) == pytest.approx((12, 1), abs=0.06)


def test_the_camera_plan_gives_the_papers_angles(tmp_path):
    printed = edgeclean(*"plan-camera --near 6 --far 13 --height 3 --width 3".split(), cwd=tmp_path)
    assert "25° across, 14° up and down" in printed and "25.2 mm" in printed
    assert cv2.imread(str(tmp_path / "camera-plan.png")).shape[1] == 1000
