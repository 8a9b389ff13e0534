"""The suite's statistics: pairing accuracy on each task and overall. See docs/suite.md."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reproduce.metrics.stats.groups import stacked
from reproduce.metrics.stats.pairing import mean_accuracy, rating_pairing, setting_pairing
from reproduce.metrics.stats.resampling import Draws
from reproduce.terms import OVERALL, RATED_TASK, TASKS

Ratings = Callable[[], pd.DataFrame]  # returns those of RATED_TASK, which scores do not hold
COLUMNS = [
    *("model", "task", "accuracy", "low", "high", "n", "covered"),
    *("split", "version", "origin", "protocol"),
]


def suite_draws(scores: pd.DataFrame, ratings: Ratings) -> dict[str, Draws]:
    """Return draws of accuracy on each task in one model's `scores`, and OVERALL if it has all.

    Any two models get the same draws, so subtracting them gives a paired difference.
    """
    draws = {}
    for task in TASKS:
        rows = scores[scores["task"] == task]
        if rows.empty:
            continue
        matrix = rows.pivot(index="clip", columns="descriptor", values="similarity")
        if task == RATED_TASK:
            draws[task] = _against_ratings(matrix, ratings())
        else:
            settings = rows.groupby("descriptor")["setting"].first()
            own = matrix.index.get_indexer(pd.Index(settings[matrix.columns]))
            draws[task] = setting_pairing(matrix.to_numpy(), own, list(matrix.columns))
    if len(draws) == len(TASKS):
        draws[OVERALL] = mean_accuracy(list(draws.values()))
    return draws


def model_table(scores: pd.DataFrame, draws: dict[str, Draws]) -> pd.DataFrame:
    """Return COLUMNS for each of the `draws` that `suite_draws` gave for one model's `scores`.

    `n` is the number of words, and `covered` how many of them the model has.
    """
    labels = {name: scores[name].iloc[0] for name in COLUMNS if name in scores}
    parts = []
    for task, each in draws.items():
        words = known_words(scores, task)
        counts = {"n": len(words), "covered": int(words.sum())}
        parts.append(each.summary().assign(**labels).assign(task=task, **counts))
    return stacked(parts).rename(columns={"estimate": "accuracy"})[COLUMNS]


def known_words(scores: pd.DataFrame, task: str) -> "pd.Series[bool]":
    """Return whether the model of `scores` has each word of `task`, or of each task for OVERALL."""
    rows = scores if task == OVERALL else scores[scores["task"] == task]
    return (rows["similarity"] != 0).groupby([rows["task"], rows["descriptor"]]).any()


def suite_table(scores: pd.DataFrame, ratings: Ratings) -> pd.DataFrame:
    """Return `model_table` for each model in `scores`, in their order."""
    models = (rows for _, rows in scores.groupby("model", sort=False))
    return stacked(model_table(rows, suite_draws(rows, ratings)) for rows in models)


def _against_ratings(similarity: pd.DataFrame, ratings: pd.DataFrame) -> Draws:
    """`similarity` is sounds by words. A rating is of a sound against a reference."""
    rows = ["listener", "sound", "reference"]
    human = ratings.pivot(index=rows, columns="descriptor", values="rating")[similarity.columns]
    listener, sound, reference = map(human.index.get_level_values, rows)
    model = similarity.loc[sound].to_numpy() - similarity.loc[reference].to_numpy()
    units = np.asarray(pd.factorize(listener, sort=True)[0])
    return rating_pairing(human.to_numpy(), model, list(human.columns), units)
