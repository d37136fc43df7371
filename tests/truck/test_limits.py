"""Input past a limit is refused by name, in far less memory than reading it would take."""

import resource
import shutil
import struct
import zlib

import pytest

from tests.helpers import edgeclean


def refusal(folder, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    return edgeclean(*words, code=2, cwd=folder, preexec_fn=cap)


def swell(path):
    with path.open("ab") as file:
        file.truncate(4 * 2**30)  # sparse, so it takes no disk


@pytest.mark.parametrize("name", ["edgeclean.toml", "calibration.json", "frames.csv", "ticks.csv", "frames/000000.jpg"])
def test_a_huge_file_in_a_drive(tmp_path, drive, name):
    shutil.copytree(drive, tmp_path / "drive")
    swell(tmp_path / "drive" / name)
    assert f"{name} is over the limit" in refusal(tmp_path, "replay", "drive", "--out", "out")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("truck.dbc", "init --dbc truck.dbc"),
        ("shift.jsonl", "report . --out report.html"),
        ("road.onnx", "segment one.jpg --model road.onnx --out masks"),
        ("marks.csv", "calibrate --points marks.csv --image one.jpg"),
    ],
)
def test_a_huge_file_on_the_command_line(tmp_path, drive, name, command):
    shutil.copy(drive / "frames/000000.jpg", tmp_path / "one.jpg")
    swell(tmp_path / name)
    assert f"{name} is over the limit" in refusal(tmp_path, *command.split())


def test_a_small_file_that_claims_900_megapixels(tmp_path):
    chunks = [
        b"IHDR" + struct.pack(">2I5B", 30_000, 30_000, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(99)),
        b"IEND",
    ]
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (tmp_path / "wide.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    assert "over 100 megapixels" in refusal(tmp_path, "segment", "wide.png", "--out", "masks")
