"""Write results into a folder without losing what is there, and reopen it.

A run, an export and a leaderboard each have a manifest: a JSON file with the hashes of their other
files, which tells those from the user's. The folder itself cannot be swapped, as it may be a mount
point or hold the user's files. So the new files are written to a scratch folder, and `_swap` then
moves them in one by one.

A run moves in from its own folder in earlier/, and the run before moves out to its own. After a
kill, every file of both is therefore at the top or in earlier/, and nothing needs to be repaired:
the next run moves the rest of the top one out as usual, which makes it whole again.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path

import pandas as pd
from filelock import FileLock

from reproduce.errors import InputError, ReproduceError
from reproduce.io.files import file_sha256, has_sha256, require_writable, write_json
from reproduce.io.tabular import read_csv
from reproduce.results.record import FreshRun, RunRecord, package_versions, read_record
from reproduce.results.scores import lacks_scores
from reproduce.terms import MODEL_KEYS, unflagged

RUN_JSON, EARLIER = "run.json", "earlier"
SUBFOLDERS = ("scores", "tables", "figures", EARLIER)
# These are deleted without asking, so they have names that no file of a user's would have.
LOCK, SCRATCH = ".timbre-reproduce-lock", ".timbre-reproduce-scratch"
_IMAGE_REMEDY = (
    "Docker creates a missing folder as root: remove that one, then run\n"
    'mkdir -p results && docker run --gpus all --user "$(id -u):$(id -g)" '
    '-v "$PWD/results:/results" reproduce all'
)


def write_run(folder: Path, record: RunRecord, fill: Callable[[Path], None]) -> list[str]:
    """Replace the run in `folder`, and return lines for the user on what was kept of the old one.

    `fill` writes the new run's files into the empty folder that it is given; if it fails, nothing
    changes. Their hashes are stored in `record.files`, and `record` is written as run.json.
    If a file cannot be moved, the old run stays, and ReproduceError says where the new one is.
    """
    with _locked_scratch(folder) as scratch:
        fill(scratch)
        record.files = {name: file_sha256(scratch / name) for name in _files_in(scratch)}
        write_json(scratch / RUN_JSON, record.shareable().model_dump(mode="json"))
        incoming = next(each for each in _dated_folders(folder, scratch) if not each.exists())
        _move(scratch, incoming)
        old = read_record(folder)
        outgoing = _own_earlier_folder(folder) if old else scratch
        leaving = _listed_files(folder, old) if old else []
        try:
            notes = _swap(folder / RUN_JSON, leaving, outgoing, list(record.files), incoming)
        except ReproduceError as error:
            _remove_empty(outgoing, [*SUBFOLDERS, "."])
            raise ReproduceError(
                f"{error}\nThe run that was in {folder} is unchanged. This one is in {incoming}."
            ) from error
        _remove_empty(incoming, [*SUBFOLDERS, "."])
        notes += _keep_or_discard(folder, old, outgoing) if old else []
        _remove_empty(folder, SUBFOLDERS)
    return notes


def check_writable(folder: Path, outputs: Sequence[str]) -> None:
    """Create `folder`, and raise InputError if a run could not safely write `outputs` there.

    `outputs` are paths relative to `folder`. It is unsafe if the folder is read-only, or if one of
    them exists and no earlier run wrote it.
    """
    try:
        with _locked_scratch(folder):  # so that no other run is halfway through its moves
            for place in filter(Path.is_dir, (folder / name for name in (".", *SUBFOLDERS))):
                tempfile.TemporaryFile(dir=place).close()
            old = read_record(folder)
            ours = [RUN_JSON, *_listed_files(folder, old)] if old else []
            ours += [name for name in SUBFOLDERS if (folder / name).is_dir()]
            present = [n for n in (*outputs, *SUBFOLDERS, RUN_JSON) if os.path.lexists(folder / n)]
    except OSError as error:
        in_image = os.environ.get("REPRODUCE_IN_IMAGE")
        remedy = _IMAGE_REMEDY if in_image else "Choose another folder with --out."
        raise InputError(f"Cannot write to {folder}: {error.strerror}. {remedy}") from error
    if foreign := [name for name in present if name not in ours]:
        raise InputError(
            f"{folder / foreign[0]} was not written by an earlier run, so it is not replaced. "
            "Move it, or choose another folder with --out."
        )


def open_run(folder: Path) -> RunRecord | None:
    """Return the record of the run in `folder`, or None. Raise InputError if it is half moved."""
    record = read_record(folder)
    if record and _listed_files(rest := _own_earlier_folder(folder), record):
        raise InputError(
            f"Some files of the run in {folder} are in {rest}, because a run was stopped while it "
            "moved them. Move them back, or run again."
        )
    return record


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


def write_with_manifest(
    listing: Path, names: Sequence[str], facts: Mapping[str, object], fill: Callable[[Path], None]
) -> None:
    """Write the files `names` beside the manifest `listing`, which gets `facts` and their hashes.

    `fill` writes them into the empty folder that it is given; if it fails, nothing changes. Before
    that, InputError is raised if one of them exists and lacks its hash in the manifest.
    """
    folder = listing.parent
    require_writable(folder)
    with _locked_scratch(folder) as scratch:
        old = read_manifest(listing)["files"]
        for name in names:
            if os.path.lexists(folder / name) and not has_sha256(folder / name, old.get(name, "")):
                raise InputError(
                    f"{folder / name} is not as this command wrote it, so it is not replaced. "
                    "Move it, or choose another folder."
                )
        fill(scratch)
        files = old | {name: file_sha256(scratch / name) for name in names}
        manifest = {"facts": facts, "packages": package_versions(), "files": files}
        write_json(scratch / listing.name, manifest)
        # Hashed again, because the user may have edited one while `fill` ran.
        leaving = [name for name in names if has_sha256(folder / name, old.get(name, ""))]
        _swap(listing, leaving, scratch / EARLIER, names, scratch)


def read_manifest(listing: Path) -> dict[str, dict[str, str]]:
    """Return the `facts` and `files` that `write_with_manifest` put in `listing`, if any."""
    if not os.path.lexists(listing):
        return {"facts": {}, "files": {}}
    try:
        content = json.loads(listing.read_bytes())
        return {key: dict(content[key]) for key in ("facts", "files")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{listing} is not ours. Move it, or choose another folder.") from error


@contextmanager
def _locked_scratch(folder: Path) -> Iterator[Path]:
    """Wait for `folder`'s lock, and yield an empty folder in it. Remove both afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / SCRATCH
    with FileLock(folder / LOCK):
        try:
            shutil.rmtree(scratch, ignore_errors=True)  # left by a run that was killed
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # filelock makes a run that waited on it open a new one
                (folder / LOCK).unlink()


