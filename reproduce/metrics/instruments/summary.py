"""Experiment 1's correlations, for each word and for each sound, and their means."""

import pandas as pd

from reproduce.metrics.correlation import correlate
from reproduce.terms import DATASET_KEYS, MODEL_KEYS

CONTROL_KEYS = [*MODEL_KEYS, "dataset"]  # DATASET_KEYS, in the order of the controls' columns


def descriptors(instruments: pd.DataFrame) -> pd.DataFrame:
    """Correlate ratings with similarities across sounds, for each word in the scores.

    The columns are DATASET_KEYS, `descriptor`, `pearson`, `spearman` and `n` ratings.
    """
    keys = [*DATASET_KEYS, "descriptor"]
    return correlate(instruments, keys, "rating", "similarity").drop(columns="slope")


def profiles(instruments: pd.DataFrame) -> pd.DataFrame:
    """Correlate ratings with similarities across words, for each sound in the scores.

    The columns are DATASET_KEYS, `group`, `sound`, `reference`, `listener`, `pearson`, `spearman`
    and `n` words. A sound has a row for each listener and reference.
    """
    keys = [*DATASET_KEYS, "group", "sound", "reference", "listener"]
    return correlate(instruments, keys, "rating", "similarity").drop(columns="slope")


def descriptor_summary(descriptors: pd.DataFrame) -> pd.DataFrame:
    """Average the `descriptors` table over words, for each model and data set.

    The columns are DATASET_KEYS, `n` words, how many have a `positive` r, `mean_pearson`, and
    `n_undefined`: how many have no r.
    """
    return _summarise(descriptors, DATASET_KEYS).drop(columns="sd_pearson")


def profile_summary(profiles: pd.DataFrame) -> pd.DataFrame:
    """Average the `profiles` table over sounds, for each model, data set and `group`.

    The columns are those of `descriptor_summary`, with `group` and `sd_pearson`.
    """
    return _summarise(profiles, [*DATASET_KEYS, "group"])


def _summarise(correlations: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    pearson = correlations["pearson"]
    rows = correlations.assign(positive=pearson > 0, undefined=pearson.isna())
    return rows.groupby(keys, as_index=False, dropna=False).agg(
        n=("pearson", "size"),
        positive=("positive", "sum"),
        mean_pearson=("pearson", "mean"),
        sd_pearson=("pearson", "std"),
        n_undefined=("undefined", "sum"),
    )
