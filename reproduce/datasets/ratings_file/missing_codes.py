"""Find cells that stand for no rating: NA and its like, the user's codes, and forgotten codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reproduce.datasets.spreadsheets.sheet import caseless, parse_numbers

NO_RATING_TEXTS = {
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nil", "undefined", "missing"),
    *(".", "-", "--", "\u2013", "\u2014"),
}
FAR_RATIO, FAR_FROM, MAX_CODES = 4, 10, 3
NEGATIVE_CODES = {-1, -2, -7, -8, -9, -66, -77, -88, -97, -98, -99}
SHORT_SCALE = set(range(-3, 4))  # ratings on it may happen to go no lower than -1 or -2


def without_missing(text: "pd.Series[str]", codes: Sequence[str]) -> "pd.Series[str]":
    """Return `text` with "" for NA and its like, and for `codes`. The code -99 covers -99.0."""
    spellings = NO_RATING_TEXTS | set(map(caseless, codes))
    distinct = pd.Series(text.unique(), dtype=str)
    missing = distinct.map(lambda cell: caseless(cell) in spellings).astype(bool)
    if codes:
        numbers = parse_numbers(pd.Series([code.strip() for code in codes], dtype=str))
        missing |= parse_numbers(distinct).isin(numbers.dropna())
    return text.mask(text.isin(distinct[missing]), "")


def off_scale(ratings: ArrayLike, comparative: bool = False) -> list[float]:
    """Return the numbers among `ratings` that lie far off the scale of the others.

    They are the few that are many times the size of the rest, and usual codes that are the only
    negative numbers. `comparative` ratings are expected to have both signs.

    >>> off_scale([1, 5, -1, 3, 999])
    [-1.0, 999.0]
    """
    values = set(np.unique(ratings).astype(float).tolist())
    sizes, far = sorted({abs(value) for value in values}), set()
    for place in range(max(2, len(sizes) - MAX_CODES), len(sizes)):  # two sizes show a scale
        if sizes[place] > max(FAR_FROM, FAR_RATIO * sizes[place - 1]):
            far |= {value for value in values if abs(value) >= sizes[place]}
    negative = {value for value in values - far if value < 0}
    if negative <= NEGATIVE_CODES and not (comparative or values - far <= SHORT_SCALE):
        far |= negative
    return sorted(far)
