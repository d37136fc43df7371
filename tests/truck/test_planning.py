"""The core alone, given true masks."""

import numpy as np
import pytest

from edgeclean.core.buffer import CELL_M, CELLS, LitterBuffer, Sighting
from edgeclean.core.control import TICK_S
from edgeclean.core.odometry import Pose
from edgeclean.core.planner import SPARE_ACCELERATION_MPS2
from edgeclean.sim.route import STEP_S, Route, lay, scatter
from edgeclean.sim.trial import Trial
from edgeclean.sim.truck import PAPER_LENS, WIDE_LENS, example_profile

PROFILE = example_profile()


def cruising(speed_mps, metres, curvature=lambda _: 0.0):
    return Route(metres / speed_mps + speed_mps / 2, lambda t: np.minimum(t, speed_mps), curvature)


def scored(route, lens=WIDE_LENS, spacing_m=10, seed=1):
    return Trial(PROFILE, lens, route, scatter(route, seed, spacing_m)).run()


@pytest.mark.parametrize("speed_mps", [0.5, 2, 4, 5.5])
@pytest.mark.parametrize("lens", [PAPER_LENS, WIDE_LENS])
def test_everything_is_collected_at_any_speed_on_bends(speed_mps, lens):
    score = scored(cruising(speed_mps, 30 + 20 * speed_mps, lambda s: np.sin(s / 12) / 40), lens, 6)
    assert np.nanmin(score.collected) == 1 and np.nansum(score.collected) >= 4
    assert score.unseen_swept > 0.99  # the rest is under the very edge of a brush


@pytest.mark.parametrize("seed", range(3))
def test_everything_is_collected_through_stops_and_starts(seed):
    route = Route(64, lambda t: np.clip(4.5 - np.abs((t + seed) % 16 - 6) + 1, 0, 4), lambda s: np.sin(s / 20) / 60)
    score = scored(route, spacing_m=5, seed=seed)
    assert np.nanmin(score.collected) == 1 and np.nansum(score.collected) >= 15


@pytest.mark.parametrize("speed_mps", [0.5, 3, 5.5])
def test_a_tool_is_never_late_and_early_by_no_more_than_a_tick_and_its_margin(speed_mps):
    along_m = 20 + 4 * speed_mps
    route = cruising(speed_mps, along_m + 5)
    score = Trial(PROFILE, PAPER_LENS, route, lay(route, np.array([along_m]), np.array([-1.0]))).run()
    for tool, running in list(zip(PROFILE.actuators, score.running))[1:]:
        started_s = (np.flatnonzero(np.diff(running) & running[1:])[-1] + 1) * STEP_S
        due_s = np.interp(along_m - tool.x_m, route.distance_m, route.time_s) - tool.start_s
        margin_m = tool.margin_m + 0.25 + SPARE_ACCELERATION_MPS2 * tool.start_s**2 / 2
        assert 0 <= due_s - started_s <= TICK_S + margin_m / speed_mps
    assert not score.running[0, route.distance_m > 12].any()


def test_savings_are_near_the_ideal():
    score = scored(cruising(4, 300), PAPER_LENS, 40)
    assert score.ideal_saved - 0.04 < score.energy_saved <= score.ideal_saved


def test_a_bend_too_tight_to_see_into_is_swept_throughout():
    route = cruising(2, 45, lambda _: 1 / 8)
    assert scored(route, PAPER_LENS).running[:, route.speed_mps > 0.2].all()


def test_a_heap_gets_more_power_than_a_stub_and_nothing_chatters():
    route = cruising(3, 75)
    heap = np.mgrid[50:50.2:0.03, -0.1:0.1:0.03].reshape(2, -1)
    litter = lay(route, np.array([25, 30.9, 37, *heap[0]]), np.array([0, 0, 0, *heap[1]]))
    decisions = list(Trial(PROFILE, WIDE_LENS, route, litter).decisions())
    metres, levels = np.array([(d.motion.distance_m, d.percents[2]) for d in decisions]).T
    assert set(levels[(metres > 15) & (metres < 40)]) == {0, 50} and levels[metres > 40].max() == 100
    assert np.diff(np.flatnonzero(np.diff(levels > 0))).min() * TICK_S >= 0.3


def sighting(time_s, belief, weight=1.0):
    return Sighting(time_s, np.full((8, 8, 3), (belief, 9, weight), np.float32), np.diag([CELL_M, CELL_M, 1]))


def test_one_false_frame_is_outvoted_and_near_frames_count_most():
    buffer, spot = LitterBuffer(60), np.array([0.3 + 0.3j])
    for time_s, belief in enumerate([0, 0, 1, 0]):
        buffer.add(sighting(time_s / 10, belief), Pose())
    assert not buffer.look(spot, 1).litter
    buffer = LitterBuffer(60)
    for time_s, (belief, weight) in enumerate([(0, 0.2)] * 4 + [(1, 1)]):
        buffer.add(sighting(time_s / 10, belief, weight), Pose())
    assert buffer.look(spot, 1).litter


def test_the_ring_does_not_leak_from_lap_to_lap_and_old_ground_becomes_unseen():
    buffer, origin = LitterBuffer(60), -1e5 + 3e4j
    buffer.add(sighting(0, 1), Pose(origin))
    spots = origin + 0.3 + 0.3j + CELLS * CELL_M * np.array([0, 1, -1, 1j])
    assert buffer.look(spots, 1).litter.tolist() == [True, False, False, False]
    assert buffer.look(spots, 1).unseen.tolist() == [False, True, True, True]
    assert buffer.look(spots, 61).unseen.all()
