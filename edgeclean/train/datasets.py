"""Labelled pictures: COCO JSON, mask folders, and the paper's red and blue label pictures."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Sequence

import cv2
import numpy as np

from edgeclean.errors import InputError
from edgeclean.files import limited
from edgeclean.pictures import list_pictures, read_picture

CLEAN, LITTER, UNKNOWN, VOID, SPECKLED = range(5)
"""Label values. VOID is outside the picture or the camera's view. SPECKLED is clean, but for unlabelled specks."""

_LAYOUTS = "Give a COCO .json file, or a folder with images/ beside masks/ (or labels/), with matching names."


@dataclass(frozen=True)
class Labelled:
    name: str
    picture: np.ndarray
    label: np.ndarray
    px_per_cm: float = 1.0
    sights: Sequence[Sequence[float]] = ()
    """The (x, y) of things that a random crop would meet too seldom."""


def read_labelled(source: Path) -> Iterator[Labelled]:
    if source.is_dir():
        yield from _read_folder(source)
        return
    for image, notes in read_coco(source):
        picture = read_picture(coco_picture_path(source, image))
        label: np.ndarray = np.zeros(picture.shape[:2], np.uint8)
        if (image.get("height", label.shape[0]), image.get("width", label.shape[1])) != label.shape:
            raise InputError(
                f"{source}: {image['file_name']} is {label.shape[1]} x {label.shape[0]}, not the size that it was "
                "labelled at. Use the pictures that were labelled."
            )
        for note in notes:
            if not note.get("segmentation"):
                raise InputError(f"{source}: {image['file_name']} has a box with no outline. Export with segmentation.")
            label[outline_mask(note["segmentation"], picture.shape[:2])] = LITTER
        yield Labelled(image["file_name"], picture, label)


def read_coco(path: Path) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """Each image record with its annotations, which gain their `category` record."""
    try:
        coco = json.loads(limited(path, 500).read_bytes())
        categories = {category["id"]: category for category in coco.get("categories", [])}
        notes = defaultdict(list)
        for note in coco.get("annotations", []):
            notes[note["image_id"]].append({**note, "category": categories[note["category_id"]]})
        listed = [({**image, "file_name": image["file_name"]}, notes[image["id"]]) for image in coco["images"]]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read as COCO JSON ({error!r}). {_LAYOUTS}") from None
    if not listed:
        raise InputError(f"{path} lists no images. Export the labels again.")
    return listed


def coco_picture_path(listing: Path, image: dict[str, Any]) -> Path:
    """Labelling tools put the pictures beside the JSON file, or in an images/ folder beside it or above it."""
    name = image["file_name"].replace("\\", "/")
    places = [folder / name for folder in (listing.parent, listing.parent / "images", listing.parent.parent / "images")]
    return next((place for place in places if place.exists()), places[0])


def outline_mask(segmentation: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(segmentation, dict):
        from pycocotools import mask as rle

        packed = not isinstance(segmentation["counts"], list)
        return rle.decode(segmentation if packed else rle.frPyObjects(segmentation, *shape)) > 0
    mask = np.zeros(shape, np.uint8)
    for ring in segmentation:
        cv2.fillPoly(mask, [np.round(ring).reshape(-1, 2).astype(np.int32)], (1,))
    return mask > 0


def _read_folder(root: Path) -> Iterator[Labelled]:
    folders = {child.name.lower(): child for child in root.iterdir() if child.is_dir()}
    masks = folders.get("masks") or folders.get("labels")
    if "images" not in folders or masks is None:
        raise InputError(f"{root} is not a labelled set. {_LAYOUTS}")
    by_stem = {path.stem.lower(): path for path in list_pictures(masks)}
    for path in list_pictures(folders["images"]):
        mask_path = by_stem.get(path.stem.lower())
        if mask_path is None:
            raise InputError(f"{path} has no mask in {masks}. Add one, all black if the ground is clean.")
        picture, label = read_picture(path), _label(mask_path)
        if label.shape != picture.shape[:2]:
            raise InputError(f"{mask_path} is not the size of {path}. Save the mask at the picture's size.")
        yield Labelled(path.name, picture, label)


def _label(path: Path) -> np.ndarray:
    """Red on blue as in the paper, or else anything on black."""
    mask = read_picture(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).astype(np.int32)
    redness = mask[..., 2] - mask[..., 0]
    if (np.abs(redness) > 64).mean() > 0.9:
        return (redness > 0).astype(np.uint8)
    brightest = mask.max(axis=2)
    ringing = brightest.max() // 2 if path.suffix.lower() in (".jpg", ".jpeg") else 0
    return (brightest > ringing).astype(np.uint8)
