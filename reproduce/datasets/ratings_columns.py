"""Which columns of a ratings table hold what. They are told apart by name alone."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pandas as pd

from reproduce.datasets.ratings_sounds import FileFinder
from reproduce.errors import InputError
from reproduce.io import spreadsheet
from reproduce.io.files import DATA
from reproduce.io.spreadsheet import Sheet, parse_numbers, quoted, tidy_lower, without_missing

ALIASES = {"filename": "file", "file name": "file", "file_name": "file"}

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


def read_table(
    path: Path, columns: Mapping[str, str], missing: Sequence[str]
) -> tuple[Sheet, Layout]:
    """Return the rows about sounds in the table at `path`, and which of its columns hold what.

    `columns` is {role or word: header}, and `missing` has the codes that stand for no rating.
    """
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
        present = sorted(set(word_cells(sheet, roles["word"])) - {""})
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
        no_sound &= ~word_cells(sheet, column).isin(sheet.cells.columns.drop(column))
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


def word_cells(sheet: Sheet, column: str) -> "pd.Series[str]":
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
