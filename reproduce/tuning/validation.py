"""Choosing how to fit, by cross-validation over word families and recordings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from reproduce.embedding.cache import Vector
from reproduce.io.threads import prefetch_map
from reproduce.metrics.pairing import mean_accuracy, pair_outcomes, share_of_pairs
from reproduce.metrics.resampling import Draws, differences, summaries
from reproduce.models.tuned_file import MAX_ALPHA, blend
from reproduce.terms import word_families
from reproduce.tuning.fitting import OBJECTIVES, Examples, Mask, Problem

FOLDS, REPEATS = 5, 3
SCALINGS = ("none", "variance")
PENALTIES = (0.125, 0.5, 2.0, 8.0)
ALPHAS = tuple(MAX_ALPHA / 2**halvings for halvings in (4, 3, 2, 1, 0))
# Validation cannot see what a model forgets, so a gentler adapter may score this much less.
SPARED_SCORE = 0.005
MEAN = "mean"


class Choice(NamedTuple):
    """One way to fit an adapter."""

    scaling: str
    objective: str
    penalty: float
    alpha: float


CHOICES = [Choice(*each) for each in product(SCALINGS, OBJECTIVES, PENALTIES, ALPHAS)]


class _Held(NamedTuple):
    """How one effect's held-out words were paired in one fold."""

    words: Mask
    pairs: Vector  # (words, words): 1 for two words with different settings
    before: Vector  # the same shape: 1 where the untuned model pairs them rightly
    after: Vector  # likewise, for each of CHOICES


_Fold = dict[str, _Held]  # by effect


def cross_validate(examples: Mapping[str, Examples]) -> tuple[Choice, pd.DataFrame]:
    """Return the best of CHOICES for the `examples` of each effect, and the gain to expect.

    That is a `gain_table` of pairing accuracy, for each `task` and their MEAN. There, each fold is
    scored with the choice that the other folds make, since the best of many is also the luckiest.
    """
    splits = [split for seed in range(REPEATS) for split in _splits(examples, seed)]
    with closing(prefetch_map(lambda split: _fold(examples, *split), splits)) as scored:
        every = [fold for _, fold in scored]
    sums = {name: np.zeros((3, len(e.words), len(e.words))) for name, e in examples.items()}
    for start in range(0, len(every), FOLDS):
        for fold in (folds := every[start : start + FOLDS]):
            chosen = _best([other for other in folds if other is not fold])
            for name, held in fold.items():
                outcomes = (held.pairs, held.before, held.after[chosen])
                for total, outcome in zip(sums[name], outcomes, strict=True):
                    total[np.ix_(held.words, held.words)] += outcome
    draws = {
        name: [share_of_pairs(right, pairs, list(examples[name].words)) for right in both]
        for name, (pairs, *both) in sums.items()
    }
    draws[MEAN] = [mean_accuracy(each) for each in zip(*draws.values(), strict=True)]
    before, after = ({name: both[side] for name, both in draws.items()} for side in (0, 1))
    return CHOICES[_best(every)], gain_table(before, after, "task")


def gain_table(before: Mapping[str, Draws], after: Mapping[str, Draws], label: str) -> pd.DataFrame:
    """Return a row for each key of the held-out scores `before` and `after`, in the column `label`.

    The others are `before`, `after`, and the `gain` with its 95% interval, `low` to `high`.
    """
    table = differences(before, after, [label]).rename(columns={"estimate": "gain"})
    table["before"], table["after"] = (
        summaries(each, [label])["estimate"] for each in (before, after)
    )
    table = table[[label, "before", "after", "gain", "low", "high"]].copy()
    # Two examples each train the fit that scores the other, which doubles the variance that
    # resampling the scored ones can see.
    for limit in ("low", "high"):
        table[limit] = table["gain"] + (table[limit] - table["gain"]) * math.sqrt(2)
    return table


def _splits(examples: Mapping[str, Examples], seed: int) -> Iterator[tuple[dict[str, Mask], Mask]]:
    """Yield what each fold holds out: a fifth of the word families and a third of recordings."""
    random = np.random.default_rng(seed)
    families = {name: [word_families(w)[0] for w in e.words] for name, e in examples.items()}
    # A word of both effects is held out of both at once.
    distinct = sorted({family for each in families.values() for family in each})
    fold_of = dict(zip(distinct, random.permutation(len(distinct)) % FOLDS, strict=True))
    places = random.permutation(next(iter(examples.values())).audio.shape[1])
    count = math.ceil(len(places) / 3)
    for fold in range(FOLDS):
        words = {
            name: np.array([fold_of[f] == fold for f in each]) for name, each in families.items()
        }
        yield words, (places - fold * count) % len(places) < count


def _fold(examples: Mapping[str, Examples], words: Mapping[str, Mask], recordings: Mask) -> _Fold:
    training = [each.only(~words[name], ~recordings) for name, each in examples.items()]
    problems = {scaling: Problem(training, scaling) for scaling in SCALINGS}
    fits = dict.fromkeys(choice[:3] for choice in CHOICES)  # alpha needs no fit of its own
    adapters = {fit: problems[fit[0]].fit(*fit[1:]) for fit in fits}
    found = {}
    for name, each in examples.items():
        held = each.only(words[name], recordings)
        clips = held.audio.mean(axis=1)
        shifts = {fit: adapter.shifts(held.features) for fit, adapter in adapters.items()}
        tuned = (blend(held.own, shifts[choice[:3]], choice.alpha) for choice in CHOICES)
        before, pairs = pair_outcomes(clips @ held.own.T, held.settings)
        after = [pair_outcomes(clips @ texts.T, held.settings)[0] for texts in tuned]
        found[name] = _Held(words[name], pairs, before, np.array(after))
    return found


def _best(folds: list[_Fold]) -> int:
    """Return the index in CHOICES that `gentlest` picks on `folds`."""
    by_effect = [
        sum(fold[name].after.sum(axis=(1, 2)) for fold in folds)
        / max(1, sum(fold[name].pairs.sum() for fold in folds))
        for name in folds[0]
    ]
    return gentlest(CHOICES, np.mean(by_effect, axis=0))


def gentlest(choices: Sequence[Choice], scores: Vector) -> int:
    """Return the index of one of `choices` with the scaling and objective that `scores` best.

    Among their fits within SPARED_SCORE of the best, it has the smallest alpha.
    """
    best = choices[int(scores.argmax())]
    near = np.flatnonzero(scores >= scores.max() - SPARED_SCORE).tolist()
    alike = [place for place in near if choices[place][:2] == best[:2]]
    return int(min(alike, key=lambda place: (choices[place].alpha, -choices[place].penalty)))
