"""COCO's mAP and mAR for a detector, from pycocotools."""

from __future__ import annotations

import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from edgeclean.errors import InputError
from edgeclean.files import write_whole
from edgeclean.inference.model import Backend
from edgeclean.pictures import read_picture
from edgeclean.train.water.boxes import Boxed, class_names
from edgeclean.vision.photos import boxes_in

_NAMES = [
    "ap",
    "ap50",
    "ap75",
    "ap_small",
    "ap_medium",
    "ap_large",
    "ar1",
    "ar10",
    "ar",
    "ar_small",
    "ar_medium",
    "ar_large",
]


def evaluate(backend: Backend, photos: list[Boxed], out: Path) -> dict[str, Any]:
    """Writes figures.json. A model with one class is judged on every box, whatever its class."""
    classes, truths, guesses = backend.info.classes, [], []
    unknown = set(class_names(photos)) - set(classes) if len(classes) > 1 else None
    if unknown:
        raise InputError(f"The model knows {', '.join(classes)}, and not {', '.join(unknown)}. Rename those labels.")
    for number, photo in enumerate(photos):
        for box, name in zip(photo.boxes, photo.names):
            truths.append(_note(number, box, classes.index(name) if len(classes) > 1 else 0))
        found = boxes_in(backend, read_picture(photo.path), 0.005)
        guesses += [
            {**_note(number, *rest), "score": score} for score, *rest in zip(found.scores, found.corners, found.classes)
        ]
    with redirect_stdout(io.StringIO()):
        judge = COCOeval(*(_coco(notes, len(photos), len(classes)) for notes in (truths, guesses)), "bbox")
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    figures = {"pictures": len(photos), "boxes": len(truths), **dict(zip(_NAMES, map(_mean, judge.stats)))}
    precision, recall = judge.eval["precision"][..., 0, -1], judge.eval["recall"][..., 0, -1]
    by_class = {
        name: {"ap": _mean(precision[..., n]), "ap50": _mean(precision[0, :, n]), "ar": _mean(recall[:, n])}
        for n, name in enumerate(classes)
    }
    write_whole(out / "figures.json", json.dumps({**figures, "classes": by_class}, indent=2) + "\n")
    return {**figures, "classes": by_class}


def _mean(values: Any) -> float | None:
    """pycocotools gives -1 where there are no boxes to judge by."""
    return round(float(np.mean(values)), 4) if np.min(values) >= 0 else None


def _note(image: int, corners: np.ndarray, category: int) -> dict[str, Any]:
    width, height = (corners[2:] - corners[:2]).tolist()
    box = [*corners[:2].tolist(), width, height]
    return {"image_id": image, "category_id": int(category), "bbox": box, "area": width * height, "iscrowd": 0}


def _coco(notes: list[dict[str, Any]], images: int, classes: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(images)],
        "categories": [{"id": number} for number in range(classes)],
        "annotations": [{"id": number, **note} for number, note in enumerate(notes, start=1)],
    }
    coco.createIndex()
    return coco
