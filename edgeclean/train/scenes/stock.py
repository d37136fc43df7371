"""What scenes are made of, gathered from a user's pictures or from the public road collection."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Iterable

import cv2
import numpy as np

from edgeclean.pictures import list_pictures, read_picture
from edgeclean.train.datasets import CLEAN, LITTER, SPECKLED, UNKNOWN, Labelled, outline_mask, read_coco
from edgeclean.train.scenes import blemishes

# The usual longest side of TACO's kinds, in centimetres.
_LENGTH_CM = {
    "Cigarette": 3.5, "Bottle cap": 3.5, "Pop tab": 3, "Broken glass": 5, "Lid": 9, "Can": 12, "Cup": 12,
    "Plastic container": 17, "Carton": 17, "Straw": 18, "Paper": 18, "Plastic bag & wrapper": 19, "Bottle": 23,
}  # fmt: skip
_OTHER_LENGTH_CM = 10.0
_LEAF_CM = 9.0


@dataclass(frozen=True)
class Cutout:
    bgra: np.ndarray
    length_cm: float
    kind: str = ""


@dataclass
class Stock:
    photos: list[Labelled] = field(default_factory=list)
    """Litter where it lay, on ground that is known to be clean."""
    partial_photos: list[Labelled] = field(default_factory=list)
    """Litter where it lay, among ground that mostly is not."""
    drifts: list[Labelled] = field(default_factory=list)
    lanes: list[Labelled] = field(default_factory=list)
    textures: list[Labelled] = field(default_factory=list)
    dirt: list[Labelled] = field(default_factory=list)
    cutouts: list[Cutout] = field(default_factory=list)
    blemishes: list[np.ndarray] = field(default_factory=list)
    stubs: list[Cutout] = field(default_factory=list)
    leaves: list[Cutout] = field(default_factory=list)


def from_pictures(pictures: Iterable[Labelled]) -> Stock:
    """A user's own top views: each is ground, and each separate piece on it is a cut-out."""
    stock = Stock()
    for photo in pictures:
        _, pieces, boxes, middles = cv2.connectedComponentsWithStats((photo.label == LITTER).astype(np.uint8))
        stock.photos.append(replace(photo, sights=middles[1:].tolist()))
        for number, (x, y, width, height, area) in enumerate(boxes[1:], start=1):
            if area >= 3 and max(width, height) <= 60:
                box = np.s_[y : y + height, x : x + width]
                stock.cutouts.append(Cutout(_cut(photo.picture[box], pieces[box] == number), max(width, height)))
    return stock


def from_collection(root: Path) -> Stock:
    """The training splits of the public collection that the model card describes. No validation file is opened."""
    stock = Stock()
    regions = {image["id"]: notes for image, notes in read_coco(root / "taco/leaf_regions_train.json")}
    for image, notes in read_coco(root / "taco/train.json"):
        _add_taco(stock, read_picture(root / "taco" / image["file_name"]), image, notes, regions.get(image["id"], []))
    stock.stubs = [cutout for cutout in stock.cutouts if cutout.kind == "Cigarette"]
    for image, _ in read_coco(root / "dnit-highway/train.json"):
        picture = read_picture(root / "dnit-highway" / image["file_name"])
        lane = read_picture(root / "dnit-highway" / image["mask_file"], cv2.IMREAD_GRAYSCALE) > 0
        views = _lane_views(image["file_name"], picture, lane)
        stock.lanes += views
        stock.blemishes += [patch for view in views[:2] for patch in blemishes.lift(view)]
    for folder, shelf in (("paving", stock.textures), ("dirt", stock.dirt)):
        for path in list_pictures(root / "polyhaven-textures" / folder):
            if path.stem != "asphalt_snow":
                picture = read_picture(path)
                shelf.append(Labelled(path.name, picture, np.zeros(picture.shape[:2], np.uint8), 3.0))
    for folder in ("ambientcg", "taco"):
        for path in list_pictures(root / "leaf-cutouts" / folder):
            stock.leaves.append(Cutout(_shrunk(read_picture(path, cv2.IMREAD_UNCHANGED)), _LEAF_CM))
    return stock


