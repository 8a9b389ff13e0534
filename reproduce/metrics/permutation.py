"""What the permutation tests share."""

from collections.abc import Iterator

import numpy as np

from reproduce.metrics.correlation import ROUNDING, Codes, Floats

SEED = 0
BATCHES, BATCH = 10, 1000  # 10,000 draws, in batches to bound the memory
MIN_UNITS = 10


def orders(random: np.random.Generator, n: int) -> Iterator[Codes]:
    """Batches of random orders of `n` things, one order in each row."""
    for _ in range(BATCHES):
        yield random.permuted(np.tile(np.arange(n), (BATCH, 1)), axis=1)


def p_value(gains: Floats) -> float:
    """One-sided, from each draw's statistic minus the observed one. Ties count against us."""
    return (1 + int(np.sum(gains >= -ROUNDING))) / (1 + len(gains))


def note(n: int, units: str) -> str:
    return "" if n >= MIN_UNITS else f"unreliable: fewer than {MIN_UNITS} {units}"
