"""`edgeclean calibrate` and its subcommands."""

import json
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, Callable, Optional

import typer
from typing_extensions import Annotated

from edgeclean.cli.common import DEFAULT_CONFIG, DriveFolder, Json, group, progress, table
from edgeclean.errors import InputError

app = group("Find where each pixel lies on the ground: from a points file, printed markers, or clicks in a browser.")
_SECTIONS = {"delay_s": "camera", "speed_scale": "vehicle", "steering_zero_deg": "vehicle", "steering_ratio": "vehicle"}


@app.callback(invoke_without_command=True)
def ground(
    context: typer.Context,
    points: Annotated[Optional[Path], typer.Option(help="A CSV file of u_px,v_px,x_m,y_m.")] = None,
    markers: Annotated[Optional[Path], typer.Option(help="A CSV file of id,x_m,y_m for printed markers.")] = None,
    image: Annotated[Optional[Path], typer.Option(help="A saved frame. Without it the camera takes one.")] = None,
    config: Annotated[Optional[Path], typer.Option(help="The profile that names the camera.")] = None,
    lens: Annotated[Optional[Path], typer.Option(help="A file from `calibrate lens`.")] = None,
    out: Annotated[Optional[Path], typer.Option(help="By default the profile's calibration.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the page, on loopback.")] = 8751,
) -> None:
    if context.invoked_subcommand:
        return
    from edgeclean.camera.frame import to_bgr
    from edgeclean.camera.sources import sample_frames
    from edgeclean.fitting.markers import find_marks
    from edgeclean.fitting.marks import fit_marks, read_marks, save
    from edgeclean.pictures import read_picture
    from edgeclean.profile import Profile
    from edgeclean.schema import load_json
    from edgeclean.vision.lens import Lens

    if points and markers:
        raise InputError("Give --points or --markers, not both.")
    if not (image or config or DEFAULT_CONFIG.exists()):
        raise InputError("There is no frame to calibrate on. Give --image, or a --config that names the camera.")
    profile = Profile.load(config or DEFAULT_CONFIG) if config or not image else None
    target = out or (profile.calibration if profile else Path("calibration.json"))
    if target.suffix.lower() != ".json":
        raise InputError(f"--out is {target}. Give a file name that ends in .json.")
    optics = load_json(Lens, lens, "Make it with `edgeclean calibrate lens`.") if lens else None

    def take() -> Any:
        if image or not profile:
            return read_picture(image or Path())
        frame = sample_frames(profile.camera, 10)[-1]
        return to_bgr(frame.pixels, frame.layout)

    if not (points or markers):
        return _click(take, optics, target, port)
    picture = take()
    marks, missing = find_marks(markers, picture) if markers else (read_marks(points or Path()), [])
    fit = fit_marks(marks, picture.shape, optics)
    preview = save(fit, marks, picture, target)
    errors = ("unchecked" if error is None else f"{error:.1f} cm" for error in fit.errors_cm)
    table(("mark", "error when left out"), zip(map(marks.describe, range(len(marks.names))), errors))
    if missing:
        print(f"Not found, and not used: markers {', '.join(map(str, missing))}.")
    print(f"{fit.verdict}\nSaved {target}. In {preview}, each mark should be in its ring, and the kerb straight.")


def _click(take: Callable[[], Any], lens: Any, out: Path, port: int) -> None:
    from edgeclean.fitting.page import MarkingPage
    from edgeclean.web.server import serving

    done = threading.Event()

    def saved(fit: Any) -> None:
        print(f"{fit.verdict}\nSaved {out}.")
        done.set()

    with serving("127.0.0.1", port, MarkingPage(take, lens, out, saved).routes()) as address:
        number = address.split(":")[-1].strip("/")
        print(f"Open {address}\nFrom a laptop, first run: ssh -L {number}:127.0.0.1:{number} USER@BOARD", flush=True)
        done.wait()
        time.sleep(0.5)  # the page's answer is still on its way


@app.command("lens")
def lens_(
    photos: Annotated[Path, typer.Argument(help="A folder of chessboard photos.")],
    corners: Annotated[str, typer.Option(help="Inner corners, across and down.")] = "9x6",
    out: Annotated[Path, typer.Option()] = Path("lens.json"),
) -> None:
    """Measure the lens's distortion."""
    from edgeclean.files import write_whole
    from edgeclean.pictures import list_pictures
    from edgeclean.vision.lens import fit_lens

    across, _, down = corners.lower().replace("×", "x").replace(" ", "").partition("x")
    if not all(side.isdecimal() and 3 <= int(side) <= 50 for side in (across, down)):
        raise InputError(f"--corners is {corners!r}. Write it as in 9x6, with each number from 3 to 50.")
    paths = list_pictures(photos)
    lens = fit_lens(paths, (int(across), int(down)))
    write_whole(out, lens.model_dump_json(indent=2) + "\n")
    print(
        f"Focal length {lens.focal_px[0]:.1f} px, error {lens.error_px:.2f} px, {lens.boards} of {len(paths)} photos."
    )
    print(f"Saved {out}. Now run `edgeclean calibrate --lens {out}`.")


@app.command("drive")
def drive_(
    folder: DriveFolder,
    out: Annotated[Optional[Path], typer.Option(help="Write the calibration, with the pitch corrected, here.")] = None,
    as_json: Json = False,
) -> None:
    """Find the errors of speed, steering, delay and pitch from a recorded drive."""
    from edgeclean.drives.folder import Drive
    from edgeclean.fitting.drive import MOST_FRAMES, calibrate_drive

    drive = Drive(folder)
    with progress("Following the road", min(len(drive.shots), MOST_FRAMES)) as update:
        findings, calibration = calibrate_drive(drive, lambda: update(advance=1))
    if out and not findings["pitch_deg"].advice:
        calibration.save(out)
    if as_json:
        return print(json.dumps({key: asdict(finding) for key, finding in findings.items()}, indent=2))
    rows = []
    for key, found in findings.items():
        use = f"set {key} = {found.value:.3f} under [{_SECTIONS[key]}]" if key in _SECTIONS else None
        use = use or (f"folded into {out}" if out else "give --out to fold it into the calibration")
        shown = "this drive cannot tell" if found.advice else f"{found.value:.3f} ± {found.spread:.3f}"
        rows.append((key, shown, found.advice or use))
    table(("quantity", "value", "next step"), rows)
    print(f"The bus reads {1 / findings['speed_scale'].value - 1:+.1%} against the road.")


@app.command()
def sheets(out: Annotated[Path, typer.Option()] = Path("markers")) -> None:
    """Write the marker sheets, to print on A3."""
    from edgeclean.files import write_whole
    from edgeclean.fitting.markers import SHEETS, sheet_svg

    for number in range(SHEETS):
        write_whole(out / f"marker-{number}.svg", sheet_svg(number))
    print(f"Wrote {SHEETS} sheets to {out}.")
