"""Files as people really save them."""

import numpy as np
import pytest

from edgeclean.errors import InputError
from edgeclean.fitting.marks import read_marks
from edgeclean.fitting.starter import starter_profile, suggestions
from edgeclean.pilot import Pilot
from edgeclean.profile import Profile
from tests.helpers import ROOT, edgeclean
from tests.truck.test_bus import MAKER

PROFILE = starter_profile(ROOT, None)
MARKS = "u_px,v_px,x_m,y_m\n10.5,20,8.25,-1.5\n30,40.5,9,1\n"


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    return tmp_path / "file"


@pytest.mark.parametrize(
    "text",
    [
        MARKS.replace(",", ";").replace(".", ","),
        MARKS.replace(",", "\t"),
        "\ufeff" + MARKS.replace("\n", "\r\n"),
        "Marks; truck 7\n\n" + MARKS.upper().replace("\n", "\n,,,\n"),
        MARKS.replace(",", " , ").replace("u_px", "u (px)"),
        'y_m,x_m,v_px,u_px,note\n"-1,5","8,25",20,"10,5",kerb\n1,9,40.5,30,\n',
    ],
)
def test_a_table_from_a_spreadsheet_reads_as_a_clean_one(tmp_path, text):
    marks = read_marks(saved(tmp_path, text))
    assert np.hstack([marks.pixels, marks.ground_m]).tolist() == [[10.5, 20, 8.25, -1.5], [30, 40.5, 9, 1]]


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [
        (MARKS.replace(".", ","), "utf-8", "line 2.*decimal commas"),
        (MARKS.replace("8.25", "8.25 m"), "utf-8", "line 2: x_m"),
        (MARKS.replace("9,", "nan,"), "utf-8", "line 3: x_m"),
        (MARKS.replace("x_m", "x_cm"), "utf-8", "no header"),
        (MARKS, "utf-16", "UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, encoding, words):
    with pytest.raises(InputError, match=words):
        read_marks(saved(tmp_path, text, encoding))


def test_a_profile_in_other_letter_case_with_a_byte_order_mark_is_the_same_profile(tmp_path):
    other = "\ufeff" + PROFILE.replace("x_m =", "X_M =").replace("[vehicle]", "[Vehicle]").replace('"front"', '"Front"')
    assert Profile.load(saved(tmp_path, other.replace("\n", "\r\n"))) == Profile.load(saved(tmp_path, PROFILE))


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("wheelbase_m", "wheelbase", "vehicle.wheelbase: there is no such key"),
        ("start_s = 1.5", "start_s = -1", r"actuators\[3\].start_s"),
        ("= 2.8", "= 2,8", "decimals with a point"),
        ("= 2.8", "= nan", "vehicle.wheelbase_m"),
        ('["left_brush", ', '["left", ', "collects_from 'left'"),
        ("version = 1", "version = 2", "newer edgeclean"),
    ],
)
def test_a_bad_profile_is_refused_by_name(tmp_path, right, wrong, words):
    with pytest.raises(InputError, match=words):
        Profile.load(saved(tmp_path, PROFILE.replace(right, wrong)))


def test_init_suggests_signals_listens_only_and_never_overwrites(tmp_path):
    (tmp_path / "a b.dbc").write_text(MAKER.replace("Angle", "SteeringAngle"), "utf-8")
    edgeclean("init", "--dbc", "a b.dbc", cwd=tmp_path)
    profile = Profile.load(tmp_path / "edgeclean.toml")
    assert (profile.listen_only, profile.can.speed, profile.can.steering) == (
        True,
        "Drive.Speed",
        "Drive.SteeringAngle",
    )
    assert Pilot(profile) and suggestions(tmp_path / "a b.dbc")["yaw_rate"] == []
    assert "already exists" in edgeclean("init", cwd=tmp_path, code=2)


@pytest.mark.parametrize("path", sorted((ROOT / "calibration").glob("*.toml")), ids=lambda path: path.name)
def test_the_example_profiles_work(path):
    assert Pilot(Profile.load(path)).tick(0)[0].percents[0] == 0
