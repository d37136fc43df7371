"""Files that users have stored. They are never rewritten: every later release must open them."""

import pytest

from edgeclean.drives.folder import Drive
from edgeclean.drives.replay import replay
from edgeclean.inference import engines
from edgeclean.inference.cpu import OnnxRuntimeBackend
from edgeclean.inference.verify import verify
from edgeclean.schema import load_json
from edgeclean.shifts.report import write_report
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.lens import Lens
from tests.helpers import ROOT

V1 = ROOT / "tests/formats/v1"


def test_a_version_1_recording_opens_with_its_profile_calibration_and_lens(tmp_path):
    summary = replay(Drive(V1 / "drive"), tmp_path)
    assert (summary["frames"], summary["distance_m"]) == (1, pytest.approx(0.4))
    assert Calibration.load(V1 / "drive/calibration.json").lens == load_json(Lens, V1 / "lens.json", "")


def test_a_version_1_shift_log_opens(tmp_path):
    assert write_report([V1], tmp_path / "report.html", 100)["energy_saved"] == 0.6


def test_a_version_1_model_and_engine_record_open():
    backend = OnnxRuntimeBackend(V1 / "model.onnx")
    assert backend.info.threshold == 0.6 and verify(backend, 1).disagreement < 1e-3
    assert engines.fetch(V1, V1 / "model.onnx", "8.2.1.8", "TX2")[0] == b"engine"
