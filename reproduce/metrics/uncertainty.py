"""Paired differences between models or runs. docs/metrics.md has the methods."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reproduce.metrics.effect_intervals import PAIR_KEYS, UNITS, Unit, effect_draws
from reproduce.metrics.effects import COMPARED
from reproduce.metrics.instruments import drawn_unit, instrument_draws, rated_rows, released_draws
from reproduce.metrics.resampling import ALPHA, Draws, differences, holm
from reproduce.terms import MODEL_KEYS, RATING_KEYS

UNDECIDED = "not distinguishable"
_DIFFERENCE = ["estimate", "low", "high", "p_value", "n", "note"]
_VERDICT = ["estimate", "low", "high", "p_value", "p_holm", "verdict", "note", "n"]
Sides = tuple[pd.DataFrame, pd.DataFrame]


def compare_effects(first: pd.DataFrame, second: pd.DataFrame, unit: Unit = "word") -> pd.DataFrame:
    """Return `second` minus `first` in each metric of Experiment 2, with 95% intervals.

    Only the trajectories that both sides have are used, and both get the same bootstrap draws.

    Parameters
    ----------
    first, second : pandas.DataFrame
        Rows of the `trajectories` table, each side of one origin, protocol and model. They need
        the labels `origin`, `protocol`, `model`, `effect`, `source`, `descriptor` (the word) and
        `setting`, and the numbers `slope`, `final_delta`, `pearson` and `spearman`.
    unit : {"word", "setting"}, default "word"
        What the bootstrap draws. With "setting", words that share a setting in `first` are drawn
        together.

    Returns
    -------
    pandas.DataFrame
        A row for each effect and metric, or no rows if the sides share no trajectory.

        - `metric`: a column of Table 1, such as "mean_pearson".
        - `effect`: an effect's name, or "all" for all of them together.
        - `estimate`: the metric of `second` minus that of `first`. Rates are fractions.
        - `low`, `high`: the 95% interval, or NaN if `n` is below 2.
        - `p_value`: two-sided, against no difference, and not corrected for the number of rows.
          It is NaN where the interval is.
        - `n`: how many words or settings have a value, on the side with fewer.
        - `note`: "", or a warning that starts with "unreliable" if there are fewer than ten.

    Raises
    ------
    ValueError
        If a side has more than one origin, protocol or model.

    Examples
    --------
    A tuned model gains between 0.1 and 0.3 in r on each of twelve words:

    >>> import numpy as np
    >>> import pandas as pd
    >>> words = list("abcdefghijkl")
    >>> base = pd.DataFrame({"descriptor": words, "setting": words}).assign(
    ...     origin="fresh", protocol="paper", model="base", effect="eq", source="piano"
    ... )
    >>> base = base.assign(slope=0.01, final_delta=0.01, pearson=0.4, spearman=0.4)
    >>> tuned = base.assign(model="tuned", pearson=0.4 + np.linspace(0.1, 0.3, 12))
    >>> table = compare_effects(base, tuned).query("metric == 'mean_pearson'")
    >>> print(table[["effect", "estimate", "low", "high", "n"]].round(2).to_string(index=False))
    effect  estimate  low  high  n
       all       0.2 0.17  0.23 12
        eq       0.2 0.17  0.23 12
    """
    first, second = (run.sort_values(PAIR_KEYS) for run in shared_rows(first, second, PAIR_KEYS))
    second = second.assign(setting=first["setting"].to_numpy())  # both sides need the same units
    base, new = ({} if run.empty else effect_draws(run, unit) for run in (first, second))
    return differences(base, new, ["effect", "metric"])[["metric", "effect", *_DIFFERENCE]]


def compare_instruments(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Return `second` minus `first` in the mean correlations of Experiment 1, with 95% intervals.

    Only the ratings that both sides scored are used, and both get the same bootstrap draws: of
    listeners if every row names one, and otherwise of sounds.

    Parameters
    ----------
    first, second : pandas.DataFrame
        Rows of `scores/instruments.csv` for one data set, each side of one origin, protocol and
        model. They need the labels `origin`, `protocol`, `model`, `dataset`, `descriptor` (the
        word), `sound`, `group`, `reference` and `listener`, and the numbers `rating` and
        `similarity`. An unused label must be "", not NaN. Rows that lack a number are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each metric and group, or no rows if the sides share no rating.

        - `metric`: "mean_pearson", the mean over words of r across sounds, or
          "mean_profile_pearson", the mean over sounds of r across words.
        - `group`: "" for all sounds. The second metric also has a row for each group of sounds.
        - `estimate`: the metric of `second` minus that of `first`, or NaN if one is undefined.
        - `low`, `high`: the 95% interval, or NaN if `n` is below 2.
        - `p_value`: two-sided, against no difference, and not corrected for the number of rows.
          It is NaN where the interval is.
        - `n`: how many sounds or listeners there are to draw, on the side with fewer.
        - `note`: "", or a warning that starts with "unreliable" if there are fewer than ten.

    Raises
    ------
    ValueError
        If a side has more than one origin, protocol or model, or they share several data sets.

    Examples
    --------
    One model has twelve sounds' brightness backwards, and another has it right:

    >>> import pandas as pd
    >>> rated = pd.DataFrame({"sound": list("abcdefghijkl"), "rating": range(12)}).assign(
    ...     dataset="mine", descriptor="bright", group="all", reference="", listener=""
    ... )
    >>> rated = rated.assign(origin="fresh", protocol="paper")
    >>> base = rated.assign(model="base", similarity=-rated["rating"] / 20)
    >>> tuned = rated.assign(model="tuned", similarity=rated["rating"] / 20)
    >>> table = compare_instruments(base, tuned).query("metric == 'mean_pearson'")
    >>> print(table[["metric", "estimate", "low", "high", "n"]].round(2).to_string(index=False))
          metric  estimate  low  high  n
    mean_pearson       2.0  2.0   2.0 12
    """
    first, second = shared_rows(rated_rows(first), rated_rows(second), RATING_KEYS)
    if first["dataset"].nunique() > 1:
        raise ValueError("Compare one data set at a time.")
    base, new = ({} if run.empty else instrument_draws(run) for run in (first, second))
    return differences(base, new, ["metric", "group"])


