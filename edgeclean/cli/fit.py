"""Commands for fitting, apart from `calibrate`."""

from pathlib import Path
from typing import Optional, Tuple

import typer
from typing_extensions import Annotated

from edgeclean.cli.common import DEFAULT_CONFIG, Config, table
from edgeclean.errors import InputError


def init(
    out: Annotated[Path, typer.Option(help="The profile to write.")] = Path("edgeclean.toml"),
    dbc: Annotated[Optional[Path], typer.Option(help="The maker's DBC file, to suggest signals from.")] = None,
    boat: Annotated[bool, typer.Option("--boat", help="For a boat with a collector.")] = False,
) -> None:
    """Write a first profile, in listen-only mode."""
    from edgeclean.files import write_whole
    from edgeclean.fitting.starter import starter_profile

    if out.exists():
        raise InputError(f"{out} already exists. Move it away, or choose another --out.")
    if boat and dbc:
        raise InputError("Signals are suggested for trucks only. Leave --dbc out, and name the boat's signals by hand.")
    write_whole(out, starter_profile(out, dbc, boat))
    print(
        f"Wrote {out}. Put in your own measurements and check its signals, then run `edgeclean doctor --config {out}`."
    )


def doctor(
    config: Config = DEFAULT_CONFIG,
    seconds: Annotated[float, typer.Option(min=0.2, max=600, help="How long to listen to the bus.")] = 3,
) -> None:
    """Check the profile, camera, network and CAN signals. Sends nothing."""
    from edgeclean.fitting.doctor import examine

    checks = list(examine(config, seconds))
    table(("check", "result", "detail"), checks)
    if any(check.state == "FAIL" for check in checks):
        raise typer.Exit(1)


def plan_camera(
    near: Annotated[float, typer.Option(help="Metres from the camera to the nearest ground in view.")] = 6,
    far: Annotated[float, typer.Option(help="Metres to the farthest.")] = 13,
    height: Annotated[float, typer.Option(help="The camera's height, in metres.")] = 3,
    width: Annotated[float, typer.Option(help="Metres in view across the near edge.")] = 3,
    speed: Annotated[float, typer.Option(min=0.1, help="Top sweeping speed, in m/s.")] = 5,
    camera_x: Annotated[float, typer.Option(help="Metres from the rear axle forward to the camera.")] = 3,
    pixel_um: Annotated[float, typer.Option(help="The sensor's pixel size, in micrometres.")] = 5.86,
    pixels: Annotated[Tuple[int, int], typer.Option(help="The sensor's width and height.")] = (1920, 1200),
    latency: Annotated[float, typer.Option(min=0, help="Seconds from exposure to command.")] = 0.1,
    config: Annotated[Optional[Path], typer.Option(help="Take the tools from this profile.")] = None,
    out: Annotated[Path, typer.Option(help="The drawing.")] = Path("camera-plan.png"),
) -> None:
    """Choose a lens and a place for the camera."""
    from edgeclean.fitting.camera_plan import CameraPlan, draw
    from edgeclean.pictures import write_picture
    from edgeclean.profile import Profile
    from edgeclean.sim.truck import example_profile

    plan = CameraPlan(near, far, height, width, camera_x, pixel_um, pixels)
    tools = (Profile.load(config) if config else example_profile()).actuators
    radius_m, seen_m = plan.tightest_bend_m(tools), plan.used_far_m - near
    rows = [
        ("Angle of view", f"{plan.horizontal_deg:.0f}° across, {plan.vertical_deg:.0f}° up and down"),
        ("Focal length", f"{plan.focal_px * pixel_um / 1000:.1f} mm or shorter, tilted {plan.tilt_deg:.1f}° down"),
        *(
            (f"One pixel at {at:g} m", "{:.2f} cm across, {:.2f} cm along".format(*plan.pixel_cm(at)))
            for at in (near, far)
        ),
        ("Coverage", f"{seen_m:.1f} m a frame, so at least {speed / seen_m:.2f} frames a second at {speed:g} m/s"),
        ("Longest latency", f"{near / speed:.2f} s by the paper's rule, which allows no start time"),
        ("Longest exposure", f"{10_000 / speed:.0f} µs for 1 cm of blur"),
        *((f"Top speed, {t.name}", f"{plan.top_speed_mps(t, latency):.1f} m/s to be ready in time") for t in tools),
        (
            "Tightest bend",
            f"{radius_m:.0f} m radius; on tighter ones it sweeps" if radius_m else "none: the view is too narrow",
        ),
    ]
    table(("figure", "value"), rows)
    write_picture(out, draw(plan, tools))
    print(f"The drawing is in {out}." + ("" if config else " The tools are the example's; give --config for your own."))
