"""Each row of the supervisor's table, judged by the CAN frames."""

import can
import numpy as np
import pytest

from edgeclean.bus.j1939 import FIRST_SPN, pgn
from edgeclean.core.faults import Cause, Mode
from edgeclean.sim.truck import decoded
from tests.truck.cab import NOTHING, SILENCE, SWEEP, Cab, cruising

RIVAL_CLAIM = can.Message(arbitration_id=0x18EEFF80, data=bytes(8))
SIGHT = (Cause.BAD_OUTPUT, Cause.FROZEN, Cause.DARK, Cause.DAZZLED, Cause.FOGGED, Cause.COVERED, Cause.KNOCKED)
WELL = {"cut": set(), "switch": 1, "speed_mps": 3.0, "gear": 1, "sight": None, "age_s": 0.05, "outside": ()}
AT_ONCE = [
    (Cause.NO_SWITCH, {"cut": {"switch"}}, SILENCE, Mode.OFF),
    (Cause.NO_SWITCH, {"switch": 2}, SILENCE, Mode.OFF),
    (Cause.SWITCH_OFF, {"switch": 0}, SILENCE, Mode.OFF),
    (Cause.BUS_DOWN, {"outside": (Cause.BUS_DOWN,)}, SILENCE, Mode.FALLBACK),
    (Cause.SPEED_LOST, {"cut": {"speed"}}, SWEEP, Mode.FALLBACK),
    (Cause.SPEED_LOST, {"speed_mps": None}, SWEEP, Mode.FALLBACK),
    (Cause.SPEED_LOST, {"cut": {"gear"}}, SWEEP, Mode.FALLBACK),
    (Cause.REVERSE, {"gear": -1, "sight": None}, NOTHING, Mode.AUTO),
    (Cause.TOO_FAST, {"speed_mps": 9}, NOTHING, Mode.AUTO),
    (Cause.SHORT_STOP, {"speed_mps": 0}, NOTHING, Mode.AUTO),
    (Cause.STEERING_LOST, {"cut": {"steering"}}, SWEEP, Mode.FALLBACK),
    (Cause.LATE, {"age_s": 1.5}, SWEEP, Mode.FALLBACK),
    (Cause.NO_PICTURE, {"cut": {"camera"}}, SWEEP, Mode.FALLBACK),
    *((cause, {"sight": cause}, SWEEP, Mode.FALLBACK) for cause in SIGHT),
]


@pytest.mark.parametrize(("cause", "fault", "wanted", "mode"), AT_ONCE, ids=[row[0].name for row in AT_ONCE])
def test_a_fault_acts_within_half_a_second_and_auto_returns_after_it(cause, fault, wanted, mode):
    cab = cruising()
    assert cab.run(0.5, **fault)[-1] == wanted and (cab.reason, cab.mode) == (cause, mode)
    assert set(cab.run(2)) == {wanted}
    assert cab.run(10, **WELL)[-1] == NOTHING and (cab.reason, cab.mode) == (Cause.WATCHING, Mode.AUTO)


def test_every_row_is_injected():
    elsewhere = {
        Cause.WATCHING,
        Cause.STANDING,
        Cause.NO_SPEED,
        Cause.SPEED_GONE,
        Cause.NO_DIRECTION,
        Cause.ADDRESS_TAKEN,
    }
    assert {row[0] for row in AT_ONCE} | elsewhere == set(Cause)


def test_without_speed_it_sweeps_for_ten_seconds_then_clears_enable_and_falls_silent():
    cab = cruising()
    assert cab.run(9.8, cut={"speed"})[-1] == SWEEP
    assert cab.run(0.2)[-1] == SILENCE and cab.reason is Cause.SPEED_GONE
    cab.run(2)
    sent = [
        (time_s, values) for time_s, message in cab.frames for name, values in [decoded(message)] if name == "Request1"
    ]
    assert sent[-1][0] < 15.2 and [values["Enable"] for _, values in sent[-4:]] == [1, 0, 0, 0]


@pytest.mark.parametrize("before", [{"speed_mps": 0}, {"gear": -1}, {"speed_mps": 9}, {"cut": {"speed"}}])
def test_speed_never_valid_or_last_seen_standing_reversing_or_too_fast_starts_nothing(before):
    cab = Cab()
    cab.run(4, **before)
    assert set(cab.run(12, cut={"speed", "camera"})) == {NOTHING} and cab.reason is Cause.NO_SPEED


def test_running_tools_hold_through_a_short_stop_then_stop_and_nothing_starts_standing():
    cab = cruising()
    cab.run(1, sight=Cause.DARK)
    assert set(cab.run(2.8, speed_mps=0)) == {SWEEP}
    assert cab.run(0.5)[-1] == NOTHING and cab.reason is Cause.STANDING
    assert set(cab.run(5, tool_switches={"Tool1Switch": 2})) == {NOTHING}


def test_brushes_lift_in_reverse_even_when_blind():
    cab = cruising()
    assert cab.run(1, sight=Cause.DARK)[-1] == SWEEP
    assert set(cab.run(1, gear=-1)) == {NOTHING}


def test_with_no_direction_signal_auto_waits_for_the_profile_to_allow_it():
    cab = Cab()
    assert set(cab.run(3, cut={"gear"})) == {SILENCE} and cab.reason is Cause.NO_DIRECTION
    assert Cab(vehicle={"controller_handles_reverse": True}).run(5, cut={"gear"})[-1] == NOTHING