def effect_differences(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return `model` minus `other` by effect, metric and `unit`, for each pair in one run's rows.

    To the columns of `compare_effects` it adds `p_holm` and a `verdict`, such as "higher".
    """
    draws = (partial(effect_draws, unit=unit) for unit in UNITS)
    by_word, by_setting = (
        _between_models(trajectories, PAIR_KEYS, draw, ["effect", "metric"]) for draw in draws
    )
    # Two models differ only if they do both by word and by setting.
    verdict = by_word["verdict"].where(by_word["verdict"] == by_setting["verdict"], UNDECIDED)
    both = pd.concat([by_word.assign(unit="word"), by_setting.assign(unit="setting")])
    both["verdict"] = [*verdict, *verdict]
    return both[both["metric"].isin(COMPARED)]


def instrument_differences(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return `model` minus `other` for each pair in one run's scores on one data set.

    The rows are those of `compare_instruments`, with `p_holm`, a `verdict` and the `unit` drawn.
    """
    rows = rated_rows(instruments)
    table = _between_models(rows, RATING_KEYS, instrument_draws, ["metric", "group"])
    return table.assign(unit=drawn_unit(instruments))


def released_differences(released: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Return rows of `instrument_differences` from the `released_draws` of each `unit`."""
    keys, draw = ["sound" if unit == "sound" else "descriptor"], partial(released_draws, unit=unit)
    return _between_models(released, keys, draw, ["metric", "group"]).assign(unit=unit)


def _between_models(
    rows: pd.DataFrame,
    keys: list[str],
    draw: Callable[[pd.DataFrame], Mapping[Any, Draws]],
    labels: list[str],
) -> pd.DataFrame:
    """Return `model` minus `other` for each pair of models, on the `keys` that both have.

    `draw` gives one model's draws, by `labels`. The verdicts are Holm-corrected within those.
    """
    codes = rows.groupby(keys, dropna=False).ngroup()
    has = {str(model): frozenset(own) for model, own in codes.groupby(rows["model"])}

    @cache  # most often all models have the same rows, and so each is drawn once
    def draws(model: str, shared: frozenset[int]) -> Mapping[Any, Draws]:
        return draw(rows[(rows["model"] == model) & codes.isin(shared)]) if shared else {}

    base: dict[tuple[str, ...], Draws] = {}
    new: dict[tuple[str, ...], Draws] = {}
    for model, other in combinations(has, 2):
        for side, name in ((new, model), (base, other)):
            own = draws(name, has[model] & has[other])
            side |= {(*key, model, other): each for key, each in own.items()}
    table = differences(base, new, [*labels, "model", "other"])
    p_holm = table.groupby(labels)["p_value"].transform(lambda p: holm(p.to_numpy()))
    sure = p_holm < ALPHA
    sides = [sure & (table["low"] > 0), sure & (table["high"] < 0)]
    table = table.assign(p_holm=p_holm, verdict=np.select(sides, ["higher", "lower"], UNDECIDED))
    return table.sort_values(labels, kind="stable")[[*labels, "model", "other", *_VERDICT]]


def shared_rows(first: pd.DataFrame, second: pd.DataFrame, keys: list[str]) -> Sides:
    """Return the rows of each side whose `keys` the other side has too."""
    if any(len(run[MODEL_KEYS].drop_duplicates()) > 1 for run in (first, second)):
        raise ValueError("Each side of a pair must be one origin, protocol and model.")
    ours, theirs = (pd.MultiIndex.from_frame(run[keys]) for run in (first, second))
    return first[ours.isin(theirs)], second[theirs.isin(ours)]
