"""Commands for training. They need the `train` extra."""

import json
import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict, List, Optional, Tuple

import typer
from typing_extensions import Annotated

from edgeclean.cli import common
from edgeclean.errors import InputError

if TYPE_CHECKING:
    from edgeclean.train.recipe import Recipe

Data = Annotated[Path, typer.Argument(help="A COCO .json file, or a folder with images/ beside masks/ or labels/.")]
Steps = Annotated[Optional[int], typer.Option()]
Workers = Annotated[Optional[int], typer.Option(min=0, help="Processes that compose scenes.")]
_PRESETS = "finetune, paper, road, road-mined or teacher; for boxes, water-finetune, water-paper or water."
_NETWORKS = "compact, unet-256, unet-512, unet-1024, lraspp, or float-n, -s, -m, -l or -x."


def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    preset: Annotated[str, typer.Option(help=_PRESETS)] = "finetune",
    network: Annotated[Optional[str], typer.Option(help=_NETWORKS)] = None,
    modules: Annotated[Optional[str], typer.Option(help="For a detector: both, none, lrem, afm or upsample.")] = None,
    steps: Steps = None,
    batch: Annotated[Optional[int], typer.Option()] = None,
    crop: Annotated[Optional[int], typer.Option(help="The side of a training scene, in pixels.")] = None,
    learning_rate: Annotated[Optional[float], typer.Option()] = None,
    reuse: Annotated[Optional[int], typer.Option(help="How often each scene is trained on.")] = None,
    w_dirt: Annotated[Optional[float], typer.Option(help="Use the paper's loss, with this weight.")] = None,
    start_from: Annotated[Optional[Path], typer.Option(help="A run or an exported model.")] = None,
    teacher: Annotated[Optional[Path], typer.Option(help="A run to distil from.")] = None,
    seed: int = 0,
    workers: Workers = None,
) -> None:
    """Train or fine-tune a network."""
    from edgeclean.train.recipe import from_preset

    recipe = from_preset(
        preset, network=network, modules=modules, steps=steps, batch=batch, crop_px=crop, learning_rate=learning_rate,
        reuse=reuse, w_dirt=w_dirt, start_from=start_from, teacher=teacher, seed=seed,
    )  # fmt: skip
    _train(data, recipe, out, workers)
    print(f"Trained. Next: edgeclean export {out} --out model.onnx")


def _train(data: Path, recipe: "Recipe", out: Path, workers: Optional[int]) -> None:
    from edgeclean.train import loop
    from edgeclean.train.networks.store import read_checkpoint
    from edgeclean.train.plots import plot
    from edgeclean.train.tasks import task_for

    spare = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 2
    task = task_for(data, recipe)
    with common.progress("Training", None) as update:
        for step, steps, loss in loop.train(task, recipe, out, max(spare, 0) if workers is None else workers):
            update(completed=step, total=steps, description=f"Training, loss {loss:.3f}")
    if os.environ.get("RANK", "0") == "0":
        plot(out / "loss.png", {"training": list(zip(*read_checkpoint(out)["curve"]))}, "step", "loss")


def export(
    run: Annotated[Path, typer.Argument(help="The --out folder of a training.")],
    out: Annotated[Path, typer.Option(help="The ONNX file.")],
    threshold: Annotated[float, typer.Option(min=0.001, max=0.999)] = 0.5,
    size: Annotated[Optional[Tuple[int, int]], typer.Option(help="The input's height and width.")] = None,
) -> None:
    """Turn a run into an ONNX model that the daemon can use."""
    from edgeclean.train.export import export_run

    print(f"Wrote {out}, which differs from PyTorch by at most {export_run(run, out, threshold, size):.1e}.")


def evaluate(
    data: Data,
    model: Annotated[str, typer.Option(help="A run, an ONNX file, road or water.")] = "road",
    out: Annotated[Path, typer.Option(help="Where the figures and pictures go.")] = Path("evaluation"),
) -> None:
    """Score a model on labelled pictures that it was not trained on."""
    print(json.dumps(_evaluate(data, model, out), indent=2))


def _evaluate(data: Path, model: str, out: Path) -> Dict[str, Any]:
    from edgeclean.inference.backends import open_backend

    if Path(model).is_dir() and model not in ("road", "water"):
        from edgeclean.train.export import export_run

        export_run(Path(model), out / "evaluated.onnx")
        model = str(out / "evaluated.onnx")
    with closing(open_backend(common.network(model))) as backend, common.progress("Scoring", None):
        if backend.info.kind == "detector":
            from edgeclean.train.water import boxes
            from edgeclean.train.water import evaluate as detectors

            return detectors.evaluate(backend, boxes.read_boxed(data), out)
        from edgeclean.train import datasets
        from edgeclean.train import evaluate as segmenters

        return segmenters.evaluate(backend, datasets.read_labelled(data), out)


def sweep(
    data: Data,
    val: Annotated[Path, typer.Option(help="Labelled pictures to score on.")],
    out: Annotated[Path, typer.Option()],
    w_dirt: Annotated[Optional[List[float]], typer.Option(help="Repeat it. By default 1, 5, 13, 31 and 79.")] = None,
    network: Annotated[Optional[str], typer.Option(help=_NETWORKS)] = None,
    steps: Steps = None,
    crop: Annotated[Optional[int], typer.Option()] = None,
    workers: Workers = None,
) -> None:
    """Train the paper's recipe at several values of w_dirt, and compare them."""
    from edgeclean.train.plots import plot
    from edgeclean.train.recipe import from_preset

    if not val.exists():
        raise InputError(f"{val} does not exist. Give labelled pictures that are not in the training set.")
    results = {}
    for weight in w_dirt or (1, 5, 13, 31, 79):
        run = out / f"w_dirt-{weight:g}"
        _train(data, from_preset("paper", w_dirt=weight, network=network, steps=steps, crop_px=crop), run, workers)
        results[f"{weight:g}"] = _evaluate(val, str(run), run)
    keys = ("sensitivity", "specificity", "iou", "dice")
    common.table(("w_dirt", *keys), ([weight, *(found[key] for key in keys)] for weight, found in results.items()))
    points = {f"w_dirt {w}": ([1 - (f["specificity"] or 0)], [f["sensitivity"] or 0]) for w, f in results.items()}
    plot(out / "sweep.png", points, "1 - specificity", "sensitivity")
