"""What a model file says about itself, and the interface of anything that runs one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Literal, Mapping, Protocol, Tuple

import cv2
import numpy as np
from pydantic import Field

from edgeclean.errors import BadOutputError, InputError
from edgeclean.files import limited
from edgeclean.schema import Checked, check_versioned

SHIPPED = Path(__file__).parent.parent / "models"
ROAD, WATER = SHIPPED / "road.onnx", SHIPPED / "water.onnx"
METADATA_KEY = "edgeclean"
REMEDY = "Make the model with `edgeclean export`."
MOST_MB = 1000
AGREEMENT = 0.05
"""The most that an engine may disagree with its reference. FP16 costs about a tenth of this."""
_REFERENCE_VALUES = 512


class ModelInfo(Checked):
    """Stored as JSON in the ONNX file. The input is [1, 3, height, width] of (RGB - mean) * scale.

    A segmenter returns logits, [1, 1, height, width]. A detector returns [1, cells, 4 + classes]: the box's
    left, top, right and bottom in input pixels, then a logit for each class.
    """

    version: int = 1
    kind: Literal["segmenter", "detector"]
    network: str
    shape_px: Tuple[int, int]
    pixel_m: float = 0.01
    mean: float = 128.0
    scale: float = 1 / 64
    threshold: float = Field(default=0.5, gt=0, lt=1)
    classes: Tuple[str, ...] = ("litter",)
    reference: Tuple[float, ...] = ()
    """`sampled` output for `reference_picture`, as PyTorch computed it."""

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], path: Path) -> ModelInfo:
        try:
            return check_versioned(cls, json.loads(metadata[METADATA_KEY]), path, REMEDY)
        except (KeyError, ValueError):
            raise InputError(f"{path} does not say how its input is scaled. {REMEDY}") from None

    @property
    def threshold_logit(self) -> float:
        return float(np.log(self.threshold / (1 - self.threshold)))

    def empty_input(self) -> np.ndarray:
        return np.empty((1, 3, *self.shape_px), np.float32)

    def normalise(self, bgr: np.ndarray, out: np.ndarray) -> np.ndarray:
        for plane, target in zip(cv2.split(bgr), out[0, ::-1]):
            cv2.addWeighted(plane, self.scale, plane, 0, -self.mean * self.scale, dst=target, dtype=cv2.CV_32F)
        return out

    def reference_input(self) -> np.ndarray:
        """Grey ground with coloured squares, in whole-number arithmetic that every machine repeats exactly."""
        row, column, channel = np.indices((*self.shape_px, 3))
        grain = (row * row * 7 + column * column * 13 + row * column) % 11
        square = (row % 96 < 12) & (column % 80 < 12)
        colour = (row // 96 * 67 + column // 80 * 41 + channel * 97) % 256
        return self.normalise(np.where(square, colour, 105 + grain).astype(np.uint8), self.empty_input())

    def disagreement(self, output: np.ndarray) -> float:
        """How far `output` for the reference input is from PyTorch's, as a share of its typical size."""
        if not self.reference:
            return 0.0
        wanted = np.array(self.reference)
        return float(np.sqrt(np.mean(((sampled(output) - wanted) / (1 + np.abs(wanted))) ** 2)))


def sampled(output: np.ndarray) -> np.ndarray:
    # A detector's corners are mostly its grid, which any engine gets right, so its logits count again.
    parts = (output, output[..., 4:]) if output.ndim == 3 else (output,)
    return np.concatenate([part.ravel()[np.arange(_REFERENCE_VALUES) * 104_729 % part.size] for part in parts])


def finite(output: np.ndarray) -> np.ndarray:
    if not (np.isfinite(output.min()) and np.isfinite(output.max())):
        raise BadOutputError(
            "The network's output is not finite. Rebuild the engine with `edgeclean engine build --fp32`."
        )
    return output


def model_path(model: str | Path) -> Path:
    """`road` and `water` name the shipped models."""
    return limited({"road": ROAD, "water": WATER}.get(str(model), Path(model)), MOST_MB)


class Backend(Protocol):
    """Opened, used and closed by one thread."""

    info: ModelInfo
    name: str

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        """Blocks until done. The result is valid until the next call. Raises BadOutputError unless it is finite."""

    def close(self) -> None: ...
