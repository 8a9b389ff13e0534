"""A result folder. It changes only once a run has all its files, and only in files of ours."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reproduce.errors import InputError
from reproduce.files import file_sha256, write_json
from reproduce.record import Record, read_record

# Names the files being moved in, so that a run killed among the moves still owns them.
_JOURNAL = ".moving.json"
INCOMPLETE = "incomplete"
_IMAGE_REMEDY = (
    "Docker creates a missing folder as root: remove that one, then run\n"
    'mkdir -p results && docker run --gpus all --user "$(id -u):$(id -g)" '
    '-v "$PWD/results:/results" reproduce all'
)


def check_writable(folder: Path) -> None:
    """Fail before the work, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "Choose another folder with --out."
        if os.environ.get("REPRODUCE_IN_IMAGE"):
            remedy = _IMAGE_REMEDY
        raise InputError(f"Cannot write to {folder}: {error.strerror}. {remedy}") from error
    read_record(folder)


def destination(folder: Path, record: Record) -> Path:
    """A run with failures must not replace results that it could not produce again."""
    earlier = read_record(folder)
    if earlier and record.not_run and _contents(earlier) - _contents(record):
        return folder / INCOMPLETE
    return folder


def _contents(record: Record) -> set[tuple[str, ...]]:
    """Experiment 2 on other sources is a choice, not a loss."""
    return {
        (run.model, run.protocol, run.dataset if run.experiment == "instruments" else "")
        for run in record.fresh
    }


@contextmanager
def replacing(folder: Path, record: Record) -> Iterator[Path]:
    """Yield a scratch folder whose files, with run.json, then replace the earlier run's."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        scratch = Path(name)
        yield scratch
        record.files = {
            path.relative_to(scratch).as_posix(): file_sha256(path)
            for path in sorted(scratch.rglob("*"))
            if path.is_file()
        }
        write_json(scratch / "run.json", record.model_dump(mode="json"))
        _move_in(scratch, folder, record.files)
    with suppress(InputError, OSError):  # the results stand, whatever that folder holds
        _clear_superseded(folder / INCOMPLETE, record)


def _clear_superseded(folder: Path, record: Record) -> None:
    """Remove a failed run's files, unless it scored something that `record` has not."""
    failed = read_record(folder)
    if not (failed and failed.not_run and _contents(failed) <= _contents(record)):
        return
    ours = [folder / name for name in failed.files if _is_inside(folder / name, folder)]
    for path in filter(Path.is_file, ours):
        if file_sha256(path) == failed.files[path.relative_to(folder).as_posix()]:
            path.unlink()
    (folder / "run.json").unlink()
    for parent in sorted({folder, *(path.parent for path in ours)}, reverse=True):
        with suppress(OSError):  # not empty
            parent.rmdir()


def _move_in(scratch: Path, folder: Path, files: dict[str, str]) -> None:
    ours = _earlier_files(folder)
    foreign = [name for name in files if name not in ours and (folder / name).exists()]
    if foreign:
        raise InputError(
            f"{folder / foreign[0]} was not written by an earlier run, so it is not replaced. "
            "Move it, or choose another folder with --out."
        )
    write_json(folder / _JOURNAL, files | ours)
    earlier = [folder / name for name in ours if _is_inside(folder / name, folder)]
    for path in filter(Path.is_file, earlier):
        sha256 = file_sha256(path)
        if sha256 != ours[path.relative_to(folder).as_posix()]:
            path.replace(path.with_stem(f"{path.stem}.edited-{sha256[:8]}"))
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name in [*files, "run.json"]:
        (scratch / name).replace(folder / name)
    for path in set(earlier) - {folder / name for name in files}:
        path.unlink(missing_ok=True)
    (folder / _JOURNAL).unlink()


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _earlier_files(folder: Path) -> dict[str, str]:
    record, journal = read_record(folder), folder / _JOURNAL
    moving: dict[str, str] = json.loads(journal.read_bytes()) if journal.exists() else {}
    return (record.files if record else {}) | moving
