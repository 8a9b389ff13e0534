"""The cross scores as matrices of settings by words, and the suite's pairing accuracy on them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reproduce.metrics.correlation import Codes, Floats
from reproduce.metrics.pairing import mean_accuracy, setting_pairing
from reproduce.metrics.resampling import Draws, summaries
from reproduce.terms import MODEL_KEYS, Tables

EFFECT_KEYS = [*MODEL_KEYS, "effect"]
COLUMNS = [*MODEL_KEYS, "effect", "mean_pearson", "accuracy", "low", "high", "n", "note"]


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


def pairing(effects: pd.DataFrame, cross: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """Return COLUMNS for each model and effect, and for "all", from the two score tables.

    `low` and `high` bound the accuracy's 95% interval over `n` word families. Mean r is copied from
    table1 and table2 of `tables`. An effect with a single setting has no row.
    """
    strongest = cross[cross["strength"] == cross["strength"].max()]
    table = summaries(
        (dict(zip(EFFECT_KEYS, map(str, (*model, effect)), strict=True)), draws)
        for model, own in groupby(word_matrices(effects, strongest), lambda each: each[0][:-1])
        for effect, draws in _by_effect(own).items()
    )
    if table.empty:
        return pd.DataFrame(columns=COLUMNS)
    means = pd.concat([tables["table1"].assign(effect="all"), tables["table2"]])
    table = table.merge(means[[*EFFECT_KEYS, "mean_pearson"]], on=EFFECT_KEYS)
    return table.rename(columns={"estimate": "accuracy"})[COLUMNS]


def pairing_draws(effects: pd.DataFrame, strongest: pd.DataFrame) -> dict[str, Draws]:
    """Return draws of accuracy for each effect in one model's `effects`, and their mean as "all".

    `strongest` holds the cross scores at the highest strength.
    """
    return _by_effect(word_matrices(effects, strongest))


def _by_effect(matrices: Iterable[tuple[tuple[str, ...], WordMatrix]]) -> dict[str, Draws]:
    each = {
        key[-1]: setting_pairing(*matrix) for key, matrix in matrices if len(matrix.similarity) > 1
    }
    return {"all": mean_accuracy(list(each.values())), **each} if each else {}
