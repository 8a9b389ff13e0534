"""The suite's statistics: pairing accuracy by task and overall, and ranks. See docs/suite.md."""

import re
from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd

from reproduce.metrics.groups import stacked
from reproduce.metrics.pairing import mean_accuracy, rating_pairing, setting_pairing
from reproduce.metrics.resampling import ALPHA, Draws, holm, summaries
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


def ranks(models: dict[str, dict[str, Draws]]) -> dict[str, int | None]:
    """Return each model's rank from its draws by task, in the order of rank and then of name.

    The best model has rank 1, and so have those below it, up to the first that it beats beyond the
    noise. That one starts the next rank. A model that lacks a task which others have has none.
    """
    tasks = [task for task in TASKS if any(task in each for each in models.values())]
    means = {
        name: mean_accuracy([draws[task] for task in tasks])
        for name, draws in models.items()
        if draws.keys() >= set(tasks)
    }
    best_first = sorted(sorted(means, key=natural_order), key=lambda m: -means[m].values[0, 0])
    pairs = list(combinations(best_first, 2))
    gaps = summaries(({}, means[better] - means[worse]) for better, worse in pairs)
    p_values = np.array(gaps.get("p_value", []))
    apart = {pair for pair, p in zip(pairs, holm(p_values), strict=True) if p < ALPHA}
    found: dict[str, int | None] = dict.fromkeys(models)
    leader = 0
    for place, name in enumerate(best_first):
        leader = place if (best_first[leader], name) in apart else leader
        found[name] = leader + 1
    order = sorted(found, key=lambda name: (found[name] or np.inf, natural_order(name)))
    return {name: found[name] for name in order}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key under which step3 comes before step10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def by_model(suite: pd.DataFrame) -> pd.DataFrame:
    """Return the table `suite` with one row for each model, in its order, and a column by task.

    After `model` come OVERALL, its `low` and `high`, and the tasks. Then each task has TASK_low,
    TASK_high and TASK_coverage, and `coverage` is the share of all words that the model has.
    """
    suite = suite.assign(coverage=suite["covered"] / suite["n"])
    tasks = [task for task in TASKS if task in set(suite["task"])]
    each = {task: rows.set_index("model") for task, rows in suite.groupby("task")}
    overall = each.get(OVERALL, suite[:0])
    columns = {OVERALL: overall["accuracy"], "low": overall["low"], "high": overall["high"]}
    columns |= {task: each[task]["accuracy"] for task in tasks}
    for task in tasks:
        columns |= {f"{task}_{name}": each[task][name] for name in ("low", "high", "coverage")}
    words = suite[suite["task"] != OVERALL].groupby("model")[["covered", "n"]].sum()
    table = pd.DataFrame(columns | {"coverage": words["covered"] / words["n"]})
    return table.reindex(suite["model"].unique()).reset_index(names="model")
