"""Experiment 2's statistics: does similarity to a word grow with that word's effect?

A trajectory is one model's similarity to one word on one source, at each strength of the effect.
Tables 1 and 2 are means over trajectories.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # loads its modules on first use
from numpy.typing import ArrayLike

from reproduce.metrics.groups import Floats, correlate, rounded_change
from reproduce.metrics.resampling import ALPHA
from reproduce.metrics.tables import CORRELATION_TOLERANCE, COSINE_TOLERANCE, COUNT_TOLERANCE
from reproduce.terms import BASELINE, MODEL_KEYS, RUN_KEYS, TRAJECTORY_KEYS

WORD_KEYS = ["effect", "descriptor", "setting"]
POOL_KEYS = [*RUN_KEYS, "models"]
_WORD_VALUES = ["mean_pearson", "low", "high", "positive", "n"]


@dataclass(frozen=True)
class Metric:
    """A mean over trajectories: how to compute it, show it and check it."""

    name: str  # its column
    heading: str
    meaning: str  # a sentence for readers
    # From the rows of `trajectories` to the number that each adds to the mean. NaN adds none.
    formula: Callable[[pd.DataFrame], ArrayLike]
    format: str  # as `format` takes it
    tolerance: float  # against a golden value
    is_share: bool = False  # the formula gives only 0 and 1
    compared: bool = True  # whether models are compared on it, which needs a shared scale


def _rises_on_every_source(rows: pd.DataFrame) -> "pd.Series[float]":
    keys = [*MODEL_KEYS, "effect", "descriptor"]
    words = (rows["slope"] > 0).groupby([rows[key] for key in keys])
    return words.transform("all").astype(float).where(words.cumcount() == 0)  # a word counts once


ALL_METRICS = (
    Metric(
        name="positive_slope_rate",
        heading="Positive slope",
        meaning="The share of trajectories that rise.",
        formula=lambda rows: rows["slope"] > 0,
        format=".1%",
        tolerance=COUNT_TOLERANCE,
        is_share=True,
    ),
    Metric(
        name="positive_final_rate",
        heading="Positive final",
        meaning="The share of trajectories that end above the dry source.",
        formula=lambda rows: rows["final_delta"] > 0,
        format=".1%",
        tolerance=COUNT_TOLERANCE,
        is_share=True,
    ),
    Metric(
        name="all_source_consistency",
        heading="All sources",
        meaning="The share of words that rise on every source.",
        formula=_rises_on_every_source,
        format=".1%",
        tolerance=COUNT_TOLERANCE,
        is_share=True,
    ),
    Metric(
        name="mean_pearson",
        heading="Mean r",
        meaning="The correlation of similarity with effect strength: how steadily it rises, "
        "however little. As in the paper, the dry source is left out.",
        formula=lambda rows: rows["pearson"],
        format=".3f",
        tolerance=CORRELATION_TOLERANCE,
    ),
    Metric(
        name="mean_spearman",
        heading="Mean rho",
        meaning="Mean r computed on ranks.",
        formula=lambda rows: rows["spearman"],
        format=".3f",
        tolerance=CORRELATION_TOLERANCE,
    ),
    Metric(
        name="mean_final_delta",
        heading="Mean final delta",
        meaning="How far similarity has moved from the dry source at full strength, on each "
        "model's own scale.",
        formula=lambda rows: rows["final_delta"],
        format=".4f",
        tolerance=COSINE_TOLERANCE,
        compared=False,
    ),
)
METRICS = {metric.name: metric for metric in ALL_METRICS}
COMPARED = [name for name, metric in METRICS.items() if metric.compared]
_DETAILS = [*(name for name in METRICS if name not in COMPARED), "n_trajectories", "n_undefined"]


def metric_terms(trajectories: pd.DataFrame) -> Floats:
    """Return what each row of `trajectories` adds to each metric, shaped (rows, metrics).

    A column's mean, leaving out NaN, is that metric. The columns are in the order of METRICS.
    """
    return np.column_stack([np.asarray(m.formula(trajectories), float) for m in METRICS.values()])


def deltas(effects: pd.DataFrame) -> pd.DataFrame:
    """Return the scores `effects` with `delta`: the similarity minus that at strength 0.

    Raise ValueError if a similarity is missing, or a trajectory has no row at strength 0.
    """
    effects = effects.astype({"strength": float, "similarity": float})
    dry = effects.loc[effects["strength"] == 0, [*TRAJECTORY_KEYS, "similarity"]]
    rows = effects.merge(
        dry, "left", TRAJECTORY_KEYS, suffixes=("", "_dry"), validate="many_to_one"
    )
    rows["delta"] = rounded_change(*rows[["similarity", "similarity_dry"]].to_numpy().T)
    if rows["delta"].isna().any():
        raise ValueError("A trajectory lacks a similarity, or its row at strength 0.")
    return rows.drop(columns="similarity_dry")


def trajectories(effects: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each trajectory in the scores `effects`, labelled by TRAJECTORY_KEYS.

    It has the `setting`, the `final_delta` at the highest strength, and the `slope`, `pearson` and
    `spearman` of similarity on strength. As in the paper, those three leave out strength 0.
    """
    rows = deltas(effects)
    processed = rows[rows["strength"] != 0]
    fits = correlate(processed, TRAJECTORY_KEYS, "strength", "similarity")
    strongest = processed.sort_values("strength").drop_duplicates(TRAJECTORY_KEYS, keep="last")
    table = fits.merge(strongest.rename(columns={"delta": "final_delta"}), on=TRAJECTORY_KEYS)
    return table[[*TRAJECTORY_KEYS, "setting", "slope", "final_delta", "pearson", "spearman"]]


