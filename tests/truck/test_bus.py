import time

import can
import pytest

from edgeclean.bus.dbc import DEFAULT_DBC, Catalogue, load
from edgeclean.bus.decode import Decoder
from edgeclean.bus.link import Link
from edgeclean.core.faults import Cause
from edgeclean.errors import InputError
from edgeclean.fitting.starter import suggestions
from edgeclean.pilot import Pilot
from edgeclean.sim.truck import decoded, example_profile
from tests.truck.cab import Cab

MAKER = """VERSION ""
BU_: A
BO_ 180 Drive: 8 A
 SG_ Speed : 7|16@0+ (0.01,0) [0|0] "mph" A
 SG_ Angle : 23|12@0+ (0.5,0) [0|0] "°" A
 SG_ Sign : 27|1@0+ (1,0) [0|1] "" A
 SG_ Lever : 39|3@0+ (1,0) [0|7] "" A
 SG_ Sweep : 47|1@0+ (1,0) [0|1] "" A
 SG_ Odd : 55|8@0+ (1,0) [0|0] "furlongs" A
BO_ 512 Body: 4 A
 SG_ Brush : 0|8@1+ (2,0) [0|500] "rpm" A
 SG_ Fan : 8|1@1+ (1,0) [0|1] "" A
 SG_ Alive : 16|2@1+ (1,0) [0|3] "" A
VAL_ 180 Lever 0 "P" 1 "R" 2 "N" 3 "D" 7 "Invalid" ;
"""
TOOL = {"x_m": 2, "y_m": 0, "width_m": 1, "start_s": 1, "power_w": 1}


def heard(decoder, text, time_s=0.0):
    name, data = text.split("#")
    message = can.Message(arbitration_id=int(name, 16), is_extended_id=len(name) > 3, data=bytes.fromhex(data))
    return {reading.name: reading.value for reading in decoder.decode(message, time_s)}


@pytest.fixture
def decoder():
    return Decoder(example_profile(), Catalogue(None))


@pytest.fixture
def maker(tmp_path):
    def profile(encoding="utf-8-sig", **changes):
        (tmp_path / "maker.dbc").write_text(MAKER, encoding)
        names = {
            "speed": "Drive.Speed",
            "steering": "drive.angle",
            "steering_sign": "Drive.Sign",
            "gear": "Drive.Lever",
        }
        names.update(dbc=tmp_path / "maker.dbc", sweep_switch="Drive.Sweep", counter="Body.Alive")
        tools = [
            {**TOOL, "name": "a", "signal": "Body.Brush", "full_scale": 300},
            {**TOOL, "name": "b", "signal": "Body.Fan"},
        ]
        return example_profile(can={**names, **changes}, actuators=tools)

    return profile


@pytest.mark.parametrize("name", ["18FEF100", "0CFEF100", "18FEF1FE"])
def test_j1939_matches_by_pgn_whatever_the_priority_or_sender(decoder, name):
    assert heard(decoder, f"{name}#00B3570000000000") == {"speed": pytest.approx(87.699 / 3.6, abs=1e-3)}


@pytest.mark.parametrize(
    "frame", ["18FEF100#00FFFE", "18FEF100#00FFFF", "18FEF100#0000FB", "18FEF100#00", "0F1#001000"]
)
def test_errors_gaps_and_short_frames_are_never_measurements(decoder, frame):
    assert heard(decoder, frame) == {}


