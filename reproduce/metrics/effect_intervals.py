"""Experiment 2's metrics under resampling of words or settings, with the recordings fixed."""

from typing import Literal

import numpy as np
import pandas as pd

from reproduce.metrics.correlation import Codes, Floats
from reproduce.metrics.effects import MEASURED
from reproduce.metrics.resampling import ALPHA, SUMMARY, Draws, flag, means, shared_rows, weights

Unit = Literal["word", "setting"]
UNITS: tuple[Unit, ...] = ("word", "setting")
RATES = ["positive_slope_rate", "positive_final_rate", "all_source_consistency"]
KEYS = ["effect", "descriptor", "source"]


def effect_intervals(trajectories: pd.DataFrame, unit: Unit = "word") -> pd.DataFrame:
    """Intervals of one run's metrics, for "all" and for each effect."""
    return _widen_unanimous(_table(_by_effect(trajectories, unit)))[["effect", "metric", *SUMMARY]]


def compare_effects(first: pd.DataFrame, second: pd.DataFrame, unit: Unit = "word") -> pd.DataFrame:
    """Second minus first, on the trajectories that both runs have. Empty if there are none."""
    first, second = (run.sort_values(KEYS) for run in shared_rows(first, second, KEYS))
    columns = ["metric", "effect", "estimate", "low", "high", "p_value", "n", "note"]
    if first.empty:
        return pd.DataFrame(columns=columns)
    # A pair needs the same units on both sides.
    second = second.assign(setting=first["setting"].to_numpy())
    before, after = _by_effect(first, unit), _by_effect(second, unit)
    return _table({effect: after[effect] - before[effect] for effect in before})[columns]


def reverb_minus_eq(trajectories: pd.DataFrame, unit: Unit = "word") -> pd.DataFrame:
    """For one run that has both effects. A word with both is drawn with both."""
    rows = trajectories.sort_values(KEYS)
    drawn, units = _draw(rows, unit)
    values = _values(rows)
    reverb, eq = (
        means(drawn, units[chosen], values[chosen], _note(rows[chosen]))
        for chosen in ((rows["effect"] == effect).to_numpy() for effect in ("reverb", "eq"))
    )
    return (reverb - eq).summary().assign(metric=MEASURED, unit=unit)[["metric", "unit", *SUMMARY]]


def _by_effect(trajectories: pd.DataFrame, unit: Unit) -> dict[str, Draws]:
    rows = trajectories.sort_values(KEYS)
    parts = {"all": rows} | {str(effect): part for effect, part in rows.groupby("effect")}
    return {
        effect: means(*_draw(part, unit), _values(part), _note(part))
        for effect, part in parts.items()
    }


def _table(draws: dict[str, Draws]) -> pd.DataFrame:
    parts = [each.summary().assign(effect=name, metric=MEASURED) for name, each in draws.items()]
    return pd.concat(parts, ignore_index=True)


def _widen_unanimous(table: pd.DataFrame) -> pd.DataFrame:
    """Units that all have one rate resample to it, which would look like certainty.

    Clopper and Pearson's limit says what share of other units could still have any rate.
    """
    unanimous = table["metric"].isin(RATES) & np.isclose(table["low"], table["high"])
    share = (1 - (ALPHA / 2) ** (1 / table["n"])).where(unanimous, 0)
    return table.assign(
        low=table["low"] * (1 - share), high=table["high"] + share * (1 - table["high"])
    )


def _draw(rows: pd.DataFrame, unit: Unit) -> tuple[Floats, Codes]:
    """The weights, and each row's unit. A setting belongs to one effect, and is drawn within it."""
    if unit == "word":
        units, words = pd.factorize(rows["descriptor"], sort=True)
        return weights(len(words)), units
    strata = rows.groupby("effect")["setting"].nunique().tolist()
    if min(strata) == 1:  # a lone setting would be in every draw, and look certain
        strata = [sum(strata)]
    return weights(*strata), np.asarray(rows.groupby(["effect", "setting"]).ngroup(), np.intp)


def _values(rows: pd.DataFrame) -> Floats:
    """Columns whose means are MEASURED. Consistency counts once for each effect and word."""
    rises = (rows["slope"] > 0).to_numpy()
    pairs = rows.groupby(["effect", "descriptor"]).ngroup().to_numpy()
    _, first_rows = np.unique(pairs, return_index=True)
    consistent = np.full(len(rows), np.nan)
    consistent[first_rows] = np.bincount(pairs, ~rises) == 0
    final, pearson, spearman = rows[["final_delta", "pearson", "spearman"]].to_numpy(float).T
    return np.column_stack([rises, final > 0, consistent, pearson, spearman, final])


def _note(rows: pd.DataFrame) -> str:
    return flag(rows["setting"].nunique(), "distinct settings")
