"""The cross scores as matrices of settings by words, for the specificity test and for pairing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reproduce.metrics.stats.correlation import Codes, Floats
from reproduce.terms import MODEL_KEYS

EFFECT_KEYS = [*MODEL_KEYS, "effect"]


class WordMatrix(NamedTuple):
    """One model's similarity of each word of an effect to each setting of it."""

    similarity: Floats  # (settings, words)
    own: Codes  # the row of each word's setting, in rising order
    words: list[str]


def word_matrices(
    effects: pd.DataFrame, cross: pd.DataFrame
) -> Iterator[tuple[tuple[Any, ...], WordMatrix]]:
    """Yield each value of EFFECT_KEYS with its matrix: the mean over the sources and strengths.

    `cross` scores every word against every setting, and `effects` says which is a word's own. Raise
    ValueError if `cross` lacks a pair of them.
    """
    words = effects[[*EFFECT_KEYS, "setting", "descriptor"]].drop_duplicates()
    words = words.sort_values(["setting", "descriptor"])
    clips = cross.groupby(EFFECT_KEYS, observed=True).indices
    values = cross["similarity"].to_numpy(float)
    setting, all_settings = pd.factorize(cross["setting"])
    word, all_words = pd.factorize(cross["descriptor"])
    cells = setting * len(all_words) + word
    for key, own in words.groupby(EFFECT_KEYS):
        if key not in clips:
            continue
        codes, settings = pd.factorize(own["setting"])
        # Sums depend on their order in the last bits, so fix the order.
        scored = clips[key][np.argsort(values[clips[key]])]
        means = pd.Series(values[scored]).groupby(cells[scored], sort=False).mean()
        # The last row and column stay empty, for a label that `cross` lacks.
        table = np.full((len(all_settings) + 1, len(all_words) + 1), np.nan)
        table[np.divmod(means.index.to_numpy(), len(all_words))] = means.to_numpy()
        rows = all_settings.get_indexer(settings)
        matrix = table[np.ix_(rows, all_words.get_indexer(pd.Index(own["descriptor"])))]
        if np.isnan(matrix).any():
            raise ValueError("The cross scores lack a word or a setting of the main design.")
        yield key, WordMatrix(matrix, codes, list(own["descriptor"]))
