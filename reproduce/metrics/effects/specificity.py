"""Does a word's own effect raise its similarity more than other words' effects do?"""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reproduce.metrics.correlation import Codes, Floats
from reproduce.metrics.effects.cross import EFFECT_KEYS, word_matrices
from reproduce.metrics.resampling import SEED, shuffle_note, shuffle_p_value

BATCHES, BATCH = 10, 1000  # 10,000 draws, in batches to bound the memory


def specificity(effects: pd.DataFrame, cross: pd.DataFrame) -> pd.DataFrame:
    """Return `own_advantage` for each model and effect: `score`, `p_value`, `n` settings, `note`.

    The two score tables are as `word_matrices` takes them.
    """
    rows = []
    for key, (similarity, own, _) in word_matrices(effects, cross):
        n = len(similarity)
        rows.append((*key, *own_advantage(similarity, own), n, shuffle_note(n, "settings")))
    return pd.DataFrame(rows, columns=[*EFFECT_KEYS, "score", "p_value", "n", "note"])


def own_advantage(similarity: Floats, own: Codes) -> tuple[float, float]:
    """Return how much more similar words are to their own setting than to others, and a p-value.

    `similarity` is (settings, words). `own` is the row of each word's setting, in rising order. The
    p-value is one-sided, from shuffling the settings. Both are NaN for a single setting.
    """
    n = len(similarity)
    if n < 2:
        return np.nan, np.nan
    sizes = np.bincount(own)
    at_own = similarity[own, np.arange(len(own))]
    at_others = (similarity.sum(axis=0) - at_own) / (n - 1)
    # Settings weigh the same, so one that raises every word gains as much as it costs the rest.
    score = np.mean(np.bincount(own, at_own - at_others) / sizes)

    lead = (similarity - at_own).ravel()
    gains = [lead[cells].mean(axis=1) for cells in _shuffles(tuple(sizes), BATCHES)]
    return float(score), shuffle_p_value(np.concatenate(gains))


@lru_cache(maxsize=4)  # they are the same for every model
def _shuffles(sizes: tuple[int, ...], batches: int) -> list[NDArray[np.int32]]:
    """Return batches of draws, as places in a flat (settings, words) matrix.

    `sizes` says how many words each setting has.
    """
    # Each draw takes one word of each setting. Single words can change places under the null
    # hypothesis; the means of large and small groups cannot, as they differ in variance.
    random = np.random.default_rng(SEED)
    first = np.cumsum(sizes) - sizes
    cells = []
    for _ in range(batches):
        order = random.permuted(np.tile(np.arange(len(sizes)), (BATCH, 1)), axis=1)
        words = first + random.integers(sizes, size=order.shape)
        cells.append((order * sum(sizes) + words).astype(np.int32))
    return cells
