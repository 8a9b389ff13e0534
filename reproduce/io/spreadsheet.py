"""Read a CSV or Excel file, as users save it, into a table of text."""

import csv
import io
import re
import reprlib
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reproduce.errors import InputError, first_line

MAX_BYTES = 50_000_000
MAX_PROBLEMS_SHOWN = 30
MAX_TITLE_ROWS = 20  # searched for a likely header, to show it when the required one is absent
DELIMITERS = ",;\t"
EXCEL_SUFFIXES = {".xlsx", ".xlsm"}
UNSUPPORTED_SUFFIXES = {".xls", ".xlsb", ".ods", ".numbers"}
# XlsxWriter saves 0 as the value of every formula, and marks the workbook with one of these.
UNCOMPUTED = re.compile(b'fullCalcOnLoad="1"|calcOnSave="0"')
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# The typeset minus, and the full-width signs and digits of East Asian keyboards.
AS_ASCII = {0x2212: "-"} | {ord(character) + 0xFEE0: character for character in "+-.0123456789"}
MISSING_TEXTS = {
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nil", "undefined", "missing"),
    *(".", "-", "--", "\u2013", "\u2014"),
}

Rows = dict[int, list[str]]  # the rows that are not empty, by their number
Problems = list[tuple[int, str]]  # (row number, message)


class NoHeaderError(InputError):
    """No row of the file holds all the required column names."""


class _Grid(NamedTuple):
    """The cells of one sheet of a workbook, or of a text file split at one delimiter."""

    title: str  # "" for a text file
    delimiter: str
    rows: Rows
    problems: Problems  # reported only if this grid holds the table


@dataclass(frozen=True)
class Sheet:
    """A user's table as text. It collects problems, so that one error can list them all."""

    path: Path
    cells: pd.DataFrame  # text; the index is the row number that a spreadsheet program shows
    delimiter: str
    headers: dict[str, str]  # {column name: that name in the letter case of the file}
    problems: Problems

    def add_problem(self, row: int, column: str, message: str) -> None:
        """Record a problem at `row` (counted from 1) and `column`, which is "" for a whole row."""
        place = f"row {row}, column {column}" if column else f"row {row}"
        self.problems.append((row, f"{place}: {' '.join(message.splitlines())}"))

    def check(self, valid: pd.DataFrame, message: str) -> None:
        """Record a problem for each False in `valid`, whose rows and columns are in `cells`."""
        for column in valid.columns:
            invalid = self.cells[column].loc[valid.index[~valid[column]]]
            for row, text in zip(invalid.index, invalid, strict=True):
                shown = quoted(text) if text else "an empty cell"
                self.add_problem(row, column, f"{shown} {message}")

    def raise_problems(self) -> None:
        """Raise one InputError that lists the recorded problems in row order, if there are any."""
        _raise_problems(self.path, self.problems)

    def numbers(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return `columns` as floats, with NaN for a cell that is empty or is no finite number.

        Records a problem for each cell of other text, and for mixed or ambiguous decimal marks.
        """
        text = self.cells[list(columns)]
        values = pd.DataFrame({name: parse_numbers(text[name]) for name in columns})
        remedy = "Type one, leave the cell empty, or name it with --missing."
        self.check(values.notna() | (text == ""), f"is not a number. {remedy}")

        distinct = {cell for name in columns for cell in text[name][values[name].notna()].unique()}
        commas = [cell for cell in distinct if "," in cell]
        points = [cell for cell in distinct if "." in cell.translate(AS_ASCII)]
        ambiguous = all(MAYBE_THOUSANDS.fullmatch(cell.translate(AS_ASCII)) for cell in commas)
        if commas and points:
            rarer = min(text.isin(commas), text.isin(points), key=np.count_nonzero)
            self.check(~rarer, "has another decimal mark than other cells. Use one throughout.")
        elif ambiguous and self.delimiter != ";":  # semicolons go with decimal commas
            remedy = "Use a point and no grouping."
            self.check(~text.isin(commas), f"may be a decimal or thousands. {remedy}")
        return values


def read_sheet(path: Path, required: Sequence[str], aliases: Mapping[str, str] = {}) -> Sheet:
    """Return the table under the first row of the file `path` that holds the `required` names.

    Column names come back tidy and in lower case. `aliases` is {other name: required name}. Raises
    NoHeaderError if there is no such row, and InputError if the file cannot be read or has the
    table on several sheets. Problems with cells are only recorded: call `raise_problems` later.
    """
    tables = []
    for grid in _grids(path):
        if header := _find_header(grid.rows, required, aliases):
            tables.append((grid, *header))
            if not grid.title:  # no need to try the other delimiters
                break
    if not tables:
        rows = (row for grid in _grids(path) for row in islice(grid.rows.values(), MAX_TITLE_ROWS))
        likely = max(rows, key=lambda row: sum(cell[:1].isalpha() for cell in row), default=[])
        raise NoHeaderError(
            f"{path} has no header row with {quoted(*required)} and the rated words, separated by "
            f"commas, semicolons or tabs.\nIts columns are {quoted(*likely) or 'unnamed'}."
        )
    if len(tables) > 1:  # a codebook or a list of the sounds has the header, but no number
        tables = [table for table in tables if _may_hold_numbers(table[0])] or tables[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has a table on each of the sheets {quoted(*(t[0].title for t in tables))}.\n"
            "Put all the ratings on one sheet, and hide or delete the others."
        )
    return _sheet(path, *tables[0])


def tidy(text: str) -> str:
    """Return `text` trimmed, with single spaces and composed accents: "a  b " gives "a b"."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tidy_lower(text: str) -> str:
    """Return `text` tidy and in lower case, which is the form of column names and words."""
    return tidy(text.lower())


def caseless(text: str) -> str:
    """Return a key for comparing `text` without regard to spacing or letter case."""
    return tidy(text.casefold())


def quoted(*texts: str) -> str:
    """Return a user's `texts` for a message: quoted, joined by commas, and cut short if long."""
    short = reprlib.Repr()
    short.maxstring, short.maxlist = 100, 100
    return short.repr(list(texts))[1:-1]


def parse_numbers(text: "pd.Series[str]") -> "pd.Series[float]":
    """Return `text` as floats, read with decimal points or commas. NaN if no finite number."""
    codes, distinct = pd.factorize(text)  # ratings repeat, so this is many times faster
    plain = [cell.translate(AS_ASCII).replace(",", ".") for cell in distinct]
    numbers = pd.to_numeric(np.array(plain, dtype=object), errors="coerce").astype(float)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan)[codes], index=text.index)


