"""The bootstrap and permutation tests, which draw whole units: words, settings, sounds, listeners.

Every model gets the same draws, so subtracting two models' draws gives a paired difference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np
import pandas as pd
import scipy  # loads its modules on first use

from reproduce.metrics.groups import ROUNDING, Codes, Floats

SEED = 0
DRAWS = 4000
ALPHA = 0.05
FEWEST_RELIABLE = 10  # units; intervals on fewer are too narrow
SUMMARY = ["estimate", "low", "high", "n", "note"]
# The labels of some draws, such as "eq" or ("eq", ("mean_pearson", "mean_spearman")), where the
# inner tuple names each of their statistics.
Key = TypeVar("Key", bound=str | tuple[str | tuple[str, ...], ...])


@dataclass(frozen=True)
class Draws:
    """The values of some statistics in each bootstrap draw. Subtract two for paired differences."""

    values: Floats  # (1 + DRAWS, statistics); row 0 is from the data as they are
    n: Codes  # for each statistic, how many units have a value
    note: str  # a warning about all of them, or ""

    @property
    def estimate(self) -> Floats:
        """Each statistic's value on the data as they are."""
        return np.asarray(self.values[0])

    def __sub__(self, other: "Draws") -> "Draws":
        change = self.values - other.values
        change[np.abs(change) <= ROUNDING] = 0.0
        return Draws(change, np.minimum(self.n, other.n), self.note or other.note)


def summaries(draws: Mapping[Key, Draws], labels: Sequence[str]) -> pd.DataFrame:
    """Return a row for each statistic of `draws`, whose keys fill the columns `labels`.

    The other columns are SUMMARY and `p_value`. `low` and `high` bound the 95% percentile interval.
    The p-value is two-sided, against zero.
    """
    names = [*labels, "estimate", "low", "high", "p_value", "n", "note"]
    # Plain lists, as a frame for each pair of models would cost more than its statistics.
    columns: dict[str, list[object]] = {name: [] for name in names}
    for key, each in draws.items():
        notes = [each.note or unreliable_note(n, "units with a value") for n in each.n]
        parts = (key,) if isinstance(key, str) else key
        cells = [*parts, each.estimate, *_limits(each), each.n, notes]
        for name, cell in zip(names, cells, strict=True):
            columns[name] += [cell] * len(notes) if isinstance(cell, str) else list(cell)
    return pd.DataFrame(columns)


def differences(
    base: Mapping[Key, Draws], new: Mapping[Key, Draws], labels: Sequence[str]
) -> pd.DataFrame:
    """Return the `summaries` of `new` minus `base`, for each key that both have."""
    return summaries({key: new[key] - base[key] for key in base if key in new}, labels)


def _limits(draws: Draws) -> Floats:
    """Return the low limit, high limit and p-value of each statistic, shaped (3, statistics)."""
    estimate, values, n = draws.estimate, np.ascontiguousarray(draws.values[1:].T), draws.n
    low, high, spread = _spread(values)
    for column in np.flatnonzero(np.isnan(spread)):  # undefined in some draws
        if len(defined := values[column][~np.isnan(values[column])]):
            low[column], high[column], spread[column] = _spread(defined)
    # Counting draws beyond zero rejects too often on few units; Student's t allows for them.
    with np.errstate(divide="ignore", invalid="ignore"):
        error = spread * np.sqrt(n / (n - 1))
        p_value = 2 * scipy.special.stdtr(n - 1, -np.abs(estimate) / error)
    # Never claim less than a sign test's smallest p: the chance that n coin tosses all agree.
    p_value = np.where(estimate == 0, 1.0, np.maximum(p_value, 0.5 ** (n - 1)))
    # One unit resamples to itself, which would look like certainty.
    return np.where((n < 2) | np.isnan(estimate + spread), np.nan, [low, high, p_value])


def _spread(values: Floats) -> Floats:
    """Return the two limits and the standard deviation of `values`, along their last axis."""
    limits = np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2], axis=-1)
    return np.array([*limits, values.std(axis=-1)])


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
    """Return `weights` for the units called `names`, where each name seeds its own counts.

    So a word that is in two tasks is drawn as often in both, whatever other words they have. This
    is the Poisson bootstrap: each count has the mean 1.
    """
    return np.vstack([np.ones(len(names)), np.column_stack([_counts(name) for name in names])])


@lru_cache(maxsize=512)
def _counts(name: str) -> Codes:
    return np.random.default_rng([SEED, *name.encode()]).poisson(1, DRAWS)


def means(drawn: Floats, units: Codes, values: Floats, note: str) -> Draws:
    """Return the mean of each column of `values` (rows, statistics) in each draw, without NaN.

    `drawn` is from `weights`, and `units` gives each row's column in it. `note` is passed on.
    """
    defined = ~np.isnan(values)

    def by_unit(rows: Floats) -> Floats:
        return np.column_stack([np.bincount(units, each, drawn.shape[1]) for each in rows.T])

    sums, counts = by_unit(np.where(defined, values, 0.0)), by_unit(defined.astype(float))
    with np.errstate(invalid="ignore"):
        return Draws((drawn @ sums) / (drawn @ counts), (counts > 0).sum(axis=0), note)


def holm(p_values: Floats) -> Floats:
    """Return `p_values` after Holm's correction for their number. NaN is not counted, and stays."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return adjusted


def shuffle_p_value(gains: Floats) -> float:
    """Return a one-sided p-value from `gains`: each shuffle's statistic minus the observed one.

    A tie counts as a shuffle that did as well as the data.
    """
    return (1 + int(np.sum(gains >= -ROUNDING))) / (1 + len(gains))


def shuffle_note(n: int, units: str) -> str:
    """Return a warning if `n` `units`, such as "settings", are too few to shuffle, or else ""."""
    return "" if n >= FEWEST_RELIABLE else f"unreliable: fewer than {FEWEST_RELIABLE} {units}"
