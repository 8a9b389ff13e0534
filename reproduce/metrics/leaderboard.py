"""Ranking models on the suite, where only a difference beyond the noise earns a higher rank."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from reproduce.metrics.stats.pairing import mean_accuracy
from reproduce.metrics.stats.resampling import ALPHA, Draws, holm, summaries
from reproduce.terms import OVERALL, TASKS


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
