"""The sentences of the page's first screen."""

import pandas as pd
import pytest

from reproduce.report.answer import answer
from reproduce.results.record import FreshRun, NotRun, RunRecord
from tests.helpers import spec

COLUMNS = ["model", "part", "accuracy", "low", "high", "n"]


def said(name, part, *rows, lacks=(), **labels):
    table = pd.DataFrame(rows, columns=COLUMNS).rename(columns={"part": part})
    table = table.assign(origin="fresh", protocol="controlled", **labels)
    run = {"experiment": "effects", "protocol": "controlled", "crop_seed": None}
    run |= dict.fromkeys(["dataset", "stimuli", "weights"], "")
    fresh = [FreshRun(**run, model=model, not_covered=lacks) for model in table["model"]]
    record = RunRecord(fresh=fresh, not_run=[NotRun(what="broken", why="")])
    return " ".join(" ".join(point) for point in answer(record, [spec(name)], {name: table}))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            (0.7, 0.56, 0.85, 19),
            "0.700 [0.560, 0.850], for mine. Clearly above chance: mine. The intervals are rough.",
        ),
        ((0.6, 0.45, 0.85, 19), "Clearly above chance: no model."),
        ((0.0, 0.0, 0.0, 2), "too few words or sounds to measure"),
    ],
)
def test_the_verdict_follows_the_interval_if_there_are_words_enough(row, expected):
    text = said("pairing", "effect", ("mine", "all", *row), note="unreliable: 9 settings")
    assert (expected in text, "0.000" in text, "Failed: broken." in text) == (True, False, True)


def test_unlike_rows_are_never_ranked_against_each_other():
    rows = [("a", "easy", 0.9, 0.8, 1, 20), ("a", "hard", 0.3, 0.2, 0.4, 20)]
    text = said("instrument_pairing", "dataset", *rows, lacks=["warm"])
    assert "easy: the highest pairing accuracy is 0.900" in text
    assert "hard: the highest pairing accuracy is 0.300" in text
    assert "fewer: a." in text


def test_the_train_split_and_the_words_known_are_named():
    rows = [
        (name, "eq", r, r - 0.05, r + 0.05, 100) for name, r in [("a", 0.6), ("b", 0.5), ("c", 0.7)]
    ]
    text = said("suite", "task", *rows, split="train", covered=[100, 100, 11])
    assert "(split: train), eq: the highest pairing accuracy is 0.700 [0.650, 0.750], for c" in text
    assert "which knows 11% of the words. Clearly above chance: c and a." in text
