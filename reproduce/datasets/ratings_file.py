"""Turn a user's table of ratings into a `RatedSet`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reproduce.datasets.rated_set import LABELS, RatedSet, content_sha256
from reproduce.datasets.ratings_columns import Layout, read_table, word_cells
from reproduce.datasets.ratings_sounds import last_part_if_absolute, read_sounds
from reproduce.errors import InputError
from reproduce.io.spreadsheet import Sheet, quoted, tidy_lower, without_missing

MIN_RATED = 3  # any two points correlate perfectly
TAGS = dict.fromkeys(("TRUE", "True", "true"), "1") | dict.fromkeys(
    ("FALSE", "False", "false"), "0"
)

# Numbers that may be a code for a missing rating. docs/your-ratings.md states the rules.
MAX_LARGE_CODES = 3
LARGE_FROM, LARGE_RATIO = 10, 4  # a large code exceeds 10, and four times the ratings below it
NEGATIVE_CODES = {-1, -2, -7, -8, -9, -66, -77, -88, -97, -98, -99}
SHORT_SCALE = set(range(-3, 4))  # ratings on it may happen to go no lower than -1 or -2
COMMON_CODE = 99  # also sought word by word, since another word may be rated from 0 to 100
NO_CODES = "none"  # `--missing none` turns the search off

ByWord = dict[str, "pd.Series[float]"]  # each word's ratings, indexed by row number


def read_ratings_file(
    path: Path, name: str, columns: Mapping[str, str], missing: Sequence[str]
) -> RatedSet:
    """Return the CSV or Excel table at `path` as the data set `name`, averaged over listeners.

    `columns` is {role or word: header}, and `missing` has the codes that stand for no rating. Words
    rated on fewer than MIN_RATED sounds are left out. All the audio is decoded, so that one
    InputError lists every problem with the cells.
    """
    sheet, layout = read_table(path, columns, missing)
    by_word = _checked_ratings(sheet, layout, missing)
    rated_rows = pd.concat(by_word.values()).index.unique()
    files, labels = read_sounds(sheet, layout.roles, rated_rows)
    if NO_CODES not in map(tidy_lower, missing):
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
    raters = _raters(sheet, layout, labels.loc[rated_rows])
    return RatedSet(name, by_name, ratings, kept, provenance, ranges, raters)


def _raters(sheet: Sheet, layout: Layout, labels: pd.DataFrame) -> frozenset[tuple[str, str, str]]:
    """Return `RatedSet.raters` for the rows of `labels`."""
    if "listener" not in layout.roles:
        return frozenset()
    listeners = word_cells(sheet, layout.roles["listener"]).loc[labels.index]
    return frozenset(zip(labels["sound"], labels["reference"], listeners, strict=True))


def _checked_ratings(sheet: Sheet, layout: Layout, missing: Sequence[str]) -> ByWord:
    """Return {word: its ratings by row number}, and record a problem for each wrong cell."""
    cells = sheet.cells[layout.rating_columns].apply(without_missing, args=(missing,))
    cells = cells.replace(TAGS)
    if layout.long:
        column, rated = layout.roles["word"], cells[layout.roles["rating"]] != ""
        words = word_cells(sheet, column)
        sheet.check((~rated | (words != "")).to_frame(column), "names no word. Add the word.")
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
    if any(COMMON_CODE in off_scale(values) for values in by_word.values()):
        found.append(COMMON_CODE)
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
    lines.append(f"Correct a typing error. If they are real ratings, add --missing {NO_CODES}.")
    lines.append(f"If they stand for no rating, add --missing={' --missing='.join(codes)}")
    raise InputError("\n".join(lines))


def off_scale(ratings: ArrayLike, comparative: bool = False) -> list[float]:
    """Return the numbers among `ratings` that lie far off the scale of the others.

    Those are a few numbers many times larger than the rest, and NEGATIVE_CODES if no other rating
    is negative. `comparative` ratings are expected to have both signs.

    >>> off_scale([1, 5, -1, 3, 999])
    [-1.0, 999.0]
    """
    values = set(np.unique(ratings).astype(float).tolist())
    sizes, far = sorted({abs(value) for value in values}), set()
    for place in range(max(2, len(sizes) - MAX_LARGE_CODES), len(sizes)):  # a scale needs two
        if sizes[place] > max(LARGE_FROM, LARGE_RATIO * sizes[place - 1]):
            far |= {value for value in values if abs(value) >= sizes[place]}
    negative = {value for value in values - far if value < 0}
    if negative <= NEGATIVE_CODES and not (comparative or values - far <= SHORT_SCALE):
        far |= negative
    return sorted(far)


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
