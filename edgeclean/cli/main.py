"""The `edgeclean` command."""

from __future__ import annotations

import sys

import typer
from typing_extensions import Annotated

from edgeclean import __version__
from edgeclean.cli import calibrate, engine, evidence, fit, photos, training, truck
from edgeclean.cli.common import group
from edgeclean.errors import EdgecleanError, InputError

_EXTRAS = {
    "torch": "train",
    "matplotlib": "train",
    "pycocotools": "train",
    "timm": "pretrained",
    "torchvision": "pretrained",
}

app = group("Runs a road sweeper's brushes and vacuum only where its camera has seen litter.")
for command in (
    truck.demo, fit.init, fit.plan_camera, fit.doctor, truck.run, truck.record, truck.hand_back, truck.bench,
    evidence.replay, evidence.report, evidence.dataset, photos.segment, photos.detect,
    training.train, training.export, training.sweep,
):  # fmt: skip
    app.command()(command)
app.command("eval")(training.evaluate)
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(engine.app, name="engine")


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if version or not context.invoked_subcommand:
        print(f"edgeclean {__version__}" if version else context.get_help())
        raise typer.Exit()


def main() -> None:
    """Exits with 2 for bad input, which trying again cannot mend, and 1 for any other failure."""
    try:
        return app(prog_name="edgeclean")
    except EdgecleanError as error:
        message, code = str(error), 2 if isinstance(error, InputError) else 1
    except OSError as error:
        message, code = f"{error}. Check the path, its permissions and the free space.", 1
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        message, code = f"This needs {error.name}. Run `pip install '.[{_EXTRAS[error.name]}]'` in the checkout.", 1
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)
