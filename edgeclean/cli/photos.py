"""Commands that run a model on pictures."""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

import typer
from typing_extensions import Annotated

from edgeclean.cli.common import Model, network, progress
from edgeclean.errors import InputError


def _check_outputs(paths: List[Path], out: Path) -> None:
    if out.resolve() == paths[0].parent.resolve():
        raise InputError(f"{out} holds the pictures, and they could be overwritten. Choose another folder.")
    stem, count = Counter(path.stem for path in paths).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two pictures in {paths[0].parent} are named {stem}, and would share a result. Rename one.")


def _readable(paths: List[Path], faults: List[str]) -> Iterator[Tuple[Path, Any]]:
    """One bad file does not cost the results of the rest."""
    from edgeclean.parallel import ahead
    from edgeclean.pictures import read_picture

    def read(path: Path) -> Any:
        try:
            return read_picture(path)
        except InputError as error:
            faults.append(str(error))

    with progress("Looking", len(paths)) as update:
        for path, picture in zip(paths, ahead(read, paths, depth=1)):
            if picture is not None:
                yield path, picture
            update(advance=1)


def segment(
    source: Annotated[Path, typer.Argument(help="Pictures from above, near 1 cm a pixel.", metavar="IMAGE_DIR")],
    out: Annotated[Path, typer.Option(help="Where <stem>.png masks go: 0 is clean, 255 is litter.")],
    model: Model = "road",
) -> None:
    """Mark the litter in pictures of a road."""
    from edgeclean.camera.files import pictures_at
    from edgeclean.inference.backends import open_backend
    from edgeclean.pictures import list_pictures, write_picture
    from edgeclean.vision.photos import litter_logits

    paths = pictures_at(source) or list_pictures(source)
    faults: List[str] = []
    _check_outputs(paths, out)
    with closing(open_backend(network(model), "segmenter")) as backend:
        for path, picture in _readable(paths, faults):
            litter = litter_logits(backend, picture) > backend.info.threshold_logit
            write_picture(out / f"{path.stem}.png", litter.view("uint8") * 255)
    print(f"Wrote {len(paths) - len(faults)} masks to {out}.")
    if faults:
        raise InputError("\n".join(faults))


def detect(
    source: Annotated[Path, typer.Argument(help="A folder of pictures, or a video.", metavar="IMAGE_DIR")],
    out: Annotated[Path, typer.Option(help="The JSON file of boxes.")],
    model: Model = "water",
    min_score: Annotated[float, typer.Option(min=0.001, max=0.999, help="Keep boxes above this score.")] = 0.05,
    draw: Annotated[Optional[Path], typer.Option(help="A folder for pictures with the confident boxes drawn.")] = None,
) -> None:
    """Find floating waste in pictures or a video."""
    from edgeclean.camera.files import pictures_at, video_frames
    from edgeclean.files import write_whole
    from edgeclean.inference.backends import open_backend
    from edgeclean.pictures import write_picture
    from edgeclean.vision.boxes import drawn
    from edgeclean.vision.photos import boxes_in

    paths = pictures_at(source)
    faults: List[str] = []
    found: List[Dict[str, Any]] = []
    if out.suffix.lower() != ".json":
        raise InputError(f"--out is {out}. Give a file name that ends in .json.")
    if paths and draw:
        _check_outputs(paths, draw)
    pictures = _readable(paths, faults) if paths else ((source, picture) for picture in video_frames(source))
    with closing(open_backend(network(model), "detector")) as backend:
        for number, (path, picture) in enumerate(pictures):
            boxes, origin = (
                boxes_in(backend, picture, min_score),
                {"file_name": path.name, **({} if paths else {"frame": number})},
            )
            for (left, top, right, bottom), score, kind in zip(
                boxes.corners.tolist(), boxes.scores.tolist(), boxes.classes
            ):
                box = [round(value, 1) for value in (left, top, right - left, bottom - top)]
                found.append({**origin, "bbox": box, "score": round(score, 4), "category": backend.info.classes[kind]})
            if draw:
                write_picture(
                    draw / (f"{path.stem}.jpg" if paths else f"{number:06d}.jpg"), drawn(picture, boxes, backend.info)
                )
    write_whole(out, json.dumps(found) + "\n")
    print(f"Wrote {len(found)} boxes to {out}.")
    if faults:
        raise InputError("\n".join(faults))
