"""Work on groups of a table's rows: choose them, correlate within them, and order the results."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reproduce.terms import MODEL_KEYS, RUN_KEYS

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]  # labels, numbered from 0
Statistic = Callable[[pd.DataFrame], pd.DataFrame]
Run = tuple[str, str]  # an origin and a protocol, as in RUN_KEYS
# Values closer than this share of their size differ by float64 rounding alone.
ROUNDING = 1e-12


def where(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    """Return the rows of `table` that have each of `labels` in the column of that name."""
    matches = [(table[name] == label).to_numpy() for name, label in labels.items()]
    return table[np.logical_and.reduce(matches)] if labels else table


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
    """Return `statistic`, which has rows for each model, for each model and value of `keys`.

    Each such pair is numbered and passed off as a model, so one call of `statistic` does them all.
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


def correlate(frame: pd.DataFrame, keys: list[str], x: str, y: str) -> pd.DataFrame:
    """Correlate the columns `x` and `y` within each group of rows that share `keys`.

    Return a row for each group: `keys`, `slope` of y on x, `pearson`, `spearman` and `n` rows.
    Correlations are NaN where x or y is constant. The slope is exactly 0 where y alone is.
    """
    # Sums depend on their order in the last bits, so fix the order.
    frame = frame.astype({x: float, y: float}).sort_values([*keys, x, y])
    groups = frame.groupby(keys, dropna=False, observed=True)
    codes = np.asarray(groups.ngroup(), dtype=np.intp)
    values = frame[[x, y]]
    low, high = groups[[x, y]].min().to_numpy(), groups[[x, y]].max().to_numpy()
    x_varies, y_varies = (rounded_change(high, low) != 0).T
    defined = x_varies & y_varies

    with np.errstate(divide="ignore", invalid="ignore"):
        slope, pearson = _fit(codes, values.to_numpy())
        _, spearman = _fit(codes, groups[[x, y]].rank().to_numpy())
    sizes = groups.size()
    return sizes.index.to_frame(index=False).assign(
        slope=np.where(x_varies, np.where(y_varies, slope, 0.0), np.nan),
        pearson=np.where(defined, pearson, np.nan),
        spearman=np.where(defined, spearman, np.nan),
        n=sizes.to_numpy(),
    )


def rounded_change(after: Floats, before: Floats) -> Floats:
    """Return `after - before`, or exactly 0 where they differ by rounding alone."""
    change = after - before
    return np.where(np.abs(change) <= ROUNDING * np.abs(before), 0.0, change)


def _fit(codes: Codes, pairs: Floats) -> tuple[Floats, Floats]:
    """Return the least-squares slope and Pearson's r of (x, y) `pairs` in each group of `codes`."""
    counts = np.bincount(codes)
    x, y = (column - (np.bincount(codes, column) / counts)[codes] for column in pairs.T)
    xx, xy, yy = (np.bincount(codes, product) for product in (x * x, x * y, y * y))
    r = xy / (np.sqrt(xx) * np.sqrt(yy))
    # A symmetric rise and fall has no trend, and must not be counted as positive by chance.
    no_trend = np.abs(r) <= ROUNDING
    return np.where(no_trend, 0.0, xy / xx), np.where(no_trend, 0.0, np.clip(r, -1, 1))
