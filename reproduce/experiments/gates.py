"""How `reproduce compare` judges the paper's two experiments: NEW minus BASE for one model."""

import pandas as pd

from reproduce.checks.comparison import ACCURACY, MEAN_R, Differences, Gate, Side
from reproduce.errors import join_names
from reproduce.metrics.effect_controls import pairing_draws
from reproduce.metrics.effects import COMPARED, trajectories
from reproduce.metrics.groups import stacked
from reproduce.metrics.instruments import descriptors, rated_draws
from reproduce.metrics.resampling import Draws, differences
from reproduce.metrics.uncertainty import compare_effects, compare_instruments, shared_rows
from reproduce.terms import RATING_KEYS


def _effects(base: Side, new: Side) -> Differences:
    first, second = trajectories(base.rows), trajectories(new.rows)
    table = compare_effects(first, second).rename(columns={"effect": "part"})
    overall = (table["part"] == "all") & table["metric"].isin(COMPARED)
    # Each effect is gated, so that a gain in one cannot hide a fall in another. So is "all", whose
    # many words can show a smaller fall.
    counts = (table["part"] != "all") | (first["effect"].nunique() > 1)
    table["gated"] = counts & (table["metric"] == MEAN_R)

    def accuracies(rows: pd.DataFrame, side: Side) -> dict[str, Draws]:
        strength = str(float(side.rows["strength"].max()))
        strongest = side.run.optional_scores("scores/cross.csv", strength=strength)
        draws = {} if strongest is None else pairing_draws(rows, strongest)
        return {effect: each for (*_, effect), each in draws.items()}

    def defined(rows: pd.DataFrame) -> set[str]:
        rows = rows.dropna(subset="pearson")
        return set(rows["effect"] + " " + rows["descriptor"] + " on " + rows["source"])

    shared = shared_rows(base.rows, new.rows, ["effect", "descriptor"])
    before, after = map(accuracies, shared, (base, new))
    gone = defined(first) - defined(second)
    return _with_pairing(table[overall | table["gated"]], before, after, gone)


def _instruments(base: Side, new: Side) -> Differences:
    name = base.rows["dataset"].iloc[0]
    sides = base.rows, new.rows.assign(dataset=name)
    table = compare_instruments(*sides)
    table = table[table["group"] == ""].assign(part=name)
    table["gated"] = table["metric"] == MEAN_R
    table = table[table["gated"] | table["estimate"].notna()]  # one word has no profile
    before, after = map(rated_draws, shared_rows(*sides, RATING_KEYS))
    first, second = (
        set(descriptors(each).dropna(subset="pearson")["descriptor"]) for each in sides
    )
    return _with_pairing(table, before, after, first - second)


def _with_pairing(
    table: pd.DataFrame, before: dict[str, Draws], after: dict[str, Draws], gone: set[str]
) -> Differences:
    """Add the change in pairing accuracy to `table`. NEW has no correlation for what is `gone`."""
    paired = differences(before, after, ["part"]).assign(metric=ACCURACY, gated=False)
    lost = f"no correlation for {join_names(gone)}" if gone else ""
    return Differences(stacked([table, paired]), lost)


EFFECTS, INSTRUMENTS = Gate(MEAN_R, _effects), Gate(MEAN_R, _instruments)
