import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from reproduce.io import tabular
from reproduce.io.tabular import csv_bytes, read_csv, write_csv

LABELS = ["=1+1", "+a", "-b", "@c", " =d", "'e", "007", "NA", "null", "", "1e5", "古筝", 'a,"b"']


def test_labels_and_numbers_survive_a_round_trip(tmp_path):
    frame = pd.DataFrame({"sound": LABELS, "rating": -np.arange(len(LABELS)) / 7})
    frame.loc[3, "rating"] = np.nan
    write_csv(frame, tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read_csv(tmp_path / "a.csv"), frame, check_exact=True)


def test_labels_that_all_look_like_numbers_stay_text(tmp_path):
    write_csv(pd.DataFrame({"sound": ["01", "1"], "n": 1}), tmp_path / "a.csv")
    assert read_csv(tmp_path / "a.csv")["sound"].tolist() == ["01", "1"]


def test_no_label_is_a_formula_to_a_spreadsheet(tmp_path):
    write_csv(pd.DataFrame({"sound": LABELS[:5], "rating": -1.5}), tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[1:]
    assert rows == [[f"'{label}", "-1.5"] for label in LABELS[:5]]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_carriage_return_stays_in_its_label(tmp_path, dtype):
    labels = ["a\rb", 'a"\r\n"b', "\rc", "=d"]
    frame = pd.DataFrame({"sound": pd.Series(labels, dtype=dtype)})
    assert csv_bytes(frame) == b'sound\n"a\rb"\n"a""\r\n""b"\n"\'\rc"\n\'=d\n'
    write_csv(frame, tmp_path / "a.csv")
    assert read_csv(tmp_path / "a.csv")["sound"].tolist() == labels


def test_a_float32_keeps_every_bit():
    assert csv_bytes(pd.DataFrame({"x": np.float32([0.1])})) == b"x\n0.10000000149011612\n"


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
def test_the_text_is_what_pandas_writes(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tabular, "_CHUNK_ROWS", 4)
    labels = ["plain", "a,b", 'say "hi"', "two\nlines", "", None, "音色", " padded ", "007"]
    frame = pd.DataFrame(
        {
            "text": labels,
            "kept, once": pd.Categorical(labels),
            "number": [0.0, -0.0, np.nan, np.inf, 1e-5, 1e16, 0.1 + 0.2, 1 / 3, 5e-324],
            "count": range(9),
            "rank": pd.array([1, None, 2] * 3, "Int64"),
            "flag": [True, False, True] * 3,
        }
    )
    for table in (frame, frame[:0], frame[["text"]], frame[["number"]], frame[::-1]):
        write_csv(table, tmp_path / name)
        written = (tmp_path / name).read_bytes()
        written = gzip.decompress(written) if name.endswith(".gz") else written
        assert written.decode() == table.to_csv(index=False, lineterminator="\n")


def test_chosen_rows_are_whole_even_if_they_span_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(tabular, "_CHUNK_ROWS", 4)
    words = ["plain", "one\ntwo\nthree", "1.0", 'a "b"\n1.0\nc', "a,b"]
    frame = pd.DataFrame({"descriptor": words * 2, "strength": [0.5] * 5 + [1.0] * 5})
    write_csv(frame.assign(similarity=1.05), tmp_path / "cross.csv")
    chosen = read_csv(tmp_path / "cross.csv", only={"strength": "1.0"})
    assert chosen["descriptor"].tolist() == words
    assert read_csv(tmp_path / "cross.csv", only={"strength": "0.7"}).empty
