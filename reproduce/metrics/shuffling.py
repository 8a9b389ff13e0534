"""Experiment 1 against chance: each sound's ratings are paired with another's similarities."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from reproduce.metrics.groups import Codes, Floats
from reproduce.metrics.instruments import CONTROL_KEYS, descriptors
from reproduce.metrics.resampling import SEED, shuffle_note, shuffle_p_value

VALUES = ["mean_pearson", "null_low", "null_high", "p_value", "n", "note"]
BATCHES, BATCH = 40, 50  # 2,000 draws
CELLS_AT_ONCE = 100_000  # draws times ratings: few enough to stay in the processor's cache


def shuffled(instruments: pd.DataFrame) -> pd.DataFrame:
    """Test each model's mean r on each data set in the scores `instruments` by shuffling sounds.

    The columns are CONTROL_KEYS and VALUES. 95% of shuffles lie from `null_low` to `null_high`,
    `p_value` is one-sided, and `n` counts the sounds that can change places.
    """
    rows = [(*key, *_test(ratings)) for key, ratings in instruments.groupby(CONTROL_KEYS)]
    return pd.DataFrame(rows, columns=[*CONTROL_KEYS, *VALUES])


def _test(ratings: pd.DataFrame) -> tuple[float, float, float, float, int, str]:
    """Return VALUES for one model's scores on one data set."""
    words = descriptors(ratings).dropna(subset="pearson")
    if words.empty:
        return np.nan, np.nan, np.nan, np.nan, 0, shuffle_note(0, "exchangeable sounds")
    rows = ratings[ratings["descriptor"].isin(words["descriptor"])]
    rows = rows.sort_values(["descriptor", "listener", "sound", "reference", "rating"])
    # Rated sounds get the first numbers, listener by listener.
    sounds = rows.sort_values(["listener", "sound"]).drop_duplicates("sound")
    references = _references(rows)
    names = pd.Index([*sounds["sound"], *sorted(set(references) - set(sounds["sound"]))])
    sound, reference = (names.get_indexer(pd.Index(each)) for each in (rows["sound"], references))
    word = pd.factorize(rows["descriptor"])[0]
    similarity, roots = _undo_differences(sound, reference, word, rows["similarity"].tolist())

    alike = defaultdict(list)
    for number, root in enumerate(roots[: len(sounds)]):
        alike[root.tobytes()].append(number)
    blocks = [np.array(block) for block in alike.values() if len(block) > 1]

    rating = rows["rating"].to_numpy(float)
    counts = np.bincount(word)
    starts = np.cumsum(counts) - counts
    rating = rating - (np.bincount(word, rating) / counts)[word]
    rating /= np.sqrt(np.bincount(word, rating**2))[word]

    own_cells, reference_cells = (each * len(counts) + word for each in (sound, reference))

    def mean_pearson(orders: Codes) -> Floats:
        heard = similarity[orders].reshape(len(orders), -1)
        change = heard.take(own_cells, axis=1)
        change -= heard.take(reference_cells, axis=1)
        change -= np.repeat(np.add.reduceat(change, starts, axis=1) / counts, counts, axis=1)
        length = np.sqrt(np.add.reduceat(change**2, starts, axis=1))
        r = np.add.reduceat(change * rating, starts, axis=1) / np.where(length > 0, length, 1)
        return np.asarray(r.mean(axis=1), dtype=float)

    random = np.random.default_rng(SEED)
    listener = pd.factorize(sounds["listener"])[0]
    draws = (_orders(random, blocks, listener, len(names)) for _ in range(BATCHES))
    pieces = min(BATCH, math.ceil(BATCH * len(rows) / CELLS_AT_ONCE))
    in_pieces = (piece for orders in draws for piece in np.array_split(orders, pieces))
    null = np.concatenate([mean_pearson(orders) for orders in in_pieces])
    observed = float(words["pearson"].mean())
    low, high = np.quantile(null, [0.025, 0.975])
    n = sum(map(len, blocks))
    note = shuffle_note(n, "exchangeable sounds")
    return observed, low, high, shuffle_p_value(null - observed), n, note


def _references(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's reference, or "" if its pair shares no sound with another pair.

    Such a pair is shuffled whole, like a sound that was rated on its own.
    """
    pairs = rows[["sound", "reference"]].drop_duplicates()
    uses = pd.concat([pairs["sound"], pairs["reference"]]).value_counts()
    alone = (rows["sound"].map(uses) == 1) & (rows["reference"].map(uses) == 1)
    return rows["reference"].mask(alone, "")


def _undo_differences(
    sound: Codes, reference: Codes, word: Codes, differences: list[float]
) -> tuple[Floats, Codes]:
    """Recover each sound's similarity from the `differences` between sounds and references.

    Comparisons link sounds into families, each with one sound as its root. Return two arrays of
    (sounds, words): the similarity minus the root's, and the root's number (-1 if unrated).
    """
    links = defaultdict(list)
    for one, other, column, change in zip(sound, reference, word, differences, strict=True):
        links[other, column].append((one, change))
        links[one, column].append((other, -change))
    shape = (max(sound.max(), reference.max()) + 1, word.max() + 1)
    similarity, roots = np.zeros(shape), np.full(shape, -1, dtype=np.intp)
    for root, column in sorted(links, reverse=True):
        if roots[root, column] >= 0:
            continue
        roots[root, column], reached = root, [root]
        for known in reached:
            for linked, change in links[known, column]:
                if roots[linked, column] < 0:
                    roots[linked, column] = root
                    similarity[linked, column] = similarity[known, column] + change
                    reached.append(linked)
    return similarity, roots


def _orders(random: np.random.Generator, blocks: list[Codes], listener: Codes, n: int) -> Codes:
    """Return BATCH orders of `n` sounds, in which sounds change places only within a block.

    One listener's sounds move together, in all blocks alike.
    """
    turns = random.permuted(np.tile(np.arange(listener.max() + 1), (BATCH, 1)), axis=1)
    keys = turns[:, listener] + random.random((BATCH, len(listener)))
    orders = np.tile(np.arange(n), (BATCH, 1))
    for block in blocks:
        orders[:, block] = block[np.argsort(keys[:, block], axis=1)]
    return orders
