"""Fit an adapter to the train split's examples, by ridge regression or by a contrastive loss."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from reproduce.effects.words import listener_counts
from reproduce.embedding.cache import Vector
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.tuned import SentenceEmbedder
from reproduce.embedding.vectors import cosines
from reproduce.errors import InputError
from reproduce.experiments import suite
from reproduce.models.tuned_file import TextAdapter
from reproduce.terms import PAPER_EFFECTS

FEWEST_WORDS = 10  # of each effect; with fewer, a fold could have nothing to learn from
RANK = 32  # the most directions among the audio vectors that an adapter uses
VARIANCE_FLOOR = 0.01  # of the mean, so that a dimension which hardly moves cannot take over
TINY = 1e-12
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Examples:
    """The words of one effect, each with a row in every array."""

    words: NDArray[np.str_]
    settings: NDArray[np.intp]  # equal for words that share a setting
    listeners: Vector  # how many used the word
    own: Vector  # (words, dimensions): the model's text vectors, zero for a word that it lacks
    features: Vector  # (words, features): what the adapter reads, likewise
    audio: Vector  # (words, recordings, dimensions), under the word's setting

    @property
    def has_features(self) -> Mask:
        """Which words an adapter can read."""
        return np.asarray(self.features.any(axis=1))

    def only(self, words: Mask, recordings: Mask | slice = slice(None)) -> "Examples":
        """Return the examples of some `words`, on some `recordings`."""
        rows = {name: array[words] for name, array in vars(self).items()}
        return Examples(**rows | {"audio": rows["audio"][:, recordings]})


def train_examples(embedder: Embedder, sentences: SentenceEmbedder | None) -> dict[str, Examples]:
    """Return each effect's examples. Features are from `sentences`, or else the model's own.

    Raises InputError, before any clip is embedded, if that leaves too few words.
    """
    model, task = (
        embedder.model,
        suite.join_tasks([suite.load_task(e, "train") for e in PAPER_EFFECTS]),
    )
    pairs = {str(effect): rows for effect, rows in suite.own_pairs(task).groupby("task")}
    by_word = {effect: rows.drop_duplicates("descriptor") for effect, rows in pairs.items()}
    fewest = min(sum(map(model.covers, rows["descriptor"])) for rows in by_word.values())
    if not sentences and fewest < FEWEST_WORDS:
        lacks = "has no embed_text()" if model.audio_only else "covers too few training words"
        raise InputError(f"{model.name} {lacks}. Give it words with --text-model REPO.")
    meanings = {e: sentences.texts(list(rows["text"])) for e, rows in by_word.items() if sentences}
    (heard, said), found = suite.embed_task(task, embedder), {}
    for effect, rows in by_word.items():
        own = np.stack([said[text] for text in rows["text"]])
        audio = np.stack([heard[recipe] for recipe in pairs[effect]["recipe"]])
        cosines(audio[0], own)  # raises unless they share one space
        found[effect] = Examples(
            words=np.array(list(rows["descriptor"])),
            settings=pd.factorize(rows["setting"])[0],
            listeners=np.array(rows["descriptor"].map(listener_counts(effect)), float),
            own=own,
            features=meanings.get(effect, own),
            audio=audio.reshape(len(rows), -1, audio.shape[1]),
        )
    return found


class _Part(NamedTuple):
    """One effect's share of the problem, with a row for each word."""

    inputs: Vector
    targets: Vector
    weights: Vector
    pairs: Vector  # (words, words): the weight of each pair, and 0 if they share a setting


