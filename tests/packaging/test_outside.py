"""edgeclean as a user installs it, away from the checkout and without PyTorch."""

import subprocess
import sys

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs(tmp_path, source):
    def run(*words):
        return subprocess.run(words, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "uv", "build", "--quiet", ROOT, "--out-dir", "dist")
        package = next(tmp_path.glob("dist/*.whl"))
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", "venv/bin/python", package)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    boat = ["--boat"] * (source == "git")
    assert "pieces collected" in run("venv/bin/edgeclean", "demo", "--seconds", "15", *boat)
    assert (tmp_path / "demo/demo.png").stat().st_size > 50_000
    assert "energy saved" in run("venv/bin/edgeclean", "report", "demo", "--out", "report.html")
