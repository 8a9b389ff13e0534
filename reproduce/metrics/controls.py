"""Every table that asks whether a result has another explanation."""

import pandas as pd

from reproduce.metrics import variants
from reproduce.metrics.effects import RUN
from reproduce.metrics.sensitivity import sensitivity
from reproduce.metrics.shuffling import shuffled
from reproduce.metrics.specificity import specificity
from reproduce.scores import Scores


def control_tables(scores: Scores, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Tables by name, without the empty ones. `tables` is what `compute_tables` gave."""
    parts: list[tuple[str, pd.DataFrame]] = []
    if not scores.cross.empty:
        parts.append(("specificity", specificity(scores.effects, scores.cross)))
    if not scores.instruments.empty:
        parts.append(("shuffled", shuffled(scores.instruments)))
    if not scores.effects.empty:
        parts.append(("sensitivity", sensitivity(scores.effects, tables["trajectories"])))
    if not scores.effect_variants.empty:
        parts += variants.effect_tables(scores.effect_variants, tables).items()
    if not scores.instrument_variants.empty:
        parts += variants.instrument_tables(scores.instrument_variants, tables).items()

    filled: dict[str, list[pd.DataFrame]] = {}
    for name, part in parts:
        if not part.empty:
            filled.setdefault(name, []).append(part)
    return {name: _by_run(pd.concat(each)) for name, each in filled.items()}


def _by_run(table: pd.DataFrame) -> pd.DataFrame:
    """Published rows first, as in the other tables. Within a run the order is kept."""
    keys = [key for key in (*RUN, "dataset") if key in table]
    ascending = [key not in ("origin", "protocol") for key in keys]
    return table.sort_values(keys, ascending=ascending, kind="stable", ignore_index=True)
