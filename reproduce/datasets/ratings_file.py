"""Turn a user's table of ratings, and the audio that it names, into a `RatedSet`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reproduce.datasets import ratings_columns as layouts
from reproduce.datasets.rated_set import LABELS, RatedSet, content_sha256
from reproduce.datasets.ratings_sounds import FileFinder, last_part_if_absolute, read_sounds
from reproduce.datasets.spreadsheet import (
    NoHeaderError,
    Sheet,
    off_scale,
    parse_numbers,
    quoted,
    read_sheet,
    without_missing,
)
from reproduce.errors import InputError

MIN_RATED = 3  # any two points correlate perfectly
ALIASES = {"filename": "file", "file name": "file", "file_name": "file"}
ALL_REAL = "none"  # `--missing none` turns off the search for forgotten codes
WITHIN_OTHER_SCALE = 99  # a code for one word may be a rating of another, from 0 to 100
ByWord = dict[str, "pd.Series[float]"]  # each word's ratings, indexed by row number


def read_ratings_file(
    path: Path, name: str, columns: Mapping[str, str], missing: Sequence[str]
) -> RatedSet:
    """Return the CSV or Excel table at `path` as the data set `name`, averaged over listeners.

    `columns` is {role or word: header}, and `missing` has the codes that stand for no rating. Words
    rated on fewer than MIN_RATED sounds are left out. All the audio is decoded, so that one
    InputError lists every problem with the cells.
    """
    named = layouts.tidy_columns(columns)
    try:
        sheet = read_sheet(path, [named.get("file", "file")], {} if "file" in named else ALIASES)
    except NoHeaderError as error:
        raise InputError(f"{error}\n{layouts.HOW_TO_NAME}") from error
    layout = layouts.find_layout(sheet, named)
    if "file" not in layout.roles:
        raise InputError(f"The column 'file' of {path} names the audio. Give it no other use.")
    sheet = _rows_about_sounds(sheet, layout, missing)
    if layout.explicit:
        layout = layouts.without_foreign_labels(sheet, layout, named)
    else:
        layouts.require_known_columns(sheet, layout)
    if not layout.words:
        raise InputError(f"{path} has no column for a word. Add one, such as 'bright'.")

    by_word = _checked_ratings(sheet, layout, missing)
    rated_rows = pd.concat(by_word.values()).index.unique()
    files, labels = read_sounds(sheet, layout.roles, rated_rows)
    if ALL_REAL not in (code.strip().lower() for code in missing):
        _require_one_scale(path, by_word, comparative=any(labels["reference"]))

    ratings = _means(by_word, labels)
    counts = ratings["descriptor"].value_counts().reindex(list(by_word), fill_value=0)
    kept = tuple(word for word in by_word if counts[word] >= MIN_RATED)
    if not kept:
        raise InputError(
            f"{path} has no word with ratings of {MIN_RATED} sounds, which a correlation needs. "
            "Add ratings."
        )
    ratings = ratings[ratings["descriptor"].isin(kept)].reset_index(drop=True)
    used = {*ratings["sound"], *ratings["reference"]}
    by_name = {f.name: f for f in sorted(files, key=lambda f: f.name) if f.name in used}
    skipped = set(sheet.cells.columns) - layout.read_columns
    provenance = {
        "source": "a ratings file",
        "revision": "unknown",
        "licence": "unknown",
        "sha256": content_sha256(by_name, ratings),
        "skipped_columns": ", ".join(sorted(map(last_part_if_absolute, skipped))),
        "too_few_ratings": ", ".join(f"{w} ({counts[w]})" for w in by_word if w not in kept),
    }
    provenance = {key: text for key, text in provenance.items() if text}
    ranges = {
        word: f"{by_word[word].min():g} to {by_word[word].max():g}, "
        f"{len(by_word[word]):,} ratings of {counts[word]:,} sounds"
        for word in kept
    }
    return RatedSet(name, by_name, ratings, kept, provenance, ranges)


def _rows_about_sounds(sheet: Sheet, layout: layouts.Layout, missing: Sequence[str]) -> Sheet:
    """Return `sheet` without rows that have neither a sound nor a rating, such as instructions."""
    files = sheet.cells[layout.roles["file"]]
    if layout.explicit:
        no_sound = ~FileFinder(sheet.path.parent).names_files(files)
    else:
        no_sound = without_missing(files, ()) == ""
    if not no_sound.any() or no_sound.all():
        return sheet
    for column in layout.rating_columns:
        no_sound &= parse_numbers(without_missing(sheet.cells[column], missing)).isna()
        # A second header with the columns in another order must not pass unseen.
        no_sound &= ~layouts.word_cells(sheet, column).isin(sheet.cells.columns.drop(column))
    return replace(sheet, cells=sheet.cells[~no_sound])


def _checked_ratings(sheet: Sheet, layout: layouts.Layout, missing: Sequence[str]) -> ByWord:
    """Return {word: its ratings by row number}, noting a problem for each cell that is wrong."""
    cells = sheet.cells[layout.rating_columns].apply(without_missing, args=(missing,))
    if layout.long:
        column, rated = layout.roles["word"], cells[layout.roles["rating"]] != ""
        words = layouts.word_cells(sheet, column)
        sheet.require((~rated | (words != "")).to_frame(column), "names no word. Add the word.")
        cells = cells[words.isin(layout.words.values())]
    numbers = replace(sheet, cells=cells).numbers(layout.rating_columns)
    if not layout.long:
        return {word: numbers[column].dropna() for word, column in layout.words.items()}
    ratings = numbers[layout.roles["rating"]]
    groups = dict(list(ratings.groupby(words)))
    return {word: groups.get(text, ratings[:0]).dropna() for word, text in layout.words.items()}


def _require_one_scale(path: Path, by_word: ByWord, comparative: bool) -> None:
    """Raise InputError if some ratings look like a code for no rating, such as -99."""
    ratings = pd.concat(by_word).sort_index(level=1)
    found = off_scale(ratings, comparative)
    if any(WITHIN_OTHER_SCALE in off_scale(values) for values in by_word.values()):
        found.append(WITHIN_OTHER_SCALE)
    codes = {f"{code:.15g}": code for code in found}
    if not codes:
        return
    lines = [f"{path} has numbers off the scale of its other ratings:"]
    for typed, code in codes.items():
        places = ratings.index[ratings == code]
        word, row = places[0]
        lines.append(
            f"  {typed} in {len(places)} of the cells, first in row {row} for {quoted(word)}."
        )
    lines.append(f"Correct a typing error. If they are real ratings, add --missing {ALL_REAL}.")
    lines.append(f"If they stand for no rating, add --missing={' --missing='.join(codes)}")
    raise InputError("\n".join(lines))


def _means(by_word: ByWord, labels: pd.DataFrame) -> pd.DataFrame:
    """Return `RatedSet.ratings`: each word's mean over the rows with the same `labels`."""
    sound = labels.groupby(LABELS).ngroup()  # in sorted order
    distinct = labels.set_index(sound).drop_duplicates()
    parts = []
    for word, values in by_word.items():
        ordered = values.sort_values()  # sums depend on their order in the last bits
        means = ordered.groupby(sound.loc[ordered.index].to_numpy()).mean()
        parts.append(distinct.loc[means.index].assign(descriptor=word, rating=means))
    return pd.concat(parts, ignore_index=True)
