"""Read a CSV or Excel file, as users save it, into a table of text. Start at `read_sheet`."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reproduce.errors import InputError, first_line

MAX_PROBLEMS_SHOWN = 30
MAX_CHARACTERS_SHOWN = 80
MAX_NAMES_SHOWN = 100


def quoted(text: str) -> str:
    """Return a user's `text` in quotes for a message, cut short if it is long."""
    return repr(text if len(text) <= MAX_CHARACTERS_SHOWN else f"{text[:MAX_CHARACTERS_SHOWN]}…")


def listed(names: Sequence[str]) -> str:
    """Return the first `names`, quoted and joined by commas, and a count of the rest."""
    rest = f" and {len(names) - MAX_NAMES_SHOWN} more" if len(names) > MAX_NAMES_SHOWN else ""
    return ", ".join(map(quoted, names[:MAX_NAMES_SHOWN])) + rest


@dataclass
class Problems:
    """The problems found in the table at `path`: their count, and the earliest rows' messages."""

    path: Path
    count: int = 0
    _earliest: list[tuple[int, str]] = field(default_factory=list)

    def add(self, row: int, column: str, problem: str) -> None:
        """Note `problem` at `row` (counted from 1) and `column`, which is "" for the whole row."""
        place = f"row {row}, column {column}" if column else f"row {row}"
        self.count += 1
        self._earliest.append((row, f"{place}: {' '.join(problem.splitlines())}"))
        self._earliest.sort(key=lambda entry: entry[0])
        del self._earliest[MAX_PROBLEMS_SHOWN:]

    def refuse_any(self) -> None:
        """Raise one InputError that lists the problems in row order, if there are any."""
        lines = [line for _, line in self._earliest]
        if self.count == 1:
            raise InputError(f"{self.path}, {lines[0]}")
        if self.count > len(lines):
            lines.append(f"and {self.count - len(lines)} more.")
        if lines:
            raise InputError("\n  ".join([f"{self.path} has {self.count} problems:", *lines]))


EXCEL_SUFFIXES = {".xlsx", ".xlsm"}
UNSUPPORTED_SUFFIXES = {".xls", ".xlsb", ".ods", ".numbers"}
MAX_UNPACKED_BYTES = 250_000_000
# XlsxWriter saves 0 for each formula, and says so that it has not computed them.
UNCOMPUTED = re.compile(b'fullCalcOnLoad="1"|calcOnSave="0"')
UNSAVED = "has no saved value. Open the workbook in Excel, and save it."
MAX_SCANNED = 20_000_000  # empty rows and cells take time too, but no space in the file
Faults = list[tuple[int, str]]  # (row, problem)


def read_workbook(path: Path) -> Iterator[tuple[str, Iterator[list[str]], Faults]]:
    """Yield (title, rows from row 1, faults) for each visible sheet of the file at `path`.

    A formula gives the value that was saved with it. One that has none is added to the faults as
    the rows are read.
    """
    import openpyxl

    file = io.BytesIO(path.read_bytes())
    load = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we do not read
        try:
            archive = zipfile.ZipFile(file)
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
            uncomputed = bool(UNCOMPUTED.search(archive.read("xl/workbook.xml")))
            sheets = zip(load().worksheets, load(data_only=True).worksheets, strict=True)
        except Exception as error:  # openpyxl passes on whatever its parsers raise
            raise _unreadable(path, error) from error
        for typed, saved in sheets:
            if typed.sheet_state == "visible":
                faults: Faults = []
                yield typed.title, _text_rows(path, typed, saved, uncomputed, faults), faults


