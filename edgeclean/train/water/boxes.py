"""Pictures with boxes, from COCO JSON, Pascal VOC or YOLO text labels."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from edgeclean.errors import InputError
from edgeclean.files import limited, read_text
from edgeclean.pictures import list_pictures, read_picture
from edgeclean.train.datasets import coco_picture_path, read_coco

_LAYOUTS = (
    "Give a COCO .json file, or a folder with images/ (or JPEGImages/) beside labels/ (or Annotations/), "
    "which holds an .xml or .txt file for each picture."
)


@dataclass(frozen=True)
class Boxed:
    path: Path
    boxes: np.ndarray
    """[count, (left, top, right, bottom)] in pixels."""
    names: list[str]


def read_boxed(source: Path) -> list[Boxed]:
    if source.is_dir():
        return _read_folder(source)
    found = []
    for image, notes in read_coco(source):
        try:
            boxes = np.array([note["bbox"] for note in notes], float).reshape(len(notes), 4)
        except (KeyError, ValueError):
            raise InputError(f"{source}: {image['file_name']} has a label with no bbox. Export with boxes.") from None
        boxes[:, 2:] += boxes[:, :2]
        found.append(Boxed(coco_picture_path(source, image), boxes, [note["category"]["name"] for note in notes]))
    return found


def class_names(pictures: list[Boxed]) -> tuple[str, ...]:
    return tuple(sorted({name for picture in pictures for name in picture.names}))


def _read_folder(root: Path) -> list[Boxed]:
    children = {child.name.lower(): child for child in root.iterdir()}
    images = children.get("images") or children.get("jpegimages")
    labels = children.get("labels") or children.get("annotations")
    if images is None or labels is None:
        raise InputError(f"{root} is not a labelled set. {_LAYOUTS}")
    files = {path.stem.lower(): path for path in labels.iterdir() if path.suffix.lower() in (".xml", ".txt")}
    listing = children.get("classes.txt") or files.get("classes")
    classes = _lines(listing) if listing else []
    found = []
    for path in list_pictures(images):
        label = files.get(path.stem.lower())
        try:
            rows = (
                [] if label is None else _voc(label) if label.suffix.lower() == ".xml" else _yolo(label, path, classes)
            )
        except (ValueError, IndexError, ElementTree.ParseError) as error:
            raise InputError(f"{label} cannot be read as labels ({error}). Export it again.") from None
        found.append(Boxed(path, np.array([box for _, box in rows]).reshape(-1, 4), [name for name, _ in rows]))
    if not any(picture.names for picture in found):
        raise InputError(f"No picture in {images} has a box in {labels}. {_LAYOUTS}")
    return found


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def _voc(path: Path) -> list[tuple[str, list[float]]]:
    corners = ("xmin", "ymin", "xmax", "ymax")
    return [
        (item.findtext("name", "litter").strip(), [float(item.findtext(f"bndbox/{key}", "")) for key in corners])
        for item in ElementTree.parse(limited(path, 1)).iterfind("object")
    ]


def _yolo(path: Path, picture: Path, classes: list[str]) -> list[tuple[str, list[float]]]:
    height, width = read_picture(picture).shape[:2]
    rows = []
    for line in _lines(path):
        number, x, y, w, h = (float(word) for word in line.split())
        if max(x, y, w, h) > 1.01:
            raise ValueError("YOLO boxes are shares of the picture's size, from 0 to 1")
        box = [(x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height]
        rows.append((classes[int(number)] if classes else str(int(number)), box))
    return rows
