"""Turn a user's table of ratings into a `RatedSet`. Columns are told apart by name alone."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reproduce.datasets.rated_set import LABELS, RatedSet, content_sha256
from reproduce.datasets.ratings_sounds import FileFinder, last_part_if_absolute, read_sounds
from reproduce.errors import InputError
from reproduce.io import spreadsheet
from reproduce.io.files import DATA
from reproduce.io.spreadsheet import Sheet, parse_numbers, quoted, tidy_lower, without_missing

MIN_RATED = 3  # any two points correlate perfectly
ALIASES = {"filename": "file", "file name": "file", "file_name": "file"}
TAGS = dict.fromkeys(("TRUE", "True", "true"), "1") | dict.fromkeys(
    ("FALSE", "False", "false"), "0"
)

# docs/data.md lists these names.
_PERSON = "listener|participant|subject|rater|respondent|assessor|annotator|user|worker"
_ENDING = "[ _.-]?(id|uuid|no|nr|number|name|code|index)"
ROLES = {  # each role, and a pattern for the column names that get it without --column
    "file": "file",
    "name": "name",
    "group": "group",
    "reference": "reference",
    "word": "words?|descriptors?|attribute|adjective|term",
    "rating": "ratings?|scores?|value|response|mean",
    "listener": f"({_PERSON})({_ENDING})?",
}
LONG_ROLES = {"word", "rating"}  # a table with both has one rating in each row
BOOKKEEPING = re.compile(
    f"({_PERSON}|session|trial|block|row)({_ENDING})?|(stimulus|sound|item|file){_ENDING}"
    "|id|uuid|index|no|nr|order|repetition|comments?|notes?|remarks?|age|gender|sex|e-?mail"
    "|date|timestamp|((response|reaction|start|end)[ _.-]?)?time|rt|duration|n|sd|std|se"
    r"|unnamed: \d+|#.*"
)
HOW_TO_NAME = """Name the columns to read, and the others are skipped:
  a column for each word:  --column WORD=HEADER for each, or --column WORD if that is its header
  one rating in each row:  --column word=HEADER --column rating=HEADER
  the audio's path:        --column file=HEADER, unless that is `file` or `filename`
A higher number must mean more of the word. Rows about the same sound and word are averaged, so
first delete any that hold another measure."""

# Numbers that may be a code for a missing rating. docs/your-ratings.md states the rules.
MAX_LARGE_CODES = 3
LARGE_FROM, LARGE_RATIO = 10, 4  # a large code exceeds 10, and four times the ratings below it
NEGATIVE_CODES = {-1, -2, -7, -8, -9, -66, -77, -88, -97, -98, -99}
SHORT_SCALE = set(range(-3, 4))  # ratings on it may happen to go no lower than -1 or -2
COMMON_CODE = 99  # also sought word by word, since another word may be rated from 0 to 100
NO_CODES = "none"  # `--missing none` turns the search off

ByWord = dict[str, "pd.Series[float]"]  # each word's ratings, indexed by row number


@dataclass(frozen=True)
class Layout:
    """Which columns of a table hold the words, the ratings and the other ROLES."""

    roles: dict[str, str]  # role: column
    words: dict[str, str]  # word: its column, or in a long table its text in the word column
    explicit: bool  # the user named the ratings' columns with --column, so others are skipped

    @property
    def long(self) -> bool:
        """Return whether each row has one word and its rating, not a column for each word."""
        return self.roles.keys() >= LONG_ROLES

    @property
    def rating_columns(self) -> list[str]:
        """Return the names of the columns that hold ratings: one in a long table."""
        return [self.roles["rating"]] if self.long else sorted(set(self.words.values()))

    @property
    def read_columns(self) -> set[str]:
        """Return the columns that affect the result. Listeners are averaged, so theirs does not."""
        return {*self.rating_columns, *(self.roles[r] for r in self.roles.keys() - {"listener"})}


def read_ratings_file(
    path: Path, name: str, columns: Mapping[str, str], missing: Sequence[str]
) -> RatedSet:
    """Return the CSV or Excel table at `path` as the data set `name`, averaged over listeners.

    `columns` is {role or word: header}, and `missing` has the codes that stand for no rating. Words
    rated on fewer than MIN_RATED sounds are left out. All the audio is decoded, so that one
    InputError lists every problem with the cells.
    """
    sheet, layout = _read_table(path, columns, missing)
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
    listeners = _word_cells(sheet, layout.roles["listener"]).loc[labels.index]
    return frozenset(zip(labels["sound"], labels["reference"], listeners, strict=True))


def _read_table(
    path: Path, columns: Mapping[str, str], missing: Sequence[str]
) -> tuple[Sheet, Layout]:
    """Return the table's rows about sounds, and which of its columns hold what."""
    named = {tidy_lower(key): tidy_lower(header) for key, header in columns.items()}
    if len(named) < len(columns) or "" in named:
        raise InputError("Name each role or word once, as in --column bright=HEADER.")
    try:
        aliases = {} if "file" in named else ALIASES
        sheet = spreadsheet.read_sheet(path, [named.get("file", "file")], aliases)
    except spreadsheet.NoHeaderError as error:
        raise InputError(f"{error}\n{HOW_TO_NAME}") from error
    layout = _find_layout(sheet, named)
    if "file" not in layout.roles:
        raise InputError(f"The column 'file' of {path} names the audio. Give it no other use.")
    sheet = _rows_about_sounds(sheet, layout, missing)
    if layout.explicit:
        layout = _without_listeners_labels(sheet, layout, named)
    else:
        _require_known_columns(sheet, layout)
    if not layout.words:
        raise InputError(f"{path} has no column for a word. Add one, such as 'bright'.")
    return sheet, layout


