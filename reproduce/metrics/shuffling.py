"""Experiment 1 against chance: the ratings of whole sounds change places."""

from collections import defaultdict

import numpy as np
import pandas as pd

from reproduce.metrics import permutation
from reproduce.metrics.correlation import Codes, Floats
from reproduce.metrics.instruments import RUN, descriptors

LABELS = ["origin", "protocol", "model", "dataset"]
VALUES = ["mean_pearson", "null_low", "null_high", "p_value", "n", "note"]
QUESTION = ["reference", "listener", "descriptor"]


def shuffled(instruments: pd.DataFrame) -> pd.DataFrame:
    """One row for each run and data set. `n` counts the sounds that can change places."""
    rows = [(*key, *_test(ratings)) for key, ratings in instruments.groupby(LABELS)]
    return pd.DataFrame(rows, columns=[*LABELS, *VALUES])


def _test(ratings: pd.DataFrame) -> tuple[float, float, float, float, int, str]:
    words = descriptors(ratings).dropna(subset="pearson").drop(columns=RUN)
    if words.empty:
        return np.nan, np.nan, np.nan, np.nan, 0, permutation.note(0, "exchangeable sounds")
    rows = ratings[ratings["descriptor"].isin(words["descriptor"])]
    rows = rows.sort_values(["sound", *QUESTION, "rating", "similarity"], ignore_index=True)
    rating, similarity = _unit(rows, "rating"), _unit(rows, "similarity") / len(words)

    random = np.random.default_rng(permutation.SEED)
    gains = np.zeros(permutation.BATCHES * permutation.BATCH)
    blocks = _exchangeable(rows)
    for block in blocks:
        # What one sound's ratings add to the mean r when paired with another's similarities.
        share = rating[block] @ similarity[block].T
        sounds = np.arange(len(block))
        sums = [share[order, sounds].sum(1) for order in permutation.orders(random, len(block))]
        gains += np.concatenate(sums) - np.trace(share)

    observed = float(words["pearson"].mean())
    low, high = observed + np.quantile(gains, [0.025, 0.975])
    n = sum(map(len, blocks))
    note = permutation.note(n, "exchangeable sounds")
    return observed, low, high, permutation.p_value(gains), n, note


def _unit(rows: pd.DataFrame, column: str) -> Floats:
    """Centred and of unit length for each word, so that a dot product is Pearson's r."""
    values, words = rows[column].astype(float), rows["descriptor"]
    centred = values - values.groupby(words).transform("mean")
    return np.asarray(centred / (centred**2).groupby(words).transform("sum") ** 0.5, dtype=float)


def _exchangeable(rows: pd.DataFrame) -> list[Codes]:
    """Row numbers, sounds by questions, for each set of sounds that were asked the same.

    A listener's habits or a shared reference can shift ratings and similarities together, so
    sounds stay with theirs. A sound that is also a reference is tied to others, and stays put.
    """
    users = rows.groupby("reference")["sound"].nunique()
    # Pairs that share no sound are independent, whatever their references are called.
    private = users.index[(users == 1) & ~users.index.isin(rows["sound"])]
    asked = rows.assign(reference=rows["reference"].mask(rows["reference"].isin(private), ""))
    questions = asked.groupby(QUESTION).ngroup().to_numpy()
    blocks = defaultdict(list)
    for sound, numbers in sorted(rows.groupby("sound").indices.items()):
        if sound not in users.index:
            blocks[tuple(questions[numbers])].append(numbers)
    return [np.array(block) for block in blocks.values() if len(block) > 1]
