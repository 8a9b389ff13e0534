"""Tell columns of ratings from other numbers, such as trial counters and response times."""

from collections.abc import Collection, Mapping
from math import ceil, exp, lgamma, log, log10
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc  # the binomial's tail; scipy.stats is slow to import

from reproduce.datasets.ratings_file.missing_codes import FloatArray, odd_values

MIN_RATED = 3  # any two points correlate perfectly
CHANCE = 0.003  # a pattern that ratings would show less often than this is no accident
FEWEST_POINTS, MOST_POINTS = 5, 9  # how many points of a scale listeners are taken to use
# {column or word: its numbers, in the table's order and indexed by row number}
Numbers = Mapping[str, "pd.Series[float]"]


class _Scale(NamedTuple):
    """The range and precision of a column's numbers."""

    low: float
    high: float
    decimals: int  # the most that a value has
    usual_decimals: float

    @property
    def size(self) -> float:
        """Return the largest magnitude, and at least 1."""
        return max(-self.low, self.high, 1)

    @property
    def order(self) -> int:
        """Return the power of ten that covers the scale: 1 up to 10, and 2 up to 100."""
        return ceil(log10(self.size))  # scales tend to end by 1, 10 or 100


def non_ratings(columns: Numbers, trusted: Collection[str], keys: pd.DataFrame) -> dict[str, str]:
    """Return {name: reason} for each of `columns` that is unlike ratings on the others' scale.

    A `trusted` column is known to be a word: it sets the scale, and may hold any pattern. `keys`
    numbers each row's file and listener, as `layout.row_keys` does.
    """
    kept = {
        name: values[~values.isin(odd_values(values))] if len(values) else values
        for name, values in sorted(columns.items())
    }
    kept = {name: values for name, values in kept.items() if len(values) >= MIN_RATED}
    if not kept:
        return {}
    # Ranks would be taken for counters.
    found = {} if _are_ranks(kept) else _patterns(kept, trusted, keys)
    scales = {name: _scale(values.to_numpy()) for name, values in kept.items() if name not in found}
    if not scales:
        return found
    main = _main_scale([s for name, s in scales.items() if name in trusted] or [*scales.values()])
    for name, scale in scales.items():
        if reason := _off_scale(kept[name].to_numpy(), scale, main, name in trusted):
            found[name] = reason
    return found


def _scale(values: FloatArray) -> _Scale:
    decimals = sum(np.abs(values - values.round(places)) > 1e-9 for places in range(3))
    decimals = np.where(values % 0.5 == 0, 0, decimals)  # people give half points
    return _Scale(values.min(), values.max(), int(decimals.max()), float(np.median(decimals)))


def _main_scale(scales: list[_Scale]) -> _Scale:
    """Return the commonest kind of scale. A tie goes to the smaller and rounder numbers."""
    kinds: dict[tuple[int, bool], list[_Scale]] = {}
    for scale in scales:
        slider = scale.low >= 0 and scale.decimals > 0  # other ratings stay within 1 by chance
        order = scale.order if slider else max(scale.order, 1)
        kinds.setdefault((order, scale.decimals > 0), []).append(scale)
    main = min(kinds, key=lambda kind: (kind[0] > 2, -len(kinds[kind]), kind[1], kind[0]))
    low, high, decimals, usual = zip(*kinds[main], strict=True)
    return _Scale(min(low), max(high), median_low(decimals), max(usual))


def _off_scale(values: FloatArray, scale: _Scale, main: _Scale, trusted: bool) -> str:
    """Return how `values`, which have `scale`, depart from the `main` scale, or ""."""
    count, ratio = len(values), scale.size / main.size
    often_beyond = count >= 10 and (np.abs(values) > main.size).mean() > 0.25
    most = 4 if trusted else 1.5 if often_beyond else 2.5
    least = 1 / 4 if count > MIN_RATED else 0  # a few ratings may all be low
    far = scale.order != main.order and not least <= ratio <= most
    # Counts, such as of replays, are often 0, which these common scales lack.
    from_one = main.low == 1 and main.high in (5, 7, 9)
    if far or (from_one and not trusted and count >= 10 and (values == 0).mean() >= 0.2):
        return (
            f"runs from {scale.low:g} to {scale.high:g}, "
            f"where the others run from {main.low:g} to {main.high:g}"
        )
    if not trusted and scale.usual_decimals > main.decimals + (count < 6):
        return "has more decimals than the others, as a measurement has"
    return ""


