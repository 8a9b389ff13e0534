"""The sentences of the page's first screen."""

import pandas as pd
import pytest

from reproduce.report.answer import answer
from reproduce.results.record import FreshRun, NotRun, RunRecord

COLUMNS = ["model", "part", "accuracy", "low", "high", "n"]


def said(name, part, *rows, lacks=(), **labels):
    table = pd.DataFrame(rows, columns=COLUMNS).rename(columns={"part": part})
    table = table.assign(origin="fresh", protocol="controlled", **labels)
    run = {"experiment": "effects", "protocol": "controlled", "crop_seed": None}
    run |= dict.fromkeys(["dataset", "stimuli", "weights"], "")
    fresh = [FreshRun(**run, model=model, not_covered=lacks) for model in table["model"]]
    record = RunRecord(fresh=fresh, not_run=[NotRun(what="broken", why="")])
    return " ".join(" ".join(point) for point in answer(record, {name: table}, ()))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            (0.7, 0.56, 0.85, 19),
            "0.700 [0.560, 0.850] for mine. That is clearly above chance, though",
        ),
        ((0.6, 0.45, 0.85, 19), "That is not clearly above chance"),
        ((0.0, 0.0, 0.0, 2), "too few words or sounds to measure"),
    ],
)
def test_the_verdict_follows_the_interval_if_there_are_words_enough(row, expected):
    text = said("pairing", "effect", ("mine", "all", *row), note="unreliable: 9 settings")
    assert (expected in text, "0.000" in text, "Failed: broken." in text) == (True, False, True)


def test_unlike_rows_are_never_ranked_against_each_other():
    rows = [("a", "easy", 0.9, 0.8, 1, 20), ("a", "hard", 0.3, 0.2, 0.4, 20)]
    text = said("instrument_pairing", "dataset", *rows, lacks=["warm"])
    for part in ("easy: pairing accuracy is 0.900", "hard: pairing accuracy is 0.300", "fewer: a."):
        assert part in text


def test_the_train_split_and_the_words_known_are_named():
    rows = [
        (name, "eq", r, r - 0.05, r + 0.05, 100)
        for name, r in zip("abc", (0.7, 0.5, 0.6), strict=True)
    ]
    text = said("suite", "task", *rows, split="train", covered=[100, 11, 100])
    assert (
        "train split, eq: pairing accuracy runs from 0.500 [0.450, 0.550] for b (which knows 11%"
        in text
    )
    assert "to 0.700 [0.650, 0.750] for a. 2 are clearly above chance." in text
