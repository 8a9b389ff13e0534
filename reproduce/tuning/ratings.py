"""Fit an adapter to ratings by ridge regression, and choose how by cross-validation."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from reproduce.embedding.cache import Vector
from reproduce.metrics.instruments import word_draws
from reproduce.metrics.resampling import Draws
from reproduce.models.tuned_file import MAX_ALPHA, TextAdapter, blend
from reproduce.tuning.fitting import TINY, Mask, dimension_scales, principal_axes
from reproduce.tuning.rated_examples import RatedExamples
from reproduce.tuning.validation import (
    FOLDS,
    PENALTIES,
    REPEATS,
    SCALINGS,
    Choice,
    gain_table,
    gentlest,
)

RANK = 128  # the most principal axes of the audio vectors that a regression uses
# The weight of a word's learned direction, against 1 for its own vector.
ALPHAS = (0.125, 0.5, 1.0, 2.0, 4.0, 16.0, 64.0)
CHOICES = [Choice(*each) for each in product(SCALINGS, ["ridge"], PENALTIES, ALPHAS)]
UNRATED_WEIGHT = 0.1  # of all the unrated words together, against 1 for each rated word
FEATURE_PENALTY = 0.1  # divided by the number of features
MAX_DRAWN = 1000  # more groups are drawn in that many blocks, which bounds the memory
MEAN = "Mean"  # a rated word is in lower case, so it cannot be this
Fit = tuple[str, float]  # a scaling and a penalty


class RatingsProblem:
    """`examples` projected on the principal axes of their audio, ready for any number of fits."""

    def __init__(self, examples: RatedExamples) -> None:
        self._examples, self._rated = examples, ~np.isnan(examples.ratings)
        audio = examples.audio - examples.audio.mean(axis=0)
        scales = {name: dimension_scales(audio.var(axis=0), name) for name in SCALINGS}
        self._axes = {
            name: principal_axes(audio * scale)[:, :RANK] * scale[:, None]
            for name, scale in scales.items()
        }
        self._inputs = {name: audio @ axes for name, axes in self._axes.items()}
        self._centres = self._rated.T @ examples.audio / self._rated.sum(axis=0)[:, None]
        ratings = examples.ratings - np.nanmean(examples.ratings, axis=0)
        self._ratings = np.nan_to_num(ratings / np.nanstd(ratings, axis=0))
        # Words that were rated on the same examples share one regression.
        self._patterns, self._pattern_of = np.unique(self._rated.T, axis=0, return_inverse=True)

    def directions(self, learned: Mask) -> dict[Fit, Vector]:
        """Return each word's unit direction of rising ratings in the `learned` examples, by fit.

        Each is (words, dimensions). It is zero for a word whose ratings there are all equal.
        """
        found = {fit: np.zeros_like(self._centres) for fit in product(SCALINGS, PENALTIES)}
        for number, pattern in enumerate(self._patterns):
            rows, words = pattern & learned, self._pattern_of.ravel() == number
            if not rows.any():
                continue
            ratings = self._ratings[np.ix_(rows, words)]
            for scaling, axes in self._axes.items():
                inputs = self._inputs[scaling][rows] - self._inputs[scaling][rows].mean(axis=0)
                gram, moments = inputs.T @ inputs, inputs.T @ (ratings - ratings[0])
                for penalty in PENALTIES:
                    weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
                    found[scaling, penalty][words] = (axes @ weights).T
        return {fit: blend(0 * each, each, 1) for fit, each in found.items()}

    def texts(self, learned: Mask, choice: Choice) -> Vector:
        """Return the words' tuned unit vectors, from the `learned` examples under `choice`."""
        directions = self.directions(learned)[choice.scaling, choice.penalty]
        return blend(self._examples.own, directions, choice.alpha)

    def similarities(self, texts: Vector, rows: Mask) -> Vector:
        """Return (..., words, rows) similarities to (..., words, dimensions) `texts`.

        They are 0 where unrated. Each word's mean is taken off, or the vectors of different folds
        would add different constants.
        """
        means = (texts * self._centres).sum(axis=-1, keepdims=True)
        return np.asarray((texts @ self._examples.audio[rows].T - means) * self._rated[rows].T)

    def choose(self, folds: Sequence[Mask]) -> Choice:
        """Return the one of CHOICES that `gentlest` picks by mean r, on each of `folds` in turn."""
        every = np.any(folds, axis=0)
        products, squares = np.zeros((2, len(CHOICES), len(self._centres)))
        for rows in folds:
            directions, ratings = self.directions(every & ~rows), self._ratings[rows].T
            own, *rest = self.similarities(
                np.array([self._examples.own, *directions.values()]), rows
            )
            learned = dict(zip(directions, rest, strict=True))
            for place, (scaling, _, penalty, alpha) in enumerate(CHOICES):
                found = own + alpha * learned[scaling, penalty]
                products[place] += (found * ratings).sum(axis=1)
                squares[place] += (found * found).sum(axis=1)
        r = products / np.sqrt(squares * (self._ratings[every] ** 2).sum(axis=0) + TINY**2)
        return CHOICES[gentlest(CHOICES, r.mean(axis=1))]


