"""Paired differences between models or runs. docs/metrics.md has the methods."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import combinations
from typing import TypeVar

import numpy as np
import pandas as pd

from reproduce.metrics.effects.intervals import PAIR_KEYS, UNITS, Unit, effect_draws, effect_labels
from reproduce.metrics.effects.registry import COMPARED
from reproduce.metrics.groups import by_group
from reproduce.metrics.instruments.intervals import drawn_unit, instrument_draws, rated_rows
from reproduce.metrics.resampling import ALPHA, Draws, holm, summaries
from reproduce.terms import MODEL_KEYS, RATING_KEYS, RUN_KEYS, Tables

UNDECIDED = "not distinguishable"
_DIFFERENCE = ["estimate", "low", "high", "p_value", "n", "note"]
_VERDICT = ["estimate", "low", "high", "p_value", "p_holm", "verdict", "note", "n"]
Part = TypeVar("Part")  # what a model's draws are filed under, such as an effect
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
    first, second = _shared_trajectories(first, second)
    columns = ["metric", "effect", *_DIFFERENCE]
    if first.empty:
        return pd.DataFrame(columns=columns)
    changes = _minus(effect_draws(second, unit), effect_draws(first, unit))
    return summaries((effect_labels(effect), each) for effect, each in changes.items())[columns]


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
    first, second = _shared_ratings(rated_rows(first), rated_rows(second))
    columns = ["metric", "group", *_DIFFERENCE]
    if first.empty:
        return pd.DataFrame(columns=columns)
    if first["dataset"].nunique() > 1:
        raise ValueError("Compare one data set at a time.")
    changes = _minus(instrument_draws(second), instrument_draws(first))
    return summaries(
        ({"metric": metric, "group": group}, each) for (metric, group), each in changes.items()
    )[columns]


def effect_differences(trajectories: pd.DataFrame) -> Tables:
    """Return the tables differences and differences_by_setting, from `trajectories`.

    Each has `model` minus `other` by effect and metric, for every pair under one origin and
    protocol. To `compare_effects`' columns they add `p_holm` and a `verdict`, such as "higher".
    """

    def compare(unit: Unit, rows: pd.DataFrame) -> pd.DataFrame:
        design, draw = [*PAIR_KEYS, "setting"], partial(effect_draws, unit=unit)
        table = summaries(
            ({**effect_labels(effect), **models}, change)
            for models, effect, change in _pairs(rows, design, _shared_trajectories, draw)
        )
        return table if table.empty else judged(table[table["metric"].isin(COMPARED)], ["effect"])

    by_word, by_setting = (
        by_group(trajectories, RUN_KEYS, partial(compare, unit)) for unit in UNITS
    )
    if not by_word.empty:  # two models differ only if they do both by word and by setting
        split = by_word["verdict"] != by_setting["verdict"]
        by_word.loc[split, "verdict"] = by_setting.loc[split, "verdict"] = UNDECIDED
    return {"differences": by_word, "differences_by_setting": by_setting}


def instrument_differences(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return `model` minus `other` for each pair, data set and metric in Experiment 1's scores.

    The values are those of `compare_instruments` over all sounds, with `p_holm`, a `verdict` and
    the `unit` drawn.
    """

    def compare(rows: pd.DataFrame) -> pd.DataFrame:
        pairs = _pairs(rated_rows(rows), RATING_KEYS, _shared_ratings, instrument_draws)
        table = summaries(
            ({"metric": metric, **models}, change)
            for models, (metric, group), change in pairs
            if group == ""
        )
        return table if table.empty else judged(table, []).assign(unit=drawn_unit(rows))

    return by_group(instruments, [*RUN_KEYS, "dataset"], compare)


def _pairs(
    rows: pd.DataFrame,
    design: list[str],
    share: Callable[[pd.DataFrame, pd.DataFrame], Sides],
    draw: Callable[[pd.DataFrame], Mapping[Part, Draws]],
) -> Iterator[tuple[dict[str, str], Part, Draws]]:
    """Yield the labels, each part and its draws of `model` minus `other`, for each pair in `rows`.

    `share` cuts two models' rows to those that both have, going by the columns `design` alone. So
    a model is drawn once for all its partners that have one design, which most often is all.
    """
    runs = {str(model): run for model, run in rows.groupby("model")}
    if len(runs) < 2:
        return
    firsts: dict[bytes, str] = {}
    codes = rows.groupby(design, dropna=False).ngroup().to_numpy()
    alike = {  # the first model that has the same design
        str(model): firsts.setdefault(np.sort(codes[places]).tobytes(), str(model))
        for model, places in rows.groupby("model").indices.items()
    }

    @cache
    def draws(model: str, first: str, second: str) -> Mapping[Part, Draws]:
        if first == second:
            own = runs[model]
        elif alike[model] == first:
            own, _ = share(runs[model], runs[second])
        else:
            _, own = share(runs[first], runs[model])
        return {} if own.empty else draw(own)

    for model, other in combinations(runs, 2):
        after, before = (draws(name, alike[other], alike[model]) for name in (model, other))
        for part, change in _minus(after, before).items():
            yield {"model": model, "other": other}, part, change


def _minus(after: Mapping[Part, Draws], before: Mapping[Part, Draws]) -> dict[Part, Draws]:
    return {part: after[part] - draws for part, draws in before.items() if part in after}


def judged(table: pd.DataFrame, parts: list[str]) -> pd.DataFrame:
    """Return the pairs in `table` with a verdict, Holm-corrected within each part and metric."""
    family = [*parts, "metric"]
    p_holm = table.groupby(family)["p_value"].transform(lambda p: holm(p.to_numpy()))
    significant = p_holm < ALPHA
    verdict = np.select(
        [significant & (table["low"] > 0), significant & (table["high"] < 0)],
        ["higher", "lower"],
        UNDECIDED,
    )
    table = table.assign(p_holm=p_holm, verdict=verdict)
    return table.sort_values(family, kind="stable")[[*family, "model", "other", *_VERDICT]]


def _shared_trajectories(first: pd.DataFrame, second: pd.DataFrame) -> Sides:
    first, second = (run.sort_values(PAIR_KEYS) for run in shared_rows(first, second, PAIR_KEYS))
    # A pair needs the same units on both sides.
    return first, second.assign(setting=first["setting"].to_numpy())


def _shared_ratings(first: pd.DataFrame, second: pd.DataFrame) -> Sides:
    return shared_rows(first, second, RATING_KEYS)


def shared_rows(first: pd.DataFrame, second: pd.DataFrame, keys: list[str]) -> Sides:
    """Return the rows of each side whose `keys` the other side has too."""
    if any(len(run[MODEL_KEYS].drop_duplicates()) > 1 for run in (first, second)):
        raise ValueError("Each side of a pair must be one origin, protocol and model.")
    ours, theirs = (pd.MultiIndex.from_frame(run[keys]) for run in (first, second))
    return first[ours.isin(theirs)], second[theirs.isin(ours)]
