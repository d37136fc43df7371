"""Reading and writing picture files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from edgeclean.errors import InputError
from edgeclean.files import limited, write_whole

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_MOST_MB = 400


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, by name, without hidden files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pictures.")
    found = sorted(p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and not p.name.startswith("."))
    if not found:
        raise InputError(f"{folder} holds no pictures. Put files of these kinds in it: {', '.join(SUFFIXES)}.")
    return found


def read_picture(path: Path, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    try:
        picture = cv2.imdecode(np.fromfile(limited(path, _MOST_MB), np.uint8), flags)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except cv2.error:
        picture = None
    if picture is None:
        raise InputError(
            f"{path} is damaged, is not a picture, or has over 100 megapixels. Replace, shrink or remove it."
        )
    return picture


def write_picture(path: Path, picture: np.ndarray) -> None:
    if not cv2.haveImageWriter(str(path)):
        raise InputError(f"{path} does not name a kind of picture. End it in .png or .jpg.")
    write_whole(path, cv2.imencode(path.suffix, picture)[1].tobytes())
