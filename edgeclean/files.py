"""Reading users' text, and writing files so that a power cut leaves either the old content or the new."""

from __future__ import annotations

import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from edgeclean.errors import InputError


def limited(path: Path, most_mb: float, remedy: str = "Check that it is the right file.") -> Path:
    """`path`, unless it is too large to read whole. A missing file is left for its reader to report."""
    if path.is_file() and path.stat().st_size > most_mb * 1e6:
        raise InputError(f"{path} is over the limit of {most_mb:,} MB. {remedy}")
    return path


def read_text(path: Path, most_mb: float = 1) -> str:
    try:
        return limited(path, most_mb).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix. It becomes `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        _flush(scratch)
        os.replace(scratch, path)
        _flush(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