def _swap(
    manifest: Path, leaving: Sequence[str], outgoing: Path, arriving: Sequence[str], incoming: Path
) -> list[str]:
    """Move the files `leaving` to `outgoing`, then those `arriving` from `incoming`: all, or none.

    The old manifest leaves last and the new one arrives first, so that the folder never mixes old
    and new files, and its manifest always lists them. A user's file that is in the way is renamed
    first. Returns a line for the user on each such file.
    """
    folder = manifest.parent
    in_the_way = [folder / n for n in arriving if n not in leaving and (folder / n).exists()]
    notes = [_set_aside(path, path) for path in in_the_way]
    moves = [(folder / n, outgoing / n) for n in (*leaving, manifest.name) if (folder / n).exists()]
    moves += [(incoming / name, folder / name) for name in (manifest.name, *arriving)]
    for done, (source, target) in enumerate(moves):
        try:
            _move(source, target)
        except ReproduceError:  # as on Windows while Excel has the file open
            for origin, moved in reversed(moves[:done]):
                _move(moved, origin)
            raise
    return notes


def _keep_or_discard(folder: Path, old: RunRecord, outgoing: Path) -> list[str]:
    """Discard the `old` run in `outgoing`, unless the run in `folder` lacks a fresh score of it.

    Files that the user edited go back to `folder`, renamed. Returns lines on what was kept.
    """
    edited = altered_files(outgoing, old, {*old.files, *_files_in(outgoing)} - {RUN_JSON})
    try:
        # Without its scores we cannot tell, and its tables may be all that is left of them.
        is_needed = bool(old.fresh) and (
            any(name.startswith("scores/") for name in edited)
            or lacks_scores(folder / "scores", outgoing / "scores")
        )
    except InputError:
        is_needed = True
    if is_needed:
        return [
            f"The run that was here has fresh scores that this one lacks, so it is kept whole in "
            f"{outgoing}. You may delete it."
        ]
    notes = [_set_aside(outgoing / n, folder / n) for n in _files_in(outgoing) if n in edited]
    _move(outgoing, folder / SCRATCH)  # at once, so that a kill leaves no half of it in earlier/
    return notes