def _text_rows(
    path: Path, typed: Any, saved: Any, uncomputed: bool, faults: Faults
) -> Iterator[list[str]]:
    """Yield the rows of one sheet, which is open twice: as `typed`, and with `saved` values."""
    typed.reset_dimensions()  # some programs declare too few rows
    saved.reset_dimensions()
    scanned, saved_rows = 0, enumerate(saved.rows, 1)
    try:
        for number, row in enumerate(typed.rows, 1):
            scanned += len(row) + 1
            if scanned > MAX_SCANNED:
                raise ValueError(f"a sheet spans over {MAX_SCANNED:,} cells")
            if formulas := [cell.column - 1 for cell in row if cell.data_type == "f"]:
                row = next(cells for n, cells in saved_rows if n == number)
            for cell in (row[place] for place in formulas):
                # A saved "" has no value either, but it has the type of a text.
                if (cell.value, cell.data_type) == (None, "n") or (uncomputed and cell.value == 0):
                    faults.append((number, f"the formula in {cell.coordinate} {UNSAVED}"))
            yield ["" if cell.value is None else str(cell.value) for cell in row]
    except Exception as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(
        f"Cannot read {path} as an Excel workbook ({first_line(error)}).\n"
        'Save the ratings again as .xlsx with no password, or as "CSV UTF-8".'
    )


DELIMITERS = ",;\t"
MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 1000
MAX_CELLS = 5_000_000
MAX_TITLE_ROWS = 20  # above a header whose names we do not know
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
# The typeset minus, and the full-width signs and digits of East Asian keyboards.
AS_ASCII = {0x2212: "-"} | {ord(character) + 0xFEE0: character for character in "+-.0123456789"}
Rows = dict[int, list[str]]  # the rows that are not empty, by their number


class NoHeaderError(InputError):
    """No row of the file holds all the required column names."""


class _Reading(NamedTuple):
    """One sheet of a workbook, or a text file as split at one delimiter."""

    title: str
    delimiter: str
    rows: Rows
    faults: list[tuple[int, str]]  # (row, problem), which matter only if the table is here


