"""Write and read our own CSV files, so that labels stay text and numbers keep every bit."""

import gzip
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.errors import InputError, first_line
from reproduce.io.files import atomic_path
from reproduce.terms import TEXT_COLUMNS

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
_CHUNK_ROWS = 100_000  # a table can have 50 million, whose text would not fit in memory


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` to `path` as UTF-8 CSV, atomically and without its index.

    A name that ends in .gz is compressed. Text that a spreadsheet would run as a formula gets a
    leading apostrophe.
    """
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if path.suffix != ".gz":
            file.writelines(_csv_chunks(frame))
            return
        # No time or name in the header, so that equal tables are equal files.
        with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            packed.writelines(_csv_chunks(frame))
            packed.flush()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return what `write_csv` writes of `frame` to a file that is not compressed."""
    return b"".join(_csv_chunks(frame))


def read_csv(
    path: Path,
    is_text: Callable[[str], bool] = TEXT_COLUMNS.__contains__,
    only: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return the table that `write_csv` wrote to `path`. Raise InputError if it does not parse.

    `is_text` says, given a column's name, whether it holds text. Any other column becomes integers
    if all its cells are digits, and otherwise floats, with NaN for an empty cell. `only` is
    {column: cell as written}: rows that differ are dropped while reading, which saves memory.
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
        return pd.DataFrame({name: _parsed(cells[name], is_text(name)) for name in cells.columns})
    except ValueError as error:
        raise InputError(f"{path} is not a table of ours ({first_line(error)}).") from error


def _csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    for start in range(0, len(frame) or 1, _CHUNK_ROWS):
        rows = frame.iloc[start : start + _CHUNK_ROWS]
        cells = pd.DataFrame({name: _escaped(column) for name, column in rows.items()})
        # Python 3.11 quotes a label with a carriage return only if rows end in one. So rows are
        # written with CRLF, which then becomes LF in every part that is outside quotes.
        parts = cells.to_csv(index=False, header=start == 0, lineterminator="\r\n").split('"')
        parts[::2] = [part.replace("\r\n", "\n") for part in parts[::2]]
        yield '"'.join(parts).encode()


def _escaped(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return `column` with an apostrophe before each formula, and with floats as Python's own."""
    if column.dtype.kind == "f":  # Python prints every bit of a float32, and is faster than NumPy
        return column.astype(object)
    if not any(isinstance(cell, str) and _FORMULA.match(cell) for cell in column.unique()):
        return column
    return column.map(lambda cell: _FORMULA.sub("'", cell) if isinstance(cell, str) else cell)


def _parsed(cells: "pd.Series[str]", is_text: bool) -> "pd.Series[Any]":
    if is_text:
        # Look at the distinct labels first: most columns have no apostrophe, and millions of rows.
        is_escaped = any(label.startswith("'") for label in cells.unique())
        return cells.str.removeprefix("'") if is_escaped else cells
    texts = cells.tolist()
    if all(map(str.isdecimal, texts)):
        return cells.astype(int)
    # Python's float restores every bit, which the parser of pandas 2 does not.
    return pd.Series([float(text or "nan") for text in texts])
