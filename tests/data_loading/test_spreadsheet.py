import pytest

from reproduce.datasets.spreadsheet import read_sheet
from reproduce.errors import InputError


def read(tmp_path, content):
    path = tmp_path / "a.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    sheet = read_sheet(path, ["file"])
    return list(sheet.cells["file"]), list(sheet.numbers(["warm"])["warm"])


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
        ("file,warm\na", "row 2, column warm: an empty cell"),
        ("file,warm\na,inf", "not a number"),
        ("file,warm\na,1,5", "row 2: '5' is in a column with no name"),
        ('file,warm\na,"1,234"', "decimal or thousands"),
        ("file;warm\na;1,5\nb;2,5\nc;1.234", "row 4.*another decimal mark"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
