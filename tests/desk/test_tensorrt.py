"""Against NVIDIA's real modules, as far as they work with no GPU."""

import json
import re
import subprocess
import sys

import pytest

from edgeclean.inference.model import ROAD, WATER
from edgeclean.inference.trt_build import serialize
from tests.helpers import ROOT, program
from tests.truck import nvidia_doubles

NAMES = "import json, tensorrt_bindings as t; print(json.dumps({n: dir(v) for n, v in vars(t).items()}))"


@pytest.mark.parametrize("model", [ROAD, WATER], ids=["road", "water"])
def test_the_products_build_code_makes_a_real_engine(model, tmp_path):
    engine, _ = serialize(pytest.importorskip("tensorrt_rtx"), model, tmp_path / "timing.cache")
    assert len(engine) > model.stat().st_size / 4


def real_names(requirement):
    """A binding imports once each library that it needs exists and defines its symbols."""
    folder = ROOT / "build" / requirement.replace("==", "-")
    if not folder.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, requirement], check=True
        )
    binding = next(folder.rglob("tensorrt.so"))
    undefined = subprocess.check_output([program("nm"), "-Du", binding], text=True)
    source = "".join(f"void {name}(){{}}" for name in re.findall(r" U (?!_?Py)(\w+)$", undefined, re.M))
    for library in re.findall(r"NEEDED +(libnv\S+)", subprocess.check_output(["objdump", "-p", binding], text=True)):
        subprocess.run(
            [program("gcc"), "-shared", "-xc", "-", "-o", folder / library], input=source.encode(), check=True
        )
    environment = {"PYTHONPATH": folder, "LD_LIBRARY_PATH": folder}
    return json.loads(subprocess.check_output([sys.executable, "-c", NAMES], env=environment))


@pytest.mark.parametrize(
    ("version", "requirement"),
    [("8.2.1.8", "tensorrt-bindings==8.6.1"), ("10.3.0", "tensorrt-cu13-bindings==10.16.1.11")],
)
def test_every_name_in_a_double_is_in_the_real_binding(version, requirement):
    """No 8.2 binding is published. 8.6 still has all of its interface."""
    real, double = real_names(requirement), nvidia_doubles.tensorrt(nvidia_doubles.Gpu(), version)
    kinds = {name: kind for name, kind in vars(double).items() if not name.startswith("_")}
    for name, kind in kinds.items():
        members = getattr(kind, "__members__", vars(kind))
        assert {member for member in members if not member.startswith("_")} <= set(real[name]), name
    assert len(kinds) >= 10