def test_listen_only_sends_nothing_at_all():
    cab = Cab(listen_only=True)
    cab.run(3)
    cab.run(1, sight=Cause.DARK, extra=[RIVAL_CLAIM])
    assert cab.frames == [] and cab.pilot.encoder.hand_back() == []


def test_each_tools_own_switch_wins_at_the_next_tick_even_in_fallback():
    cab = cruising()
    assert cab.run(0.2, tool_switches={"Tool1Switch": 2})[0] == (100, 0, 0)
    assert cab.run(0.2, tool_switches={"Tool1Switch": 0, "Tool2Switch": 1}, sight=Cause.DARK)[0] == (100, 0, 100)
    assert cab.run(0.5, tool_switches={})[-1] == SILENCE


def test_idle_and_dust_levels_are_floors_that_never_start_a_standing_truck():
    tools = [tool.model_dump() for tool in Cab().pilot.profile.actuators]
    tools[0]["dust_percent"], tools[2]["idle_percent"] = 20, 30
    cab = Cab(actuators=tools)
    assert set(cab.run(2, speed_mps=0)) <= {SILENCE, NOTHING}
    assert cab.run(5, speed_mps=3)[-1] == (20, 0, 30)
    assert cab.run(5, speed_mps=0)[-1] == (0, 0, 30)


def test_slow_sources_do_not_flap():
    cab = Cab()
    cab.run(8, every={"speed": 50, "switch": 50, "gear": 50, "camera": 50}, age_s=0.66, speed_mps=1.5)
    cab.frames.clear()
    assert set(cab.run(20)) == {NOTHING}
    assert {values["Mode"] for _, m in cab.frames for name, values in [decoded(m)] if name == "Status"} == {Mode.AUTO}


def test_the_address_is_claimed_first_defended_and_given_up_to_a_lower_name():
    cab = cruising()
    assert cab.frames[0][1].arbitration_id == 0x18EEFF80 and cab.frames[1][0] >= 0.25
    for question in (
        can.Message(arbitration_id=0x18EAFF21, data=b"\0\xee\0"),
        can.Message(arbitration_id=0x18EEFF80, data=b"\xff" * 8),
    ):
        cab.frames.clear()
        assert cab.run(0.04, extra=[question]) == [NOTHING] and cab.frames[0][1].arbitration_id == 0x18EEFF80
    cab.frames.clear()
    cab.run(2, extra=[RIVAL_CLAIM])
    assert [message.arbitration_id for _, message in cab.frames] == [0x18EEFFFE]
    assert cab.pilot.tick(cab.now_s)[0].cause is Cause.ADDRESS_TAKEN


def test_faults_go_out_as_dm1_and_several_as_a_broadcast_transfer():
    def sent(number):
        return [bytes(message.data) for _, message in cab.frames if pgn(message.arbitration_id) == number]

    def spn_and_fmi(code):
        return int.from_bytes(code[:2], "little") | code[2] >> 5 << 16, code[2] & 31

    cab = cruising()
    assert sent(0xFECA)[-1] == bytes.fromhex("00ff00000000ffff")
    cab.run(1.5, sight=Cause.FOGGED)
    assert sent(0xFECA)[-1][0] == 4 and spn_and_fmi(sent(0xFECA)[-1][2:]) == (FIRST_SPN + 19, 2)
    cab.run(1.9, cut={"steering"})
    assert sent(0xEC00)[0] == bytes.fromhex("200a0002ffcafe00")
    data = b"".join(packet[1:] for packet in sent(0xEB00)[:2])
    assert [spn_and_fmi(data[n:]) for n in (2, 6)] == [(FIRST_SPN + 12, 9), (FIRST_SPN + 19, 2)]


@pytest.mark.parametrize("seed", range(8))
def test_promises_hold_over_random_drives_and_faults(seed):
    rng, cab = np.random.default_rng(seed), Cab()
    seen, metres, last, target, ready = [], 0.0, NOTHING, 0.0, np.zeros(3)
    cab.speed_mps = 0.0
    for _ in range(700):  # each round is 0.2 s, and begins with every signal
        if rng.random() < 0.08:
            target, cab.switch = rng.choice([0, 0, 1, 3, 5, 8]), int(rng.random() < 0.85)
            cab.sight = SIGHT[rng.integers(len(SIGHT))] if rng.random() < 0.2 else None
            cab.cut = {name for name in ("camera", "steering") if rng.random() < 0.15}
        cab.speed_mps = float(np.clip(target, cab.speed_mps - 0.4, cab.speed_mps + 0.1))
        if not cab.sight and "camera" not in cab.cut:
            seen.append(metres)
        for request in cab.run(0.2):
            assert cab.switch or request is SILENCE
            levels = np.array(request or NOTHING)
            assert cab.speed_mps > 0.03 or (levels <= last).all()
            working = request is not SILENCE and 0.03 < cab.speed_mps < 5.6
            ready, last, metres = (ready + 0.04) * working, levels, metres + cab.speed_mps * 0.04
            for tool, level, ready_s in zip(cab.pilot.profile.actuators, levels, ready):
                ahead_m = metres + tool.x_m - np.array(seen)
                if ready_s > tool.start_s and not ((ahead_m > 5.2) & (ahead_m < 13.4)).any():
                    assert level == 100