def _dated_folders(folder: Path, run: Path) -> Iterator[Path]:
    """Return earlier/DATE-TIME, earlier/DATE-TIME-2 and so on, dated by the run.json in `run`."""
    written = datetime.fromtimestamp((run / RUN_JSON).stat().st_mtime).strftime("%Y-%m-%d-%H%M%S")
    return (folder / EARLIER / (f"{written}-{n}" if n > 1 else written) for n in count(1))


def _own_earlier_folder(folder: Path) -> Path:
    """Return where the run in `folder` moves out to. After a kill, part of it is there already."""
    return next(each for each in _dated_folders(folder, folder) if not (each / RUN_JSON).exists())


def _listed_files(folder: Path, record: RunRecord) -> list[str]:
    """Return the record's files that exist in `folder` or its SUBFOLDERS, and never any outside."""
    inside = {folder / name for name in (".", *SUBFOLDERS)}
    return [n for n in record.files if (folder / n).parent in inside and (folder / n).is_file()]


def _files_in(folder: Path) -> list[str]:
    paths = filter(Path.is_file, sorted(folder.rglob("*")))
    return [path.relative_to(folder).as_posix() for path in paths]


def _remove_empty(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        with suppress(OSError):
            (folder / name).rmdir()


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


class StoredRun:
    """The `record` in `folder`, and its fresh `scores` of the tables called `names`.

    Raises InputError if there is no run.json, or if a score file is not as the run wrote it.
    """

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        if (record := open_run(folder)) is None:
            raise InputError(
                f"{folder} has no run.json. Give a folder that a run wrote with --out."
            )
        self.folder, self.record = folder, record
        self.scores = {name: self._fresh_scores(name) for name in names}
        self.models = list(dict.fromkeys(unflagged(run.model) for run in record.fresh))
        # Those that the run was asked for count even if it failed on them.
        asked = record.study.get("protocols") or ()
        self.protocols: set[str] = {*asked, *(run.protocol for run in record.fresh)}
        self.optional_scores = cache(self._optional_scores)

    def runs(self, model: str) -> list[FreshRun]:
        """Return the record's entries for `model`: one for each task."""
        return [run for run in self.record.fresh if unflagged(run.model) == model]

    def _fresh_scores(self, name: str) -> pd.DataFrame:
        files = [f"scores/{name}.csv", f"scores/{name}.csv.gz"]
        for file, fault in altered_files(self.folder, self.record, files).items():
            raise InputError(
                f"{self.folder / file} {fault}. Keep a run's scores as written, with its run.json."
            )
        for file in filter(self.record.files.__contains__, files):
            return read_csv(self.folder / file).query("origin == 'fresh'")
        return pd.DataFrame(columns=MODEL_KEYS)

    def _optional_scores(self, file: str, **only: str) -> pd.DataFrame | None:
        """Return the rows of `file` with the cells `only`, or None if it is not as written."""
        if file not in self.record.files or altered_files(self.folder, self.record, [file]):
            return None
        return read_csv(self.folder / file, only=only)
