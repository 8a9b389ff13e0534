"""Bootstrap intervals of Experiment 1. Listeners are drawn if the rows name them, else sounds."""

import numpy as np
import pandas as pd

from reproduce.metrics.correlation import Codes, Floats
from reproduce.metrics.instruments.summary import profiles
from reproduce.metrics.pairing import rating_pairing
from reproduce.metrics.resampling import SUMMARY, Draws, means, unreliable_note, weights
from reproduce.terms import RATING_KEYS

# A draw whose variance is below this share of its mean square is constant but for rounding.
CONSTANT = 1e-10
MAX_WORDS = 100  # the work grows with their square
_ROW = ["listener", "sound", "reference"]


def instrument_intervals(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return 95% intervals of the correlations in one model's scores on one data set.

    A row of SUMMARY has the `unit` drawn and a `metric`: "pearson" for a `descriptor`,
    "mean_pearson" over words, or "mean_profile_pearson" for a `group`. Unused labels are "".
    """
    rows = rated_rows(instruments)
    columns = ["descriptor", "group", "metric", "unit", *SUMMARY]
    if rows.empty:
        return pd.DataFrame(columns=columns)
    words, each = _by_word(rows)
    mean = _mean_over_words(each, rows)
    parts = [
        mean.summary().assign(descriptor="", group="", metric="mean_pearson"),
        each.summary().assign(descriptor=words, group="", metric="pearson"),
    ]
    for group, part in profiles(rows).groupby("group"):
        profile = _mean_profile(part).summary()
        parts.append(profile.assign(descriptor="", group=str(group), metric="mean_profile_pearson"))
    return pd.concat(parts, ignore_index=True).assign(unit=drawn_unit(rows))[columns]


def instrument_draws(rows: pd.DataFrame) -> dict[tuple[str, str], Draws]:
    """Return draws of the mean correlations by (metric, group), from one model's `rated_rows`.

    The metrics are "mean_pearson" and "mean_profile_pearson". The group "" is all sounds.
    """
    each = profiles(rows)
    groups = {str(group): part for group, part in each.groupby("group")} | {"": each}
    return {("mean_pearson", ""): _mean_over_words(_by_word(rows)[1], rows)} | {
        ("mean_profile_pearson", group): _mean_profile(groups[group]) for group in sorted(groups)
    }


def rated_rows(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return the scores that have both a rating and a similarity, in a fixed order."""
    return instruments.dropna(subset=["rating", "similarity"]).sort_values([*RATING_KEYS, "rating"])


def drawn_unit(rows: pd.DataFrame) -> str:
    """Return the column whose values are drawn: "listener" if every row names one, else "sound"."""
    return "listener" if (rows["listener"] != "").all() else "sound"


def _draw(rows: pd.DataFrame) -> tuple[Floats, Codes, str]:
    unit = drawn_unit(rows)
    units, names = pd.factorize(rows[unit], sort=True)
    few_sounds = unreliable_note(rows["sound"].nunique(), "sounds")
    return weights(len(names)), units, few_sounds or unreliable_note(len(names), f"{unit}s")


def _by_word(rows: pd.DataFrame) -> tuple[list[str], Draws]:
    """Return the words, and a column of Pearson's r for each. All words get the same draws."""
    drawn, units, note = _draw(rows)
    codes, words = pd.factorize(rows["descriptor"], sort=True)
    pairs = rows[["rating", "similarity"]].to_numpy(float)
    columns, counts = [], []
    for word in range(len(words)):
        chosen = codes == word
        # Shifting by a member leaves a constant exactly 0.
        x, y = (pairs[chosen] - pairs[chosen][0]).T
        moments = means(drawn, units[chosen], np.column_stack([x, y, x * x, y * y, x * y]), note)
        mean_x, mean_y, xx, yy, xy = moments.values.T
        var_x, var_y = xx - mean_x**2, yy - mean_y**2
        defined = (var_x > CONSTANT * xx) & (var_y > CONSTANT * yy)
        r = (xy - mean_x * mean_y) / np.sqrt(np.where(defined, var_x * var_y, np.nan))
        columns.append(np.clip(r, -1, 1))
        counts.append(moments.n[0])
    return list(words), Draws(np.column_stack(columns), np.array(counts), note)


def _mean_over_words(each: Draws, rows: pd.DataFrame) -> Draws:
    defined = (~np.isnan(each.values)).sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(each.values, axis=1, keepdims=True) / defined
    return Draws(mean, np.array([rows[drawn_unit(rows)].nunique()]), each.note)


def _mean_profile(each: pd.DataFrame) -> Draws:
    drawn, units, note = _draw(each)
    return means(drawn, units, each[["pearson"]].to_numpy(float), note)


def instrument_pairing(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return `accuracy`, its 95% interval, `n` and `note` for one model's scores on one data set.

    There is no row if `rated_draws` gives none.
    """
    draws = rated_draws(instruments)
    table = draws.summary().rename(columns={"estimate": "accuracy"}) if draws else pd.DataFrame()
    return table.reindex(columns=["accuracy", "low", "high", "n", "note"])


def rated_draws(instruments: pd.DataFrame) -> Draws | None:
    """Return draws of the accuracy, over words and listeners or else sounds.

    Return None unless there are 2 to MAX_WORDS words, and two sounds that are rated on two of them.
    """
    rows = rated_rows(instruments)
    if not 2 <= rows["descriptor"].nunique() <= MAX_WORDS:
        return None
    table = rows.pivot_table(["rating", "similarity"], _ROW, "descriptor")
    ratings, similarity = (table.xs(name, axis=1) for name in ("rating", "similarity"))
    units = pd.factorize(table.index.get_level_values(drawn_unit(rows)), sort=True)[0]
    draws = rating_pairing(
        np.asarray(ratings, float),
        np.asarray(similarity, float),
        sorted(set(rows.descriptor)),
        units,
    )
    return None if np.isnan(draws.values[0, 0]) else draws
