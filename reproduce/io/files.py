"""Locate the package's data and the cache, hash files and values, and write files atomically."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import platformdirs

from reproduce.errors import InputError

PACKAGE = Path(__file__).parent.parent
DATA = PACKAGE / "data"
CACHE_REMEDY = "Free some space, or set REPRODUCE_CACHE to a folder that you can write to."


def typed_path(text: str) -> Path:
    """Return the path that a user typed, with a leading ~ or ~user as that home folder."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises on a name like ~takes)


def located_path(text: str, folder: Path) -> str:
    """Return the path `text` that a user typed, joined to `folder` if it is relative."""
    return text if text.startswith("~") else str(folder / text)


def cache_folder() -> Path:
    """Return REPRODUCE_CACHE if it is set, else the user's cache folder. It may not exist yet."""
    chosen = os.environ.get("REPRODUCE_CACHE")
    return typed_path(chosen) if chosen else platformdirs.user_cache_path("timbre-reproduce")


def require_writable(folder: Path) -> None:
    """Create `folder` if it is missing. Raise InputError if no file can be written in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from error


def file_sha256(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_sha256(path: Path, sha256: str) -> bool:
    """Return whether `path` is a file with this hash, allowing for CRLF line ends made by Git."""
    if not path.is_file():
        return False
    if file_sha256(path) == sha256:
        return True
    converted = hashlib.sha256()
    with path.open("rb") as file:
        for line in file:
            converted.update(line.replace(b"\r\n", b"\n"))
    return converted.hexdigest() == sha256


def digest(*parts: object) -> str:
    """Return the hexadecimal SHA-256 of the JSON values `parts`. The order of keys is ignored."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `target` if the block raises no error.

    Missing parent folders are created.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` as indented UTF-8 JSON, atomically. NaN raises ValueError."""
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    with atomic_path(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8", newline="\n")
