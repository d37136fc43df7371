"""Checked, frozen values read from users' files, and errors that name the key at fault."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from edgeclean.errors import InputError
from edgeclean.files import limited

CheckedT = TypeVar("CheckedT", bound="Checked")


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())


def check(kind: type[CheckedT], data: Any, source: Path, remedy: str) -> CheckedT:
    """Validate `data`, or raise one InputError that lists every key at fault."""
    try:
        return kind.model_validate(data, context={"folder": source.parent})
    except ValidationError as error:
        faults = "".join(f"\n  {_describe(fault)}" for fault in error.errors())
        raise InputError(f"{source}:{faults}\n{remedy}") from None


def load_json(kind: type[CheckedT], path: Path, remedy: str) -> CheckedT:
    """Read a stored file whose `version` is at most the default of that field in `kind`."""
    try:
        data = json.loads(limited(path, 1).read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. {remedy}") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}). {remedy}") from None
    return check_versioned(kind, data, path, remedy)


def check_versioned(kind: type[CheckedT], data: Any, source: Path, remedy: str) -> CheckedT:
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > kind.model_fields["version"].default:
        raise InputError(f"{source} has format version {version}, from a newer edgeclean. Upgrade edgeclean.")
    return check(kind, data, source, remedy)


def _describe(fault: Any) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"{key}: there is no such key; check its spelling"
    if fault["type"] == "missing":
        return f"{key}: is missing"
    message = fault["msg"].replace("Value error, ", "")
    found = "" if isinstance(fault["input"], (dict, list)) else f" (found {fault['input']!r})"
    return f"{key}: {message}{found}" if key else message
