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
    values = cross[["setting", "descriptor", "similarity"]]
    for key, own in words.groupby(EFFECT_KEYS):
        if key not in clips:
            continue
        codes, settings = pd.factorize(own["setting"])
        # Sums depend on their order in the last bits, so fix the order.
        scored = values.iloc[clips[key]].sort_values("similarity")
        means = (
            scored.groupby(["setting", "descriptor"], observed=True)["similarity"].mean().unstack()
        )
        matrix = means.reindex(index=settings, columns=own["descriptor"]).to_numpy(float)
        if np.isnan(matrix).any():
            raise ValueError("The cross scores lack a word or a setting of the main design.")
        yield key, WordMatrix(matrix, codes, list(own["descriptor"]))
