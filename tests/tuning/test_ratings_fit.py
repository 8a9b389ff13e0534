"""Learning from ratings, on made-up vectors whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from reproduce.embedding.vectors import unit
from reproduce.tuning import ratings
from reproduce.tuning.rated_examples import RatedExamples
from reproduce.tuning.ratings import learn_ratings

WORDS = ["bright", "warm", "mean"]


@pytest.fixture(autouse=True)
def one_repeat(monkeypatch):
    monkeypatch.setattr(ratings, "REPEATS", 1)


def made_up(seed=0, count=120, width=8, noise=0.1):
    """Each word's ratings follow a direction of the audio vectors, far from their origin."""
    random = np.random.default_rng(seed)
    audio, truth = random.normal(size=(count, width)), unit(random.normal(size=(3, width)))
    # As in a text encoder, all texts have much in common.
    features = unit(random.normal(size=(103, 200)) + 1.5)
    examples = RatedExamples(
        words=WORDS,
        own=unit(random.normal(size=(3, width))),
        features=features[:3],
        unrated=features[3:],
        audio=audio + 20,
        ratings=5 + audio @ truth.T + noise * random.normal(size=(count, 3)),
        ids=[str(number) for number in range(count)],
        groups=np.arange(count),
        by_listener=False,
        sounds_recur=False,
    )
    return examples, truth


def with_marks(features, is_rated):
    return np.hstack([features, is_rated])


def mean_row(examples):
    return learn_ratings(examples)[2].iloc[-1]


@pytest.mark.parametrize("own", ["random", "reversed", "absent"])
def test_it_finds_each_words_direction_whatever_the_model_said(own):
    examples, truth = made_up()
    vectors = {"random": examples.own, "reversed": -truth, "absent": 0 * truth}[own]
    adapter, _, table = learn_ratings(replace(examples, own=vectors))
    assert (adapter.apply(vectors, with_marks(examples.features, np.eye(3))) * truth).sum(
        axis=1
    ).min() > 0.99
    assert list(table["descriptor"]) == [*WORDS, "Mean"]
    assert (table["after"].min() > 0.98, table["low"].min() > 0) == (True, True)
    if own == "absent":
        assert list(table["before"]) == [0] * 4


def test_words_that_the_model_reads_alike_or_lacks_are_each_learned():
    examples, truth = made_up()
    own = examples.own[[0, 0, 0]] * [[1], [-1], [0]]
    adapter = learn_ratings(replace(examples, own=own, features=own, unrated=own[:0]))[0]
    assert (adapter.apply(own, with_marks(own, np.eye(3))) * truth).sum(axis=1).min() > 0.99


def test_words_that_were_not_rated_hardly_move():
    examples, _ = made_up()
    adapter = learn_ratings(examples)[0]
    # Without its mark, a rated word is like a phrase that holds it.
    rated, unrated = (
        adapter.shifts(with_marks(each, np.zeros((len(each), 3))))
        for each in (examples.features, examples.unrated)
    )
    assert np.linalg.norm(unrated, axis=1).mean() < np.linalg.norm(rated, axis=1).mean() / 10


def test_gaps_and_each_words_scale_do_not_matter():
    examples, _ = made_up(count=300)
    # Each word was rated on another kind of sound, and a gap is no rating of 0.
    is_rated = examples.audio[:, :3] > 20.5
    gappy = np.where(is_rated, examples.ratings, np.nan)
    plain, scaled = (
        learn_ratings(replace(examples, ratings=each))[2] for each in (gappy, gappy * [1, 99, 0.01])
    )
    assert plain["after"].min() > 0.98
    np.testing.assert_allclose(scaled["after"], plain["after"])
    rows = is_rated[:, 0]
    r = np.corrcoef(examples.audio[rows] @ examples.own[0], examples.ratings[rows, 0])[0, 1]
    assert plain["before"][0] == pytest.approx(r)


def test_a_tag_of_one_sound_gains_nothing_and_spoils_nothing():
    examples, _ = made_up()
    tags = (examples.ratings > 5).astype(float)
    tags[:, 0] = np.arange(len(tags)) == 0
    adapter, _, table = learn_ratings(replace(examples, ratings=tags))
    assert (list(table["low"][:3] > 0), np.isfinite(adapter.up).all()) == ([0, 1, 1], True)


def test_a_model_that_knows_the_words_is_moved_least():
    examples, truth = made_up(noise=1)
    _, choice, table = learn_ratings(replace(examples, own=truth))
    assert (choice.alpha, table["low"].max() > 0) == (min(ratings.ALPHAS), False)


def test_noise_that_could_be_learned_by_heart_gives_no_gain():
    rows = [mean_row(made_up(seed, count=30, width=40, noise=1e3)[0]) for seed in range(20)]
    assert sum(row["low"] > 0 for row in rows) <= 1
    assert np.mean([row["after"] for row in rows]) == pytest.approx(0, abs=0.06)


def test_a_listeners_own_habit_is_no_gain():
    # Each listener rated sounds of one kind, and rates high or low whatever the sound.
    examples, _ = made_up(width=40, noise=1e3)
    random, listener = np.random.default_rng(0), np.arange(120) % 12
    examples = replace(
        examples,
        own=0 * examples.own,
        audio=examples.audio + 3 * random.normal(size=(12, 40))[listener],
        ratings=examples.ratings + 3e3 * random.normal(size=(12, 3))[listener],
    )
    assert mean_row(examples)["low"] > 0.5
    assert mean_row(replace(examples, groups=listener))["low"] < 0


def test_audio_vectors_that_are_all_alike_give_a_finite_adapter():
    examples, _ = made_up()
    adapter, _, table = learn_ratings(replace(examples, audio=0 * examples.audio))
    assert (np.isfinite(adapter.up).all(), list(table["gain"])) == (True, [0] * 4)