def test_a_second_sender_is_followed_only_once_the_first_is_silent(decoder):
    for step in range(3):
        assert heard(decoder, "18FEF100#000010", step / 10)
    assert not heard(decoder, "18FEF131#000020", 0.25)
    assert heard(decoder, "18FEF131#000020", 0.6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_makers_dbc_gives_its_own_units_signs_and_gear_names(maker, encoding):
    decoder = Pilot(maker(encoding)).decoder
    wanted = {"speed": 4.4704, "steering": -0.5236, "gear": -1, "sweep_switch": 1}
    assert heard(decoder, "0B4#03E803C820800000") == pytest.approx(wanted, abs=1e-4)
    assert "gear" not in heard(decoder, "0B4#03E803C8E0800000")


def test_a_gear_signal_that_cannot_show_reverse_is_neither_believed_nor_suggested(maker, tmp_path):
    profile, path = maker(gear="Drive.Gear"), tmp_path / "maker.dbc"
    path.write_text(MAKER.replace("Lever", "Gear"), "utf-8")
    assert suggestions(path)["gear"] == ["Drive.Gear"]
    path.write_text(MAKER.replace("Lever", "Gear").replace('1 "R" ', ""), "utf-8")
    assert suggestions(path)["gear"] == [] and "gear" not in heard(Pilot(profile).decoder, "0B4#03E803C820800000")


def test_a_sign_bit_named_after_its_signal_is_found_by_itself(maker, tmp_path):
    profile = maker(steering_sign=None)
    (tmp_path / "maker.dbc").write_text(MAKER.replace("SG_ Sign", "SG_ VZ_Angle"), "utf-8")
    assert heard(Pilot(profile).decoder, "0B4#03E803C820800000")["steering"] < 0


def test_a_makers_requests_are_scaled_counted_and_alone_on_the_bus(maker):
    pilot, sent = Pilot(maker()), []
    for tick in range(6):
        pilot.hear(
            can.Message(arbitration_id=0xB4, is_extended_id=False, data=bytes.fromhex("03E8000060800000")), tick / 25
        )
        sent += pilot.tick(tick / 25)[1]
    assert [(m.arbitration_id, bytes(m.data)) for m in sent] == [(512, bytes([150, 1, n % 4, 0])) for n in range(6)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"speed": "Drive.Sped"}, "Did you mean Drive.Speed"),
        ({"speed": "Drive.Odd"}, "furlongs"),
        ({"enable": "Body.Fan"}, "two jobs"),
    ],
)
def test_a_wrong_signal_is_refused_by_name(maker, change, words):
    with pytest.raises(InputError, match=words):
        Pilot(maker(**change))


def test_a_unit_can_be_given_in_the_profile(maker):
    decoder = Pilot(maker(speed="Drive.Odd", units={"Drive.Odd": "km/h"})).decoder
    assert heard(decoder, "0B4#0000000000002400")["speed"] == pytest.approx(10)


def test_a_broken_dbc_is_refused_with_its_line(tmp_path):
    (tmp_path / "bad.dbc").write_text(MAKER.replace("BO_ 512 Body", "BO_ 512 5Body"), "utf-8")
    with pytest.raises(InputError, match=r"bad\.dbc.*line 10"):
        load(tmp_path / "bad.dbc")


def test_twelve_tools_take_the_default_slots_in_order_with_a_counter_on_each_message():
    cab = Cab(actuators=[{**TOOL, "name": str(n), "sweep_percent": 52 + 4 * n} for n in range(12)])
    cab.run(2, sight=Cause.DARK)
    second = [values for _, message in cab.frames for name, values in [decoded(message)] if name == "Request2"]
    assert [second[-1][f"Tool{n}"] for n in range(7, 13)] == [76, 80, 84, 88, 92, 96]
    assert [values["Counter"] for values in second] == [n % 16 for n in range(len(second))]


def test_the_default_dbc_names_every_reason():
    names = load(DEFAULT_DBC).get_message_by_name("Status").get_signal_by_name("Reason").choices
    assert {code: str(name).upper() for code, name in names.items()} == {c.code: c.name.replace("_", "") for c in Cause}


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_wall_clock_step_cannot_make_a_frame_old_or_early(monkeypatch, step_s):
    link, before_s = Link(example_profile(can={"interface": "virtual", "channel": "clock"}).can, []), time.monotonic()
    link.reopen(0)
    list(link.receive())
    with can.Bus("clock", "virtual") as other:
        other.send(can.Message(arbitration_id=1))
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + step_s)
    (frame,) = link.receive()
    link.close()
    assert before_s <= frame.timestamp <= time.monotonic()


def test_other_traffic_never_holds_a_wanted_frame_back(decoder):
    link = Link(example_profile(can={"interface": "virtual", "channel": "busy"}).can, decoder.filters())
    link.reopen(0)
    with can.Bus("busy", "virtual") as other:
        for number in [0x18F10000] * 80 + [0x18FEF100]:
            other.send(can.Message(arbitration_id=number, data=bytes(8)))
    assert [frame.arbitration_id for frame in link.receive()] == [0x18FEF100]
    link.close()
