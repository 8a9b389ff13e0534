"""A user's own listening test: a CSV file of ratings, beside its audio."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from dsp.level import MIN_SAMPLE_RATE
from reproduce.datasets.audio import AudioFile, audio_file, read_audio
from reproduce.datasets.problems import Problems, quoted
from reproduce.datasets.rated import LABELS, RatedSet
from reproduce.datasets.spreadsheet import Sheet, read_sheet, tidy
from reproduce.datasets.typed_paths import Finder, Spellings
from reproduce.errors import InputError
from reproduce.files import digest

SOUND_COLUMNS = ("file", "name", "group", "reference")
MIN_RATED = 3  # any two points correlate perfectly
# What listening tests record beside the ratings. Matched with spaces for punctuation.
BOOKKEEPING = re.compile(
    r"(listener|participant|subject|rater|respondent|assessor|annotator|user|worker|session|trial"
    r"|block|stimulus|sound|item|row|file) ?(id|no|nr|number|name|code|index|\d+)?"
    r"|(.+ )?(id|uuid|index|comments?|notes?|remarks?|timestamp|date)"
    r"|(response |reaction |start |end )?time( m?s)?|(presentation |trial )?order|duration( m?s)?"
    r"|age|gender|sex|e ?mail|rt|no|nr|n|x|idx|unnamed \d+|level 0|repetition|sample ?rate|\d*"
)
# One rating a row, with the word in a cell: scoring "rating" as a word would mean nothing.
VALUE_COLUMNS = {"rating", "ratings", "score", "value", "response", "mean"}
Rows = dict[int, Path]


def read_ratings_file(path: Path, name: str) -> RatedSet:
    """Check the table and decode all its audio, so that every problem is told in one go."""
    sheet = read_sheet(path, ["file"], gather_problems=True)
    words, skipped = _word_columns(sheet)
    values = sheet.numbers(words, allow_empty=True)
    finder = Finder(path.parent)
    sounds = _sounds(sheet, finder)
    names = _labels(sheet, "name", sounds)
    references = _references(sheet, finder, names)
    if any(_column(sheet, "reference").values()):
        unrated = values.isna().all(axis=1)
        sheet.require(
            (unrated | (sheet.cells["reference"] != "")).to_frame("reference"),
            "mixes a plain rating with comparisons. Name a reference, or use a second table.",
        )
    files = _checked_files(sheet.problems, finder, names, {"file": sounds, "reference": references})
    groups = _labels(sheet, "group", sounds)
    sheet.problems.refuse_any()

    no_group = "ungrouped" if groups else "all"
    labels = [
        (
            files[sound].name,
            groups.get(sound, no_group),
            files[references[row]].name if row in references else "",
            "",
        )
        for row, sound in sounds.items()
    ]
    ratings = _means(values, labels)
    counts = ratings["descriptor"].value_counts().reindex(words, fill_value=0)
    kept = tuple(word for word in words if counts[word] >= MIN_RATED)
    if not kept:
        raise InputError(
            f"{path} has no word with ratings of {MIN_RATED} sounds, which a correlation needs. "
            "Add ratings."
        )
    ratings = ratings[ratings["descriptor"].isin(kept)].reset_index(drop=True)
    used = {*ratings["sound"], *ratings["reference"]}
    by_name = {f.name: f for f in sorted(files.values(), key=lambda f: f.name) if f.name in used}
    hashes = {sound: file.sha256 for sound, file in by_name.items()}
    provenance = {
        "source": "a ratings file",
        "revision": "unknown",
        "licence": "unknown",
        "sha256": digest(hashes, ratings.to_numpy().tolist()),
        "skipped_columns": ", ".join(skipped),
        "too_few_ratings": ", ".join(f"{w} ({counts[w]})" for w in words if w not in kept),
    }
    return RatedSet(name, by_name, ratings, kept, {k: v for k, v in provenance.items() if v})


def _word_columns(sheet: Sheet) -> tuple[list[str], list[str]]:
    """The words and the skipped columns. Sorted, as a model may hear words in batches."""
    others = sorted(name for name in sheet.cells.columns if name not in SOUND_COLUMNS)
    skipped = [
        name
        for name in others
        if name.startswith("#") or BOOKKEEPING.fullmatch(tidy(re.sub(r"[\W_]", " ", name)))
    ]
    words = [name for name in others if name not in skipped]
    if generic := sorted(VALUE_COLUMNS.intersection(words)):
        raise InputError(
            f"{sheet.path} has a column named {generic[0]!r}, which would become a prompt.\n"
            "Give each word a column named after it, or put # before this name to skip it."
        )
    if not words:
        raise InputError(f"{sheet.path} has no column for a word. Add one, such as 'bright'.")
    return words, skipped


def _column(sheet: Sheet, name: str) -> dict[int, str]:
    cells = sheet.cells
    return dict(zip(cells.index, cells[name], strict=True)) if name in cells else {}


def _paths(sheet: Sheet, column: str, resolve: Callable[[str], Path]) -> Rows:
    """Each distinct text is looked up once, and its problem told at its first row."""
    found: dict[str, Path | None] = {"": None}
    typed = _column(sheet, column)
    for row, text in typed.items():
        if text not in found:
            found[text] = None
            try:
                found[text] = resolve(text)
            except InputError as error:
                sheet.problems.add(row, column, str(error))
    return {row: path for row, text in typed.items() if (path := found[text])}


def _sounds(sheet: Sheet, finder: Finder) -> Rows:
    def resolve(text: str) -> Path:
        if path := finder.find(text):
            return path
        raise InputError(f"there is no file {quoted(text)}. Give its path from the table's folder.")

    sheet.require(sheet.cells[["file"]] != "", "names no audio. Add the path, or remove the row.")
    return _paths(sheet, "file", resolve)


def _labels(sheet: Sheet, column: str, sounds: Rows) -> dict[Path, str]:
    """Each file's name or group. One row that gives it is enough."""
    labels: dict[Path, str] = {}
    for row, text in _column(sheet, column).items():
        if text and row in sounds:
            label = tidy(text.lower() if column == "group" else text)
            earlier = labels.setdefault(sounds[row], label)
            if earlier.casefold() == label.casefold():
                labels[sounds[row]] = min(earlier, label)  # the same in any row order
            else:
                sheet.problems.add(
                    row,
                    column,
                    f"{quoted(label)} differs from {quoted(earlier)} in an earlier row for this "
                    f"file. Give each file one {column}; a listener's goes under 'listener'.",
                )
    return labels


