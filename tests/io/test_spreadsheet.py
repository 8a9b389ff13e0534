import datetime
import re
import zipfile

import openpyxl
import pytest

from reproduce.errors import InputError
from reproduce.io.spreadsheet import MAX_BYTES, read_sheet
from tests.helpers import ROOT

INPUTS = ROOT / "tests/inputs/ratings"


def read(tmp_path, content):
    path = tmp_path / "a.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    sheet = read_sheet(path, ["file"])
    numbers = sheet.numbers(["warm"])
    sheet.raise_problems()
    return list(sheet.cells["file"]), list(numbers["warm"])


@pytest.mark.parametrize(
    "content",
    [
        "file,warm\nNA,1.5\né,2\n",
        "\ufeffFile;WARM\r\nNA;1,500\r\né;2\r\n",
        "file\twarm\rNA\t1,5\ré\t2",
        'Ratings, May\n\n file , warm ,,\n,,\nNA , "1,5"\n\n é,2\u00a0,,\n',
        "sep=;\nfile;warm\nNA;1.5\né;2\n",
    ],
)
def test_saved_forms_read_alike(tmp_path, content):
    assert read(tmp_path, content) == (["NA", "é"], [1.5, 2.0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,warm\né,1".encode("cp1252"), "not UTF-8"),
        ("file,warm\na,1".encode("utf-16"), "not UTF-8"),
        ("", "no header row"),
        ("file,warm\n", "no rows"),
        ("file,warm,Warm\na,1,2", "two columns named 'warm'"),
        ("Title\n\nfile,warm\n\na,high", "row 5, column warm: 'high' is not a number"),
        ("file,warm\na,inf", "not a number"),
        ("file,warm\na,1,5", "row 2: '5' is in a column with no name"),
        ('file,warm\na,"1,234"', "decimal or thousands"),
        ("file;warm\na;1,5\nb;2,5\nc;1.234", "row 4.*another decimal mark"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_an_empty_cell_is_no_rating(tmp_path):
    assert read(tmp_path, "file,warm\na") == (["a"], [pytest.approx(float("nan"), nan_ok=True)])


def save_workbook(tmp_path, *sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the test", "May"])
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.XLSX")
    return tmp_path / "a.XLSX"


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    rows = [["Ratings"], [], [" File", "Warm"], ["a", 1.234], [], ["b", "2"], [3, -1e-7]]
    others = [["age", "sex"], [31, "=1+1"]], [["column", "meaning"], ["file", "the audio"]]
    sheet = read_sheet(save_workbook(tmp_path, rows, *others), ["file"])
    assert sheet.cells["file"].to_dict() == {4: "a", 6: "b", 7: "3"}
    assert list(sheet.numbers(["warm"])["warm"]) == [1.234, 2, -1e-7]


def test_a_table_on_several_sheets_is_refused_unless_the_others_are_hidden(tmp_path):
    with pytest.raises(InputError, match="each of the sheets 'listener 1', 'listener 2'"):
        read_sheet(INPUTS / "sheet-per-listener.xlsx", ["file"])
    book = openpyxl.load_workbook(INPUTS / "sheet-per-listener.xlsx")
    book["listener 1"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert len(read_sheet(tmp_path / "a.xlsx", ["file"]).cells) == 5


@pytest.mark.parametrize(
    ("saved", "computed", "read"),
    [
        ("><f>1+1</f><v>2</v>", True, "2"),
        ("><f>1-1</f><v>0</v>", True, "0"),
        (' t="str"><f>""</f><v></v>', True, ""),
        ("><f>1+1</f><v></v>", True, None),
        ("><f>1+1</f><v>0</v>", False, None),  # as XlsxWriter saves it
    ],
)
def test_a_formula_needs_a_saved_value(tmp_path, saved, computed, read):
    path = save_workbook(tmp_path, [["file", "warm"], [], ["a", 1], ["b", "=1+1"]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            text = re.sub(r'(?<=<c r="B4").*?(?=</c>)', saved, old.read(name).decode())
            new.writestr(name, text.replace('fullCalcOnLoad="1"', "") if computed else text)
    if read is None:
        with pytest.raises(InputError, match="row 4: the formula in B4 has no saved value"):
            read_sheet(tmp_path / "b.xlsx", ["file"])
    else:
        sheet = read_sheet(tmp_path / "b.xlsx", ["file"])
        assert (sheet.problems, list(sheet.cells["warm"])) == ([], ["1", read])


@pytest.mark.parametrize("cell", [datetime.date(2024, 5, 3), True, "#DIV/0!"])
def test_a_workbooks_dates_and_errors_are_no_numbers(tmp_path, cell):
    sheet = read_sheet(save_workbook(tmp_path, [["file", "warm"], ["a", cell]]), ["file"])
    sheet.numbers(["warm"])
    with pytest.raises(InputError, match=r"row 2, column warm: .* is not a number"):
        sheet.raise_problems()


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_file_over_the_size_limit_is_refused(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="over 50 MB"):
        read_sheet(tmp_path / name, ["file"])


def test_a_row_of_formulas_with_no_saved_value_is_not_taken_for_an_empty_row(tmp_path):
    path = save_workbook(tmp_path, [["file", "warm"], ["a", 1], ["=A2", "=B2"]])
    with pytest.raises(InputError, match=r"row 3: the formula in A3 .*\n.* B3 "):
        read_sheet(path, ["file"])


@pytest.mark.parametrize("name", ["a.xls", "a.ods", "a.xlsx"])
def test_what_is_no_xlsx_workbook_is_refused_with_the_formats(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(InputError, match=r"\.xlsx.*\"CSV UTF-8\""):
        read_sheet(tmp_path / name, ["file"])
