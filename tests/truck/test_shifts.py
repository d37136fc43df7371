import csv
import json
from datetime import datetime

import pytest

from edgeclean.core.faults import Cause
from edgeclean.errors import InputError
from edgeclean.shifts.log import ShiftFile, header_line, shift_files
from edgeclean.shifts.report import write_report
from edgeclean.shifts.totals import Totals, read_shift
from edgeclean.sim.truck import example_profile
from tests.truck.cab import cruising


def entry(**changes):
    """Half a minute in which the brushes ran for 6 s and the vacuum for 15 s, at full power."""
    sums = {"distance_m": 100, "working_m": 100, "working_s": 30, "manual_s": 0, "litter": 4, "met": 3}
    tools = [[6, 6, 1, 0, 0], [6, 6, 1, 0, 0], [15, 15, 2, 0, 0]]
    return json.dumps({**sums, "states": {"auto:watching": 30}, "tools": tools, **changes}) + "\n"


def write_shift(folder, lines, started=datetime(2027, 1, 4, 6), quota_mb=1, **changes):
    file = ShiftFile(folder, header_line(example_profile(**changes), started), quota_mb)
    file.append(lines)
    return file.path


def summary(folder, baseline=100, **options):
    return write_report([folder], folder / "report.html", baseline, **options)


def test_savings_follow_the_stated_baseline_and_time_handed_back_saves_nothing(tmp_path):
    write_shift(tmp_path / "a", entry())
    assert [summary(tmp_path / "a", level)["energy_saved"] for level in (100, 50)] == [0.6, 0.2]
    write_shift(tmp_path / "b", entry(manual_s=30, tools=[[0] * 5] * 3))
    assert summary(tmp_path / "b")["energy_saved"] == summary(tmp_path / "b", 50)["wear_saved"] == 0


def test_measured_power_is_labelled_and_is_the_baseline_when_only_listening(tmp_path):
    measured = entry(tools=[[6, 6, 1, 30, 15_000], [6, 6, 1, 30, 15_000], [15, 15, 2, 30, 60_000]])
    write_shift(tmp_path / "auto", measured)
    write_shift(tmp_path / "listening", measured, listen_only=True)
    assert (summary(tmp_path / "auto")["energy"], summary(tmp_path / "auto")["energy_saved"]) == ("measured", 0.5)
    assert summary(tmp_path / "listening")["energy_saved"] == 0.2
    assert "would have been saved" in (tmp_path / "listening/report.html").read_text()


def test_the_ledger_leaves_transit_and_time_switched_off_out_of_the_baseline():
    cab = cruising()
    cab.pilot.ledger.take()
    for change in ({"sight": Cause.DARK}, {"speed_mps": 15}, {"switch": 0}):
        cab.run(10, **change)
    taken = cab.pilot.ledger.take()
    assert taken["working_s"] == pytest.approx(10, abs=0.1) and taken["distance_m"] == pytest.approx(330, abs=1)
    assert taken["tools"][2][:3] == pytest.approx([10, 10, 1], abs=0.1)


def test_a_log_cut_off_at_any_byte_still_opens_with_all_its_whole_lines(tmp_path):
    content = write_shift(tmp_path, entry() * 2).read_bytes()
    for length in range(len(content)):
        for padding in (b"", bytes(9)):
            (tmp_path / "cut").write_bytes(content[:length] + padding)
            shift = read_shift(tmp_path / "cut")
            assert (len(shift.entries) + 1 if shift else 0) - content[:length].count(b"\n") in (0, 1)


def test_shifts_keep_their_order_in_1970_and_the_oldest_make_room(tmp_path):
    for year in (2027, 1970, 1970, 2027, 1970):
        write_shift(tmp_path, entry() * 10, datetime(year, 1, 1), quota_mb=0.008)
    assert [(path.stem[-1], read_shift(path).header["started"]) for path in shift_files(tmp_path)] == [
        ("3", None), ("4", "2027-01-01T00:00:00"), ("5", None),
    ]  # fmt: skip


def test_a_shift_copied_twice_counts_once_and_a_month_can_be_chosen(tmp_path):
    path = write_shift(tmp_path / "truck", entry() * 2)
    (tmp_path / "shift-early-copy.jsonl").write_bytes(path.read_bytes()[: -len(entry())])
    write_shift(tmp_path / "truck", entry(), datetime(2027, 2, 1))
    assert (summary(tmp_path)["distance_m"], summary(tmp_path, month="2027-02")["distance_m"]) == (300, 100)


def test_names_stay_text_in_the_csv(tmp_path):
    tools = [
        {**tool.model_dump(), "name": name, "collects_from": []}
        for tool, name in zip(example_profile().actuators, ["=1+1", "<b>x</b>", 'a,"b'])
    ]
    write_shift(tmp_path, entry(), actuators=tools, name="@truck")
    summary(tmp_path)
    rows = list(csv.DictReader((tmp_path / "report.csv").open(encoding="utf-8-sig")))
    assert [(row["truck"], row["tool"]) for row in rows] == [
        ("'@truck", name) for name in ("'=1+1", "<b>x</b>", 'a,"b')
    ]


def test_a_newer_or_damaged_log_is_named(tmp_path):
    path = write_shift(tmp_path, entry() * 2)
    for old, new, words in ((b'"version": 1', b'"version": 9', "newer edgeclean"), (b"\n{", b"\n?", "line 2")):
        (tmp_path / "bad").write_bytes(path.read_bytes().replace(old, new, 1))
        with pytest.raises(InputError, match=words):
            Totals().add_file(tmp_path / "bad")
