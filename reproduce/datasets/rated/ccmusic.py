"""CCMusic instrument timbre (Jiang et al. 2020): the ratings of the paper's Experiment 1."""

import os
from pathlib import Path

import pandas as pd

from reproduce.datasets.rated.base import LABELS, RatedSet, content_sha256
from reproduce.datasets.spreadsheets.sheet import Sheet, read_sheet
from reproduce.errors import InputError
from reproduce.io.audio import AudioFile, audio_file, read_audio, require_sound

SPLITS = {"Chinese": 37, "Western": 24}  # how many instruments each has
# A split with a smaller share of intact instruments is refused, as it is probably other data.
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
    spaced = {"instrument id": ID, "instrument name": NAME}
    sheet = read_sheet(folder / f"{split}.csv", [ID, NAME], spaced)
    sheet.problems.refuse_any()  # only the table's structure; bad cells become notes below
    table, ids = _ratings(sheet), sheet.numbers([ID])[ID]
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
                notes.append(f"{sound} is left out ({short_cause(error, folder)})")

    table = table.loc[rows]
    if (intact := len(table.dropna())) < MIN_INTACT * count:
        raise InputError(
            f"{sheet.path} has {intact} intact instruments, where CCMusic has {count}: "
            f"{'; '.join(notes[:2])}.\nUse the whole table, with all its audio."
        )
    return files, table.assign(sound=list(files), group=group, reference="", listener=""), notes


def _ratings(sheet: Sheet) -> pd.DataFrame:
    """Return a column of ratings for each of WORDS, with NaN for any that is not on the SCALE."""
    columns = []
    for word in WORDS:
        names = [word, *(other for other, ours in PAPER_WORD.items() if ours == word)]
        found = [name for name in names if name in sheet.cells]
        if len(found) != 1:
            raise InputError(
                f"{sheet.path} has {len(found)} columns named {' or '.join(names)}. "
                "It needs exactly one."
            )
        columns += found
    table = sheet.numbers(columns).rename(columns=PAPER_WORD)
    return table.where((table >= SCALE[0]) & (table <= SCALE[1]))


def _checked_file(folder: Path, number: int, sound: str) -> AudioFile:
    """Return an instrument's audio file. It is decoded now, so that a bad one cannot end a run."""
    path = folder / f"{number}.wav"
    if not path.exists():
        path = min(folder.glob(f"{number}.*"), default=path)
    file = audio_file(path, sound)
    require_sound(read_audio(file), path)
    return file


def short_cause(error: Exception, folder: Path) -> str:
    """Return an error's first sentence, without its remedy and with paths relative to `folder`."""
    text = str(error).replace(f"{folder}{os.sep}", "") if folder.parts else str(error)
    return text.strip().partition("\n")[0].partition(". ")[0].rstrip(".")
