"""Bootstrap intervals of Experiment 2's metrics. Words or settings are drawn; sources are not."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reproduce.metrics.correlation import Codes, Floats
from reproduce.metrics.effects.registry import METRICS, metric_terms
from reproduce.metrics.resampling import (
    ALPHA,
    SUMMARY,
    Draws,
    Labels,
    means,
    summaries,
    unreliable_note,
    weights,
)
from reproduce.terms import PAPER_EFFECTS

Unit = Literal["word", "setting"]
UNITS: tuple[Unit, ...] = ("word", "setting")  # what the bootstrap draws
PAIR_KEYS = ["effect", "descriptor", "source"]  # of a trajectory, within one model's rows


class _Codes(NamedTuple):
    """The labels of one model's trajectories, each numbered in sorted order."""

    effect: Codes
    word: Codes
    setting: Codes

    def take(self, chosen: NDArray[np.bool_]) -> "_Codes":
        return _Codes(*(codes[chosen] for codes in self))


def names_by_unit(name: str) -> dict[str, str]:
    """Return the names of a table's two versions: `name` by word, NAME_by_setting by setting."""
    return {"word": name, "setting": f"{name}_by_setting"}


def effect_intervals(trajectories: pd.DataFrame, unit: Unit = "word") -> pd.DataFrame:
    """Return 95% intervals of each metric, from one model's rows of the trajectories table.

    The columns are `effect` (each one, and "all"), `metric` and SUMMARY. `unit` is what is drawn.
    """
    draws = effect_draws(trajectories, unit)
    table = summaries((effect_labels(effect), each) for effect, each in draws.items())
    return _widen_unanimous(table)[["effect", "metric", *SUMMARY]]


def reverb_minus_eq(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return one model's metrics under reverb minus those under EQ, from its `trajectories`.

    There is a row of SUMMARY for each `source` ("" is all of them), `metric` and `unit`, if the
    source has both effects. A word that has both effects is drawn with both.
    """
    both = trajectories[trajectories["effect"].isin(PAPER_EFFECTS)].sort_values(PAIR_KEYS)
    columns = ["source", "metric", "unit", "estimate", "low", "high", "note", "n"]
    return summaries(_gaps(both)).reindex(columns=columns)


def _gaps(both: pd.DataFrame) -> Iterator[tuple[Labels, Draws]]:
    for source, rows in [("", both), *both.groupby("source")]:
        is_reverb = (rows["effect"] == "reverb").to_numpy()
        if is_reverb.all() or not is_reverb.any():
            continue
        codes, terms = _codes(rows), metric_terms(rows)
        for unit in UNITS:
            drawn, units = _draw(codes, unit)
            reverb, eq = (
                means(drawn, units[chosen], terms[chosen], _note(codes.take(chosen)))
                for chosen in (is_reverb, ~is_reverb)
            )
            yield {"source": str(source), "metric": list(METRICS), "unit": unit}, reverb - eq


def effect_draws(trajectories: pd.DataFrame, unit: Unit) -> dict[str, Draws]:
    """Return draws of one model's metrics, a column for each, for "all" and for each effect."""
    rows = trajectories.sort_values(PAIR_KEYS)
    codes, terms = _codes(rows), metric_terms(rows)
    parts = {"all": np.ones(len(rows), bool)}
    parts |= {name: codes.effect == code for code, name in enumerate(rows["effect"].unique())}
    return {
        effect: means(*_draw(codes.take(chosen), unit), terms[chosen], _note(codes.take(chosen)))
        for effect, chosen in parts.items()
    }


def effect_labels(effect: str) -> Labels:
    """Return the `effect` and `metric` labels of the draws that `effect_draws` gave for it."""
    return {"effect": effect, "metric": list(METRICS)}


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


def _codes(rows: pd.DataFrame) -> _Codes:
    names = ("effect", "descriptor", "setting")
    return _Codes(*(pd.factorize(rows[name], sort=True)[0] for name in names))


def _draw(codes: _Codes, unit: Unit) -> tuple[Floats, Codes]:
    """Return the `weights` of the units, and each row's unit. Settings are drawn by effect."""
    if unit == "word":
        words, units = np.unique(codes.word, return_inverse=True)
        return weights(len(words)), units
    settings = codes.effect * (codes.setting.max() + 1) + codes.setting
    _, first_rows, units = np.unique(settings, return_index=True, return_inverse=True)
    strata = np.unique(codes.effect[first_rows], return_counts=True)[1].tolist()
    if min(strata) == 1:  # a lone setting would be in every draw, and look certain
        strata = [sum(strata)]
    return weights(*strata), units


def _note(codes: _Codes) -> str:
    return unreliable_note(len(np.unique(codes.setting)), "distinct settings")
