import numpy as np
import pytest

from edgeclean.sim.route import Route, lay
from tests.helpers import edgeclean, write_drive


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def street():
    route = Route(14, lambda t: np.clip(1.5 * (t - 0.5), 0, 3.5))
    return route, lay(route, np.array([19.0, 19.4, 36.0]), np.array([-1.0, -0.9, 0.1]))


@pytest.fixture(scope="session")
def drive(tmp_path_factory, street):
    folder = tmp_path_factory.mktemp("drive")
    write_drive(folder, *street)
    return folder


@pytest.fixture(scope="session")
def replayed(drive, tmp_path_factory):
    out = tmp_path_factory.mktemp("replayed")
    edgeclean("replay", drive, "--out", out)
    return out