def without_missing(text: "pd.Series[str]", codes: Sequence[str] = ()) -> "pd.Series[str]":
    """Return `text` with "" in place of MISSING_TEXTS and `codes`. The code -99 covers -99.0."""
    distinct = pd.Series(text.unique(), dtype=str)
    numbers = parse_numbers(pd.Series([code.strip() for code in codes], dtype=str)).dropna()
    missing = distinct.map(caseless).isin(MISSING_TEXTS | set(map(caseless, codes)))
    return text.mask(text.isin(distinct[missing | parse_numbers(distinct).isin(numbers)]), "")


def _grids(path: Path) -> Iterator[_Grid]:
    """Yield each visible sheet of a workbook, or a text file split at each of DELIMITERS."""
    if path.suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise InputError(f'We do not read the format of {path}. Save it as .xlsx or "CSV UTF-8".')
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Keep only the ratings.")
        if path.suffix.lower() in EXCEL_SUFFIXES:
            yield from _workbook_grids(path, io.BytesIO(path.read_bytes()))
        else:
            text = path.read_text(encoding="utf-8-sig")
            yield from (_csv_grid(path, text, delimiter) for delimiter in DELIMITERS)
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _csv_grid(path: Path, text: str, delimiter: str) -> _Grid:
    reader = csv.reader(io.StringIO(f"{text}\n\n"), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = list(reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotes.") from error
    problems = []
    if lines[-1]:  # the empty line that was added has become part of a quoted cell
        problems.append((len(lines), f"row {len(lines)}: a quote is never closed. Close it."))
    return _Grid("", delimiter, _non_empty_rows(lines), problems)


def _workbook_grids(path: Path, content: io.BytesIO) -> list[_Grid]:
    import openpyxl

    load = partial(openpyxl.load_workbook, content, read_only=True, keep_links=False)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles
            uncomputed = bool(UNCOMPUTED.search(zipfile.ZipFile(content).read("xl/workbook.xml")))
            sheets = zip(load().worksheets, load(data_only=True).worksheets, strict=True)
            return [
                _worksheet_grid(typed, saved, uncomputed)
                for typed, saved in sheets
                if typed.sheet_state == "visible"
            ]
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(
            f"Cannot read {path} as an Excel workbook ({first_line(error)}).\n"
            'Save the ratings again as .xlsx with no password, or as "CSV UTF-8".'
        ) from error


def _worksheet_grid(typed: Any, saved: Any, uncomputed: bool) -> _Grid:
    """Read a sheet that is open twice: `typed` has the formulas, and `saved` has their values."""
    typed.reset_dimensions()  # some programs declare too few rows
    saved.reset_dimensions()
    rows = list(typed.rows)
    formulas = [cell for row in rows for cell in row if cell.data_type == "f"]
    if formulas:
        rows = list(saved.rows)
    problems = []
    for formula in formulas:
        cell = rows[formula.row - 1][formula.column - 1]
        # A formula that gave "" has no value either, but its type is text.
        if (cell.value, cell.data_type) == (None, "n") or (uncomputed and cell.value == 0):
            cause = f"row {cell.row}: the formula in {cell.coordinate} has no saved value"
            problems.append((cell.row, f"{cause}. Open the workbook in Excel, and save it."))
    lines = (["" if cell.value is None else str(cell.value) for cell in row] for row in rows)
    return _Grid(typed.title, ",", _non_empty_rows(lines), problems)


def _non_empty_rows(lines: Iterable[list[str]]) -> Rows:
    stripped = ([cell.strip() for cell in line] for line in lines)
    return {number: cells for number, cells in enumerate(stripped, 1) if any(cells)}


def _find_header(
    rows: Rows, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[int, list[str]] | None:
    """Return the number and the column names of the first row that has the `required` names."""
    for number, row in rows.items():
        names = list(map(tidy_lower, row))
        usable = {alias: name for alias, name in aliases.items() if name not in names}
        names = [usable.get(name, name) for name in names]
        # A lone cell is a title, or a line that was split at the wrong delimiter.
        if len(row) - row.count("") >= 2 and set(required) <= set(names):
            return number, names
    return None


def _may_hold_numbers(grid: _Grid) -> bool:
    cells = pd.Series([cell for row in grid.rows.values() for cell in row], dtype=str)
    return bool(grid.problems or parse_numbers(cells).notna().any())


def _sheet(path: Path, grid: _Grid, header_row: int, names: list[str]) -> Sheet:
    """Return the named columns under `header_row`. A repeated name or stray cell is a problem."""
    _raise_problems(path, grid.problems)
    rows = {number: row for number, row in grid.rows.items() if number > header_row}
    if not rows:
        raise InputError(f"{path} has no rows under its header. Add the ratings.")
    positions = {name: names.index(name) for name in names if name}
    lines = [[row[p] if p < len(row) else "" for p in positions.values()] for row in rows.values()]
    cells = pd.DataFrame(lines, index=list(rows), columns=list(positions), dtype=str)
    headers = dict(zip(names, map(tidy, grid.rows[header_row]), strict=True))
    sheet = Sheet(path, cells, grid.delimiter, headers, [])

    for name in positions:
        if names.count(name) > 1:
            message = f"there are two columns named {quoted(name)}. Rename or remove one."
            sheet.add_problem(header_row, "", message)
    expected = {position for position, name in enumerate(names) if name}
    if all(row[0].isdecimal() for row in rows.values()):  # row numbers, as pandas and R write
        expected.add(0)
    for number, row in rows.items():
        if stray := [cell for p, cell in enumerate(row) if cell and p not in expected]:
            remedy = "Name or remove the column, or quote the cell that holds a separator."
            message = f"{quoted(stray[0])} is in a column with no name. {remedy}"
            sheet.add_problem(number, "", message)
    return sheet


def _raise_problems(path: Path, problems: Problems) -> None:
    lines = [message for _, message in sorted(problems, key=lambda problem: problem[0])]
    if len(lines) == 1:
        raise InputError(f"{path}, {lines[0]}")
    if len(lines) > MAX_PROBLEMS_SHOWN:
        lines[MAX_PROBLEMS_SHOWN:] = [f"and {len(lines) - MAX_PROBLEMS_SHOWN} more."]
    if lines:
        raise InputError("\n  ".join([f"{path} has {len(problems)} problems:", *lines]))
