import math

import cv2
import numpy as np
import pytest

from edgeclean.camera.frame import TO_BGR, Frame, to_bayer_rg, to_bgr
from edgeclean.core.control import Blind, Core
from edgeclean.core.faults import Cause
from edgeclean.core.odometry import Motion
from edgeclean.errors import InputError
from edgeclean.inference.model import ModelInfo
from edgeclean.sim.route import Route, lay
from edgeclean.sim.scenery import Street
from edgeclean.sim.truck import PAPER_LENS, WIDE_LENS, example_profile
from edgeclean.vision.calibration import project
from edgeclean.vision.mount import Mount, find_mount
from edgeclean.vision.road import RoadEyes
from edgeclean.vision.topview import SHAPE_PX, TopView, place
from tests.helpers import SMALL_CAMERA

INFO = ModelInfo(kind="segmenter", network="none", shape_px=SHAPE_PX)
NO_LITTER = np.full((1, 1, *SHAPE_PX), -9, np.float32)
ROUTE = Route(9, lambda _: 3.0)
MOUNT = Mount(3, 0, 2.6)


@pytest.fixture(scope="module")
def road():
    return Street(SMALL_CAMERA, ROUTE, lay(ROUTE, np.array([]), np.array([])))


def watch(road, times_s, alter=lambda _, picture: picture, sway=lambda _: np.eye(3), **changes):
    eyes, road.sway = RoadEyes(SMALL_CAMERA, example_profile(**changes), INFO), sway
    for time_s in times_s:
        view = eyes.prepare(Frame(time_s, alter(time_s, road.picture(time_s))), eyes.blank())
        yield eyes.read(time_s, view, NO_LITTER, Motion(speed_mps=3.0))


@pytest.mark.parametrize("lens", [PAPER_LENS, WIDE_LENS])
def test_a_spot_lands_where_it_lies_and_the_mount_is_recovered(lens):
    window, picture = place(lens), np.zeros((1200, 1920, 3), np.uint8)
    for ground_m in np.array([(window.near_m + 0.6, 0.9), (window.near_m + 6, -1.6)]):
        picture[:] = 0
        cv2.circle(
            picture, (lens.to_pixels(ground_m) * 16).round().astype(int).tolist(), 64, (255,) * 3, -1, cv2.LINE_AA, 4
        )
        top_view = TopView(lens, window)
        light = top_view.warp(Frame(0, to_bayer_rg(picture), "BayerRG"))[..., 1] * top_view.in_view
        assert np.average(window.ground_m().reshape(-1, 2), 0, light.ravel()) == pytest.approx(ground_m, abs=0.01)
    assert find_mount(lens) == pytest.approx((3, 0, 3 if lens is PAPER_LENS else 2.6), abs=1e-6)


def test_the_warp_averages_so_that_no_thin_line_falls_between_its_samples():
    top_view, totals = TopView(PAPER_LENS, place(PAPER_LENS)), []
    for column in range(950, 966):
        picture = np.zeros((1200, 1920), np.uint8)
        picture[:, column] = 255
        totals.append(top_view.warp(Frame(0, picture, "Mono"))[690, 200:300, 0].sum())
    assert min(totals) > 0.4 * max(totals) > 0


def test_bayer_names_are_genicams_so_red_stays_red():
    raw = to_bayer_rg(np.full((10, 10, 3), (0, 0, 200), np.uint8))
    for layout, shifted in {"RG": raw, "GR": raw[:, 1:], "GB": raw[1:], "BG": raw[1:, 1:]}.items():
        assert f"Bayer{layout}" in TO_BGR and to_bgr(shifted.copy(), f"Bayer{layout}")[4, 4].tolist() == [0, 0, 200]


