"""The suite's pairing accuracy on Experiment 2's own words, to be read beside mean r."""

import pandas as pd

from reproduce.metrics.effects.cross import word_matrices
from reproduce.metrics.stats.groups import stacked
from reproduce.metrics.stats.pairing import mean_accuracy, setting_pairing
from reproduce.metrics.stats.resampling import Draws
from reproduce.terms import MODEL_KEYS, Tables

COLUMNS = [*MODEL_KEYS, "effect", "mean_pearson", "accuracy", "low", "high", "n", "note"]


def pairing(effects: pd.DataFrame, cross: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """Return COLUMNS for each model and effect, and for "all", from the two score tables.

    `low` and `high` bound the accuracy's 95% interval over `n` word families. Mean r is copied from
    table1 and table2 of `tables`. An effect with a single setting has no row.
    """
    strongest = cross[cross["strength"] == cross["strength"].max()]
    table = stacked(
        draws.summary().assign(effect=effect, **dict(zip(MODEL_KEYS, map(str, key), strict=True)))
        for key, rows in effects.groupby(MODEL_KEYS)
        for effect, draws in pairing_draws(rows, strongest).items()
    )
    if table.empty:
        return pd.DataFrame(columns=COLUMNS)
    keys = [*MODEL_KEYS, "effect"]
    means = pd.concat([tables["table1"].assign(effect="all"), tables["table2"]])
    table = table.merge(means[[*keys, "mean_pearson"]], on=keys)
    return table.rename(columns={"estimate": "accuracy"})[COLUMNS]


def pairing_draws(effects: pd.DataFrame, strongest: pd.DataFrame) -> dict[str, Draws]:
    """Return draws of accuracy for each effect in one model's `effects`, and their mean as "all".

    `strongest` holds the cross scores at the highest strength.
    """
    each = {
        key[-1]: setting_pairing(*matrix)
        for key, matrix in word_matrices(effects, strongest)
        if len(matrix.similarity) > 1
    }
    return {"all": mean_accuracy(list(each.values())), **each} if each else {}
