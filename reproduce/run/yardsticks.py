"""What a leaderboard's scores can be held against: our baseline, and other listeners."""

import numpy as np
import pandas as pd

from reproduce.datasets.suite import split_tasks, task_ratings, twin_similarities, word_facts
from reproduce.embedding.embedder import Track
from reproduce.metrics.explanation import outcomes
from reproduce.metrics.groups import stacked, where
from reproduce.metrics.pairing import setting_pairing
from reproduce.metrics.resampling import summaries
from reproduce.metrics.suite import suite_draws
from reproduce.run import pipeline
from reproduce.study.reading import make_study
from reproduce.terms import BASELINE, SPLITS, SUITE_VERSION, TWINS

FEWEST_TWINS = 20  # on fewer, as `validation` has, an interval spans half of the scale


def yardsticks(scores: pd.DataFrame, shown: str, track: Track) -> pd.DataFrame:
    """Return the `accuracy`, `low` and `high` of each yardstick for `scores`, by `task`.

    `shown` is the baseline's name in `scores`. If it is "", it is scored now, with `track`.
    A row's `kind` is "baseline", "listeners" or "model". The last two have only the task TWINS,
    whose `n` words are counted.
    """
    baseline = where(scores, model=shown) if shown else _baseline_scores(scores, track)
    sides = {("model", str(name)): rows for name, rows in scores.groupby("model", sort=False)}
    draws, twins = {}, []
    if not baseline.empty:
        sides[side := ("baseline", shown or BASELINE)] = baseline
        draws = {(*side, task): each for task, each in suite_draws(baseline, task_ratings).items()}
    if not (eq := where(scores, task="eq")).empty:
        agreement = twin_similarities()
        twins = sorted(set(agreement.index) & set(eq["descriptor"]))
    if len(twins) >= FEWEST_TWINS:
        agreed = setting_pairing(
            agreement.loc[twins, twins].to_numpy(), np.arange(len(twins)), twins
        )
        draws["listeners", "Spanish listeners", TWINS] = agreed
        for side, rows in sides.items():
            for each in outcomes(where(rows, task="eq"), word_facts, None):
                draws[*side, TWINS] = each.among(twins)
    table = summaries(draws, ["kind", "model", "task"]).rename(columns={"estimate": "accuracy"})
    words = pd.Series(len(twins), table.index, "Int64").where(table["task"] == TWINS)
    return table.drop(columns=["p_value", "note"]).assign(n=words)


def _baseline_scores(scores: pd.DataFrame, track: Track) -> pd.DataFrame:
    """Score the baseline on the tasks of `scores`. There are no rows if we lack their inputs."""
    version, split = scores[["version", "split"]].iloc[0]
    if version != SUITE_VERSION or split not in SPLITS:
        return pd.DataFrame()
    if not (tasks := sorted(set(scores["task"]).intersection(split_tasks(split)))):
        return pd.DataFrame()
    study = make_study(options={"models": BASELINE, "tasks": tasks, "split": split})
    return stacked(pipeline.score(study, ("suite",), track)[1].values())