def _find_layout(sheet: Sheet, named: Mapping[str, str]) -> Layout:
    """Return the layout of `sheet`, from `named` ({role or word: column}) and its headers.

    Raises InputError if a named column or word is absent, or the names contradict each other.
    """
    roles = {key: column for key, column in named.items() if key in ROLES}
    words = {key: column for key, column in named.items() if key not in roles}
    wide = any(column in sheet.cells for column in words.values()) and not roles.keys() & LONG_ROLES
    explicit = bool(words) or roles.keys() >= LONG_ROLES
    free = [name for name in sheet.cells.columns if name not in named.values()]
    for role, pattern in ROLES.items():
        fitting = [name for name in free if re.fullmatch(pattern, name)]
        if len(fitting) == 1 and not (wide and role in LONG_ROLES):
            roles.setdefault(role, fitting[0])
    _require_among(sheet, "column", roles.values(), sheet.cells.columns)
    if len(set(roles.values())) < len(roles):
        raise InputError("Give each column one role with --column.")

    if roles.keys() >= LONG_ROLES:
        present = sorted(set(_word_cells(sheet, roles["word"])) - {""})
        _require_among(sheet, "word", words.values(), present)
        words = words or {word: word for word in present}
    elif named.keys() & LONG_ROLES:
        raise InputError("Name both word and rating with --column, or only each word's column.")
    else:
        _require_among(sheet, "column", words.values(), sheet.cells.columns)
        roles = {role: column for role, column in roles.items() if role not in LONG_ROLES}
        words = words or {name: name for name in free if is_sound_word(name)}
    # Sorted, so that the order of columns cannot change how a model's texts are batched.
    return Layout(roles, dict(sorted(words.items())), explicit)


def _rows_about_sounds(sheet: Sheet, layout: Layout, missing: Sequence[str]) -> Sheet:
    """Return `sheet` without rows that have neither a sound nor a rating, such as instructions."""
    files = sheet.cells[layout.roles["file"]]
    if layout.explicit:
        finder = FileFinder(sheet.path.parent)
        no_sound = ~files.isin([text for text in files.unique() if finder.find(text)])
    else:
        no_sound = without_missing(files) == ""
    if not no_sound.any() or no_sound.all():
        return sheet
    for column in layout.rating_columns:
        no_sound &= parse_numbers(without_missing(sheet.cells[column], missing)).isna()
        # A second header with the columns in another order must not pass unseen.
        no_sound &= ~_word_cells(sheet, column).isin(sheet.cells.columns.drop(column))
    return replace(sheet, cells=sheet.cells[~no_sound])


