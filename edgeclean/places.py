"""Where things are kept unless the profile says otherwise."""

from __future__ import annotations

import os
import sys
from pathlib import Path

INSTALLED = Path("/opt/edgeclean")
"""Where `make install` puts the program. Its engines and the service's files are the whole board's."""
PROFILE = Path("/etc/edgeclean/edgeclean.toml")


def _installed() -> bool:
    return INSTALLED in Path(sys.prefix).parents


def engines_folder() -> Path:
    return INSTALLED / "engines" if _installed() else Path("engines")


def state_folder() -> Path:
    if _installed():
        return Path("/var/lib/edgeclean")
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "edgeclean"
