"""Pairing accuracy against its definition, written out as loops."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reproduce
from reproduce.metrics import pairing
from reproduce.metrics.pairing import mean_accuracy, rating_pairing, setting_pairing
from reproduce.metrics.resampling import named_weights, summaries, weights
from reproduce.terms import word_families

WORDS = ["warm", "warmer", "bright", "dull", "deep-dark", "airy", "明亮"]
FAMILIES = ["war", "war", "bri", "dul", "dee", "air", "明亮"]
OWN = np.array([0, 1, 2, 2, 3, 4, 0])
UNITS = np.array([0, 0, 1, 2, 2, 2, 3, 1])
SEEDS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def coarse(random, rows):
    """Few distinct values, so that there are ties."""
    return random.integers(-2, 3, (rows, len(WORDS))) / 10


def sign(margin):
    return 0 if abs(margin) <= 1e-12 else np.sign(margin)


def looped_settings(similarity, weight):
    right = total = 0
    for u, v in combinations(range(len(WORDS)), 2):
        if OWN[u] != OWN[v]:
            s = similarity[OWN].T
            margin = (s[u, u] - s[v, u]) + (s[v, v] - s[u, v])
            right += weight[u] * weight[v] * (1 + sign(margin)) / 2
            total += weight[u] * weight[v]
    return right / total if total else np.nan


def looped_ratings(ratings, similarity, word_weight, row_weight):
    agreed = total = 0
    for a, b in combinations(range(len(ratings)), 2):
        for u, v in combinations(range(len(WORDS)), 2):
            h, m = ((x[a, u] - x[a, v]) - (x[b, u] - x[b, v]) for x in (ratings, similarity))
            if not np.isnan(h):
                weight = word_weight[u] * word_weight[v] * row_weight[a] * row_weight[b]
                agreed, total = agreed + weight * h * sign(m), total + weight * abs(h)
    return 0.5 + 0.5 * agreed / total if total > 1e-9 else np.nan


def test_families_are_the_first_three_letters_of_each_run():
    assert [word_families(word)[0] for word in WORDS] == FAMILIES
    assert word_families("Lo-Fi 80s warmth") == ["lo", "fi", "s", "war"]


@given(SEEDS)
def test_loops_agree_on_the_data_and_in_the_draws(random):
    similarity, ratings, heard = coarse(random, 5), coarse(random, 8), coarse(random, 8)
    ratings[random.random(ratings.shape) < 0.1] = np.nan
    settings = setting_pairing(similarity, OWN, WORDS).values[:, 0]
    rated = rating_pairing(ratings, heard, WORDS, UNITS).values[:, 0]
    for draw in range(4):
        words, rows = named_weights(FAMILIES)[draw], weights(4)[draw, UNITS]
        expected = looped_settings(similarity, words), looped_ratings(ratings, heard, words, rows)
        assert (settings[draw], rated[draw]) == pytest.approx(expected, abs=1e-12, nan_ok=True)


@given(SEEDS)
def test_offsets_and_order_change_nothing(random):
    similarity, ratings, heard = coarse(random, 5), coarse(random, 8), coarse(random, 8)
    words, settings, rows = (random.permutation(n) for n in (len(WORDS), 5, 8))
    shuffled = [WORDS[index] for index in words]

    def moved(values, order):
        offsets = random.normal(size=(len(values), 1)) + random.normal(size=len(WORDS))
        return (values + offsets)[order][:, words]

    np.testing.assert_allclose(
        setting_pairing(
            moved(similarity, settings), settings.argsort()[OWN][words], shuffled
        ).values,
        setting_pairing(similarity, OWN, WORDS).values,
    )
    np.testing.assert_allclose(
        rating_pairing(ratings[rows][:, words], moved(heard, rows), shuffled, UNITS[rows]).values,
        rating_pairing(ratings, heard, WORDS, UNITS).values,
        atol=1e-12,
    )


@pytest.mark.parametrize(("factor", "expected"), [(0.3, 1), (-0.3, 0), (0, 0.5)])
def test_a_perfect_model_its_opposite_and_one_that_abstains(factor, expected):
    ratings = np.random.default_rng(0).normal(size=(8, len(WORDS)))
    for draws in (
        setting_pairing(factor * np.eye(5)[:, OWN], OWN, WORDS),
        rating_pairing(ratings, factor * ratings, WORDS, UNITS),
    ):
        assert list(
            summaries({(): draws}, []).loc[0, ["estimate", "low", "high"]]
        ) == pytest.approx([expected] * 3)


def test_grouping_many_sounds_keeps_the_estimate(monkeypatch):
    random = np.random.default_rng(0)
    arguments = (*random.normal(size=(2, 30, len(WORDS))), WORDS, np.arange(30))
    whole = rating_pairing(*arguments)
    monkeypatch.setattr(pairing, "MAX_UNITS", 4)
    grouped = rating_pairing(*arguments)
    assert grouped.values[0] == pytest.approx(whole.values[0])
    assert (grouped.n, whole.n) == (4, 6)


def test_a_word_in_two_tasks_is_drawn_in_both_at_once():
    similarity = np.random.default_rng(0).normal(size=(5, len(WORDS)))
    once = setting_pairing(similarity, OWN, WORDS)
    again = setting_pairing(similarity[:, ::-1], OWN[::-1], WORDS[::-1])
    np.testing.assert_allclose(mean_accuracy([once, again]).values, once.values)
    assert (named_weights(["war"]) == named_weights(["air", "war"])[:, 1:]).all()


def test_intervals_of_ratings_allow_for_the_choice_of_words():
    # Listeners agree, so drawing them alone would find almost no uncertainty.
    words = [first + second for first in "abcde" for second in "abcd"]
    holds = 0
    for random in map(np.random.default_rng, range(30)):
        sounds = random.normal(size=(60, 3))
        ratings, heard = (sounds @ random.normal(size=(3, len(words))) for _ in range(2))
        draws = rating_pairing(ratings, heard, words, np.arange(60) % 12)
        low, high = summaries({(): draws}, []).loc[0, ["low", "high"]]
        holds += low <= 0.5 <= high
    assert holds >= 26  # a 95% interval misses more often in 2% of such trials


def test_the_public_function_counts_pairs_and_ignores_offsets():
    random = np.random.default_rng(0)
    table, settings = random.normal(size=(7, 7)), list("aabcdde")
    outcomes = [
        table[u, u] + table[v, v] > table[u, v] + table[v, u]
        for u in range(7)
        for v in range(u)
        if settings[u] != settings[v]
    ]
    shifted = table + random.normal(size=7) + random.normal(size=(7, 1))
    for each in (table, shifted, table.T.tolist()):
        assert reproduce.pairing_accuracy(each, settings) == pytest.approx(np.mean(outcomes))
    assert reproduce.pairing_accuracy(np.ones((3, 3))) == 0.5


@pytest.mark.parametrize(
    ("similarity", "settings", "message"),
    [
        (np.ones((2, 3)), None, "square"),
        (np.ones(3), None, "square"),
        ([[1, np.nan], [0, 1]], None, "finite"),
        (np.eye(3), ["a", "b"], "one label for each"),
        (np.eye(2), ["a", "a"], "no pair"),
        (np.eye(1), None, "no pair"),
    ],
)
def test_the_public_function_refuses_what_it_cannot_score(similarity, settings, message):
    with pytest.raises(ValueError, match=message):
        reproduce.pairing_accuracy(similarity, settings)
