"""Write and read our own CSV files, so that labels stay text and numbers keep every bit."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.errors import InputError, first_line
from reproduce.io.files import atomic_path
from reproduce.terms import TEXT_COLUMNS

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
_CHUNK_ROWS = 500_000


def _as_text(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` to `path` as UTF-8 CSV, atomically and without its index.

    A name that ends in .gz is compressed. Text that a spreadsheet would run as a formula gets a
    leading apostrophe.
    """
    text = frame.select_dtypes(exclude=["number", "bool"])
    # Most columns need nothing, and can have millions of rows.
    risky = [name for name in text if any(_as_text(cell) != cell for cell in text[name].unique())]
    safe = frame.assign(**{str(name): text[name].map(_as_text) for name in risky})
    # No time or name in the header, so that equal tables are equal files.
    packing: Any = {"method": "gzip", "mtime": 0, "filename": "", "compresslevel": 6}
    packing = packing if path.suffix == ".gz" else None
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        safe.to_csv(file, index=False, encoding="utf-8", lineterminator="\n", compression=packing)


def read_csv(
    path: Path,
    is_text: Callable[[str], bool] = TEXT_COLUMNS.__contains__,
    only: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return the table that `write_csv` wrote to `path`. Raise InputError if it does not parse.

    `is_text` says, given a column's name, whether it holds text. Any other column becomes integers
    if all its cells are digits, and otherwise floats, with NaN for an empty cell. With `only`,
    {column: cell as written}, no other rows are kept in memory.
    """
    try:
        with pd.read_csv(
            path, dtype=str, keep_default_na=False, encoding="utf-8-sig", chunksize=_CHUNK_ROWS
        ) as chunks:
            kept = (
                part[part[list(only)].eq(list(only.values())).all(axis=1)] if only else part
                for part in chunks
            )
            cells = pd.concat(kept, ignore_index=True)
        return pd.DataFrame({name: _values(cells[name], is_text(name)) for name in cells.columns})
    except ValueError as error:
        raise InputError(f"{path} is not a table of ours ({first_line(error)}).") from error


def _values(cells: "pd.Series[str]", is_text: bool) -> "pd.Series[Any]":
    if is_text:
        return cells.str.removeprefix("'")
    if cells.str.isdecimal().all():
        return cells.astype(int)
    # Python's float restores every bit, which the parser of pandas 2 does not.
    return cells.map(lambda cell: float(cell or "nan"))
