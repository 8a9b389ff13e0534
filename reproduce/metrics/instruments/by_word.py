"""Experiment 1's uncertainty from its words alone, for published results that lack the sounds.

All words were rated on the same sounds, so these intervals say nothing about other sounds.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from reproduce.metrics.groups import by_group
from reproduce.metrics.resampling import SUMMARY, Draws, means, summaries, weights
from reproduce.metrics.uncertainty import judged
from reproduce.terms import DATASET_KEYS, RUN_KEYS, Tables

_LABELS = {"metric": "mean_pearson", "unit": "word"}


def tables_by_word(descriptors: pd.DataFrame) -> Tables:
    """Return instrument_intervals and instrument_differences of mean r, by resampling words.

    In `descriptors`, the models of one data set must all have the same words.
    """
    return {
        "instrument_intervals": by_group(descriptors, DATASET_KEYS, _interval),
        "instrument_differences": by_group(descriptors, [*RUN_KEYS, "dataset"], _differences),
    }


def _draws(rows: pd.DataFrame) -> Draws:
    values = rows.sort_values("descriptor")[["pearson"]].to_numpy(float)
    return means(weights(len(values)), np.arange(len(values)), values, "")


def _interval(rows: pd.DataFrame) -> pd.DataFrame:
    labels = {"descriptor": "", "group": "", **_LABELS}
    return summaries([(labels, _draws(rows))])[[*labels, *SUMMARY]]


def _differences(rows: pd.DataFrame) -> pd.DataFrame:
    draws = {str(model): _draws(own) for model, own in rows.groupby("model")}
    table = summaries(
        ({"model": model, "other": other, **_LABELS}, draws[model] - draws[other])
        for model, other in combinations(draws, 2)
    )
    return table if table.empty else judged(table, []).assign(unit="word")
