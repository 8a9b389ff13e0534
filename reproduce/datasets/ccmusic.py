"""Load CCMusic instrument timbre (Jiang et al. 2020), the ratings of the paper's Experiment 1."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from reproduce.datasets.rated_set import LABELS, RatedSet, content_sha256
from reproduce.errors import InputError, UnavailableError, first_line
from reproduce.io.audio import AudioFile, audio_file, read_audio, require_sound
from reproduce.io.files import cache_folder
from reproduce.io.spreadsheet import read_sheet
from reproduce.models.weights import INSTALL, hub_error

HUB_DATASET = "ccmusic-database/instrument_timbre"
HUB_TIMEOUT_S = 15.0
SPLITS = {"Chinese": 37, "Western": 24}  # how many instruments each has
# The share of a split's instruments that must have audio and all ratings, or it is other data.
MIN_INTACT = 0.75
SCALE = (1, 10)  # the data set's descriptions disagree on whether it ends at 9 or 10
ID, NAME = "instrument_id", "instrument_name"
WORDS = (
    *("slim", "bright", "dim", "sharp", "thick", "thin", "vigorous", "clear"),
    *("dry", "plump", "coarse", "pure", "hoarse", "harmonious", "soft", "turbid"),
)
# Some revisions translate the words differently. They are prompts, so we use the paper's.
PAPER_WORD = {
    "dark": "dim",
    "solid": "vigorous",
    "silvery": "clear",
    "raspy": "dry",
    "full": "plump",
    "rough": "coarse",
    "consonant": "harmonious",
    "mellow": "soft",
    "muddy": "turbid",
}


def load_ccmusic() -> RatedSet:
    """Return CCMusic from the cache, downloading it from the Hugging Face hub the first time.

    Raises UnavailableError if it cannot be downloaded, or the cached copy is damaged.
    """
    folder = cache_folder() / "data" / "ccmusic"
    if not folder.exists():
        _download(folder)
    try:
        rated = read_ccmusic_folder(folder)
        revision = (folder / "REVISION").read_text(encoding="utf-8").strip()
    except (InputError, OSError) as error:
        raise UnavailableError(
            f"The cached copy of CCMusic is damaged ({first_line(error)})\n"
            f"Delete {folder} to download it again."
        ) from error
    origin = {"source": f"https://huggingface.co/datasets/{HUB_DATASET}", "revision": revision}
    return replace(rated, provenance=rated.provenance | origin)


def read_ccmusic_folder(folder: Path) -> RatedSet:
    """Read CCMusic from `<split>.csv` and `audio/<split>/<instrument_id>.wav` under `folder`.

    A sound or rating that cannot be used is left out, and named under `irregular` in the
    provenance. Raises InputError if a word is missing, or too little of a split is intact.
    """
    files: dict[str, AudioFile] = {}
    tables, notes = [], []
    for split in SPLITS:
        split_files, table, split_notes = _read_split(folder, split)
        files |= split_files
        tables.append(table)
        notes += split_notes
    wide = pd.concat(tables)
    ratings = wide.melt(LABELS, list(WORDS), var_name="descriptor", value_name="rating")
    ratings = ratings.dropna(ignore_index=True)
    provenance = {
        "source": "a local folder",
        "revision": "unknown",
        "licence": "CC BY-NC-ND 4.0",
        "sha256": content_sha256(files, ratings),
    }
    if notes:
        provenance["irregular"] = "; ".join(notes)
    return RatedSet("ccmusic", files, ratings, WORDS, provenance)


def _read_split(folder: Path, split: str) -> tuple[dict[str, AudioFile], pd.DataFrame, list[str]]:
    """Return a split's usable sounds, a row of ratings for each, and notes on what is irregular."""
    aliases = {"instrument id": ID, "instrument name": NAME, **PAPER_WORD}
    sheet = read_sheet(folder / f"{split}.csv", [ID, NAME], aliases)
    sheet.raise_problems()  # those of the table's structure; bad cells only become notes below
    if absent := [word for word in WORDS if word not in sheet.cells]:
        raise InputError(f"{sheet.path} has no column for {', '.join(absent)}. It needs all 16.")
    table, ids = sheet.numbers(WORDS), sheet.numbers([ID])[ID]
    table = table.where((table >= SCALE[0]) & (table <= SCALE[1]))
    ids = ids.where((ids % 1 == 0) & ~ids.duplicated())
    group, count = split.lower(), SPLITS[split]
    notes = [] if len(table) == count else [f"{split} has {len(table)} instruments, not {count}"]

    files: dict[str, AudioFile] = {}
    rows = []
    for row, name in zip(table.index, sheet.cells[NAME], strict=True):
        sound = f"{group}/{name}"
        if pd.isna(ids[row]):
            notes.append(f"{sound} is left out (its {ID} is repeated, or no whole number)")
            continue
        if not name or sound in files:
            sound = f"{sound}#{ids[row]:.0f}"
            notes.append(f"{sound} is named by its {ID}, as its name is missing or repeated")
        unrated = [word for word in WORDS if pd.isna(table[word][row])]
        if unrated:
            words = ", ".join(unrated) if len(unrated) < len(WORDS) else "any word"
            notes.append(f"{sound} has no rating from {SCALE[0]} to {SCALE[1]} for {words}")
        if len(unrated) < len(WORDS):
            try:
                files[sound] = _checked_file(folder / "audio" / split, int(ids[row]), sound)
                rows.append(row)
            except InputError as error:
                notes.append(f"{sound} is left out ({_short_cause(error, folder)})")

    table = table.loc[rows]
    if (intact := len(table.dropna())) < MIN_INTACT * count:
        raise InputError(
            f"{sheet.path} has {intact} intact instruments, where CCMusic has {count}: "
            f"{'; '.join(notes[:2])}.\nUse the whole table, with all its audio."
        )
    return files, table.assign(sound=list(files), group=group, reference="", listener=""), notes


