"""Check, write and reopen a result folder."""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from reproduce.errors import InputError
from reproduce.io.files import file_sha256, has_sha256, write_json
from reproduce.results.record import RunRecord, read_record
from reproduce.results.swapping import (
    EARLIER,
    INCOMING,
    SUBFOLDERS,
    finish_swap,
    locked,
    scratch_in,
)

# Version 0.1.0 left this if it was killed while it moved files in, some of them unlisted.
_OLD_JOURNAL = ".moving.json"
_IMAGE_REMEDY = (
    "Docker creates a missing folder as root: remove that one, then run\n"
    'mkdir -p results && docker run --gpus all --user "$(id -u):$(id -g)" '
    '-v "$PWD/results:/results" reproduce all'
)


def open_run(folder: Path) -> RunRecord | None:
    """Return the record of the run in `folder`, or None. First finish any interrupted write."""
    if (folder / INCOMING).exists():
        with locked(folder):
            finish_swap(folder)
    return read_record(folder)


def check_writable(folder: Path, outputs: Sequence[str]) -> None:
    """Create `folder`, and raise InputError if a run could not safely write `outputs` there.

    `outputs` are paths relative to `folder`. It is unsafe if the folder is read-only, or if one of
    them exists and no earlier run wrote it.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for place in filter(Path.is_dir, (folder / name for name in ("", *SUBFOLDERS, EARLIER))):
            tempfile.TemporaryFile(dir=place).close()
    except OSError as error:
        remedy = "Choose another folder with --out."
        if os.environ.get("REPRODUCE_IN_IMAGE"):
            remedy = _IMAGE_REMEDY
        raise InputError(f"Cannot write to {folder}: {error.strerror}. {remedy}") from error
    earlier = open_run(folder)
    ours = outputs if (folder / _OLD_JOURNAL).exists() else earlier.files if earlier else ()
    usable = {name: name in ours and (folder / name).is_file() for name in outputs}
    usable |= {name: (folder / name).is_dir() for name in (*SUBFOLDERS, EARLIER)}
    usable["run.json"] = earlier is not None
    foreign = [name for name, ok in usable.items() if not ok and os.path.lexists(folder / name)]
    if foreign:
        raise InputError(
            f"{folder / foreign[0]} was not written by an earlier run, so it is not replaced. "
            "Move it, or choose another folder with --out."
        )


def write_run(folder: Path, record: RunRecord, fill: Callable[[Path], None]) -> list[str]:
    """Replace the run in `folder`, and return lines for the user on what was kept of the old one.

    `fill` writes the new run's files into the empty folder that it is given; if it fails, nothing
    changes. Their hashes are stored in `record.files`, and `record` is written as run.json.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        notes = finish_swap(folder)
        with scratch_in(folder) as scratch:
            fill(scratch)
            record.files = {
                path.relative_to(scratch).as_posix(): file_sha256(path)
                for path in sorted(scratch.rglob("*"))
                if path.is_file()
            }
            write_json(scratch / "run.json", record.shareable().model_dump(mode="json"))
            scratch.rename(folder / INCOMING)
        notes += finish_swap(folder)
        (folder / _OLD_JOURNAL).unlink(missing_ok=True)
    return notes


def altered_files(folder: Path, record: RunRecord, names: Iterable[str]) -> dict[str, str]:
    """Return {name: fault, such as "is missing"} for the files that do not match `record`.

    `names` are the paths to check, relative to `folder`.
    """
    faults = {}
    for name in names:
        path = folder / name
        if name not in record.files:
            if path.exists():
                faults[name] = "is not in run.json"
        elif not path.is_file():
            faults[name] = "is missing"
        elif not has_sha256(path, record.files[name]):
            faults[name] = "has changed since the run"
    return faults
