"""The metrics of Tables 1 and 2, defined once for tables, intervals, checks and the page."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reproduce.metrics.correlation import Floats
from reproduce.terms import MODEL_KEYS

# docs/running.md justifies these.
COUNT_TOLERANCE, CORRELATION_TOLERANCE, COSINE_TOLERANCE = 1e-9, 1e-4, 1e-6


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


def _rises_on_every_source(rows: pd.DataFrame) -> Floats:
    # Called for each model and source, on rows too few to repay setting up a groupby.
    labels = zip(
        *(rows[key].tolist() for key in [*MODEL_KEYS, "effect", "descriptor"]), strict=True
    )
    firsts: dict[tuple[str, ...], int] = {}
    first_rows = [firsts.setdefault(word, row) for row, word in enumerate(labels)]
    rises = np.full(len(rows), np.nan)  # a word counts once, in its first row
    falls = np.bincount(first_rows, ~(rows["slope"].to_numpy(float) > 0))
    rises[first_rows] = falls[first_rows] == 0
    return rises


_METRICS = (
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
METRICS = {metric.name: metric for metric in _METRICS}
COMPARED = [name for name, metric in METRICS.items() if metric.compared]


def metric_terms(trajectories: pd.DataFrame) -> Floats:
    """Return what each row of `trajectories` adds to each metric, shaped (rows, metrics).

    A column's mean, leaving out NaN, is that metric. The columns are in the order of METRICS.
    """
    return np.column_stack([np.asarray(m.formula(trajectories), float) for m in METRICS.values()])
