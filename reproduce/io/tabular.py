"""Write and read our own CSV files, so that labels stay text and numbers keep every bit."""

import gzip
import io
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reproduce.errors import InputError, first_line
from reproduce.io.files import atomic_path
from reproduce.terms import TEXT_COLUMNS

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_CHUNK_ROWS = 100_000
_BLOCK_BYTES = 2**14


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` to `path` as UTF-8 CSV, atomically and without its index.

    A name that ends in .gz is compressed. Text that a spreadsheet would run as a formula gets a
    leading apostrophe.
    """
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if path.suffix != ".gz":
            file.writelines(_blocks(frame))
            return
        # No time or name in the header, so that equal tables are equal files.
        with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            packed.writelines(_blocks(frame))
            packed.flush()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return what `write_csv` writes of `frame` to a file that is not compressed."""
    return b"".join(_blocks(frame))


def _blocks(frame: pd.DataFrame) -> Iterator[bytes]:
    """Yield the lines of `frame`, many at a time. `to_csv` would check each label in every row."""
    yield (",".join(_quoted(str(name)) for name in frame) + "\n").encode()
    for start in range(0, len(frame), _CHUNK_ROWS):
        columns = [_cells(column) for _, column in frame[start : start + _CHUNK_ROWS].items()]
        lines = [",".join(row) or '""' for row in zip(*columns, strict=True)]
        yield ("\n".join(lines) + "\n").encode()


def _cells(column: "pd.Series[Any]") -> list[str]:
    """Return `column` as it is written, where each distinct value is turned into text once."""
    if column.dtype == float:  # told apart by their bits, or else -0.0 would be 0.0
        codes, bits = pd.factorize(column.to_numpy().view(np.int64))
        codes[column.isna()] = -1
        texts = list(map(repr, bits.view(float).tolist()))
    else:
        codes, values = pd.factorize(column)
        texts = [_quoted(_FORMULA.sub("'", v)) if isinstance(v, str) else str(v) for v in values]
    cells: list[str] = np.array([*texts, ""], object)[codes].tolist()  # -1 is a missing value
    return cells


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def read_csv(
    path: Path,
    is_text: Callable[[str], bool] = TEXT_COLUMNS.__contains__,
    only: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return the table that `write_csv` wrote to `path`. Raise InputError if it does not parse.

    `is_text` says, given a column's name, whether it holds text. Any other column becomes integers
    if all its cells are digits, and otherwise floats, with NaN for an empty cell. With `only`,
    {column: cell as written}, no other rows of the file, which must not be compressed, are kept.
    """
    try:
        source = _lines_with(path, max(only.values(), key=len)) if only else path
        with pd.read_csv(
            source, dtype=str, keep_default_na=False, encoding="utf-8-sig", chunksize=_CHUNK_ROWS
        ) as chunks:
            kept = (
                part[part[list(only)].eq(list(only.values())).all(axis=1)] if only else part
                for part in chunks
            )
            cells = pd.concat(kept, ignore_index=True)
        return pd.DataFrame({name: _values(cells[name], is_text(name)) for name in cells.columns})
    except ValueError as error:
        raise InputError(f"{path} is not a table of ours ({first_line(error)}).") from error


def _lines_with(path: Path, cell: str) -> io.BytesIO:
    """Return the header of `path` and the rows that may have `cell`, found without parsing."""
    wanted, kept, in_quotes = cell.encode(), io.BytesIO(), False
    with path.open("rb") as file:
        kept.write(file.readline())
        while block := file.readlines(_BLOCK_BYTES):
            # Within quotes a row can span lines, so a block with any is kept whole.
            quotes = b"".join(block).count(b'"')
            kept.writelines(block if quotes or in_quotes else [x for x in block if wanted in x])
            in_quotes ^= quotes % 2 == 1
    kept.seek(0)
    return kept


def _values(cells: "pd.Series[str]", is_text: bool) -> "pd.Series[Any]":
    if is_text:
        # Most columns need nothing, and can have millions of rows.
        marked = any(label.startswith("'") for label in cells.unique())
        return cells.str.removeprefix("'") if marked else cells
    texts = cells.tolist()
    if all(map(str.isdecimal, texts)):
        return cells.astype(int)
    # Python's float restores every bit, which the parser of pandas 2 does not.
    return pd.Series([float(text or "nan") for text in texts])
