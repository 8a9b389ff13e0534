"""Every table of a result, from its scores."""

import pandas as pd

from reproduce.metrics import effects, instruments
from reproduce.scores import Scores


def compute_tables(
    scores: Scores, given: dict[str, pd.DataFrame] | None = None
) -> dict[str, pd.DataFrame]:
    """Tables by name, without the empty ones.

    `given` holds rows for which there are no scores. They join their table before anything is
    derived from it, so that published and fresh rows are summarised by the same code.
    """
    tables = {name: table for name, table in (given or {}).items() if not table.empty}

    def add(name: str, table: pd.DataFrame) -> None:
        tables[name] = pd.concat([tables[name], table]) if name in tables else table

    if not scores.effects.empty:
        add("trajectories", effects.trajectories(scores.effects))
    if not scores.instruments.empty:
        add("descriptors", instruments.descriptors(scores.instruments))
        add("profiles", instruments.profiles(scores.instruments))
    for name, source, summarise in (
        ("table1", "trajectories", effects.model_summary),
        ("table2", "trajectories", effects.effect_summary),
        ("ranking", "trajectories", effects.ranking),
        ("descriptor_summary", "descriptors", instruments.descriptor_summary),
        ("profile_summary", "profiles", instruments.profile_summary),
    ):
        if source in tables:
            add(name, summarise(tables[source]))
    return {name: published_first(table) for name, table in tables.items()}


def published_first(table: pd.DataFrame) -> pd.DataFrame:
    """Then fresh rows under the paper's protocol, which are the ones to hold against them."""
    return table.sort_values(
        ["origin", "protocol"], ascending=False, kind="stable", ignore_index=True
    )