def _add_taco(
    stock: Stock, picture: np.ndarray, image: dict[str, Any], notes: list[dict[str, Any]], regions: list[dict[str, Any]]
) -> None:
    litter, scales = np.zeros(picture.shape[:2], bool), []
    for note in notes:
        mask = outline_mask(note["segmentation"], litter.shape)
        litter |= mask
        side, kind = max(note["bbox"][2:]), note["category"]["supercategory"]
        length_cm = _LENGTH_CM.get(kind, _OTHER_LENGTH_CM)
        if kind in _LENGTH_CM:
            scales.append(side / length_cm)
        if side >= 1.3 * length_cm and len(note["segmentation"]) == 1 and mask.sum() >= 8:
            stock.cutouts.append(Cutout(_cut(picture, mask), length_cm, kind))
    px_per_cm = float(np.clip(np.median(scales or [3.0]), 1, 5))

    # TACO leaves natural dirt unlabelled, so only paving without leaves, and living verge, count as clean.
    bare = image["ground"] == "paved" and not image["unlabelled_leaves"]
    label = np.full(litter.shape, SPECKLED if bare else UNKNOWN, np.uint8)
    if image["ground"] == "other":
        blue, green, red = cv2.split(cv2.blur(picture, (25, 25)).astype(np.int16))
        label[(green > red + 2) & (green > blue + 12)] = SPECKLED
    if image["ground"] != "leaf_carpet":
        reach = 2 * round(4 * px_per_cm) + 1
        label[cv2.dilate(litter.astype(np.uint8), np.ones((reach, reach), np.uint8)) > 0] = SPECKLED
    for region in regions:
        leafy = region["category"]["name"] == "leaf_covered"
        label[outline_mask(region["segmentation"], litter.shape)] = LITTER if leafy else SPECKLED
    label[litter] = LITTER
    middles = cv2.connectedComponentsWithStats(litter.view(np.uint8))[3]
    photo = Labelled(image["file_name"], picture, label, px_per_cm, middles[1:].tolist())
    (stock.photos if bare else stock.drifts if regions else stock.partial_photos).append(photo)
    if image["ground"] in ("gravel", "leaf_carpet"):
        stock.dirt.append(photo)


def _lane_views(name: str, picture: np.ndarray, lane: np.ndarray) -> list[Labelled]:
    """A highway frame as it was taken, and its lane straightened to about 1 cm a pixel."""
    label = np.where(cv2.dilate(lane.astype(np.uint8), np.ones((1, 121), np.uint8)), CLEAN, UNKNOWN).astype(np.uint8)
    views = [_lane(name, picture, label, 2.0)]

    rows = np.flatnonzero(lane.sum(axis=1) > 150)
    if len(rows) > 100:
        far, near = rows[len(rows) // 4], rows[-8]
        (far_left, far_right), (near_left, near_right) = (np.flatnonzero(lane[row])[[0, -1]] for row in (far, near))
        corners = np.array([(far_left, far), (far_right, far), (near_right, near), (near_left, near)], np.float32)
        straight = np.array([(50, 0), (650, 0), (650, 1000), (50, 1000)], np.float32)
        warp, size = cv2.getPerspectiveTransform(corners, straight), (700, 1000)
        flat = cv2.warpPerspective(picture, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        flat_label = cv2.warpPerspective(label, warp, size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
        views += [_lane(name, flat, np.where(_specks(flat), SPECKLED, flat_label), 1.6)] * 2
    return views


def _lane(name: str, picture: np.ndarray, label: np.ndarray, px_per_cm: float) -> Labelled:
    return Labelled(name, picture, label, px_per_cm, blemishes.spots(picture, label))


def _specks(picture: np.ndarray) -> np.ndarray:
    """Nobody labelled litter on the highway, so a speck the size of a stub may be one."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    contrast = cv2.absdiff(cv2.blur(grey, (2, 2)), cv2.medianBlur(grey, 17))
    odd = contrast > 8 + 4 * cv2.blur(contrast.astype(np.float32), (41, 41))  # well clear of the road's own grain
    _, specks, stats, _ = cv2.connectedComponentsWithStats(odd.view(np.uint8))
    small = (stats[:, 2:4].max(axis=1) <= 5) & (stats[:, 4] >= 2)
    return cv2.dilate(small[specks].view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _cut(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    alpha = mask.astype(np.uint8) * 255
    x, y, width, height = cv2.boundingRect(alpha)
    return _shrunk(np.dstack([picture[y : y + height, x : x + width], alpha[y : y + height, x : x + width]]))


def _shrunk(bgra: np.ndarray, longest_px: int = 96) -> np.ndarray:
    scale = min(1.0, longest_px / max(bgra.shape[:2]))
    size = (max(1, round(bgra.shape[1] * scale)), max(1, round(bgra.shape[0] * scale)))
    return cv2.resize(bgra, size, interpolation=cv2.INTER_AREA)
