"""Intervals and paired differences for every run. docs/uncertainty.md has the methods."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from reproduce.metrics import effects, instruments
from reproduce.metrics.effect_intervals import (
    UNITS,
    Unit,
    compare_effects,
    effect_intervals,
    reverb_minus_eq,
)
from reproduce.metrics.instrument_intervals import compare_instruments, instrument_intervals
from reproduce.metrics.resampling import ALPHA, holm
from reproduce.metrics.tables import published_first
from reproduce.scores import Scores

__all__ = ["compare_effects", "compare_instruments", "uncertainty_tables"]

Compare = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
UNDECIDED = "not distinguishable"
VERDICT = ["estimate", "low", "high", "p_value", "p_holm", "verdict", "note", "n"]


def uncertainty_tables(scores: Scores, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Tables by name, without the empty ones. `tables` is the result of `compute_tables`."""
    found = {}
    if "trajectories" in tables:
        rows = tables["trajectories"]
        for unit, suffix in zip(UNITS, ("", "_by_setting"), strict=True):
            found[f"intervals{suffix}"] = _each(
                rows, effects.RUN, partial(effect_intervals, unit=unit)
            )
            pairs = partial(_pairs, partial(_effect_pair, unit), ["effect", "metric"])
            found[f"differences{suffix}"] = _each(rows, ["origin", "protocol"], pairs)
        _require_agreement(found["differences"], found["differences_by_setting"])
        found["contrasts"] = _each(rows, effects.RUN, _contrasts)
    if not scores.instruments.empty:
        rows = scores.instruments
        found["instrument_intervals"] = _each(rows, instruments.RUN, instrument_intervals)
        found["instrument_differences"] = _each(
            rows, ["origin", "protocol", "dataset"], partial(_pairs, _instrument_pair, ["metric"])
        )
    return {name: published_first(table) for name, table in found.items() if not table.empty}


def _require_agreement(by_word: pd.DataFrame, by_setting: pd.DataFrame) -> None:
    """Two models differ only if both units say so. The tables have the same rows."""
    if not by_word.empty:
        split = by_word["verdict"] != by_setting["verdict"]
        for table in (by_word, by_setting):
            table.loc[split, "verdict"] = UNDECIDED


def _each(
    rows: pd.DataFrame, keys: list[str], compute: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """`compute` on each group of rows, with the group's keys as the first columns."""
    parts = []
    for values, group in rows.groupby(keys):
        part = compute(group)
        labels = dict(zip(keys, map(str, values), strict=True))
        parts.append(part.assign(**labels)[[*keys, *part.columns]])
    return _join(parts)


def _join(parts: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if not part.empty]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _contrasts(run: pd.DataFrame) -> pd.DataFrame:
    sources = [("", run), *run.groupby("source")]
    table = _join(
        [
            reverb_minus_eq(rows, unit).assign(source=str(source))
            for source, rows in sources
            if {"eq", "reverb"} <= set(rows["effect"].unique())
            for unit in UNITS
        ]
    )
    return table.reindex(
        columns=["source", "metric", "unit", "estimate", "low", "high", "note", "n"]
    )


def _effect_pair(unit: Unit, first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    table = compare_effects(first, second, unit)
    # Not the mean final delta: each model's similarities have a scale of their own.
    return table[table["metric"].isin(effects.METRICS)]


def _instrument_pair(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    table = compare_instruments(first, second)
    return table[table["group"] == ""]


def _pairs(compare: Compare, family: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    """`model` minus `other` for each pair, corrected over the pairs that share `family`."""
    runs = {str(model): run for model, run in rows.groupby("model")}
    table = _join(
        [
            compare(runs[other], runs[model]).assign(model=model, other=other)
            for model, other in combinations(runs, 2)
        ]
    )
    if table.empty:
        return table
    table["p_holm"] = table.groupby(family)["p_value"].transform(lambda p: holm(p.to_numpy()))
    significant = table["p_holm"] < ALPHA
    table["verdict"] = np.select(
        [significant & (table["low"] > 0), significant & (table["high"] < 0)],
        ["higher", "lower"],
        UNDECIDED,
    )
    return table.sort_values(family, kind="stable")[[*family, "model", "other", *VERDICT]]