def _references(sheet: Sheet, finder: Finder, names: dict[Path, str]) -> Rows:
    named = {name: path for path, name in names.items()}
    spellings = Spellings(named)

    def resolve(text: str) -> Path:
        paths = set(filter(None, [finder.find(text), *map(named.get, spellings.matches(text))]))
        if len(paths) != 1:
            cause = "could mean several sounds" if paths else "is no file and no row's name"
            raise InputError(f"{quoted(text)} {cause}. Give a path or name that fits one.")
        return paths.pop()

    return _paths(sheet, "reference", resolve)


def _checked_files(
    problems: Problems, finder: Finder, names: dict[Path, str], columns: dict[str, Rows]
) -> dict[Path, AudioFile]:
    first_use: dict[Path, tuple[int, str]] = {}
    for column, rows in columns.items():
        for row, path in rows.items():
            first_use.setdefault(path, (row, column))
    files: dict[Path, AudioFile] = {}
    owners: dict[str, Path] = {}
    for path, (row, column) in first_use.items():
        name = names.get(path) or finder.label(path)
        if owners.setdefault(name, path) != path:
            other = quoted(finder.label(owners[name]))
            problems.add(
                row, "", f"{quoted(name)} also names {other}. Give each file its own name."
            )
        try:
            files[path] = audio_file(path, name)
            _check_audio(files[path])
        except InputError as error:
            problems.add(row, column, str(error))
    return files


def _check_audio(file: AudioFile) -> None:
    audio = read_audio(file)
    if audio.sample_rate < MIN_SAMPLE_RATE:
        raise InputError(f"{file.path} is sampled below {MIN_SAMPLE_RATE} Hz. Resample it.")
    mono = audio.samples.mean(axis=0)
    if (mono == mono[0]).all():
        raise InputError(f"{file.path} is silent in mono, as its channels cancel. Keep only one.")


def _means(values: pd.DataFrame, labels: list[tuple[str, str, str, str]]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(labels, names=LABELS)
    # Numbered columns, because a word may be spelt like one of our own columns.
    wide = pd.DataFrame(values.to_numpy(), index=index)
    long = wide.melt(var_name="descriptor", value_name="rating", ignore_index=False).reset_index()
    # Sums depend on their order in the last bits, so fix the order.
    ordered = long.dropna(subset="rating").sort_values("rating")
    means = ordered.groupby(["descriptor", *LABELS])["rating"].mean().reset_index()
    means["descriptor"] = means["descriptor"].map(dict(enumerate(values.columns)))
    return means[[*LABELS, "descriptor", "rating"]]
