"""DBC files, and finding `Message.Signal` names in them."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import NamedTuple

import cantools
from cantools.database.can import Database, Message, Signal

from edgeclean.errors import InputError
from edgeclean.files import limited

DEFAULT_DBC = Path(__file__).with_name("default.dbc")
DEFAULT_SLOTS = 18
_MOST_MB = 20


class Found(NamedTuple):
    message: Message
    signal: Signal
    default: bool
    """It comes from the DBC that ships with edgeclean."""

    @property
    def name(self) -> str:
        return f"{self.message.name}.{self.signal.name}"


def load(path: Path) -> Database:
    limited(path, _MOST_MB, "Cut it down to the messages that you use.")
    try:
        database = cantools.database.load_file(path, database_format="dbc", encoding="utf-8-sig", strict=False)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check can.dbc in the profile.") from None
    except cantools.database.UnsupportedDatabaseFormatError as error:
        raise InputError(
            f"{path} cannot be read as a DBC file: {str(error)[:400]}. Mend or delete that line or message; "
            "a missing ; is reported on the line after it."
        ) from None
    assert isinstance(database, Database)
    return database


class Catalogue:
    """The maker's messages, if there are any, in front of the default ones."""

    def __init__(self, maker: Path | None) -> None:
        self.path = maker or DEFAULT_DBC
        self._signals: dict[str, Found] = {}
        self._defaults: dict[str, Found] = {}
        for path in (DEFAULT_DBC, maker) if maker else (DEFAULT_DBC,):
            self.messages = load(path).messages
            for message in self.messages:
                for signal in message.signals:
                    found = Found(message, signal, path == DEFAULT_DBC)
                    self._signals[found.name.lower()] = found
            self._defaults = self._defaults or dict(self._signals)

    def default(self, name: str) -> Found:
        return self._defaults[name.lower()]

    def find(self, name: str, key: str) -> Found:
        if name.lower() in self._signals:
            return self._signals[name.lower()]
        close = [self._signals[match].name for match in difflib.get_close_matches(name.lower(), self._signals)]
        hint = f"Did you mean {' or '.join(close)}?" if close else "Write it as Message.Signal."
        raise InputError(f"{key} is {name!r}, which is not in {self.path}. {hint}")

    def named_or_default(self, name: str | None, key: str, default: str) -> Found:
        return self.find(name, key) if name else self.default(default)


def separate_sign(found: Found) -> Found | None:
    """Some makers send a magnitude, and its sign in a bit named after it: Angle and Angle_Sign, or VZ_Angle."""
    if found.signal.is_signed or found.signal.offset < 0:
        return None
    for signal in found.message.signals:
        rest, marks = re.subn("sign|vz", "", plain(signal.name))
        if signal.length == 1 and marks and rest == plain(found.signal.name):
            return found._replace(signal=signal)
    return None


def plain(text: str | None) -> str:
    """Lower case, without the spaces, punctuation and prefix that makers put in units and value names."""
    return re.sub(r"^unit_|[^a-z0-9/%°\ufffd]", "", (text or "").lower())
