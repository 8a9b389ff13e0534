"""Experiment 1's statistics: do similarities follow listeners' ratings?

The bootstrap draws listeners if every row names one, and otherwise sounds.
"""

import numpy as np
import pandas as pd

from reproduce.metrics.groups import Codes, Floats, correlate
from reproduce.metrics.pairing import rating_pairing
from reproduce.metrics.resampling import SUMMARY, Draws, means, summaries, unreliable_note, weights
from reproduce.terms import DATASET_KEYS, MODEL_KEYS, RATING_KEYS

CONTROL_KEYS = [*MODEL_KEYS, "dataset"]  # DATASET_KEYS, in the order of the controls' columns
PROFILE_KEYS = [*DATASET_KEYS, "group", "sound", "reference", "listener"]
# A draw whose variance is below this share of its mean square is constant but for rounding.
CONSTANT = 1e-10
MAX_PAIRED_WORDS = 100  # the work of pairing accuracy grows with their square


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
    return correlate(instruments, PROFILE_KEYS, "rating", "similarity").drop(columns="slope")


def descriptor_summary(descriptors: pd.DataFrame) -> pd.DataFrame:
    """Average the `descriptors` table over words, for each model and data set.

    The columns are DATASET_KEYS, `n` words, how many have a `positive` r, `mean_pearson`, and
    `n_undefined`: how many have no r.
    """
    return _mean_correlations(descriptors, DATASET_KEYS).drop(columns="sd_pearson")


def profile_summary(profiles: pd.DataFrame) -> pd.DataFrame:
    """Average the `profiles` table over sounds, for each model, data set and `group`.

    The columns are those of `descriptor_summary`, with `group` and `sd_pearson`.
    """
    return _mean_correlations(profiles, [*DATASET_KEYS, "group"])


def _mean_correlations(correlations: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    pearson = correlations["pearson"]
    rows = correlations.assign(positive=pearson > 0, undefined=pearson.isna())
    return rows.groupby(keys, as_index=False, dropna=False).agg(
        n=("pearson", "size"),
        positive=("positive", "sum"),
        mean_pearson=("pearson", "mean"),
        sd_pearson=("pearson", "std"),
        n_undefined=("undefined", "sum"),
    )


def instrument_intervals(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return 95% intervals of the correlations in one model's scores on one data set.

    A row of SUMMARY has the `unit` drawn and a `metric`: "pearson" for a `descriptor`,
    "mean_pearson" over words, or "mean_profile_pearson" for a `group`. Unused labels are "".
    """
    rows = rated_rows(instruments)
    if rows.empty:
        return pd.DataFrame()
    words, each = word_draws(rows)
    draws: dict[tuple[str | tuple[str, ...], ...], Draws] = {
        ("", "", "mean_pearson"): _mean_over_words(each, rows),
        (tuple(words), "", "pearson"): each,
    }
    for group, part in profiles(rows).groupby("group"):
        draws["", str(group), "mean_profile_pearson"] = _mean_profile(part)
    labels = ["descriptor", "group", "metric"]
    return summaries(draws, labels).assign(unit=drawn_unit(rows))[[*labels, "unit", *SUMMARY]]


def released_intervals(released: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Return rows of `instrument_intervals` from one model's `released_draws` of each `unit`."""
    table = summaries(released_draws(released, unit), ["metric", "group"])
    labels = ["descriptor", "group", "metric", "unit"]
    return table.assign(descriptor="", unit=unit)[[*labels, *SUMMARY]]


def released_draws(released: pd.DataFrame, unit: str) -> dict[tuple[str, str], Draws]:
    """Return `instrument_draws` from one model's correlations, as the authors gave no scores.

    With the `unit` "word", they are `descriptors` and give mean r, which then says nothing of other
    sounds. With "sound", they are `profiles` and give each group's mean profile r.
    """
    if unit == "sound":
        return _profile_draws(released)
    values = released.sort_values("descriptor")[["pearson"]].to_numpy(float)
    return {("mean_pearson", ""): means(weights(len(values)), np.arange(len(values)), values, "")}


def instrument_draws(rows: pd.DataFrame) -> dict[tuple[str, str], Draws]:
    """Return draws of the mean correlations by (metric, group), from one model's `rated_rows`.

    The metrics are "mean_pearson" and "mean_profile_pearson". The group "" is all sounds.
    """
    mean_r = _mean_over_words(word_draws(rows)[1], rows)
    return {("mean_pearson", ""): mean_r} | _profile_draws(profiles(rows))


def _profile_draws(each: pd.DataFrame) -> dict[tuple[str, str], Draws]:
    groups = {str(group): part for group, part in each.groupby("group")} | {"": each}
    return {("mean_profile_pearson", name): _mean_profile(groups[name]) for name in sorted(groups)}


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


def word_draws(rows: pd.DataFrame) -> tuple[list[str], Draws]:
    """Return the words in one model's `rated_rows`, and a column of Pearson's r for each.

    All words get the same draws.
    """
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
    table = summaries(rated_draws(instruments), ["dataset"])
    return table.rename(columns={"estimate": "accuracy"})[["accuracy", *SUMMARY[1:]]]


def rated_draws(instruments: pd.DataFrame) -> dict[str, Draws]:
    """Return draws of one model's pairing accuracy on one data set, under the name of that set.

    There are none without 2 to MAX_PAIRED_WORDS words, and two sounds rated on two of them.
    """
    rows = rated_rows(instruments)
    if not 2 <= rows["descriptor"].nunique() <= MAX_PAIRED_WORDS:
        return {}
    ratings, similarity = rated_grids(rows)
    units = pd.factorize(ratings.index.get_level_values(drawn_unit(rows)), sort=True)[0]
    arrays = np.asarray(ratings, float), np.asarray(similarity, float)
    draws = rating_pairing(*arrays, sorted(set(rows["descriptor"])), units)
    return {} if np.isnan(draws.estimate[0]) else {rows["dataset"].iloc[0]: draws}


def rated_grids(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the ratings and the similarities in `rated_rows`, each with a column for each word."""
    index = ["listener", "sound", "reference"]
    table = rows.pivot_table(["rating", "similarity"], index, "descriptor")
    return pd.DataFrame(table["rating"]), pd.DataFrame(table["similarity"])
