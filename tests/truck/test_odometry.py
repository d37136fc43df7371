import math

import numpy as np
import pytest

from edgeclean.core.control import Core
from edgeclean.core.signals import Reading
from edgeclean.sim.truck import example_profile


def driven(seconds, vehicle=None, **values):
    core = Core(example_profile(vehicle=vehicle or {}))
    for time_s in np.arange(0, seconds + 1e-9, 0.02):
        for name, value in values.items():
            core.hear(Reading(name, time_s, value(time_s) if callable(value) else value))
    return core.odometry.at(seconds)


def test_steering_and_yaw_rate_give_the_same_quarter_circle():
    for turning in ({"steering": 18 * math.atan(2.8 / 10)}, {"yaw_rate": math.pi / 10}):
        motion = driven(5, speed=math.pi, **turning)
        assert motion.pose.place_m == pytest.approx(10 + 10j, abs=1e-6)
        assert motion.pose.heading_rad == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("direction", [{"gear": lambda t: 1 if t < 4.99 else -1}, {"reverse": lambda t: t > 4.99}])
def test_reversing_along_a_bend_returns_to_the_start(direction):
    motion = driven(10, **direction, speed=2, steering=3)
    assert abs(motion.pose.place_m) < 1e-6
    assert motion.distance_m == pytest.approx(20)


def test_four_wheel_steering_turns_twice_as_tightly_about_the_middle_of_the_truck():
    motion = driven(2.5, {"steering_type": "four_wheel"}, speed=math.pi, steering=18 * math.atan(2.8 / 10))
    assert motion.pose.to_world(1.4) == pytest.approx(1.4 + 5 + 5j, abs=1e-6)


def test_an_articulated_truck_swings_its_front_half_by_half_the_hinge_angle_while_standing():
    vehicle = {"steering_type": "articulated", "steering_ratio": 1}
    motion = driven(2, vehicle, speed=0, steering=lambda t: min(t, 1) * 0.4)
    assert motion.pose.heading_rad == pytest.approx(math.tan(0.2), abs=1e-3)
    assert motion.pose.to_world(2.8) == pytest.approx(2.8)
    assert driven(1, vehicle, speed=1, steering=0.4).curvature == pytest.approx(math.tan(0.2) / 1.4)


def test_a_boat_can_turn_on_the_spot_and_gyro_drift_does_not_turn_a_standing_truck():
    assert driven(2, speed=0, yaw_rate=0.5).pose.heading_rad == pytest.approx(1)
    assert driven(60, speed=0, yaw_rate=0.007).pose.heading_rad == 0
