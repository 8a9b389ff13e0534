"""Work out which columns of a ratings table hold what. Nothing is guessed from the numbers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from reproduce.datasets.ratings_sounds import FileFinder
from reproduce.datasets.spreadsheet import (
    MAX_COLUMNS,
    Sheet,
    caseless,
    listed,
    parse_numbers,
    quoted,
    tidy_lower,
)
from reproduce.errors import InputError
from reproduce.io.files import DATA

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


@dataclass(frozen=True)
class Layout:
    """Where a table keeps its words, its ratings and the other roles."""

    roles: dict[str, str]  # role: column
    words: dict[str, str]  # word: its column, or in a long table its text in the word column
    explicit: bool  # the user named the ratings' columns, so all others are skipped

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


def tidy_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """Return the user's {role or word: header} tidy and in lower case, as a `Sheet` has names."""
    named = {tidy_lower(key): tidy_lower(header) for key, header in columns.items()}
    if len(named) < len(columns) or "" in named:
        raise InputError("Name each role or word once, as in --column bright=HEADER.")
    return named


def find_layout(sheet: Sheet, named: Mapping[str, str]) -> Layout:
    """Return the layout of `sheet`, from `named` (see `tidy_columns`) and then from its headers.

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
    _require_among(sheet, "column", [*roles.values()], [*sheet.cells.columns])
    if len(set(roles.values())) < len(roles):
        raise InputError("Give each column one role with --column.")

    if roles.keys() >= LONG_ROLES:
        there = sorted(set(word_cells(sheet, roles["word"])) - {""})
        if len(there) > MAX_COLUMNS:
            raise InputError(f"{sheet.path} has over {MAX_COLUMNS:,} words. Check the word column.")
        _require_among(sheet, "word", [*words.values()], there)
        words = words or {word: word for word in there}
    elif named.keys() & LONG_ROLES:
        raise InputError("Name both word and rating with --column, or only each word's column.")
    else:
        _require_among(sheet, "column", [*words.values()], [*sheet.cells.columns])
        roles = {role: column for role, column in roles.items() if role not in LONG_ROLES}
        words = words or {name: name for name in free if is_sound_word(name)}
    # Sorted, as a model may hear words in batches.
    return Layout(roles, dict(sorted(words.items())), explicit)


def without_foreign_labels(sheet: Sheet, layout: Layout, named: Mapping[str, str]) -> Layout:
    """Return `layout` without a name or group role whose column does not describe the sounds.

    In an export, such a column is often about the listener. A role in `named` is always kept.
    """
    roles = dict(layout.roles)
    for role in {"name", "group"} & (roles.keys() - named.keys()):
        pairs = sheet.cells[[roles["file"], roles[role]]].drop_duplicates()
        pairs = pairs[pairs[roles[role]] != ""].map(caseless).drop_duplicates()
        shared_name = role == "name" and pairs[roles[role]].duplicated().any()
        if shared_name or pairs[roles["file"]].duplicated().any():
            del roles[role]
    return replace(layout, roles=roles)


def word_cells(sheet: Sheet, column: str) -> "pd.Series[str]":
    """Return a long table's `column` of words as prompts: tidy, and in lower case."""
    cells = sheet.cells[column]
    return cells.map({cell: tidy_lower(cell) for cell in cells.unique()})


def is_sound_word(text: str) -> bool:
    """Return whether the lower-case `text` is in data/sound_words.txt, alone or after "very"."""
    return text.removeprefix("very ") in _sound_words()


@cache
def _sound_words() -> frozenset[str]:
    text = (DATA / "sound_words.txt").read_text(encoding="utf-8")
    return frozenset(re.sub("#.*", "", text).split())


def require_known_columns(sheet: Sheet, layout: Layout) -> None:
    """Raise InputError unless each column is a role, bookkeeping, a word or a label of sounds."""
    used = {*layout.roles.values(), *layout.rating_columns}
    others = (n for n in sheet.cells.columns if n not in used and not BOOKKEEPING.fullmatch(n))
    unknown = [sheet.headers[name] for name in others if not _labels_sounds(sheet, layout, name)]
    words = [word for word in layout.words if not is_sound_word(word)]
    if not unknown and not words:
        return
    sheet.problems.refuse_any()  # a broken table may only seem to have strange columns
    lines = [f"{sheet.path} cannot be read without a guess:"]
    if unknown:
        lines.append(
            f"  {listed(unknown)}: no role of its own, bookkeeping name or word that we know, "
            "nor text with one value for each sound."
        )
    if words:
        lines.append(f"  {listed(words)}, in its column of words: no word that we know.")
    columns = listed([sheet.headers[name] for name in sheet.cells.columns])
    raise InputError("\n".join([*lines, f"Its columns are {columns}.", HOW_TO_NAME]))


def _labels_sounds(sheet: Sheet, layout: Layout, column: str) -> bool:
    """Return whether `column` holds no number and no second sound, and one text for each sound."""
    pairs = sheet.cells[[layout.roles["file"], column]].drop_duplicates()
    if parse_numbers(pairs[column]).notna().any():
        return False
    finder = FileFinder(sheet.path.parent)
    # To skip a second sound would turn comparisons into plain ratings.
    if any(finder.find(text) not in (None, finder.find(file)) for file, text in pairs.to_numpy()):
        return False
    return pairs.map(caseless).drop_duplicates()[layout.roles["file"]].is_unique


def _require_among(sheet: Sheet, kind: str, wanted: Sequence[str], there: Sequence[str]) -> None:
    for name in wanted:
        if name not in there:
            typed = listed([sheet.headers.get(each, each) for each in there])
            raise InputError(f"{sheet.path} has no {kind} {quoted(name)}. Its {kind}s are {typed}.")