def tidy(text: str) -> str:
    """Return `text` trimmed, with single spaces and composed accents: "a  b " gives "a b"."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tidy_lower(text: str) -> str:
    """Return `text` tidy and in lower case, as column names and words are kept."""
    return tidy(text.lower())


def caseless(text: str) -> str:
    """Return `text` in a form for comparing, without regard to spacing or letter case."""
    return tidy(text.casefold())


def parse_numbers(text: "pd.Series[str]") -> "pd.Series[float]":
    """Return `text` as floats, read with decimal points or commas. NaN if no finite number."""
    codes, distinct = pd.factorize(text)  # ratings repeat, so this is many times faster
    plain = [cell.translate(AS_ASCII).replace(",", ".") for cell in distinct]
    numbers = pd.to_numeric(np.array(plain, dtype=object), errors="coerce").astype(float)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan)[codes], index=text.index)


@dataclass(frozen=True)
class Sheet:
    """A user's table as text, with the problems found in it so far."""

    path: Path
    cells: pd.DataFrame  # text; the index is the row number that a spreadsheet program shows
    delimiter: str
    problems: Problems
    headers: dict[str, str]  # each column's name in the case in which it was typed

    def require(self, valid: pd.DataFrame, problem: str) -> None:
        """Note `problem` for each cell that is False in `valid`, a frame labelled like `cells`."""
        if valid.all(axis=None):
            return
        rows, columns = valid.index.tolist(), valid.columns.tolist()
        texts = self.cells.loc[rows, columns].to_numpy()
        for i, j in np.argwhere(~valid.to_numpy(dtype=bool)):
            shown = quoted(texts[i, j]) if texts[i, j] else "an empty cell"
            self.problems.add(rows[i], columns[j], f"{shown} {problem}")

    def numbers(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return `columns` as floats, with NaN for a cell that is empty or is no finite number.

        Notes a problem for each cell of other text, and for mixed or ambiguous decimal marks.
        """
        text = self.cells[list(columns)]
        values = pd.DataFrame({name: parse_numbers(text[name]) for name in columns})
        finite = values.notna()
        remedy = "Type one, leave the cell empty, or name it with --missing."
        self.require(finite | (text == ""), f"is not a number. {remedy}")

        distinct = {cell for name in columns for cell in text[name].unique()}
        with_comma = {cell: cell.translate(AS_ASCII) for cell in distinct if "," in cell}
        if not with_comma:
            return values
        commas = finite & text.isin(list(with_comma))
        points = finite & text.isin([cell for cell in distinct if "." in cell.translate(AS_ASCII)])
        thousands = text.isin(
            [c for c in with_comma if re.fullmatch(MAYBE_THOUSANDS, with_comma[c])]
        )
        if commas.any(axis=None) and points.any(axis=None):
            rarer = min(commas, points, key=lambda marks: int(marks.to_numpy().sum()))
            self.require(~rarer, "has another decimal mark than other cells. Use one throughout.")
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        elif self.delimiter != ";" and not (commas & ~thousands).any(axis=None):
            self.require(~commas, "may be a decimal or thousands. Use a point and no grouping.")
        return values


def read_sheet(path: Path, required: Sequence[str], aliases: Mapping[str, str] = {}) -> Sheet:
    """Return the table under the first row of the file `path` that holds the `required` names.

    Column names come back tidy and in lower case. `aliases` is {other name: required name}. Raises
    NoHeaderError if there is no such row, and InputError if the file cannot be read or has the
    table on several sheets. Problems with cells are only noted: call `problems.refuse_any()` later.
    """
    tables, likely_header = [], list[str]()
    for reading in _readings(path):
        for number, row in reading.rows.items():
            names = list(map(tidy_lower, row))
            lacking = {alias: name for alias, name in aliases.items() if name not in names}
            names = [lacking.get(name, name) for name in names]
            # A lone cell is a title, or a line split at the wrong delimiter.
            if len(row) - row.count("") >= 2 and set(required) <= set(names):
                tables.append((reading, number, names))
                break
        if tables and not reading.title:  # the other delimiters need no try
            break
        for row in islice(reading.rows.values(), MAX_TITLE_ROWS):
            likely_header = max(likely_header, row, key=lambda r: sum(c[:1].isalpha() for c in r))
    if not tables:
        raise NoHeaderError(
            f"{path} has no header row with {listed(required)} and the rated words, separated by "
            f"commas, semicolons or tabs.\nIts columns are {listed(likely_header) or 'unnamed'}."
        )
    if len(tables) > 1:  # a codebook or a list of the sounds holds no number
        tables = [table for table in tables if _may_hold_ratings(table[0])] or tables[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has a table on each of the sheets {listed([t[0].title for t in tables])}.\n"
            "Put all the ratings on one sheet, and hide or delete the others."
        )
    (reading, number, names), problems = tables[0], Problems(path)
    for row_number, fault in reading.faults:
        problems.add(row_number, "", fault)
    problems.refuse_any()
    headers = dict(zip(names, map(tidy, reading.rows[number]), strict=True))
    cells = _table(number, names, reading.rows, problems)
    return Sheet(path, cells, reading.delimiter, problems, headers)


def _may_hold_ratings(reading: _Reading) -> bool:
    cells = pd.Series([cell for row in reading.rows.values() for cell in row], dtype=str)
    return bool(reading.faults or parse_numbers(cells).notna().any())


def _readings(path: Path) -> Iterator[_Reading]:
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(
            f'{path} is in a format that we do not read. Save it as .xlsx or "CSV UTF-8".'
        )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path, f"{MAX_BYTES // 10**6} MB")
        if suffix in EXCEL_SUFFIXES:
            for title, lines, faults in read_workbook(path):
                yield _Reading(title, ",", _non_empty_rows(path, lines)[0], faults)
        else:
            text = path.read_text(encoding="utf-8-sig")
            yield from (_split(path, text, delimiter) for delimiter in DELIMITERS)
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is over {limit}. Keep only the ratings, or their means.")


def _split(path: Path, text: str, delimiter: str) -> _Reading:
    # Only an open quote keeps the added empty line from being the last row.
    reader = csv.reader(io.StringIO(f"{text}\n\n"), delimiter=delimiter, skipinitialspace=True)
    try:
        rows, last = _non_empty_rows(path, reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotes.") from error
    faults = (
        [(max(rows, default=1), "a quote is never closed. Close or remove it.")] if last else []
    )
    return _Reading("", delimiter, rows, faults)


def _non_empty_rows(path: Path, lines: Iterable[list[str]]) -> tuple[Rows, list[str]]:
    """Return the rows that are not empty, and the last row whether it is empty or not."""
    rows: Rows = {}
    row: list[str] = []
    for number, row in enumerate(lines, 1):
        if any(cells := [cell.strip() for cell in row]):
            rows[number] = cells
            if len(rows) > MAX_ROWS:
                raise _too_large(path, f"{MAX_ROWS:,} rows")
    return rows, row


def _table(header_row: int, names: list[str], rows: Rows, problems: Problems) -> pd.DataFrame:
    rows = {number: cells for number, cells in rows.items() if number > header_row}
    named = {position: name for position, name in enumerate(names) if name}
    if len(named) > MAX_COLUMNS:
        raise _too_large(problems.path, f"{MAX_COLUMNS:,} columns")
    if len(named) * len(rows) > MAX_CELLS:
        raise _too_large(problems.path, f"{MAX_CELLS:,} cells")
    if not rows:
        raise InputError(f"{problems.path} has no rows under its header. Add the ratings.")
    kept: dict[str, int] = {}
    for position, name in named.items():
        if kept.setdefault(name, position) != position:
            twice = f"there are two columns named {quoted(name)}. Rename or remove one."
            problems.add(header_row, "", twice)
    # pandas and R write their row numbers first, with no name.
    start = int(all(row[0].isdecimal() for row in rows.values()))
    for number, row in rows.items():
        if stray := [cell for p, cell in enumerate(row[start:], start) if cell and p not in named]:
            problems.add(
                number,
                "",
                f"{quoted(stray[0])} is in a column with no name. "
                "Name or remove the column, or quote the cell that holds a separator.",
            )
    cells = [[row[p] if p < len(row) else "" for p in kept.values()] for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), columns=list(kept), dtype=str)


NO_RATING_TEXTS = {
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nil", "undefined", "missing"),
    *(".", "-", "--", "\u2013", "\u2014"),
}
FAR_RATIO, FAR_FROM, MAX_CODES = 4, 10, 3
NEGATIVE_CODES = {-1, -2, -7, -8, -9, -66, -77, -88, -97, -98, -99}
SHORT_SCALE = set(range(-3, 4))  # ratings on it may happen to go no lower than -1 or -2


def without_missing(text: "pd.Series[str]", codes: Sequence[str]) -> "pd.Series[str]":
    """Return `text` with "" for NA and its like, and for `codes`. The code -99 covers -99.0."""
    spellings = NO_RATING_TEXTS | set(map(caseless, codes))
    distinct = pd.Series(text.unique(), dtype=str)
    missing = distinct.map(lambda cell: caseless(cell) in spellings).astype(bool)
    if codes:
        numbers = parse_numbers(pd.Series([code.strip() for code in codes], dtype=str))
        missing |= parse_numbers(distinct).isin(numbers.dropna())
    return text.mask(text.isin(distinct[missing]), "")


def off_scale(ratings: ArrayLike, comparative: bool = False) -> list[float]:
    """Return the numbers among `ratings` that lie far off the scale of the others.

    They are the few that are many times the size of the rest, and usual codes that are the only
    negative numbers. `comparative` ratings are expected to have both signs.

    >>> off_scale([1, 5, -1, 3, 999])
    [-1.0, 999.0]
    """
    values = set(np.unique(ratings).astype(float).tolist())
    sizes, far = sorted({abs(value) for value in values}), set()
    for place in range(max(2, len(sizes) - MAX_CODES), len(sizes)):  # two sizes show a scale
        if sizes[place] > max(FAR_FROM, FAR_RATIO * sizes[place - 1]):
            far |= {value for value in values if abs(value) >= sizes[place]}
    negative = {value for value in values - far if value < 0}
    if negative <= NEGATIVE_CODES and not (comparative or values - far <= SHORT_SCALE):
        far |= negative
    return sorted(far)
