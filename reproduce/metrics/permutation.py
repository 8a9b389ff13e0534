"""What the permutation tests share."""

import numpy as np

from reproduce.metrics.correlation import ROUNDING, Floats

SEED = 0
MIN_UNITS = 10


def p_value(gains: Floats) -> float:
    """One-sided, from each draw's statistic minus the observed one. Ties count against us."""
    return (1 + int(np.sum(gains >= -ROUNDING))) / (1 + len(gains))


def note(n: int, units: str) -> str:
    return "" if n >= MIN_UNITS else f"unreliable: fewer than {MIN_UNITS} {units}"
