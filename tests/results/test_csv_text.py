import gzip

import numpy as np
import pandas as pd
import pytest

from reproduce.io import tabular
from reproduce.io.tabular import read_csv, write_csv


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


@pytest.mark.parametrize("block_bytes", [1, 30, 2**14])
def test_chosen_rows_are_whole_even_if_they_span_lines(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(tabular, "_BLOCK_BYTES", block_bytes)
    words = ["plain", "one\ntwo\nthree", "1.0", 'a "b"\n1.0\nc', "a,b"]
    frame = pd.DataFrame({"descriptor": words * 2, "strength": [0.5] * 5 + [1.0] * 5})
    write_csv(frame.assign(similarity=1.05), tmp_path / "cross.csv")
    chosen = read_csv(tmp_path / "cross.csv", only={"strength": "1.0"})
    assert chosen["descriptor"].tolist() == words
    assert read_csv(tmp_path / "cross.csv", only={"strength": "0.7"}).empty
