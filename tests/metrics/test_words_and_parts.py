"""Words, parts and confusions, on made-up scores whose truth is known."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reproduce.effects import EFFECTS
from reproduce.metrics import explanation
from reproduce.metrics.pairing import rated_outcomes, rating_pairing
from reproduce.metrics.suite import word_counts
from reproduce.terms import RATING_KEYS

WORDS = ["".join(letters) for letters in product("abcdef", "abcde", "ab")]
KINDS = np.resize(["low", "mid", "high"], len(WORDS))
FACTS = pd.DataFrame(
    {"listeners": np.resize([9, 2], len(WORDS)), "kind": KINDS, "heard": WORDS}, WORDS
)


def scores(similarity):
    """`similarity` is (clips, words), where each word has the clip of its own name."""
    rows = pd.DataFrame(product(WORDS, WORDS), columns=["clip", "descriptor"])
    return rows.assign(
        task="eq", setting=rows["descriptor"], similarity=similarity.ravel(), version="1"
    )


def outcomes(similarity):
    return explanation.outcomes(scores(similarity), lambda task: FACTS, None)


def model(seed, skill):
    """Each word's vector is `skill` times its clip's, plus noise."""
    audio, noise = np.random.default_rng(seed).normal(size=(2, len(WORDS), 8))
    return audio @ (np.reshape(skill, (-1, 1)) * audio + noise).T


def test_a_word_has_the_share_of_its_own_pairs_and_one_that_is_lacking_still_scores():
    similarity = model(0, 0.5)
    similarity[:, 3] = 0
    table = explanation.words(outcomes(similarity))
    for u in (0, 3):
        margins = [
            similarity[u, u] + similarity[v, v] - similarity[u, v] - similarity[v, u]
            for v in range(len(WORDS))
            if v != u
        ]
        assert table["accuracy"][u] == pytest.approx(np.mean(np.array(margins) > 0))
    assert list(table["covered"][:5]) == [1, 1, 1, 0, 1]
    assert list(table["listeners"][:2]) == [9, 2]


def test_a_rated_words_pairs_weigh_as_in_the_formula():
    ratings, similarity = np.random.default_rng(0).integers(0, 5, (2, 7, 4)).astype(float)
    ratings[2, 1] = np.nan
    right, pairs = rated_outcomes(ratings, similarity)
    h, m = (
        np.array(
            [
                (x[a, 1] - x[a, v]) - (x[b, 1] - x[b, v])
                for a, b in combinations(range(7), 2)
                for v in (0, 2, 3)
            ]
        )
        for x in (ratings, similarity)
    )
    assert right[1].sum() / pairs[1].sum() == pytest.approx(
        0.5 + 0.5 * np.nansum(h * np.sign(m)) / np.nansum(abs(h))
    )
    whole = rating_pairing(ratings, similarity, list("abcd"), np.arange(7)).estimate[0]
    assert right.sum() / pairs.sum() == pytest.approx(whole)


def test_a_planted_weakness_is_named():
    table = explanation.parts(outcomes(model(0, np.where(KINDS == "low", 0, 3)))).set_index("part")
    assert list(table.index[table["verdict"] == "weak"]) == ["low"]
    assert set(table.index[table["verdict"] == "strong"]) == {"mid", "high"}
    assert list(table["n"]) == [30, 30, 20, 20, 20]


def test_an_error_that_a_whole_kind_shares_is_named():
    audio = np.random.default_rng(0).normal(size=(len(WORDS), 8))
    audio[:, 0] += 6 * (KINDS == "high")
    texts = audio - np.outer(KINDS == "high", 12 * np.eye(8)[0])
    table = explanation.parts(outcomes(audio @ texts.T)).set_index("part")
    assert list(table.index[table["verdict"] == "weak"]) == ["high"]


def test_a_part_below_chance_is_not_strong_beside_worse_ones():
    table = explanation.parts(outcomes(model(0, np.where(KINDS == "low", 0, -3)))).set_index("part")
    assert table.loc["low", "p_holm"] < 0.05
    assert "strong" not in set(table["verdict"])


def test_a_word_that_neither_model_has_did_not_move():
    base, new = model(0, 1), model(1, 1)
    base[:, :2] = new[:, 1:3] = 0
    tables = (explanation.words(outcomes(each)) for each in (base, new))
    moved = set(explanation.changes(*tables, "descriptor")["descriptor"])
    assert [word in moved for word in WORDS[:3]] == [True, False, True]


def test_a_rated_task_whose_sounds_have_no_ratings_is_left_out():
    rated = scores(model(0, 1)).assign(setting="")
    ratings = pd.DataFrame(
        [["other", "", "", "aaa", 1.0]], columns=[*RATING_KEYS[2:], "descriptor", "rating"]
    )
    assert explanation.outcomes(rated, lambda task: FACTS, lambda task: ratings) == []


@pytest.mark.parametrize("skill", [0, 0.3])
def test_an_even_model_seldom_has_a_strong_or_weak_part(skill):
    tables = [explanation.parts(outcomes(model(seed, skill))) for seed in range(60)]
    alarms = sum((table["verdict"] != "unclear").any() for table in tables)
    assert stats.binomtest(alarms, 60, 0.05, alternative="greater").pvalue > 0.05


def test_confusions_are_the_worst_swaps_among_well_attested_words_that_it_has():
    similarity = np.eye(len(WORDS))
    for (u, v), size in {(0, 2): 3, (0, 4): 2.5, (6, 8): 2, (1, 3): 9, (10, 12): 0.9}.items():
        similarity[u, v] = similarity[v, u] = size
    similarity[:, 14], similarity[14, 16] = 0, 9
    found = explanation.confusions(outcomes(similarity))[["first", "second"]].to_numpy()
    assert [[WORDS.index(word) for word in pair] for pair in found] == [[0, 2], [6, 8]]


def test_words_with_one_vector_are_told_apart_once():
    similarity = np.tile(model(0, 1)[:, :1], len(WORDS))
    similarity += np.random.default_rng(0).normal(0, 1e-8, similarity.shape)  # as batches round
    similarity[:, 1], similarity[:, 2] = 0, -similarity[:, 2]
    assert list(word_counts(scores(similarity)).loc["eq"]) == [60, 59, 2]


def test_kinds_come_from_the_settings():
    bands = np.eye(40)
    lifted = [EFFECTS["eq"].kind(tuple(bands[band])).split()[-1] for band in (6, 7, 22, 23)]
    assert lifted == ["lows", "mids", "mids", "highs"]
    rings = [EFFECTS["reverb"].kind((0.05, feedback, 0, 3000, 1)) for feedback in (0.5, 0.93, 0.99)]
    assert [ring.partition("ring ")[2] for ring in rings] == ["under 4 s", "4 to 7 s", "over 7 s"]
