"""CSV files as people and their spreadsheet programs save them."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reproduce.errors import InputError

DELIMITERS = ",;\t"
MAX_BYTES = 50_000_000
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # text; the index is the row number that a spreadsheet program shows
    delimiter: str

    def error(self, row: object, column: str, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row}, column {column}: {problem}")

    def require(self, valid: pd.DataFrame, problem: str) -> None:
        """Refuse the first cell, in reading order, for which `valid` is false."""
        for i, j in np.argwhere(~valid.to_numpy(dtype=bool))[:1]:
            row, column = valid.index[i], valid.columns[j]
            text = self.cells.at[row, column]
            raise self.error(row, column, f"{repr(text) if text else 'an empty cell'} {problem}")

    def numbers(self, columns: Sequence[str]) -> pd.DataFrame:
        """These columns as finite floats, with decimal points or decimal commas."""
        text = self.cells[list(columns)]
        parsed = text.apply(lambda c: pd.to_numeric(c.str.replace(",", "."), errors="coerce"))
        values = pd.DataFrame(parsed, dtype=float)
        self.require(values.abs() < np.inf, "is not a number. Type a plain number there.")

        commas = text.apply(lambda c: c.str.contains(",", regex=False))
        points = text.apply(lambda c: c.str.contains(".", regex=False))
        if commas.any(axis=None) and points.any(axis=None):
            rarer = min(commas, points, key=lambda marks: int(marks.to_numpy().sum()))
            self.require(~rarer, "has another decimal mark than other cells. Use one throughout.")
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        thousands = text.apply(lambda c: c.str.fullmatch(MAYBE_THOUSANDS))
        if self.delimiter != ";" and not (commas & ~thousands).any(axis=None):
            self.require(~commas, "may be a decimal or thousands. Use a point and no grouping.")
        return values


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """The table under the first row that holds the `required` names.

    Column names come back in lower case, with underscores for spaces.
    """
    text = _read_text(path)
    for delimiter in DELIMITERS:
        rows = _split(path, text, delimiter)
        for number, row in rows.items():
            names = ["_".join(cell.lower().split()) for cell in row]
            if set(required) <= set(names):
                body = {n: cells for n, cells in rows.items() if n > number}
                return Sheet(path, _table(path, names, body), delimiter)
    raise InputError(
        f"{path} has no header row with the columns {', '.join(required)}.\n"
        "Add one, separated by commas, semicolons or tabs."
    )


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Keep only the ratings.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _split(path: Path, text: str, delimiter: str) -> dict[int, list[str]]:
    """The rows that are not empty, by their number."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotes.") from error
    return {number: row for number, row in enumerate(rows, 1) if any(row)}


def _table(path: Path, names: list[str], rows: dict[int, list[str]]) -> pd.DataFrame:
    named = {position: name for position, name in enumerate(names) if name}
    for name in named.values():
        if names.count(name) > 1:
            raise InputError(f"{path} has two columns named {name!r}. Rename or remove one.")
    if not rows:
        raise InputError(f"{path} has no rows under its header. Add the ratings.")
    for number, row in rows.items():
        for position, cell in enumerate(row):
            if cell and position not in named:
                raise InputError(
                    f"{path}, row {number}: {cell!r} is in a column with no name.\n"
                    "Name or remove the column, or quote the cell that holds a separator."
                )
    cells = [[row[p] if p < len(row) else "" for p in named] for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), columns=list(named.values()), dtype=str)
