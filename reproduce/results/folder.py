"""Write a folder of results safely, and reopen it.

The folder itself cannot be swapped: it may be a mount point, and hold files of the user's. So the
new run is first put whole in INCOMING. Then the old one moves to OUTGOING, run.json first, and the
new one moves up, run.json last. The folder never mixes files of both, and the next process to find
INCOMING finishes the swap.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock

from reproduce.errors import InputError, ReproduceError
from reproduce.io.files import file_sha256, has_sha256, require_writable, write_json
from reproduce.results.record import RunRecord, package_versions, read_record
from reproduce.results.scores import lacks_scores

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


def read_manifest(listing: Path) -> dict[str, dict[str, str]]:
    """Return the `facts` and `files` that `write_with_manifest` put in `listing`, if any."""
    if not os.path.lexists(listing):
        return {"facts": {}, "files": {}}
    try:
        content = json.loads(listing.read_bytes())
        return {key: dict(content[key]) for key in ("facts", "files")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{listing} is not ours. Move it, or choose another folder.") from error


def write_with_manifest(
    listing: Path, names: Sequence[str], facts: Mapping[str, object], fill: Callable[[Path], None]
) -> None:
    """Write the files `names` beside the JSON file `listing`, which gets `facts` and their hashes.

    `fill` writes them into the empty folder that it is given; if it fails, nothing changes. Before
    that, InputError is raised if one of them exists and is not as the listing has it.
    """
    folder, earlier = listing.parent, read_manifest(listing)["files"]
    for name in names:
        if os.path.lexists(folder / name) and not has_sha256(folder / name, earlier.get(name, "")):
            raise InputError(
                f"{folder / name} is not as this command wrote it, so it is not replaced. "
                "Move it, or choose another folder."
            )
    require_writable(folder)
    with locked(folder), scratch_in(folder) as scratch:
        fill(scratch)
        files = earlier | {name: file_sha256(scratch / name) for name in names}
        # The old files go first and the new ones come last, so a kill leaves none unlisted.
        move_out(folder, names, scratch / OUTGOING)
        write_json(listing, {"facts": facts, "packages": package_versions(), "files": files})
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).rename(folder / name)
