"""The suite's pairing accuracy on Experiment 2's own words, to be read beside mean r."""

from collections.abc import Iterable
from itertools import groupby

import pandas as pd

from reproduce.metrics.effects.cross import EFFECT_KEYS, WordMatrix, word_matrices
from reproduce.metrics.stats.pairing import mean_accuracy, setting_pairing
from reproduce.metrics.stats.resampling import Draws, summaries
from reproduce.terms import MODEL_KEYS, Tables

COLUMNS = [*MODEL_KEYS, "effect", "mean_pearson", "accuracy", "low", "high", "n", "note"]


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