def _are_ranks(columns: Numbers) -> bool:
    """Return whether all columns hold the same numbers, as ranks do, or a lone one has few."""
    first, *others = (np.sort(values.to_numpy()) for values in columns.values())
    points = len(np.unique(first))
    if not others:
        return points <= 10
    return points > 1 and all(np.array_equal(first, other) for other in others)


def _patterns(columns: Numbers, trusted: Collection[str], keys: pd.DataFrame) -> dict[str, str]:
    """Return {name: reason} for columns that count something, or are fixed by file or listener."""
    if all(name in trusted for name in columns):
        return {}
    ranges = {name: np.ptp(values.to_numpy()) + 1 for name, values in columns.items()}
    points = float(np.clip(max(ranges.values()), FEWEST_POINTS, MOST_POINTS))
    groups = {
        name: {str(key): keys[key].reindex(values.index).to_numpy() for key in keys}
        for name, values in columns.items()
    }
    found = {}
    for name, values in columns.items():
        if name not in trusted and (reason := _counter(values.to_numpy(), groups[name], points)):
            found[name] = reason
    rest = {name: values.to_numpy() for name, values in columns.items() if name not in found}
    for key in map(str, keys):
        repeats = {name: _repeats(values, groups[name][key]) for name, values in rest.items()}
        same, pairs = np.sum([(0, 0), *repeats.values()], axis=0)
        for name, (own_same, own_pairs) in repeats.items():
            # Listeners who agree on the other words may well agree on this one.
            usual = max(1.5 / points, (same - own_same + 1) / (pairs - own_pairs + 2))
            fixed = own_same == own_pairs and usual**own_pairs < CHANCE
            if fixed and pairs > own_pairs and name not in trusted:
                found.setdefault(name, f"has one value for each {key}, where the others vary")
    return found


def _repeats(values: FloatArray, groups: FloatArray) -> tuple[int, int]:
    """Return (equal pairs, all pairs), counting pairs of successive values within a group."""
    order = np.argsort(groups, kind="stable")
    within = np.diff(groups[order]) == 0
    return int((within & (np.diff(values[order]) == 0)).sum()), int(within.sum())


def _counter(values: FloatArray, groups: Mapping[str, FloatArray], points: float) -> str:
    """Return why `values` are too regular for ratings on a scale of so many `points`, or ""."""
    distinct, counts = np.unique(values, return_counts=True)
    n, k = len(values), len(distinct)
    if k == 1:
        return "is the same in every row" if n > MIN_RATED else ""
    if n >= 10 and counts[-1] >= 0.8 * n:  # a rare word sits at the bottom of its scale instead
        return f"is {distinct[-1]:g} in nearly every row"

    steps = np.diff(values)
    moves = steps[steps != 0]
    step = np.median(moves)
    rounded = distinct[-1] == 100 or step >= 5  # as percentages are: 33, 67, 100
    slack = 1 if rounded else 0.02 * abs(step)
    regular = int((np.abs(moves - step) <= slack).sum())
    # Ratings that are sorted also rise by one, but not in runs of one length.
    runs = np.diff(np.flatnonzero(np.r_[1, steps, 1]))
    even = (np.abs(runs - np.median(runs)) <= rounded).mean() >= 0.75
    alike = bdtrc(regular - 1, len(moves), 1 / points) * points ** -float(n - len(runs))
    if step > 0 and even and regular >= 0.7 * len(moves) and alike < CHANCE:
        return "counts up, as a row or trial number does"

    if distinct[0] not in (0, 1) or (np.diff(distinct) != 1).any():
        return ""
    points = max(points, k)
    balanced = lgamma(n + 1) - k * lgamma(n / k + 1) - n * log(points)
    if counts.min() == counts.max() and exp(balanced) < CHANCE:
        return f"holds each number from {distinct[0]:g} to {distinct[-1]:g} equally often"
    for key, group in groups.items():
        sizes = np.unique(group, return_counts=True)[1]
        if sizes.max() == k and len(np.unique(group * (k + 1) + values)) == n:
            unrepeated = sum(lgamma(k + 1) - lgamma(k - size + 1) for size in sizes)
            if exp(unrepeated - n * log(points)) < CHANCE:
                return f"numbers the rows of each {key}"
    return ""