@pytest.mark.parametrize("layout", ["BayerRG", "RGB", "RGBa", "BGRa"])
def test_every_layout_gives_the_same_top_view(layout):
    picture = cv2.resize(np.random.default_rng(0).integers(255, size=(20, 32, 3), dtype=np.uint8), (1920, 1200))
    codes = {"RGB": cv2.COLOR_BGR2RGB, "RGBa": cv2.COLOR_BGR2RGBA, "BGRa": cv2.COLOR_BGR2BGRA}
    pixels = cv2.cvtColor(picture, codes[layout]) if layout in codes else to_bayer_rg(picture)
    top_view = TopView(PAPER_LENS, place(PAPER_LENS))
    assert cv2.absdiff(top_view.warp(Frame(0, pixels, layout)), top_view.warp(Frame(0, picture))).mean() < 1


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(InputError, match="640 x 480 but the calibration is for 1920 x 1200"):
        TopView(WIDE_LENS, place(WIDE_LENS)).warp(Frame(0, np.zeros((480, 640, 3), np.uint8)))


def noisy(picture):
    return np.clip(picture + np.random.default_rng(int(picture.sum())).normal(0, 1, picture.shape), 0, 255).astype(
        np.uint8
    )


def covered(picture, columns=np.s_[:480]):
    picture[:, columns] = 70
    return picture


SPOILERS = {
    Cause.DARK: lambda picture: picture // 40,
    Cause.DAZZLED: lambda picture: cv2.add(picture, (200,) * 4),
    Cause.FOGGED: lambda picture: cv2.GaussianBlur(picture, (0, 0), 5) // 3 + 140,
    Cause.COVERED: covered,
}


@pytest.mark.parametrize("cause", [*SPOILERS, Cause.FROZEN])
def test_blindness_is_seen_in_the_first_spoilt_frame_and_ends_with_it(road, cause):
    stuck = road.picture(0.2)
    spoil = SPOILERS.get(cause, lambda _: stuck)
    results = watch(road, np.arange(8) / 10, lambda t, picture: noisy(spoil(picture) if 0.25 < t < 0.55 else picture))
    assert [getattr(result, "cause", None) for result in results] == [None] * 3 + [cause] * 3 + [None] * 2


def test_ground_behind_a_small_patch_is_unseen(road):
    (result,) = watch(road, [0], lambda _, picture: covered(picture, np.s_[420:540]))
    core = Core(example_profile())
    core.see(result, 0)
    assert core.buffer.look(np.array([8 + 0j, 8 + 1.3j]), 0).unseen.tolist() == [True, False]


def test_following_pitch_places_far_ground_within_ten_centimetres_where_it_would_be_half_a_metre_out(road):
    def sway(time_s):
        return MOUNT.turned(-math.radians(0.5 + 0.8 * math.sin(8.2 * time_s)))

    times_s, cell, errors_m = np.arange(89) / 10, np.array([31.0, 8.0]), {}
    for follow in (True, False):
        results = list(watch(road, times_s, sway=sway, camera={"follow_pitch": follow}))
        nominal = place(SMALL_CAMERA).to_ground(0.08)
        misses = [
            project(r.to_ground, cell) - project(np.linalg.inv(sway(r.time_s)) @ nominal, cell) for r in results[55:]
        ]
        errors_m[follow] = np.percentile(np.linalg.norm(misses, axis=1), 95)
    assert errors_m[True] < 0.1 and errors_m[False] > 0.5


@pytest.mark.parametrize("knock_deg", [(5, 0), (-5, 0), (0, 4), (0, 15)])
def test_a_knocked_camera_is_noticed(road, knock_deg):
    knocked = np.linalg.inv(MOUNT.turned(*np.radians(knock_deg)))
    results = list(watch(road, np.arange(80) / 10, sway=lambda t: knocked if t > 1.5 else np.eye(3)))
    assert not any(isinstance(result, Blind) for result in results[:15])
    assert results[-1] == Blind(7.9, Cause.KNOCKED)


def test_a_model_for_another_scale_is_refused():
    with pytest.raises(InputError, match="2 cm a pixel"):
        RoadEyes(SMALL_CAMERA, example_profile(), INFO.model_copy(update={"pixel_m": 0.02}))
