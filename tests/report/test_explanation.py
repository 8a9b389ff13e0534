"""Each model's sentence, and how many of its confusions the page holds."""

import pandas as pd
import pytest

from reproduce.report.explanation import explain, sentences

COLUMNS = ["task", "accuracy", "low", "high", "n", "covered", "distinct"]


def said(rows, verdicts=("unclear", "unclear")):
    suite = pd.DataFrame(rows, columns=COLUMNS).assign(model="m")
    parts = {
        "model": "m",
        "task": "eq",
        "part": ["lows", "highs"],
        "accuracy": [0.8, 0.4],
        "covered": 1,
    }
    return sentences(suite, {"suite_parts": pd.DataFrame(parts | {"verdict": verdicts})})["m"]


def test_a_sentence_follows_the_intervals_and_the_verdicts():
    rows = [("eq", 0.6, 0.55, 0.65, 9, 9, 9), ("reverb", 0.55, 0.5, 0.6, 9, 9, 9)]
    assert said(rows, ("strong", "weak")) == (
        "beats chance on EQ (0.600 [0.550, 0.650]), and cannot be told from chance on Reverb "
        "(0.550 [0.500, 0.600]). It is strong on lows (EQ, 0.80). It is weak on highs (EQ, 0.40)."
    )
    assert said([*rows, ("overall", 0.52, 0.49, 0.55, 18, 18, 18)]) == (
        "cannot be told from chance overall (0.520 [0.490, 0.550]). No part is clearly strong or "
        "weak; the lowest is highs (EQ, 0.40)."
    )


def test_a_reversed_model_is_not_called_noise():
    assert said([("eq", 0.02, 0.01, 0.03, 9, 9, 9)]).startswith("is below chance on EQ (0.020")


@pytest.mark.parametrize(
    ("counts", "ending"),
    [
        ((90, 2), "On EQ it knows all 90 words, and tells 2 apart."),
        ((30, 20), "On EQ it knows 30 of the 90 words, and tells 20 apart."),
    ],
)
def test_few_vectors_are_named(counts, ending):
    assert said([("eq", 0.5, 0.5, 0.5, 90, *counts)]).endswith(ending)


@pytest.mark.parametrize(("models", "each"), [(1, 6), (5, 4), (10, 2), (20, 2)])
def test_more_models_get_fewer_confusions_but_never_none(models, each):
    names = pd.DataFrame({"model": [f"m{n}" for n in range(models)]})
    suite = names.merge(pd.DataFrame([("eq", 0.5, 0.5, 0.5, 9, 9, 9)], columns=COLUMNS), "cross")
    pairs = pd.DataFrame({"task": ["eq"] * 3 + ["reverb"] * 3, "place": [0, 1, 2] * 2})
    tables = {"steps/confusions": names.merge(pairs, "cross").assign(first="a", second="b")}
    tables["suite_words"] = suite.assign(descriptor="a", listeners=5)
    assert {len(model.confusions) for model in explain(suite, tables).models} == {each}
