"""Which words the models follow best and worst, and how sure that is."""

import numpy as np
import pandas as pd
import scipy  # loads its modules on first use

from reproduce.metrics.resampling import ALPHA
from reproduce.terms import BASELINE, MODEL_KEYS, RUN_KEYS

WORD_KEYS = ["effect", "descriptor", "setting"]
POOL_KEYS = [*RUN_KEYS, "models"]
_VALUES = ["mean_pearson", "low", "high", "positive", "n"]


def pooled(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return `trajectories` with `models`: the names of those that each row is averaged with.

    They are all models of an origin and protocol, but the baseline stands apart: it is no subject.
    """
    rows = trajectories.assign(baseline=trajectories["model"] == BASELINE)
    pool = [*RUN_KEYS, "baseline"]
    names = rows.groupby(pool)["model"].agg(lambda models: ", ".join(sorted(set(models))))
    return rows.join(names.rename("models"), on=pool)


def word_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each word and effect in each pool of models, from highest mean r to lowest.

    After POOL_KEYS and WORD_KEYS come `mean_pearson` with Student's 95% interval, `low` to `high`,
    and how many of its `n` trajectories have a `positive` slope.
    """
    table = _means(pooled(trajectories), [*RUN_KEYS, "baseline", "models", *WORD_KEYS])
    order = [*RUN_KEYS, "baseline", "mean_pearson"]
    table = table.sort_values(order, ascending=[True, True, True, False], kind="stable")
    return table[[*POOL_KEYS, *WORD_KEYS, *_VALUES]]


def word_by_model(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return `word_summary`'s values for each model apart, where `n` counts the sources."""
    keys = [*MODEL_KEYS, *WORD_KEYS]
    return _means(trajectories, keys)[[*keys, *_VALUES]]


def _means(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    table = (
        rows.assign(rises=rows["slope"] > 0)
        .groupby(keys, as_index=False)
        .agg(
            mean_pearson=("pearson", "mean"),
            error=("pearson", "sem"),
            defined=("pearson", "count"),
            positive=("rises", "sum"),
            n=("rises", "size"),
        )
    )
    margin = table["error"] * scipy.special.stdtrit(table["defined"] - 1, 1 - ALPHA / 2)
    return table.assign(
        low=np.maximum(table["mean_pearson"] - margin, -1),
        high=np.minimum(table["mean_pearson"] + margin, 1),
    )