def learn_ratings(examples: RatedExamples) -> tuple[TextAdapter, Choice, pd.DataFrame]:
    """Return the adapter that `examples` give under the best of CHOICES, that choice, and its gain.

    That is a `gain_table` of r, for each `descriptor` and their MEAN. There, neither the fit nor
    the choice has seen an example's rating. Its similarity is the mean over REPEATS.
    """
    problem, groups = RatingsProblem(examples), examples.groups
    held_out = np.zeros(examples.ratings.shape)
    for seed in range(REPEATS):
        fold_of = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % FOLDS
        folds = [fold_of == fold for fold in np.unique(fold_of)]
        for rows in folds:
            choice = problem.choose([other for other in folds if other is not rows])
            texts = problem.texts(~rows, choice)
            held_out[rows] += problem.similarities(texts, rows).T / REPEATS
    choice = problem.choose(folds)
    before, after = (_draws(examples, each) for each in (examples.audio @ examples.own.T, held_out))
    adapter = _adapter(examples, problem.texts(np.ones(len(groups), bool), choice))
    return adapter, choice, gain_table(before, after, "descriptor")


def _adapter(examples: RatedExamples, texts: Vector) -> TextAdapter:
    """Return an adapter that gives the rated words the vectors `texts`, and moves others least.

    It reads a text's features, and then its `rated_features`.
    """
    features, unrated = examples.features, examples.unrated
    gram = features.T @ features + UNRATED_WEIGHT * unrated.T @ unrated / max(1, len(unrated))
    gram += FEATURE_PENALTY / len(gram) * np.eye(len(gram))
    by_meaning = np.linalg.solve(gram, features.T)
    down = np.vstack([by_meaning, np.eye(len(texts)) - features @ by_meaning])
    # Two unit vectors are at most MAX_ALPHA apart, so the file's shifts reach any target.
    return TextAdapter(np.zeros(len(down)), down, (texts - examples.own) / MAX_ALPHA, MAX_ALPHA)


def _draws(examples: RatedExamples, similarities: Vector) -> dict[str, Draws]:
    """Return draws of each word's r and of their MEAN. An r that is undefined counts as 0."""
    rows, columns = np.nonzero(~np.isnan(examples.ratings))
    scores = {"rating": examples.ratings[rows, columns], "similarity": similarities[rows, columns]}
    labels = {"descriptor": columns, "sound": examples.groups[rows] % MAX_DRAWN, "listener": ""}
    _, each = word_draws(pd.DataFrame(scores | labels))
    r = np.nan_to_num(each.values)
    draws = {word: Draws(r[:, [i]], each.n[[i]], "") for i, word in enumerate(examples.words)}
    return draws | {MEAN: Draws(r.mean(axis=1, keepdims=True), each.n.max(keepdims=True), "")}
