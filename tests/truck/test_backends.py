"""One suite for every back end, then what is particular to TensorRT."""

import gc
import importlib.util
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import onnx
import pytest

from edgeclean.cli import engine as commands
from edgeclean.errors import BadOutputError, DeviceError, InputError
from edgeclean.inference import jetson
from edgeclean.inference.backends import open_backend
from edgeclean.inference.graph import check_for_tensorrt_82
from edgeclean.inference.model import AGREEMENT, ROAD, WATER
from edgeclean.inference.trt_build import build_engine
from edgeclean.profile import Network
from tests.truck import nvidia_doubles

VERSIONS = ["8.2.1.8", "10.3.0"]
REAL = pytest.param(
    "real", marks=[pytest.mark.gpu, pytest.mark.skipif(not importlib.util.find_spec("pycuda"), reason="no GPU")]
)


@pytest.fixture(params=VERSIONS)
def gpu(request, monkeypatch):
    gpu = nvidia_doubles.Gpu()
    if request.param in VERSIONS:
        monkeypatch.setitem(sys.modules, "tensorrt", nvidia_doubles.tensorrt(gpu, request.param))
        monkeypatch.setitem(sys.modules, "pycuda.driver", nvidia_doubles.pycuda_driver(gpu))
    gpu.kind = request.param
    yield gpu
    gc.collect()
    assert (gpu.violations, gpu.stack, gpu.alive) == ([], [], [])


def opened(folder, model=ROAD, backend="tensorrt"):
    return closing(open_backend(Network(model=model, backend=backend, engines=folder)))


@pytest.mark.parametrize("gpu", ["cpu", *VERSIONS, REAL], indirect=True)
@pytest.mark.parametrize("model", [ROAD, WATER], ids=["road", "water"])
def test_a_back_end_agrees_with_pytorch_on_a_worker_thread_and_reports_bad_output(gpu, model, tmp_path):
    def work():
        with opened(tmp_path, model, "cpu" if gpu.kind == "cpu" else "tensorrt") as backend:
            tensor = backend.info.reference_input()
            assert backend.info.disagreement(backend.infer(-tensor)) > AGREEMENT
            allocations = gpu.allocations
            if gpu.kind != "real":  # a GPU's ReLU may turn NaN into 0
                with pytest.raises(BadOutputError):
                    backend.infer(tensor * 1e38 * np.float32(1.5))
            assert backend.info.disagreement(backend.infer(tensor)) < AGREEMENT and gpu.allocations == allocations

    if gpu.kind != "cpu":
        build_engine(model, tmp_path)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


def test_the_doubles_do_catch_another_thread_and_a_wrong_teardown(gpu, tmp_path):
    build_engine(ROAD, tmp_path)
    with opened(tmp_path) as backend, ThreadPoolExecutor(1) as pool:
        pool.submit(backend.infer, backend.info.reference_input()).result()
        del backend._held["engine"]
    assert "execute with no context current on this thread" in gpu.violations
    assert "ICudaEngine freed before IExecutionContext" in gpu.violations
    gpu.violations.clear()


@pytest.mark.parametrize(
    "step", ["deserialize_cuda_engine", "create_execution_context", "mem_alloc", "execute", "synchronize"]
)
def test_every_refusal_is_an_error_and_the_gpu_is_still_released_in_order(gpu, tmp_path, step):
    build_engine(ROAD, tmp_path)
    gpu.refuse = {step}
    with pytest.raises(DeviceError):
        opened(tmp_path)


def test_a_build_uses_fp16_and_its_cache_and_a_wrong_engine_never_replaces_a_good_one(gpu, tmp_path):
    (tmp_path / f"timing-{gpu.kind}.cache").write_bytes(b"from another GPU")
    build_engine(ROAD, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for gpu.refuse, gpu.spoil, words in (
        ((), lambda output: output + 2, "differs from its reference"),
        ((), lambda output: output * np.nan, "not finite"),
        (("build_serialized_network",), None, "could not build"),
        (("parse",), None, "unsupported node"),
    ):
        with pytest.raises((DeviceError, InputError), match=words):
            build_engine(ROAD, tmp_path, fp16=False)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert [config._flags for config in gpu.configs[:2]] == [["FP16"], []] and gpu.configs[1]._cache


@pytest.mark.parametrize("words", ["stale", "built by TensorRT", "built for Tegra X2", "truncated", "does not exist"])
def test_a_wrong_engine_is_named_with_the_command_that_mends_it(gpu, tmp_path, words):
    model = tmp_path / "mine.onnx"
    shutil.copy(ROAD, model)
    engine = build_engine(model, tmp_path)[0]
    {
        "stale": lambda: shutil.copy(WATER, model),
        "built by TensorRT": lambda: setattr(sys.modules["tensorrt"], "__version__", "8.0.1"),
        "built for Tegra X2": lambda: setattr(gpu, "name", "Orin"),
        "truncated": lambda: engine.write_bytes(engine.read_bytes()[:1000]),
        "does not exist": (tmp_path / "mine.json").unlink,
    }[words]()
    with pytest.raises((DeviceError, InputError), match=f"{words}.*edgeclean engine build"):
        opened(tmp_path, model)


@pytest.fixture
def board(tmp_path, monkeypatch):
    zone = "sys/class/thermal/thermal_zone2"
    files = {
        "etc/nv_tegra_release": "# R32",
        "var/lib/nvpmodel/status": "pmode:0001",
        f"{zone}/type": "GPU-therm",
        f"{zone}/temp": "51500",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(jetson, "ROOT", tmp_path)


def test_a_jetson_never_drops_to_the_cpu_silently(board, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(DeviceError, match="tensorrt cannot be imported by Python"):
        opened(tmp_path, backend="auto")


def test_verify_reports_agreement_latency_power_mode_and_temperature(gpu, board, tmp_path, capsys):
    commands.build(["road"], tmp_path)
    commands.verify(["road"], tmp_path)
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("within 0.00%", "ms a frame", "Power mode: 1", "52 °C", "nvpmodel -m 0"))


def test_the_static_check_passes_the_shipped_models_and_names_what_tensorrt_82_rejects(tmp_path):
    check_for_tensorrt_82(WATER)
    check_for_tensorrt_82(ROAD)
    model = onnx.load(ROAD)
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "HardSwish"
    model.opset_import[0].version, model.graph.input[0].type.tensor_type.elem_type = 17, onnx.TensorProto.UINT8
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, tmp_path / "bad.onnx")
    with pytest.raises(InputError, match=r"opset 17.*no fixed shape.*HardSwish.*UINT8"):
        check_for_tensorrt_82(tmp_path / "bad.onnx")
