"""Every setting of a training run, and the presets."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, Optional

from pydantic import Field, PositiveFloat, PositiveInt

from edgeclean.errors import InputError
from edgeclean.inference.model import ROAD, WATER
from edgeclean.schema import Checked, check

Network = Literal[
    "compact", "unet-256", "unet-512", "unet-1024", "lraspp", "teacher",
    "float-n", "float-s", "float-m", "float-l", "float-x",
]  # fmt: skip
Modules = Literal["both", "none", "lrem", "afm", "upsample"]


class Recipe(Checked):
    network: Network = "compact"
    modules: Modules = "both"
    """Which of YOLO-Float's additions a detector has."""
    scenes: Literal["pictures", "collection", "paper"] = "pictures"
    """Composed from the user's pictures or from the public collection, or augmented as in the papers."""
    crop_px: int = Field(default=192, ge=64, le=2048, multiple_of=32)
    batch: PositiveInt = 16
    steps: PositiveInt = 3000
    epochs: Optional[PositiveInt] = None
    """Replaces `steps`, once the number of pictures is known."""
    optimiser: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    learning_rate: PositiveFloat = 2e-3
    decay: bool = True
    """Warm the learning rate up, then lower it along a cosine."""
    w_dirt: Optional[PositiveFloat] = None
    """If set, the loss is the road paper's weighted cross-entropy."""
    reuse: PositiveInt = 1
    """Each scene is trained on about this often, and those with false alarms or misses more."""
    start_from: Optional[Path] = None
    mined: bool = False
    """Look for the false alarms of `start_from` first, and fill the scenes with them."""
    teacher: Optional[Path] = None
    seed: int = Field(default=0, ge=0)

    @property
    def detects(self) -> bool:
        return self.network.startswith("float")


PRESETS: dict[str, dict[str, Any]] = {
    "finetune": {"start_from": ROAD, "mined": True, "learning_rate": 1e-4, "reuse": 2},
    "road": {"scenes": "collection", "crop_px": 160, "steps": 42_000, "learning_rate": 2.5e-3, "reuse": 3},
    "road-mined": {
        "scenes": "collection", "start_from": ROAD, "mined": True, "crop_px": 128, "batch": 48, "steps": 34_000,
        "optimiser": "muon", "learning_rate": 1.1e-3, "reuse": 3,
    },
    "teacher": {
        "network": "teacher", "scenes": "collection", "batch": 128, "steps": 6000, "learning_rate": 6e-4, "reuse": 4,
    },
    "paper": {
        "network": "unet-256", "scenes": "paper", "crop_px": 256, "batch": 4, "optimiser": "adam",
        "learning_rate": 1e-4, "decay": False, "w_dirt": 13,
    },
    "water-finetune": {"network": "float-n", "start_from": WATER, "crop_px": 384, "batch": 8, "learning_rate": 1e-4},
    "water": {"network": "float-n", "scenes": "collection", "crop_px": 256, "batch": 12, "steps": 7000, "reuse": 3},
    "water-paper": {
        "network": "float-x", "scenes": "paper", "crop_px": 640, "batch": 8, "epochs": 300, "optimiser": "sgd",
        "learning_rate": 0.01,
    },
}  # fmt: skip


def from_preset(name: str, **changes: Any) -> Recipe:
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    preset, given = dict(PRESETS[name]), {key: value for key, value in changes.items() if value is not None}
    if "steps" in given:
        preset.pop("epochs", None)
    if "start_from" in preset and "start_from" not in given and given.keys() & {"network", "modules"}:
        del preset["start_from"], preset["learning_rate"]  # the shipped weights fit only their own network
    return check(Recipe, {**preset, **given}, Path("options"), "See `edgeclean train --help`.")
