"""The suite's statistics: pairing accuracy by task and overall, and ranks. See docs/suite.md."""

import re
from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd

from reproduce.metrics.instruments import rated_draws
from reproduce.metrics.pairing import mean_accuracy, setting_pairing
from reproduce.metrics.resampling import ALPHA, Draws, holm, summaries
from reproduce.terms import OVERALL, SUITES

Ratings = Callable[[str], pd.DataFrame]  # gives a rated task's ratings, which scores do not hold
COLUMNS = [
    *("model", "task", "accuracy", "low", "high", "n", "covered"),
    *("split", "version", "origin", "protocol"),
]


def suite_draws(scores: pd.DataFrame, ratings: Ratings) -> dict[str, Draws]:
    """Return draws of the accuracy on each task in one model's `scores`.

    OVERALL is added as the mean of the tasks of their version, if the model has all of them.
    """
    draws = {}
    for task, rows in scores.groupby("task"):
        settings = rows.groupby("descriptor")["setting"].first()
        if (settings != "").all():  # each word has a setting of its own
            matrix = rows.pivot(index="clip", columns="descriptor", values="similarity")
            own = matrix.index.get_indexer(pd.Index(settings))
            draws[str(task)] = setting_pairing(matrix.to_numpy(), own, list(matrix.columns))
        else:
            draws |= rated_draws(_beside_ratings(rows, ratings(str(task))).assign(dataset=task))
    if (overall := _overall_tasks(scores)) and draws.keys() >= set(overall):
        draws[OVERALL] = mean_accuracy([draws[task] for task in overall])
    return draws


def _overall_tasks(scores: pd.DataFrame) -> tuple[str, ...]:
    return SUITES.get(scores["version"].iloc[0], ())


def _beside_ratings(scores: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """Add to `ratings` the similarity of each sound in `scores`, less that of any reference."""
    similarity = scores.set_index(["clip", "descriptor"])["similarity"]
    sound, reference = (
        similarity.reindex(pd.MultiIndex.from_frame(ratings[[column, "descriptor"]])).to_numpy()
        for column in ("sound", "reference")
    )
    return ratings.assign(similarity=sound - np.where(ratings["reference"] == "", 0, reference))


def model_table(scores: pd.DataFrame, draws: dict[str, Draws]) -> pd.DataFrame:
    """Return COLUMNS for each of the `draws` that `suite_draws` gave for one model's `scores`.

    `n` is the number of words, and `covered` how many of them the model has.
    """
    labels = {name: scores[name].iloc[0] for name in COLUMNS if name in scores and name != "task"}
    table = summaries(draws, ["task"]).drop(columns="n").rename(columns={"estimate": "accuracy"})
    return table.join(word_counts(scores), on="task").assign(**labels)[COLUMNS]


def word_counts(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `n` words of each task and OVERALL in one model's `scores`, and those `covered`."""
    known = (scores["similarity"] != 0).groupby([scores["task"], scores["descriptor"]]).any()
    words = known.reset_index(name="known")
    counts = words.groupby("task").agg(n=("known", "size"), covered=("known", "sum"))
    counts.loc[OVERALL] = counts[counts.index.isin(_overall_tasks(scores))].sum()
    return counts


def by_model(suite: pd.DataFrame) -> pd.DataFrame:
    """Return the table `suite` with one row for each model, in its order, and a column by task.

    After `model` come OVERALL, its `low` and `high`, and the tasks. Then each task has TASK_low,
    TASK_high and TASK_coverage, and `coverage` is the share of all words that the model has.
    """
    suite = suite.assign(coverage=suite["covered"] / suite["n"])
    each = {str(task): rows.set_index("model") for task, rows in suite.groupby("task")}
    overall = each.pop(OVERALL, suite[:0])
    columns = {OVERALL: overall["accuracy"], "low": overall["low"], "high": overall["high"]}
    columns |= {task: rows["accuracy"] for task, rows in each.items()}
    for task, rows in each.items():
        columns |= {f"{task}_{name}": rows[name] for name in ("low", "high", "coverage")}
    words = suite[suite["task"] != OVERALL].groupby("model")[["covered", "n"]].sum()
    table = pd.DataFrame(columns | {"coverage": words["covered"] / words["n"]})
    return table.reindex(suite["model"].unique()).reset_index(names="model")


def ranks(models: dict[str, dict[str, Draws]]) -> dict[str, int | None]:
    """Return each model's rank from its draws by task, in the order of rank and then of name.

    The best model has rank 1, and so have those below it, up to the first that it beats beyond the
    noise. That one starts the next rank. A model that lacks a task which others have has none.
    """
    tasks = sorted({task for draws in models.values() for task in draws} - {OVERALL})
    means = {
        name: mean_accuracy([draws[task] for task in tasks])
        for name, draws in models.items()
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
    return {name: found[name] for name in order}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key under which step3 comes before step10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