class Problem:
    """`examples` projected on their principal axes, ready for any number of fits.

    With the scaling "variance", an audio dimension is divided by how much the effects vary it.
    """

    def __init__(self, examples: Iterable[Examples], scaling: str) -> None:
        known = [each.only(each.has_features) for each in examples]
        # Without this, it would learn only that an effect is present, or which recording it is.
        changes = np.concatenate([each.audio - each.audio.mean(axis=0) for each in known])
        scale = dimension_scales(changes.var(axis=(0, 1)), scaling)
        targets = changes.mean(axis=1) * scale
        features = np.concatenate([each.features for each in known])
        self._mean = features.mean(axis=0)
        self._down = principal_axes(features - self._mean)
        axes = principal_axes(targets)[:, :RANK]
        self._up = axes.T * scale
        self._inputs = (features - self._mean) @ self._down
        ends = np.cumsum([len(each.words) for each in known])[:-1]
        rows = (np.split(each, ends) for each in (self._inputs, targets @ axes))
        self._parts = [_part(*each) for each in zip(known, *rows, strict=True)]

    def fit(self, objective: str, penalty: float, alpha: float = 1.0) -> TextAdapter:
        """Return the adapter that minimises `objective`, a key of OBJECTIVES, with `penalty`."""
        weights = OBJECTIVES[objective](self._parts, penalty)
        typical = _rms(self._inputs @ weights @ self._up)
        return TextAdapter(self._mean, self._down @ weights, self._up / typical, alpha)


def dimension_scales(variance: Vector, scaling: str) -> Vector:
    """Return a factor for each audio dimension: 1, or if `scaling` is "variance" about 1 / SD."""
    floored = variance + VARIANCE_FLOOR * variance.mean() + TINY
    return np.asarray(floored**-0.5) if scaling == "variance" else np.ones_like(floored)


def principal_axes(rows: Vector) -> Vector:
    """Return the principal axes of `rows` as columns, scaled to give the rows a length near 1."""
    # From the smaller product, which is several times faster than an SVD.
    is_wide = rows.shape[1] > len(rows)
    power, axes = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = np.flatnonzero(power >= 1e-10 * power[-1])[::-1]
    axes = rows.T @ axes[:, kept] / np.sqrt(power[kept] + TINY**2) if is_wide else axes[:, kept]
    return np.asarray(axes / _rms(rows))


def _rms(rows: Vector) -> float:
    return float(np.sqrt((rows**2).sum(axis=1).mean())) + TINY


def _part(examples: Examples, inputs: Vector, targets: Vector) -> _Part:
    # A setting that more listeners chose is more reliable, but a few words must not drown the rest.
    weights = np.sqrt(examples.listeners) / np.sqrt(examples.listeners).mean()
    pairs = np.outer(weights, weights) * (examples.settings[:, None] != examples.settings)
    return _Part(inputs, targets, weights, pairs * len(pairs) / (pairs.sum() + TINY))


def _ridge(parts: Sequence[_Part], penalty: float) -> Vector:
    """Predict what each word's effect does to the audio vector."""
    gram = sum((part.inputs.T * part.weights) @ part.inputs for part in parts)
    moments = sum((part.inputs.T * part.weights) @ part.targets for part in parts)
    return np.asarray(np.linalg.solve(gram + penalty * np.eye(parts[0].inputs.shape[1]), moments))


def _contrastive(parts: Sequence[_Part], penalty: float) -> Vector:
    """Make the suite's margin positive for each pair of words, by the logistic loss."""
    # In these units the loss curves about equally in every direction, so few steps are needed.
    in_power = sum((part.inputs**2).sum(axis=0) for part in parts)
    out_power = np.concatenate([part.targets**2 for part in parts]).mean(axis=0)
    step = (penalty + np.outer(in_power, out_power)) ** -0.5

    def loss_and_gradient(flat: Vector) -> tuple[float, Vector]:
        weights = flat.reshape(step.shape) * step
        loss, gradient = penalty / 2 * (weights**2).sum(), penalty * weights
        for inputs, targets, _, pairs in parts:
            similarity = inputs @ weights @ targets.T
            lead = np.diag(similarity)[:, None] - similarity
            right = expit(lead + lead.T)
            loss -= (pairs * np.log(right + TINY)).sum()
            pull = pairs * (1 - right)
            gradient -= 2 * inputs.T @ (pull.sum(axis=1, keepdims=True) * targets - pull @ targets)
        return float(loss), (gradient * step).ravel()

    found = minimize(loss_and_gradient, np.zeros(step.size), jac=True, method="L-BFGS-B")
    return np.asarray(found.x.reshape(step.shape) * step)


OBJECTIVES = {"ridge": _ridge, "contrastive": _contrastive}
