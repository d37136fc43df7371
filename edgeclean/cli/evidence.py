"""Commands that work on drives and shift logs."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, List, Optional

import typer
from typing_extensions import Annotated

from edgeclean.cli.common import DriveFolder, progress, savings


def replay(
    folder: DriveFolder,
    out: Annotated[Path, typer.Option(help="Where the results go.")],
    config: Annotated[Optional[Path], typer.Option(help="Use this profile, not the drive's.")] = None,
    video: Annotated[bool, typer.Option("--video", help="Also render the live view to replay.mp4.")] = False,
) -> None:
    """Run the core over a recorded drive."""
    from edgeclean.drives.folder import Drive
    from edgeclean.drives.replay import replay as run
    from edgeclean.drives.video import filming

    drive = Drive(folder, config)
    with ExitStack() as stack:
        update = stack.enter_context(progress("Replaying", 1))
        film = stack.enter_context(filming(out / "replay.mp4")) if video else None

        def watch(*tick: Any) -> None:
            update(completed=drive.share_read)
            if film:
                film(*tick)

        summary = run(drive, out, watch)
        update(completed=1)
    print(savings(summary))
    if not summary["working_s"]:
        print("The sweep switch was never on while driving at sweeping speed, so no tool was requested.")


def report(
    logs: Annotated[List[Path], typer.Argument(help="Folders of shift logs, or replay results.", metavar="LOG_DIR...")],
    out: Annotated[Path, typer.Option(help="The HTML page. The CSV file goes beside it.")],
    baseline: Annotated[float, typer.Option(min=1, max=100, help="The level that drivers use by hand, in %.")] = 100,
    month: Annotated[Optional[str], typer.Option(help="Only this month, as in 2027-01.")] = None,
) -> None:
    """Report on a shift, a month or a fleet."""
    from edgeclean.shifts.report import write_report

    print(savings(write_report(logs, out, baseline, month)))
    print(f"Wrote {out.with_suffix('.html')} and {out.with_suffix('.csv')}.")


def dataset(
    folder: DriveFolder,
    out: Annotated[Path, typer.Option(help="A new folder.")] = Path("dataset"),
    count: Annotated[int, typer.Option(min=1, max=10_000, help="At most this many pictures.")] = 100,
) -> None:
    """Pick a drive's top views that are most worth labelling."""
    from edgeclean.drives.dataset import write_dataset
    from edgeclean.drives.folder import Drive

    with progress("Looking", None) as update:
        written = write_dataset(Drive(folder), out, count, lambda total: update(total=total, advance=1))
    print(f"Wrote {written} top views. Correct the model-labelled masks in {out / 'annotations.json'} before training.")
