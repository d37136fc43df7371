"""What the commands share."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Sequence

import typer
from typing_extensions import Annotated

from edgeclean.places import PROFILE

if TYPE_CHECKING:
    from edgeclean.profile import Network

Config = Annotated[Path, typer.Option(help="The truck's profile.")]
DEFAULT_CONFIG = PROFILE
DriveFolder = Annotated[Path, typer.Argument(help="A drive folder, as `record` writes.", metavar="DRIVE")]
Model = Annotated[str, typer.Option(help="An ONNX file, or a shipped model: road or water.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def network(model: str, engines: Path | None = None, backend: str = "auto") -> Network:
    from edgeclean.profile import Network

    return Network.model_validate({"model": model, "engines": engines, "backend": backend})


@contextmanager
def progress(label: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Yields a function that takes rich's `advance`, `completed`, `total` and `description`."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), refresh_per_second=3, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda **change: bar.update(task, **change)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table

    shown = Table(*header, box=None, pad_edge=False)
    for column in shown.columns:
        column.overflow = "fold"
    for row in rows:
        shown.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 300).print(shown)


def start_logging(quiet: bool = False) -> None:
    import structlog

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.LogfmtRenderer(key_order=["level", "event"]),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(40 if quiet else 20),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def savings(summary: dict[str, Any]) -> str:
    verb = "would have met" if summary["listening_s"] else "met"
    return (
        f"{summary['distance_m']:,.1f} m driven. {summary['litter_met']:,} of {summary['litter_seen']:,} patches of "
        f"litter seen {verb} a running tool, with {summary['energy_saved']:.0%} of the energy saved "
        f"({summary['energy']}, against every tool at {summary['baseline_percent']:.0f}%)."
    )
