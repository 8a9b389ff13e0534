"""The suite's statistics: pairing accuracy by task and overall, and ranks. See docs/suite.md."""

import re
from collections.abc import Callable, Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads its modules on first use

from reproduce.metrics.groups import Codes
from reproduce.metrics.instruments import rated_draws
from reproduce.metrics.pairing import mean_accuracy, setting_pairing
from reproduce.metrics.resampling import ALPHA, Draws, holm, summaries
from reproduce.terms import OVERALL, SUITES

Ratings = Callable[[str], pd.DataFrame]  # gives a rated task's ratings, which scores do not hold
COLUMNS = [
    *("model", "task", "accuracy", "low", "high", "n", "covered"),
    *("split", "version", "origin", "protocol", "distinct"),
]
SAME_TEXT = 1e-6  # words whose similarities differ by no more than this have one vector


class Standings(NamedTuple):
    """How some models compare."""

    ranks: dict[str, int | None]  # in the order of rank, and then of name
    means: pd.DataFrame  # the `summaries` of each ranked `model`'s mean, from the highest
    rivals: list[str]  # the ranked models that the first does not beat beyond the noise


def suite_draws(scores: pd.DataFrame, ratings: Ratings) -> dict[str, Draws]:
    """Return draws of the accuracy on each task in one model's `scores`.

    OVERALL is added as the mean of the tasks of their version, if the model has all of them.
    """
    draws: dict[str, Draws] = {}
    for task, rows in scores.groupby("task"):
        if is_rated(rows):
            draws |= rated_draws(beside_ratings(rows, ratings(str(task))).assign(dataset=task))
        else:
            grid, own = setting_grid(rows)
            draws[str(task)] = setting_pairing(grid.to_numpy(), own, list(grid.columns))
    if (overall := _overall_tasks(scores)) and draws.keys() >= set(overall):
        draws[OVERALL] = mean_accuracy([draws[task] for task in overall])
    return draws


def is_rated(scores: pd.DataFrame) -> bool:
    """Return whether one task's `scores` are of rated sounds, and not of each word's setting."""
    return bool((scores["setting"] == "").any())


def setting_grid(scores: pd.DataFrame) -> tuple[pd.DataFrame, Codes]:
    """Return an effect task's similarities as (settings, words), and each word's own row."""
    grid = scores.pivot(index="clip", columns="descriptor", values="similarity")
    return grid, grid.index.get_indexer(pd.Index(scores.groupby("descriptor")["setting"].first()))


def _overall_tasks(scores: pd.DataFrame) -> tuple[str, ...]:
    return SUITES.get(scores["version"].iloc[0], ())


def beside_ratings(scores: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """Add to `ratings` the similarity of each sound in `scores`, less that of any reference."""
    similarity = scores.set_index(["clip", "descriptor"])["similarity"]
    sound, reference = (
        similarity.reindex(pd.MultiIndex.from_frame(ratings[[column, "descriptor"]])).to_numpy()
        for column in ("sound", "reference")
    )
    return ratings.assign(similarity=sound - np.where(ratings["reference"] == "", 0, reference))


def model_table(scores: pd.DataFrame, draws: dict[str, Draws]) -> pd.DataFrame:
    """Return COLUMNS for each of the `draws` that `suite_draws` gave for one model's `scores`.

    `n`, `covered` and `distinct` are its `word_counts`.
    """
    labels = {name: scores[name].iloc[0] for name in COLUMNS if name in scores and name != "task"}
    table = summaries(draws, ["task"]).drop(columns="n").rename(columns={"estimate": "accuracy"})
    return table.join(word_counts(scores), on="task").assign(**labels)[COLUMNS]


def word_counts(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `n` words of each task and OVERALL in one model's `scores`, and two counts of them.

    The model has `covered` words, and gives those `distinct` different vectors.
    """
    found = {}
    for task, rows in scores.groupby("task"):
        words = rows.pivot(index="descriptor", columns="clip", values="similarity").to_numpy()
        known = words[words.any(axis=1)]
        alike = scipy.spatial.distance.cdist(known, known, "chebyshev") <= SAME_TEXT
        found[task] = (len(words), len(known), int((~np.tril(alike, -1).any(axis=1)).sum()))
    counts = pd.DataFrame(list(found.values()), list(found), ["n", "covered", "distinct"])
    counts.loc[OVERALL] = counts[counts.index.isin(_overall_tasks(scores))].sum()
    return counts


def by_model(suite: pd.DataFrame) -> pd.DataFrame:
    """Return the table `suite` with one row for each model, in its order, and a column by task.

    After `model` come OVERALL, its `low` and `high`, and the tasks. Then each task has TASK_low,
    TASK_high and TASK_coverage. `coverage` is the share of all words that the model has, and
    `distinct` the share that it tells apart.
    """
    suite = suite.assign(coverage=suite["covered"] / suite["n"])
    each = {str(task): rows.set_index("model") for task, rows in suite.groupby("task")}
    overall = each.pop(OVERALL, suite[:0])
    columns = {OVERALL: overall["accuracy"], "low": overall["low"], "high": overall["high"]}
    columns |= {task: rows["accuracy"] for task, rows in each.items()}
    for task, rows in each.items():
        columns |= {f"{task}_{name}": rows[name] for name in ("low", "high", "coverage")}
    words = suite[suite["task"] != OVERALL].groupby("model")[["covered", "distinct", "n"]].sum()
    columns |= {"coverage": words["covered"] / words["n"]}
    table = pd.DataFrame(columns | {"distinct": words["distinct"] / words["n"]})
    return table.reindex(suite["model"].unique()).reset_index(names="model")


def standings(
    models: dict[str, dict[str, Draws]], version: str, barred: Collection[str] = ()
) -> Standings:
    """Rank `models` by the mean of their draws by task, in the suite `version`.

    The best model has rank 1, and so have those below it, up to the first that it beats beyond the
    noise. That one starts the next rank. A model that lacks a task which others have has none,
    nor has one in `barred`. Tasks that run only on request count only if there is no other.
    """
    entered = {name: draws for name, draws in models.items() if name not in barred}
    present = {task for draws in entered.values() for task in draws} - {OVERALL}
    tasks = sorted(present.intersection(SUITES.get(version, ())) or present)
    means = {
        name: mean_accuracy([draws[task] for task in tasks])
        for name, draws in entered.items()
        if draws.keys() >= set(tasks)
    }
    best_first = sorted(sorted(means, key=natural_order), key=lambda m: -means[m].estimate[0])
    gaps = {pair: means[pair[0]] - means[pair[1]] for pair in combinations(best_first, 2)}
    p_holm = holm(summaries(gaps, ["better", "worse"])["p_value"].to_numpy(float))
    apart = {pair for pair, p in zip(gaps, p_holm, strict=True) if p < ALPHA}
    found: dict[str, int | None] = dict.fromkeys(models)
    leader = 0
    for place, name in enumerate(best_first):
        leader = place if (best_first[leader], name) in apart else leader
        found[name] = leader + 1
    order = sorted(found, key=lambda name: (found[name] or np.inf, natural_order(name)))
    table = summaries({name: means[name] for name in best_first}, ["model"])
    rivals = [name for name in best_first[1:] if (best_first[0], name) not in apart]
    return Standings({name: found[name] for name in order}, table, rivals)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key under which step3 comes before step10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