def model_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Average each model's rows of the `trajectories` table (the paper's Table 1).

    The columns are MODEL_KEYS, each metric, `n_trajectories`, and `n_undefined`: how many have no
    correlation.
    """
    return _mean_metrics(trajectories, MODEL_KEYS)[[*MODEL_KEYS, *COMPARED, *_DETAILS]]


def effect_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return `model_summary` for each `effect` apart (the paper's Table 2)."""
    table = _mean_metrics(trajectories, [*RUN_KEYS, "effect", "model"])
    return table[[*MODEL_KEYS, *COMPARED, "effect", *_DETAILS]]


def ranking(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Rank the words in `trajectories` by mean slope, steepest first, for each origin and protocol.

    A row has `rank` (from 1), `descriptor`, `mean_slope`, `positive_slope_rate`, `n_trajectories`
    and the `models` that were averaged. The baseline is ranked apart, as it has another scale.
    """
    pool = [*RUN_KEYS, "baseline"]
    table = (
        _with_pools(trajectories)
        .assign(rises=trajectories["slope"] > 0)
        .groupby([*pool, "models", "descriptor"], as_index=False)
        .agg(
            mean_slope=("slope", "mean"),
            positive_slope_rate=("rises", "mean"),
            n_trajectories=("slope", "size"),
        )
        .sort_values([*pool, "mean_slope", "descriptor"], ascending=[True, True, True, False, True])
    )
    table["rank"] = table.groupby(pool).cumcount() + 1
    labels = [*RUN_KEYS, "models", "rank", "descriptor"]
    return table[[*labels, "mean_slope", "positive_slope_rate", "n_trajectories"]]


def _mean_metrics(trajectories: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    # Sorted, or else other models' rows can change a mean's last bit.
    rows = trajectories.sort_values(keys, kind="stable", ignore_index=True)
    terms = pd.DataFrame(metric_terms(rows), columns=list(METRICS))
    groups = terms.assign(undefined=rows["pearson"].isna()).groupby([rows[key] for key in keys])
    # One column at a time: pandas rounds a whole frame's sums differently.
    table = pd.DataFrame({name: groups[name].mean() for name in METRICS})
    counts = {"n_trajectories": groups.size(), "n_undefined": groups["undefined"].sum()}
    return table.assign(**counts).reset_index()


def _with_pools(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Add the column `models`, which names the pool of models that each row is averaged in.

    A pool has all models of one origin and protocol. The baseline, our control, has its own.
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
    table = _word_means(_with_pools(trajectories), [*RUN_KEYS, "baseline", "models", *WORD_KEYS])
    order = [*RUN_KEYS, "baseline", "mean_pearson"]
    table = table.sort_values(order, ascending=[True, True, True, False], kind="stable")
    return table[[*POOL_KEYS, *WORD_KEYS, *_WORD_VALUES]]


def word_by_model(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return `word_summary`'s values for each model apart, where `n` counts the sources."""
    keys = [*MODEL_KEYS, *WORD_KEYS]
    return _word_means(trajectories, keys)[[*keys, *_WORD_VALUES]]


def _word_means(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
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
