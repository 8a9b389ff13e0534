"""Choosing rows by their labels, running a statistic on each group, and ordering the results."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from reproduce.terms import MODEL_KEYS, RUN_KEYS

Statistic = Callable[[pd.DataFrame], pd.DataFrame]
Run = tuple[str, str]  # an origin and a protocol, as in RUN_KEYS


def where(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    """Return the rows of `table` that have each of `labels` in the column of that name."""
    matches = [(table[name] == label).to_numpy() for name, label in labels.items()]
    return table[np.logical_and.reduce(matches)]


def sort_runs(runs: Iterable[Run]) -> list[Run]:
    """Return each of `runs` once: published first, then fresh under `paper`, then `controlled`."""
    return sorted(set(runs), reverse=True)


def split_by_run(table: pd.DataFrame) -> dict[Run, pd.DataFrame]:
    """Return the rows of `table` for each (origin, protocol), in the order of `sort_runs`."""
    parts = {(str(run[0]), str(run[1])): rows for run, rows in table.groupby(RUN_KEYS)}
    return {run: parts[run] for run in sort_runs(parts)}


def by_group(rows: pd.DataFrame, keys: list[str], statistic: Statistic) -> pd.DataFrame:
    """Return `statistic` of each group of `rows`, with the group's `keys` as the first columns."""
    parts = []
    for values, group in rows.groupby(keys):
        part = statistic(group)
        labels = dict(zip(keys, map(str, values), strict=True))
        parts.append(part.assign(**labels)[[*keys, *part.columns]])
    return published_first(stacked(parts))


def as_models(keys: list[str], statistic: Statistic, rows: pd.DataFrame) -> pd.DataFrame:
    """Return a per-model `statistic` for each value of `keys`, as if each were a model.

    That takes one pass over `rows`, where `by_group` would take one for each value.
    """
    groups = rows.groupby(["model", *keys])
    labels = groups.size().index.to_frame(index=False)
    table = statistic(rows.drop(columns=keys).assign(model=groups.ngroup()))
    return table.rename(columns={"model": "code"}).join(labels, on="code").drop(columns="code")


def stacked(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all `parts` as one table, which has no columns if there are no rows."""
    filled = [part for part in parts if not part.empty]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def published_first(table: pd.DataFrame, by_model: bool = False) -> pd.DataFrame:
    """Return `table` with its published rows first, then fresh ones under `paper`, then the rest.

    Within these, rows keep their order, or go by model and data set if `by_model`.
    """
    keys = [key for key in ([*MODEL_KEYS, "dataset"] if by_model else RUN_KEYS) if key in table]
    ascending = [key not in RUN_KEYS for key in keys]
    return table.sort_values(keys, ascending=ascending, kind="stable", ignore_index=True)
