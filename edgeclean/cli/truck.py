"""Commands that run the daemon."""

import gc
import json
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Optional

import typer
from typing_extensions import Annotated

from edgeclean.cli.common import DEFAULT_CONFIG, Config, Json, Model, network, start_logging, table

if TYPE_CHECKING:
    from edgeclean.daemon.service import Daemon


def _serve(daemon: "Daemon", seconds: Optional[float] = None) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, lambda *_: daemon.stop.set())
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
    sys.setswitchinterval(0.001)  # the control loop gets the interpreter back quickly
    gc.freeze()
    daemon.run()


def run(config: Config = DEFAULT_CONFIG) -> None:
    """Watch the road and command the tools, until stopped."""
    from edgeclean.daemon.service import Daemon
    from edgeclean.profile import Profile

    start_logging()
    _serve(Daemon(Profile.load(config)))


def record(
    out: Annotated[Path, typer.Option(help="A new folder.")],
    config: Config = DEFAULT_CONFIG,
    seconds: Annotated[Optional[float], typer.Option(min=1, help="Stop after this long.")] = None,
    lossless: Annotated[bool, typer.Option("--lossless", help="Keep raw frames, for an exact replay.")] = False,
) -> None:
    """Run as usual, and write a drive folder for `replay`."""
    from edgeclean.daemon.service import Daemon
    from edgeclean.drives.recorder import DriveRecorder
    from edgeclean.profile import Profile

    start_logging()
    profile = Profile.load(config)
    _serve(Daemon(profile, DriveRecorder(profile, out, lossless)), seconds)
    print(f"Recorded to {out}.")


def hand_back(config: Config = DEFAULT_CONFIG) -> None:
    """Clear the enable signal. The service runs this whenever it ends."""
    from edgeclean.bus.dbc import Catalogue
    from edgeclean.bus.encode import Encoder
    from edgeclean.bus.link import Link
    from edgeclean.profile import Profile

    start_logging()
    profile = Profile.load(config)
    frames, link = Encoder(profile, Catalogue(profile.can.dbc)).hand_back(), Link(profile.can, [])
    if frames and link.reopen(0):
        link.send(frames)
        link.close()


def demo(
    out: Annotated[Path, typer.Option(help="Where the picture and the shift log go.")] = Path("demo"),
    boat: Annotated[bool, typer.Option("--boat", help="Collect floating waste instead.")] = False,
    seconds: Annotated[float, typer.Option(min=10, max=3600)] = 40,
) -> None:
    """Run the real daemon on a simulated street."""
    from edgeclean.sim.demo import demo as simulate

    start_logging(quiet=True)
    score = simulate(out, boat, seconds, lambda text: print(text, flush=True))
    print(f"Simulated: {score.headline}, against every tool always on.\nA picture of the run is in {out / 'demo.png'}.")


def bench(
    model: Model = "road",
    seconds: Annotated[float, typer.Option(min=1, max=20, help="For each part.")] = 6,
    paper: Annotated[bool, typer.Option(help="Time the paper's Mini U-Net too.")] = True,
    as_json: Json = False,
) -> None:
    """Time each stage and the whole daemon on this machine."""
    from edgeclean.bench.measure import bench as measure

    start_logging(quiet=True)
    figures = measure(network(model), seconds, paper)
    if as_json:
        return print(json.dumps(figures, indent=2))
    daemon, streets = figures["daemon"], (figures["clean"], figures["leafy"])
    print(f"{figures['backend']}, simulated 1920 x 1200 Bayer frames. Times are in ms.\n")
    rows = (
        [stage.replace("_", " "), *(v for street in streets for v in street[stage].values())] for stage in streets[0]
    )
    table(("stage", "clean: median", "99%", "leafy: median", "99%"), rows)
    print(
        f"\nThe daemon: {daemon['frames_per_s']} frames a second on {daemon['cpu_cores']} cores, in "
        f"{daemon['peak_memory_mb']} MB.\nExposure to command: "
        "{median_ms:.0f} ms, or {p99_ms:.0f} ms at the 99th percentile.".format(**daemon["exposure_to_command"])
    )
    if paper:
        ratios = figures["times_faster"]
        print(
            f"The paper's Mini U-Net alone: {figures['paper']['median_ms']:.0f} ms. That is {ratios['frame']} times "
            f"our frame, and {ratios['outside_network']} times all that is outside our network."
        )
