"""Shuffled sounds keep what ratings share, and find what a model hears."""

import numpy as np
import pytest
from scipy.stats import binom

from reproduce.metrics import shuffling
from reproduce.metrics.shuffling import shuffled
from tests.metrics.made_up import grid


def rated(sounds=30, words=6, models=1):
    """Each word repeats the others, in ratings and in similarities; the two are unrelated."""
    random = np.random.default_rng(0)
    rows = grid(
        model=[f"m{i}" for i in range(models)],
        sound=[f"s{i:02}" for i in range(sounds)],
        descriptor=[f"w{i}" for i in range(words)],
    )
    rating, similarity = np.repeat(random.normal(size=(2, models * sounds)), words, axis=1)
    labels = {"origin": "fresh", "protocol": "paper", "dataset": "d", "group": "all"}
    return rows.assign(**labels, rating=rating, similarity=similarity, reference="", listener="")


def test_words_that_repeat_each_other_add_no_evidence():
    rows = rated()
    many, one = shuffled(rows).iloc[0], shuffled(rows[rows["descriptor"] == "w0"]).iloc[0]
    assert many["p_value"] == one["p_value"]
    assert many["null_high"] == pytest.approx(one["null_high"])
    assert many["null_high"] == pytest.approx(1.96 / np.sqrt(29), abs=0.03)
    assert many["null_low"] == pytest.approx(-1.96 / np.sqrt(29), abs=0.03)


def chained(rows, heard=0.0):
    """As in Semantic FM: 12 listeners add one sound each to 4 families, and rate it against an
    earlier one. A listener's habits show in both ratings and similarities."""
    random = np.random.default_rng(1)
    models = rows["model"].nunique()
    habits = random.normal(size=(2, models, 12)).repeat(4, axis=2)
    truth, similarity = random.normal(size=(2, models, 48)) + habits
    similarity += heard * truth
    sound = rows["sound"].str[1:].astype(int).to_numpy()
    model = rows["model"].str[1:].astype(int).to_numpy()
    reference = sound // 12 * 12 - 4 + sound % 4  # three sounds share each one

    def change(values):
        return values[model, sound] - np.where(reference < 0, 0, values[model, reference])

    return rows.assign(
        rating=change(truth),
        similarity=change(similarity),
        reference=[f"s{number:02}" for number in reference],
        listener=[f"l{number // 4:02}" for number in sound],
    )


@pytest.mark.parametrize("design", [lambda rows: rows, chained], ids=["plain", "chained"])
def test_a_deaf_model_keeps_the_nominal_rate(monkeypatch, design):
    monkeypatch.setattr(shuffling, "BATCHES", 4)
    p_values = shuffled(design(rated(sounds=48, words=2, models=100)))["p_value"]
    assert (p_values <= 0.05).sum() <= binom.ppf(0.995, 100, 0.05)
    assert p_values.mean() == pytest.approx(0.5, abs=0.1)


def test_agreement_is_found_where_sounds_are_each_others_references():
    result = shuffled(chained(rated(sounds=48), heard=3)).iloc[0]
    assert result["p_value"] < 0.01
    assert result["n"] == 48


def test_what_a_shared_reference_adds_to_both_sides_is_no_finding():
    rows = rated()
    block = rows["sound"].str[1:].astype(int) // 3
    rows = rows.assign(rating=rows["rating"] + 5 * block, similarity=rows["similarity"] + 5 * block)
    assert shuffled(rows)["p_value"].item() < 0.001
    result = shuffled(rows.assign(reference=block.astype(str))).iloc[0]
    assert result["p_value"] > 0.05
    assert result["null_low"] > 0.9


@pytest.mark.parametrize("design", ["plain", "missing", "listeners", "pairs"])
def test_planted_agreement_is_found(design):
    rows = rated()
    rows["similarity"] += 2 * rows["rating"]
    rows = {
        "plain": rows,
        "missing": rows.drop(index=[0, 6, 13, 50]),
        "listeners": rows.assign(listener=rows["sound"].str[-1], reference="r"),
        "pairs": rows.assign(reference="dry " + rows["sound"]),
    }[design]
    result = shuffled(rows).iloc[0]
    assert result["p_value"] < 0.01
    assert result["mean_pearson"] > result["null_high"]
    assert (result["n"], result["note"]) == (28 if design == "missing" else 30, "")


def test_sounds_rated_on_different_words_are_not_shuffled():
    rows = rated(sounds=4, words=4)
    result = shuffled(rows[rows["sound"].str[-1] != rows["descriptor"].str[-1]]).iloc[0]
    assert (result["n"], result["p_value"]) == (0, 1)
    assert result["null_low"] == pytest.approx(result["mean_pearson"])
    assert result["note"].startswith("unreliable")


def test_undefined_words_are_skipped():
    rows = rated()
    rows.loc[rows["descriptor"] == "w0", "rating"] = 5.0
    assert shuffled(rows).equals(shuffled(rows[rows["descriptor"] != "w0"]))
    assert shuffled(rows.assign(rating=5.0))[["mean_pearson", "p_value"]].isna().all(axis=None)
