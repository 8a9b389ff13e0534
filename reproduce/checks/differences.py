"""NEW minus BASE for one model on one set of stimuli, with a function for each experiment."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from reproduce.checks.matching import StoredRun
from reproduce.datasets.semantic_fm import semantic_fm_ratings
from reproduce.errors import join_names
from reproduce.metrics.effects.cross import pairing_draws
from reproduce.metrics.effects.registry import COMPARED
from reproduce.metrics.effects.summary import trajectories
from reproduce.metrics.groups import stacked
from reproduce.metrics.instruments.intervals import rated_draws
from reproduce.metrics.instruments.summary import descriptors
from reproduce.metrics.resampling import Draws
from reproduce.metrics.suite import known_words, suite_draws
from reproduce.metrics.uncertainty import compare_effects, compare_instruments, shared_rows
from reproduce.terms import OVERALL, RATING_KEYS, TASKS

MEAN_R, ACCURACY = "mean_pearson", "accuracy"


class Side(NamedTuple):
    """One model's scores on one set of stimuli, and the run that they are from."""

    rows: pd.DataFrame
    run: StoredRun


class Differences(NamedTuple):
    """What `Draws.summary` gives, by `part` and `metric`. A `gated` row can fail a comparison."""

    table: pd.DataFrame
    lost: str  # what BASE has and NEW lacks, or ""


def _effects(base: Side, new: Side) -> Differences:
    first, second = trajectories(base.rows), trajectories(new.rows)
    table = compare_effects(first, second).rename(columns={"effect": "part"})
    overall = (table["part"] == "all") & table["metric"].isin(COMPARED)
    # Each effect is gated, so that a gain in one cannot hide a fall in another. So is "all", whose
    # many words can show a smaller fall.
    counts = (table["part"] != "all") | (first["effect"].nunique() > 1)
    table["gated"] = counts & (table["metric"] == MEAN_R)
    shared = shared_rows(base.rows, new.rows, ["effect", "descriptor"])
    before, after = (
        {} if side.run.strongest_cross is None else pairing_draws(rows, side.run.strongest_cross)
        for rows, side in zip(shared, (base, new), strict=True)
    )
    paired = _accuracies(before, after).assign(gated=False)

    def defined(rows: pd.DataFrame) -> set[str]:
        rows = rows.dropna(subset="pearson")
        return set(rows["effect"] + " " + rows["descriptor"] + " on " + rows["source"])

    gone = defined(first) - defined(second)
    return Differences(stacked([table[overall | table["gated"]], paired]), _no_r(gone))


def _instruments(base: Side, new: Side) -> Differences:
    name = base.rows["dataset"].iloc[0]
    new = Side(new.rows.assign(dataset=name), new.run)
    table = compare_instruments(base.rows, new.rows)
    table = table[table["group"] == ""].assign(part=name)
    table["gated"] = table["metric"] == MEAN_R
    table = table[table["gated"] | table["estimate"].notna()]  # one word has no profile
    before, after = (
        {name: draws} if (draws := rated_draws(rows)) else {}
        for rows in shared_rows(base.rows, new.rows, RATING_KEYS)
    )
    paired = _accuracies(before, after).assign(gated=False)
    first, second = (
        set(descriptors(side.rows).dropna(subset="pearson")["descriptor"]) for side in (base, new)
    )
    return Differences(stacked([table, paired]), _no_r(first - second))


def _suite(base: Side, new: Side) -> Differences:
    before, after = (suite_draws(side.rows, semantic_fm_ratings) for side in (base, new))
    parts = []
    for task in [task for task in (OVERALL, *TASKS) if task in before and task in after]:
        # A model can gain by giving up on words, so say if it did.
        was, now = (known_words(side.rows, task).sum() for side in (base, new))
        note = "" if was == now else f"words known: {was} in BASE, {now} in NEW"
        parts.append(_accuracies({task: before[task]}, after).assign(gated=True, note=note))
    gone = [task for task in TASKS if task in before and task not in after]
    return Differences(stacked(parts), f"no scores for {join_names(gone)}" if gone else "")


def _accuracies(before: dict[str, Draws], after: dict[str, Draws]) -> pd.DataFrame:
    return stacked(
        (after[part] - draws).summary().assign(part=part, metric=ACCURACY)
        for part, draws in before.items()
        if part in after
    )


def _no_r(names: set[str]) -> str:
    return f"no correlation for {join_names(names)}" if names else ""


DIFFERENCES: dict[str, Callable[[Side, Side], Differences]] = {
    "effects": _effects,
    "instruments": _instruments,
    "suite": _suite,
}
