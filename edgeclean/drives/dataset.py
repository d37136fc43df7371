"""Choosing the top views of a drive that are most worth labelling, with draft masks in COCO form."""

from __future__ import annotations

import json
from contextlib import closing
from pathlib import Path
from typing import Any, Callable

import cv2
import numpy as np

from edgeclean.drives.folder import Drive
from edgeclean.errors import InputError
from edgeclean.files import write_whole
from edgeclean.inference.backends import open_backend
from edgeclean.parallel import ahead
from edgeclean.pictures import write_picture
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.photos import litter_logits
from edgeclean.vision.road import RoadEyes

_APART_S = 0.5


def write_dataset(drive: Drive, out: Path, count: int, advance: Callable[[int], None]) -> int:
    """Returns how many pictures were written."""
    if not drive.shots:
        raise InputError(f"{drive.folder} has no frames. Record a drive with `edgeclean record`.")
    if (out / "annotations.json").exists():
        raise InputError(f"{out} already holds labels, which may have been corrected. Choose a new --out folder.")
    shots = list({shot.time_s // _APART_S: shot for shot in drive.shots}.values())
    with closing(open_backend(drive.profile.network, "segmenter")) as backend:
        eyes = RoadEyes(Calibration.load(drive.profile.calibration), drive.profile, backend.info)
        doubts, looks = [], []
        for frame in ahead(drive.frame, shots):
            picture = eyes.top_view.warp(frame)
            margins = litter_logits(backend, picture) - backend.info.threshold_logit
            doubts.append(np.log1p(np.count_nonzero(np.abs(margins) < 2)))
            looks.append(cv2.resize(picture, (8, 11), interpolation=cv2.INTER_AREA).ravel())
            advance(len(shots))
        images: list[dict[str, Any]] = []
        notes = []
        for number in sorted(_varied(np.array(looks, np.float32), np.array(doubts), count)):
            picture, name = (
                eyes.top_view.warp(drive.frame(shots[number])),
                f"images/{Path(shots[number].file).stem}-{number}.png",
            )
            write_picture(out / name, picture)
            images.append({"id": len(images) + 1, "file_name": name, "height": len(picture), "width": picture.shape[1]})
            notes += _outlines(litter_logits(backend, picture) > backend.info.threshold_logit, len(images))
    coco = {
        "info": {"description": "Top views at 1 cm a pixel. The masks are model-labelled drafts: correct them."},
        "categories": [{"id": 1, "name": "litter"}],
        "images": images,
        "annotations": [{"id": number, **note} for number, note in enumerate(notes, start=1)],
    }
    write_whole(out / "annotations.json", json.dumps(coco))
    return len(images)


def _varied(looks: np.ndarray, doubts: np.ndarray, count: int) -> list[int]:
    """Each pick is the view that is most in doubt and least like those already picked."""
    distances = np.full(len(looks), 1e4)
    picks: list[int] = []
    while len(picks) < count and distances.max() > 0:
        picks.append(int(np.argmax(distances * (1 + doubts))))
        distances = np.minimum(distances, np.linalg.norm(looks - looks[picks[-1]], axis=1))
    return picks


def _outlines(mask: np.ndarray, image_id: int) -> list[dict[str, Any]]:
    notes = []
    for contour in cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        ring = (
            contour.ravel().tolist()
            if len(contour) >= 3
            else [x, y, x + width, y, x + width, y + height, x, y + height]
        )
        note = {"segmentation": [ring], "bbox": [x, y, width, height], "area": max(cv2.contourArea(contour), 1)}
        notes.append({"image_id": image_id, "category_id": 1, "iscrowd": 0, **note})
    return notes
