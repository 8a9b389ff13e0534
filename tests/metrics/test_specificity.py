"""Simulated models on the paper's designs: those that know no word, and those that do."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from reproduce.effects.words import paper_settings
from reproduce.metrics.effect_controls import own_advantage, specificity

SIMULATIONS = 1000
DIMENSIONS = 16


def own_settings(effect):
    settings = sorted(word.setting_id for word in paper_settings() if word.effect == effect)
    return pd.factorize(pd.Series(settings))[0]


def simulated(random, own, common=0.0, synonyms=0.0, uneven=0.0, knowledge=0.0):
    """Settings by words. `synonyms` is the correlation of words that share a setting."""
    n = own.max() + 1
    directions = random.normal(size=(n, DIMENSIONS))
    shared = random.normal(size=DIMENSIONS)
    # The settings with the fewest words move the audio most, which is the hardest case.
    by_size = np.argsort(np.argsort(-np.bincount(own), kind="stable"))
    audio = (directions + common * shared) * np.exp(uneven * by_size / (n - 1))[:, None]
    texts = (
        common * shared
        + np.sqrt(synonyms) * random.normal(size=(n, DIMENSIONS))[own]
        + np.sqrt(1 - synonyms) * random.normal(size=(len(own), DIMENSIONS))
        + knowledge * directions[own]
    )
    return audio @ (texts / np.linalg.norm(texts, axis=1, keepdims=True)).T


def significant(effect, simulations=SIMULATIONS, **model):
    random, own = np.random.default_rng(1), own_settings(effect)
    results = [own_advantage(simulated(random, own, **model), own) for _ in range(simulations)]
    return sum(p_value <= 0.05 for _, p_value in results)


@pytest.fixture
def fewer_draws(monkeypatch):
    monkeypatch.setattr("reproduce.metrics.effect_controls.BATCHES", 1)


@pytest.mark.parametrize(
    ("effect", "model"),
    [
        ("eq", {}),
        ("eq", {"common": 2, "uneven": 5}),
        ("reverb", {}),
        ("reverb", {"common": 2}),
        ("reverb", {"synonyms": 0.5}),
        ("reverb", {"synonyms": 1}),
        ("reverb", {"uneven": 5}),
        ("reverb", {"common": 2, "synonyms": 0.8, "uneven": 5}),
    ],
)
def test_a_model_that_knows_no_word_keeps_the_nominal_rate(fewer_draws, effect, model):
    assert significant(effect, **model) <= binom.ppf(0.995, SIMULATIONS, 0.05)


@pytest.mark.parametrize("effect", ["eq", "reverb"])
@pytest.mark.parametrize("model", [{}, {"common": 1, "synonyms": 0.5, "uneven": 2}])
def test_planted_knowledge_is_found(fewer_draws, effect, model):
    assert significant(effect, 100, knowledge=0.7, **model) >= 80


def test_effects_that_raise_every_word_alike_score_nothing():
    own = own_settings("reverb")
    similarity = np.linspace(0, 0.5, 9)[:, None] + np.linspace(-0.2, 0.2, 20)
    assert own_advantage(similarity, own) == (pytest.approx(0, abs=1e-12), 1)


def test_three_settings_cannot_do_better_than_one_order_in_six():
    own = np.repeat(np.arange(3), 10)
    score, p_value = own_advantage(np.eye(3)[:, own], own)
    assert score == 1
    assert p_value == pytest.approx(1 / 6, abs=0.015)


def test_the_score_is_own_minus_others_within_one_kind_of_effect():
    run = {"origin": "fresh", "protocol": "paper", "model": "m"}
    words = [("eq", "a", "warm"), ("eq", "b", "cold"), ("reverb", "c", "warm")]
    effects = pd.DataFrame(words, columns=["effect", "setting", "descriptor"]).assign(**run)
    heard = {"a": (0.5, 0.2), "b": (0.1, 0.4), "c": (0.9, 0.9), "none": (0.7, 0.3)}
    kinds = {"a": "eq", "b": "eq", "c": "reverb", "none": "none"}
    cross = pd.DataFrame(
        [
            (kinds[setting], setting, word, value + noise)
            for setting, values in heard.items()
            for word, value in zip(("warm", "cold"), values, strict=True)
            for noise in (-0.05, 0.05)
        ],
        columns=["effect", "setting", "descriptor", "similarity"],
    ).assign(**run)
    table = specificity(effects, cross).set_index("effect")
    assert table.loc["eq", "score"] == pytest.approx((0.4 + 0.2) / 2)
    assert table.loc["reverb", ["score", "p_value"]].isna().all()
    assert table["n"].tolist() == [2, 1]
    assert table["note"].str.startswith("unreliable").all()
    with pytest.raises(ValueError, match="lack a word"):
        specificity(effects, cross[cross["descriptor"] == "warm"])
