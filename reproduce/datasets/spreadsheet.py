"""CSV files as people and their spreadsheet programs save them."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reproduce.datasets.problems import Problems, quoted
from reproduce.errors import InputError

DELIMITERS = ",;\t"
MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 1000
MAX_CELLS = 5_000_000
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
# The typeset minus, and the full-width signs and digits of East Asian keyboards.
AS_ASCII = {0x2212: "-"} | {ord(character) + 0xFEE0: character for character in "+-.0123456789"}


def tidy(text: str) -> str:
    """One spelling for text that looks the same: single spaces, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # text; the index is the row number that a spreadsheet program shows
    delimiter: str
    problems: Problems

    def require(self, valid: pd.DataFrame, problem: str) -> None:
        """Report each cell for which `valid` is false."""
        rows, columns = valid.index.tolist(), valid.columns.tolist()
        texts = self.cells.loc[rows, columns].to_numpy()
        for i, j in np.argwhere(~valid.to_numpy(dtype=bool)):
            shown = quoted(texts[i, j]) if texts[i, j] else "an empty cell"
            self.problems.add(rows[i], columns[j], f"{shown} {problem}")

    def numbers(self, columns: Sequence[str], allow_empty: bool = False) -> pd.DataFrame:
        """These columns as finite floats, with decimal points or commas. Any other cell is NaN."""
        text = self.cells[list(columns)].apply(lambda c: c.str.translate(AS_ASCII))
        parsed = text.apply(lambda c: pd.to_numeric(c.str.replace(",", "."), errors="coerce"))
        values = pd.DataFrame(parsed, dtype=float)
        finite = values.abs() < np.inf
        if allow_empty:
            remedy = "Type one, leave the cell empty, or put # before the column's name to skip it."
            self.require(finite | (text == ""), f"is not a number. {remedy}")
        else:
            self.require(finite, "is not a number. Type a plain number there.")

        commas = finite & text.apply(lambda c: c.str.contains(",", regex=False))
        points = finite & text.apply(lambda c: c.str.contains(".", regex=False))
        thousands = text.apply(lambda c: c.str.fullmatch(MAYBE_THOUSANDS))
        if commas.any(axis=None) and points.any(axis=None):
            rarer = min(commas, points, key=lambda marks: int(marks.to_numpy().sum()))
            self.require(~rarer, "has another decimal mark than other cells. Use one throughout.")
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        elif self.delimiter != ";" and not (commas & ~thousands).any(axis=None):
            self.require(~commas, "may be a decimal or thousands. Use a point and no grouping.")
        return values.where(finite)


def read_sheet(path: Path, required: Sequence[str], gather_problems: bool = False) -> Sheet:
    """The table under the first row that holds the `required` names.

    Column names come back tidy and in lower case. A space may stand for an underscore in a
    required name. With `gather_problems`, the caller must end with `problems.refuse_any()`.
    """
    text = _read_text(path)
    problems = Problems(path, stop_at_first=not gather_problems)
    spelling = {name.replace("_", " "): name for name in required}
    for delimiter in DELIMITERS:
        rows, open_quote = _split(path, text, delimiter)
        for number, row in rows.items():
            names = [spelling.get(name, name) for name in (tidy(cell.lower()) for cell in row)]
            # A lone cell is a title, or a line split at the wrong delimiter.
            if set(required) <= set(names) and sum(map(bool, names)) > 1:
                if open_quote:
                    problems.add(max(rows), "", "a quote is never closed. Close or remove it.")
                body = {n: cells for n, cells in rows.items() if n > number}
                return Sheet(path, _table(number, names, body, problems), delimiter, problems)
    raise InputError(
        f"{path} has no header row with {', '.join(map(repr, required))} and the rated words.\n"
        "Add one, separated by commas, semicolons or tabs."
    )


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path, f"{MAX_BYTES // 10**6} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is over {limit}. Keep only the ratings, or their means.")


def _split(path: Path, text: str, delimiter: str) -> tuple[dict[int, list[str]], bool]:
    """The rows that are not empty, by their number, and whether a quote is left open."""
    # Only an open quote keeps the added empty line from being the last row.
    reader = csv.reader(io.StringIO(f"{text}\n\n"), delimiter=delimiter, skipinitialspace=True)
    rows: dict[int, list[str]] = {}
    row: list[str] = []
    try:
        for number, row in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in row]):
                rows[number] = cells
                if len(rows) > MAX_ROWS:
                    raise _too_large(path, f"{MAX_ROWS:,} rows")
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotes.") from error
    return rows, bool(row)


def _table(
    header_row: int, names: list[str], rows: dict[int, list[str]], problems: Problems
) -> pd.DataFrame:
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