def _checked_file(folder: Path, number: int, sound: str) -> AudioFile:
    """Return an instrument's audio file. It is decoded now, so that a bad one cannot end a run."""
    path = folder / f"{number}.wav"
    if not path.exists():
        path = min(folder.glob(f"{number}.*"), default=path)
    file = audio_file(path, sound)
    require_sound(read_audio(file), path)
    return file


def _short_cause(error: Exception, folder: Path) -> str:
    """Return an error's first sentence, without its remedy and with paths relative to `folder`."""
    text = str(error).replace(f"{folder}{os.sep}", "") if folder.parts else str(error)
    return text.strip().partition("\n")[0].partition(". ")[0].rstrip(".")


def _download(folder: Path) -> None:
    """Download the data set and export it to `folder`, which appears only if all goes well."""
    try:
        import datasets
        import huggingface_hub
    except ImportError as error:
        raise UnavailableError(
            f"CCMusic needs the datasets library ({first_line(error)}).\n{INSTALL}"
        ) from error
    try:
        # One request with no retries, so that an unreachable hub is reported quickly.
        revision = huggingface_hub.HfApi().dataset_info(HUB_DATASET, timeout=HUB_TIMEOUT_S).sha
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".partial-", dir=folder.parent, ignore_cleanup_errors=True
        ) as scratch:
            export = Path(scratch) / "ccmusic"
            # A fresh cache, because `datasets` falls back to any cached revision after a failure.
            # No checks, because they refuse a split with one row more or less than its card says.
            splits = datasets.load_dataset(
                HUB_DATASET, revision=revision, cache_dir=scratch, verification_mode="no_checks"
            )
            for split in SPLITS:
                if split not in splits:
                    raise InputError(f"it has no split {split}, only {', '.join(splits)}")
                _export_split(splits[split], split, str(revision), export)
            (export / "REVISION").write_text(f"{revision}\n", encoding="utf-8")
            read_ccmusic_folder(export)  # so that an unreadable export is never kept
            export.rename(folder)
    except InputError as error:
        raise UnavailableError(
            f"{HUB_DATASET} is in a shape that we cannot read ({_short_cause(error, export)}).\n"
            "Put a copy in the authors' layout (docs/data.md), and give --dataset that folder."
        ) from error
    except Exception as error:  # the hub's libraries share no base class across versions
        if folder.exists():  # another run finished first
            return
        raise hub_error("CCMusic", error, "Try later, or give --dataset your own copy.") from error


def _export_split(dataset: Any, split: str, revision: str, export: Path) -> None:
    """Write one split of the hub's `dataset` under `export`, as `read_ccmusic_folder` reads it."""
    # The Arrow format hands over the stored bytes; decoding would need torchcodec.
    stored = dataset.with_format("arrow")[:]
    columns = stored.column_names
    label = "instrument" if "instrument" in columns else NAME
    if not {"audio", label} <= set(columns):
        raise InputError(f"{split} has no audio or no instrument among {', '.join(columns)}")
    names = stored[label].to_pylist()
    if classes := dict(enumerate(getattr(dataset.features[label], "names", ()))):
        names = [classes.get(number, "") for number in names]
    words = [name for name in columns if PAPER_WORD.get(name, name) in WORDS]
    ids = range(1, len(names) + 1)

    audio_folder = export / "audio" / split
    audio_folder.mkdir(parents=True)
    for number, audio in zip(ids, stored["audio"].to_pylist(), strict=True):
        if content := _audio_bytes(audio, revision):
            (audio_folder / f"{number}.wav").write_bytes(content)
    ratings = {word: stored[word].to_pylist() for word in words}
    table = pd.DataFrame({ID: ids, NAME: names, **ratings})
    table.rename(columns=PAPER_WORD).to_csv(export / f"{split}.csv", index=False)


def _audio_bytes(audio: dict[str, Any] | str | None, revision: str) -> bytes | None:
    """Return a row's audio, stored in the row or in the file that it names. None if absent."""
    from huggingface_hub import file_exists, hf_hub_download

    cell: dict[str, Any] = audio if isinstance(audio, dict) else {"path": audio}
    if cell.get("bytes") or not cell.get("path"):
        return cell.get("bytes")
    name = re.sub(rf"^hf://datasets/{HUB_DATASET}[^/]*/", "", cell["path"])
    if (path := PureWindowsPath(name)).anchor or ".." in path.parts:  # on the uploader's machine
        return None
    if not file_exists(HUB_DATASET, name, repo_type="dataset", revision=revision):
        return None
    local = hf_hub_download(HUB_DATASET, name, repo_type="dataset", revision=revision)
    return Path(local).read_bytes()
