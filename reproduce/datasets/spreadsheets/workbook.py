"""The cells of an Excel workbook, as the text that its CSV export would hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from reproduce.errors import InputError, first_line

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
