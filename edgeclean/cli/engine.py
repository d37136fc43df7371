"""`edgeclean engine` and its subcommands."""

from contextlib import closing
from pathlib import Path
from typing import List, Optional

import typer
from typing_extensions import Annotated

from edgeclean.cli.common import group, network
from edgeclean.places import engines_folder

app = group("Build and test TensorRT engines.")
Models = Annotated[
    Optional[List[str]], typer.Argument(help="ONNX files. By default, the shipped road and water models.")
]
Engines = Annotated[Optional[Path], typer.Option(help="The folder of engines.")]
_SHIPPED = ["road", "water"]


@app.command()
def build(
    models: Models = None,
    engines: Engines = None,
    fp32: Annotated[bool, typer.Option("--fp32", help="Full precision, if FP16 disagrees with the reference.")] = False,
) -> None:
    """Build each model's engine on this GPU."""
    from edgeclean.inference.model import model_path
    from edgeclean.inference.trt_build import build_engine

    for model in models or _SHIPPED:
        print(f"Building {model}. This takes minutes on a Jetson.", flush=True)
        path, disagreement = build_engine(model_path(model), engines or engines_folder(), not fp32)
        print(f"Wrote {path}, which is within {disagreement:.2%} of its reference.")


@app.command()
def check(models: Models = None) -> None:
    """Name anything in a model that TensorRT 8.2 rejects. Needs no GPU."""
    from edgeclean.inference.graph import check_for_tensorrt_82
    from edgeclean.inference.model import model_path

    for model in models or _SHIPPED:
        check_for_tensorrt_82(model_path(model))
        print(f"{model} suits TensorRT 8.2.")


@app.command()
def verify(models: Models = None, engines: Engines = None) -> None:
    """The on-board self-test: agreement, latency, power mode and temperature."""
    from edgeclean.inference import jetson
    from edgeclean.inference.backends import open_backend
    from edgeclean.inference.verify import verify as test

    for model in models or _SHIPPED:
        with closing(open_backend(network(model, engines, "tensorrt"))) as backend:
            found = test(backend, 100)
            print(
                f"{model}: {backend.name}, within {found.disagreement:.2%} of its reference, "
                f"{found.median_ms:.1f} ms a frame and {found.worst_ms:.1f} ms at worst."
            )
    mode, celsius = jetson.power_mode(), jetson.temperature_c()
    print(f"Power mode: {mode or 'unknown'}. GPU temperature: {'unknown' if celsius is None else f'{celsius:.0f} °C'}.")
    if mode not in (None, "0"):
        print("`sudo nvpmodel -m 0` selects the fastest mode on a TX2.")
