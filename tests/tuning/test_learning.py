"""Fitting and validation, on made-up vectors whose truth is known."""

from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest

from reproduce.embedding.vectors import unit
from reproduce.models.tuned_file import TextAdapter
from reproduce.tuning import fitting, validation
from reproduce.tuning.fitting import OBJECTIVES, Examples, Problem
from reproduce.tuning.validation import ALPHAS, SCALINGS, cross_validate

FAMILIES = ["".join(letters) for letters in product(ascii_lowercase[:4], repeat=3)]


def made_up(seed=0, signal=1.0, words=FAMILIES, width=6):
    """Audio follows a linear map of the features, beside a large offset for each recording."""
    random = np.random.default_rng(seed)
    features = unit(random.normal(size=(len(words), width)))
    effect = signal * features @ random.normal(size=(width, 5))
    effect += 0.2 * random.normal(size=effect.shape)
    audio = effect[:, None] + 9 * random.normal(size=(3, 5))
    own = unit(random.normal(size=(len(words), 5)))
    places = np.arange(len(words))
    return Examples(np.array(words), places, 1.0 + places % 4, own, features, audio)


def mean_row(examples):
    return cross_validate({"eq": examples})[1].set_index("task").loc["mean"]


@pytest.mark.parametrize(("objective", "scaling"), list(product(OBJECTIVES, SCALINGS)))
@pytest.mark.parametrize("unused_dimensions", [0, 100])
def test_each_fit_pairs_words_that_it_never_saw(objective, scaling, unused_dimensions):
    whole = made_up()
    padding = ((0, 0), (0, unused_dimensions))
    whole = replace(
        whole,
        features=np.pad(whole.features, padding),
        audio=np.pad(whole.audio, ((0, 0), *padding), constant_values=1),
    )
    held = np.arange(len(whole.words)) % 4 == 0
    adapter = Problem([whole.only(~held)], scaling).fit(objective, 0.5)
    new = whole.only(held)
    similarity = new.audio.mean(axis=1) @ adapter.shifts(new.features).T
    right, pairs = validation.pair_outcomes(similarity, new.settings)
    assert right.sum() / pairs.sum() > 0.97


def test_the_contrastive_gradient_is_that_of_its_loss(monkeypatch):
    errors = []

    def checking(function, start, **options):
        at, way = np.random.default_rng(0).normal(size=(2, len(start)))
        slope = (function(at + 1e-6 * way)[0] - function(at - 1e-6 * way)[0]) / 2e-6
        errors.append(function(at)[1] @ way / slope - 1)
        return real(function, start, **options)

    real = fitting.minimize
    monkeypatch.setattr(fitting, "minimize", checking)
    Problem([made_up(), made_up(1)], "variance").fit("contrastive", 0.5)
    assert errors == [pytest.approx(0, abs=1e-6)]


def test_validation_finds_a_gain_where_there_is_one():
    row = mean_row(made_up())
    assert (row["before"], row["low"] > 0.3) == (pytest.approx(0.5, abs=0.12), True)


def test_validation_finds_no_gain_in_what_can_only_be_learned_by_heart():
    # More features than words, and all of a family alike: fitted words would be paired perfectly.
    rows = []
    for seed in range(4):
        noise = made_up(seed, signal=0, words=FAMILIES[:30], width=40)
        twice = {name: np.concatenate([array, array]) for name, array in vars(noise).items()}
        twice["words"] = np.array([*noise.words, *(word + "er" for word in noise.words)])
        rows.append(mean_row(Examples(**twice | {"own": twice["own"] * 0})))
    assert np.mean([row["after"] for row in rows]) == pytest.approx(0.5, abs=0.08)


def test_validation_finds_no_gain_in_what_holds_for_one_recording_alone():
    examples = made_up()
    own_axes = np.eye(3)[None, :, :, None] * (examples.audio - examples.audio.mean(0))[:, :, None]
    apart = replace(examples, audio=own_axes.reshape(-1, 3, 15), own=np.zeros((len(FAMILIES), 15)))
    assert mean_row(apart)["after"] == pytest.approx(0.5, abs=0.05)


def test_a_model_that_knows_the_words_is_moved_least():
    examples = made_up()
    right = unit(examples.audio.mean(axis=1) - examples.audio.mean(axis=(0, 1)))
    choice, table = cross_validate({"eq": replace(examples, own=right)})
    assert (choice.alpha, table["low"].max() > 0) == (min(ALPHAS), False)


def test_audio_that_no_effect_changes_gives_a_finite_adapter():
    examples = replace(made_up(), audio=np.ones((len(FAMILIES), 3, 5)))
    assert mean_row(examples)["after"] == 0.5
    assert np.isfinite(Problem([examples], "variance").fit("contrastive", 2).up).all()


def test_the_own_vector_keeps_a_third_of_the_weight_however_far_a_text_is():
    adapter = TextAdapter(np.zeros(1), np.ones((1, 1)), np.array([[0.0, 1.0]]), max(ALPHAS))
    [[own, shift]] = adapter.apply(np.array([[1.0, 0.0]]), np.array([[1e9]]))
    assert own / (own + shift) == pytest.approx(1 / 3)
