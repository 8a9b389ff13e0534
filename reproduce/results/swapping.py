"""Replace the run in a result folder, in steps that can be resumed if the process is killed.

The folder itself cannot be swapped: it may be a mount point, and hold files of the user's. So the
new run is first put whole in INCOMING. Then the old one moves to OUTGOING, run.json first, and the
new one moves up, run.json last. The folder never mixes files of both, and the next process to find
INCOMING finishes the swap.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock

from reproduce.errors import InputError, ReproduceError
from reproduce.io.files import file_sha256, has_sha256
from reproduce.results.record import RunRecord, read_record
from reproduce.results.scores import lacks_scores

# These are deleted unasked, so they have names that no file of a user's would have.
LOCK, SCRATCH, INCOMING, OUTGOING = (
    f".timbre-reproduce-{name}" for name in ("lock", "scratch", "incoming", "outgoing")
)
EARLIER = "earlier"
SUBFOLDERS = ("scores", "tables", "figures")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold `folder`'s lock within the block, waiting for it if need be. A killed run frees it."""
    with FileLock(folder / LOCK):
        try:
            yield
        finally:
            # filelock makes a run that waited on this file open a new one.
            with suppress(OSError):
                (folder / LOCK).unlink()


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield an empty folder in `folder`, whose lock the caller must hold, and then remove it."""
    scratch = folder / SCRATCH
    shutil.rmtree(scratch, ignore_errors=True)  # left by a run that was killed
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def finish_swap(folder: Path) -> list[str]:
    """Move any run in INCOMING up into `folder`, whose lock the caller must hold.

    Returns lines that tell the user which earlier or edited files were kept, and where. If a file
    cannot be moved out of the way, the old run stays whole, and ReproduceError says where the new
    one is kept.
    """
    incoming, outgoing, notes = folder / INCOMING, folder / OUTGOING, []
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    if new := read_record(incoming):
        old = read_record(folder) or read_record(outgoing)
        leaving = ["run.json", *_present(folder, old)] if old else []
        try:
            for name in sorted(set(_present(incoming, new)).difference(leaving)):
                if (folder / name).exists():  # made by the user while the run was at work
                    notes.append(_set_aside(folder / name, folder / name))
            move_out(folder, leaving, outgoing)
        except ReproduceError as error:
            if not (outgoing / "run.json").exists():  # or else a killed run had begun the swap
                shutil.rmtree(outgoing, ignore_errors=True)
                kept = _free_place(folder / EARLIER, incoming / "run.json")
                _move(incoming, kept)
                raise ReproduceError(
                    f"{error}\nThe run that was in {folder} is unchanged. This one is in {kept}."
                ) from error
            raise
        if old:
            notes += _retire(folder, old)
        for name in [*_present(incoming, new), "run.json"]:
            _move(incoming / name, folder / name)
    for name in (INCOMING, SCRATCH):
        shutil.rmtree(folder / name, ignore_errors=True)
    return notes


def move_out(folder: Path, names: Sequence[str], target: Path) -> None:
    """Move those files `names` that exist from `folder` to `target`: all, or none.

    Raises ReproduceError if one cannot be moved, as on Windows while Excel has it open.
    """
    present = [name for name in names if (folder / name).exists()]
    for count_moved, name in enumerate(present):
        try:
            _move(folder / name, target / name)
        except ReproduceError:
            for earlier in reversed(present[:count_moved]):
                _move(target / earlier, folder / earlier)
            raise


def _retire(folder: Path, old: RunRecord) -> list[str]:
    """Drop the `old` run in OUTGOING, or keep it in EARLIER if the new one lacks a score of it."""
    outgoing = folder / OUTGOING
    for name in SUBFOLDERS:
        with suppress(OSError):  # it holds files of the user's
            (folder / name).rmdir()
    if _would_lose_scores(outgoing, old, folder / INCOMING):
        kept = _free_place(folder / EARLIER, outgoing / "run.json")
        _move(outgoing, kept)
        return [
            f"The run that was here has fresh scores that this one lacks, so it is kept whole in "
            f"{kept}. You may delete it."
        ]
    edited = [n for n in _present(outgoing, old) if not has_sha256(outgoing / n, old.files[n])]
    notes = [_set_aside(outgoing / name, folder / name) for name in edited]
    outgoing.rename(folder / SCRATCH)
    return notes


def _would_lose_scores(before: Path, record: RunRecord, after: Path) -> bool:
    if not record.fresh:
        return False
    names = [name for name in record.files if name.startswith("scores/")]
    if not all(has_sha256(before / name, record.files[name]) for name in names):
        return True  # we cannot tell, and its tables may be all that is left of them
    try:
        return lacks_scores(after / "scores", before / "scores")
    except InputError:
        return True


def _present(folder: Path, record: RunRecord) -> list[str]:
    """Return the record's files that exist in `folder` or its SUBFOLDERS, and never any outside."""
    homes = {folder, *(folder / name for name in SUBFOLDERS)}
    return [n for n in record.files if (folder / n).parent in homes and (folder / n).is_file()]


def _free_place(parent: Path, run_json: Path) -> Path:
    written = datetime.fromtimestamp(run_json.stat().st_mtime).strftime("%Y-%m-%d-%H%M%S")
    places = (parent / (f"{written}-{n}" if n > 1 else written) for n in count(1))
    return next(place for place in places if not place.exists())


def _set_aside(path: Path, place: Path) -> str:
    """Move the file `path` beside `place`, as NAME.edited-HASH. Return a line for the user."""
    kept = place.with_stem(f"{place.stem}.edited-{file_sha256(path)[:8]}")
    _move(path, kept)
    return f"{place} was not as a run had written it, so it is kept as {kept.name}."


def _move(source: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    except OSError as error:
        if source.is_file():
            with suppress(OSError):  # shutil makes a copy where it cannot rename
                target.unlink()
        raise ReproduceError(
            f"Cannot move {source} ({error.strerror or error}). "
            "Close any program that has it open, then run again."
        ) from error
