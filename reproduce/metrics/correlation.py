"""Slope and correlations for thousands of small groups of rows at once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# Values closer than this share of their size differ by float64 rounding alone.
ROUNDING = 1e-12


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
    x_varies, y_varies = (difference(high, low) != 0).T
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


def difference(after: Floats, before: Floats) -> Floats:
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
