"""The bootstrap: draws of whole units (words, settings, sounds, listeners), and their summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import stats

from reproduce.metrics.stats.correlation import ROUNDING, Codes, Floats

SEED = 0
DRAWS = 4000
ALPHA = 0.05
FEWEST_RELIABLE = 10  # units; intervals on fewer are too narrow
SUMMARY = ["estimate", "low", "high", "n", "note"]


@dataclass(frozen=True)
class Draws:
    """The values of some statistics in each bootstrap draw. Subtract two for paired differences."""

    values: Floats  # (1 + DRAWS, statistics); row 0 is from the data as they are
    n: Codes  # for each statistic, how many units have a value
    note: str  # a warning about all of them, or ""

    def __sub__(self, other: "Draws") -> "Draws":
        change = self.values - other.values
        change[np.abs(change) <= ROUNDING] = 0.0
        return Draws(change, np.minimum(self.n, other.n), self.note or other.note)

    def summary(self) -> pd.DataFrame:
        """Return a row for each statistic, with the columns SUMMARY and `p_value`.

        `low` and `high` bound its 95% percentile interval. The p-value is two-sided, against zero.
        """
        low, high, p_value = np.array(
            [_limits(column, n) for column, n in zip(self.values.T, self.n, strict=True)]
        ).T
        notes = [self.note or unreliable_note(n, "units with a value") for n in self.n]
        limits = {"estimate": self.values[0], "low": low, "high": high, "p_value": p_value}
        return pd.DataFrame({**limits, "n": self.n, "note": notes})


def _limits(column: Floats, n: int) -> tuple[float, float, float]:
    """Return the low limit, high limit and p-value of one column of `Draws.values`."""
    estimate, draws = column[0], column[1:][~np.isnan(column[1:])]
    # One unit resamples to itself, which would look like certainty.
    if n < 2 or np.isnan(estimate) or len(draws) == 0:
        return np.nan, np.nan, np.nan
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
    if estimate == 0:
        return low, high, 1.0
    # Counting draws beyond zero rejects too often on few units; Student's t allows for them.
    error = draws.std() * np.sqrt(n / (n - 1))
    p_value = 2 * stats.t.sf(abs(estimate) / error, n - 1) if error else 0.0
    # Never claim less than a sign test's smallest p: the chance that n coin tosses all agree.
    return low, high, max(float(p_value), 0.5 ** (int(n) - 1))


def unreliable_note(count: int, what: str) -> str:
    """Return a warning if `count` of `what`, such as "sounds", is too few to draw from, or ""."""
    return f"unreliable: too few {what} ({count})" if count < FEWEST_RELIABLE else ""


@lru_cache(maxsize=8)
def weights(*strata: int) -> Floats:
    """Return how often each draw takes each unit, as a read-only array of (1 + DRAWS, units).

    `strata` are the sizes of groups of units, each drawn from apart. Row 0 takes every unit once.
    """
    random = np.random.default_rng(SEED)
    counts = np.hstack([random.multinomial(n, np.full(n, 1 / n), DRAWS) for n in strata])
    drawn = np.vstack([np.ones(sum(strata)), counts])
    drawn.flags.writeable = False
    return drawn


def named_weights(names: Sequence[str]) -> Floats:
    """Return `weights` for the units called `names`, where a name alone decides its unit's draws.

    So two statistics draw a unit that they share together, whatever other units each has. Each
    count is Poisson with mean 1, which is what the counts of `weights` tend to.
    """
    counts = {n: np.random.default_rng([SEED, *n.encode()]).poisson(1, DRAWS) for n in set(names)}
    return np.vstack([np.ones(len(names)), np.column_stack([counts[name] for name in names])])


def _totals(units: Codes, values: Floats, n_units: int) -> Floats:
    """Return the sum of each column of `values` within each unit, shaped (units, columns)."""
    sums = [np.bincount(units, column, n_units) for column in values.T]
    return np.column_stack(sums).astype(float)


def means(drawn: Floats, units: Codes, values: Floats, note: str) -> Draws:
    """Return the mean of each column of `values` (rows, statistics) in each draw, without NaN.

    `drawn` is from `weights`, and `units` gives each row's column in it. `note` is passed on.
    """
    defined = ~np.isnan(values)
    sums = _totals(units, np.where(defined, values, 0.0), drawn.shape[1])
    counts = _totals(units, defined.astype(float), drawn.shape[1])
    with np.errstate(invalid="ignore"):
        return Draws((drawn @ sums) / (drawn @ counts), (counts > 0).sum(axis=0), note)


def holm(p_values: Floats) -> Floats:
    """Return `p_values` after Holm's correction for their number. NaN is not counted, and stays."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted
