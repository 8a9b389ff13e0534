"""Bootstrap intervals of Experiment 2's metrics. Words or settings are drawn; sources are not."""

from typing import Literal

import numpy as np
import pandas as pd

from reproduce.metrics.effects import METRICS, WORD_KEYS, metric_terms
from reproduce.metrics.groups import Codes, Floats
from reproduce.metrics.resampling import (
    ALPHA,
    SUMMARY,
    Draws,
    differences,
    means,
    summaries,
    unreliable_note,
    weights,
)
from reproduce.terms import PAPER_EFFECTS

Unit = Literal["word", "setting"]
UNITS: tuple[Unit, ...] = ("word", "setting")  # what the bootstrap draws
EffectKey = tuple[str, tuple[str, ...]]  # an effect or "all", and the names of the metrics
PAIR_KEYS = ["effect", "descriptor", "source"]  # of a trajectory, within one model's rows


def names_by_unit(name: str) -> dict[str, str]:
    """Return the names of a table's two versions: `name` by word, NAME_by_setting by setting."""
    return {"word": name, "setting": f"{name}_by_setting"}


def effect_intervals(trajectories: pd.DataFrame, unit: Unit = "word") -> pd.DataFrame:
    """Return 95% intervals of each metric, from one model's rows of the trajectories table.

    The columns are `effect` (each one, and "all"), `metric` and SUMMARY. `unit` is what is drawn.
    """
    table = summaries(effect_draws(trajectories, unit), ["effect", "metric"])
    return _widen_unanimous(table)[["effect", "metric", *SUMMARY]]


def reverb_minus_eq(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return one model's metrics under reverb minus those under EQ, from its `trajectories`.

    There is a row of SUMMARY for each `source` ("" is all of them), `metric` and `unit`, if the
    source has both effects. A word that has both effects is drawn with both.
    """
    both = trajectories[trajectories["effect"].isin(PAPER_EFFECTS)].sort_values(PAIR_KEYS)
    eq, reverb = {}, {}
    for source, rows in [("", both), *both.groupby("source")]:
        is_reverb = (rows["effect"] == "reverb").to_numpy()
        if is_reverb.all() or not is_reverb.any():
            continue
        codes, terms = _codes(rows), metric_terms(rows)
        for unit in UNITS:
            drawn, units = _draw(codes, unit)
            key = (str(source), tuple(METRICS), unit)
            eq[key], reverb[key] = (
                means(drawn, units[chosen], terms[chosen], _note(codes[chosen]))
                for chosen in (~is_reverb, is_reverb)
            )
    labels = ["source", "metric", "unit"]
    return differences(eq, reverb, labels)[[*labels, "estimate", "low", "high", "note", "n"]]


def effect_draws(trajectories: pd.DataFrame, unit: Unit) -> dict[EffectKey, Draws]:
    """Return draws of one model's metrics, a column for each, for "all" and for each effect."""
    rows = trajectories.sort_values(PAIR_KEYS)
    codes, terms = _codes(rows), metric_terms(rows)
    parts = {"all": np.ones(len(rows), bool)}
    parts |= {name: (rows["effect"] == name).to_numpy() for name in rows["effect"].unique()}
    draws = {}
    for effect, chosen in parts.items():
        drawn, units = _draw(codes[chosen], unit)
        draws[effect, tuple(METRICS)] = means(drawn, units, terms[chosen], _note(codes[chosen]))
    return draws


def _widen_unanimous(table: pd.DataFrame) -> pd.DataFrame:
    """Give a width to the intervals of shares on which all units agree, such as 100%.

    Every draw has that same share, which would look like certainty. Clopper and Pearson's limit
    says how many of the units not seen could still differ.
    """
    shares = [name for name, metric in METRICS.items() if metric.is_share]
    unanimous = table["metric"].isin(shares) & np.isclose(table["low"], table["high"])
    share = (1 - (ALPHA / 2) ** (1 / table["n"])).where(unanimous, 0)
    return table.assign(
        low=table["low"] * (1 - share), high=table["high"] + share * (1 - table["high"])
    )


def _codes(rows: pd.DataFrame) -> Codes:
    """Return (rows, 3): each row's effect, word and setting, numbered in sorted order."""
    return np.column_stack([pd.factorize(rows[name], sort=True)[0] for name in WORD_KEYS])


def _draw(codes: Codes, unit: Unit) -> tuple[Floats, Codes]:
    """Return the `weights` of the units, and each row's unit. Settings are drawn by effect."""
    effect, word, setting = codes.T
    if unit == "word":
        words, units = np.unique(word, return_inverse=True)
        return weights(len(words)), units
    settings = effect * (setting.max() + 1) + setting
    _, first_rows, units = np.unique(settings, return_index=True, return_inverse=True)
    strata = np.unique(effect[first_rows], return_counts=True)[1].tolist()
    if min(strata) == 1:  # a lone setting would be in every draw, and look certain
        strata = [sum(strata)]
    return weights(*strata), units


def _note(codes: Codes) -> str:
    return unreliable_note(len(np.unique(codes[:, -1])), "distinct settings")
