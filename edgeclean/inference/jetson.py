"""What a Jetson says about itself, and importing NVIDIA's modules with a useful error."""

from __future__ import annotations

import importlib
import re
import sys
from pathlib import Path
from typing import Any

from edgeclean.errors import DeviceError

ROOT = Path("/")


def is_jetson() -> bool:
    return (ROOT / "etc/nv_tegra_release").exists()


def nvidia(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise DeviceError(
            f"{name} cannot be imported by Python {sys.version_info[0]}.{sys.version_info[1]}: {error}. "
            "See docs/jetson.md, and run `sudo make install` again."
        ) from None


def power_mode() -> str | None:
    """The number that `nvpmodel -m` was given; 0 is the fastest on a TX2."""
    status = ROOT / "var/lib/nvpmodel/status"
    found = re.search(r"pmode:0*(\d+)", status.read_text()) if status.exists() else None
    return found.group(1) if found else None


def temperature_c() -> float | None:
    for zone in (ROOT / "sys/class/thermal").glob("thermal_zone*"):
        if (zone / "type").read_text().lower().startswith("gpu"):
            return int((zone / "temp").read_text()) / 1000
    return None