def _without_listeners_labels(sheet: Sheet, layout: Layout, named: Mapping[str, str]) -> Layout:
    """Return `layout` without a name or group role whose column does not describe the sounds.

    In an export, such a column is often about the listener. A role in `named` is always kept.
    """
    roles = dict(layout.roles)
    for role in {"name", "group"} & (roles.keys() - named.keys()):
        pairs = sheet.cells[[roles["file"], roles[role]]].drop_duplicates()
        pairs = pairs[pairs[roles[role]] != ""].map(spreadsheet.caseless).drop_duplicates()
        shared_name = role == "name" and pairs[roles[role]].duplicated().any()
        if shared_name or pairs[roles["file"]].duplicated().any():
            del roles[role]
    return replace(layout, roles=roles)


def _require_known_columns(sheet: Sheet, layout: Layout) -> None:
    """Raise InputError unless each column is a role, bookkeeping, a word or text about a sound."""
    used = {*layout.roles.values(), *layout.rating_columns}
    others = (n for n in sheet.cells.columns if n not in used and not BOOKKEEPING.fullmatch(n))
    unknown = [sheet.headers[name] for name in others if not _describes_sounds(sheet, layout, name)]
    words = [word for word in layout.words if not is_sound_word(word)]
    if not unknown and not words:
        return
    sheet.raise_problems()  # a broken table may only seem to have strange columns
    lines = [f"{sheet.path} cannot be read without a guess:"]
    if unknown:
        lines.append(
            f"  {quoted(*unknown)}: no role of its own, bookkeeping name or word that we know, "
            "nor text with one value for each sound."
        )
    if words:
        lines.append(f"  {quoted(*words)}, in its column of words: no word that we know.")
    columns = quoted(*[sheet.headers[name] for name in sheet.cells.columns])
    raise InputError("\n".join([*lines, f"Its columns are {columns}.", HOW_TO_NAME]))


def _describes_sounds(sheet: Sheet, layout: Layout, column: str) -> bool:
    """Return whether `column` has one text for each sound, and none is a number or other audio."""
    pairs = sheet.cells[[layout.roles["file"], column]].drop_duplicates()
    if parse_numbers(pairs[column]).notna().any():
        return False
    finder = FileFinder(sheet.path.parent)
    # Skipping a column of reference sounds would turn comparisons into plain ratings.
    if any(finder.find(text) not in ([], finder.find(file)) for file, text in pairs.to_numpy()):
        return False
    return pairs.map(spreadsheet.caseless).drop_duplicates()[layout.roles["file"]].is_unique


def _require_among(sheet: Sheet, kind: str, wanted: Iterable[str], known: Collection[str]) -> None:
    for name in wanted:
        if name not in known:
            typed = quoted(*[sheet.headers.get(each, each) for each in known])
            raise InputError(f"{sheet.path} has no {kind} {quoted(name)}. Its {kind}s are {typed}.")


def _word_cells(sheet: Sheet, column: str) -> "pd.Series[str]":
    """Return the cells of `column`, such as a long table's words, tidy and in lower case."""
    cells = sheet.cells[column]
    return cells.map({cell: tidy_lower(cell) for cell in cells.unique()})


def is_sound_word(text: str) -> bool:
    """Return whether the lower-case `text` is in data/sound_words.txt, alone or after "very"."""
    return text.removeprefix("very ") in sound_words()


@cache
def sound_words() -> frozenset[str]:
    """Return the common English words for sounds that are in data/sound_words.txt."""
    text = (DATA / "sound_words.txt").read_text(encoding="utf-8")
    return frozenset(re.sub("#.*", "", text).split())


def _checked_ratings(sheet: Sheet, layout: Layout, missing: Sequence[str]) -> ByWord:
    """Return {word: its ratings by row number}, and record a problem for each wrong cell."""
    cells = sheet.cells[layout.rating_columns].apply(without_missing, args=(missing,))
    cells = cells.replace(TAGS)
    if layout.long:
        column, rated = layout.roles["word"], cells[layout.roles["rating"]] != ""
        words = _word_cells(sheet, column)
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
