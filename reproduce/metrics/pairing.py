"""Pairing accuracy: given two words and two sounds, does a model pair them as listeners did?

Whatever a model adds to all of one word's similarities, or to all of one sound's, cancels. So
chance is 0.5, however well it hears that an effect is present. docs/suite.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np
import scipy  # loads its modules on first use
from numpy.typing import ArrayLike

from reproduce.metrics.groups import Codes, Floats
from reproduce.metrics.resampling import Draws, named_weights, unreliable_note, weights
from reproduce.terms import word_families

TIE = 1e-12  # a margin within this of zero counts a half
MAX_UNITS = 64  # more listeners or sounds are drawn in this many groups, to bound the work
WORD_PAIRS_AT_ONCE = 128  # enough for a fast matrix product, and few enough to bound the memory


def pairing_accuracy(similarity: ArrayLike, settings: Sequence[object] | None = None) -> float:
    """Return how often two words are paired with their own two sounds, where chance is 0.5.

    With S for `similarity`, the words u and v are paired rightly if::

        S[u, u] + S[v, v] > S[u, v] + S[v, u]

    A tie counts a half. The accuracy is the mean over all pairs of words.

    Parameters
    ----------
    similarity : array of shape (words, words)
        ``similarity[u, v]`` compares the text of word u with the sound of word v.
    settings : sequence of labels, optional
        One for each word. Words with equal labels have the same sound, and are no pair.

    Returns
    -------
    float
        From 0 to 1. It is the suite's score on an effect's task.

    Raises
    ------
    ValueError
        If `similarity` is not square and finite, `settings` has another length, or no pair is left.

    Examples
    --------
    The second and third words are swapped, so two of the three pairs are right:

    >>> similarity = [[0.9, 0.1, 0.2], [0.1, 0.3, 0.6], [0.2, 0.7, 0.4]]
    >>> round(pairing_accuracy(similarity), 3)
    0.667
    >>> pairing_accuracy(similarity, settings=["hall", "room", "room"])
    1.0
    """
    table = np.asarray(similarity, float)
    if table.ndim != 2 or len(table) != table.shape[1] or not np.isfinite(table).all():
        raise ValueError(f"similarity must be square and finite, and has the shape {table.shape}.")
    labels = np.arange(len(table)) if settings is None else np.asarray(settings)
    if labels.shape != (len(table),):
        raise ValueError(f"settings must have one label for each of the {len(table)} words.")
    right, pairs = pair_outcomes(table, labels)
    if not pairs.any():
        raise ValueError("There is no pair: give two words with different settings.")
    return float(right.sum() / pairs.sum())


def setting_pairing(similarity: Floats, own: Codes, words: Sequence[str]) -> Draws:
    """Return the `pairing_accuracy` of `words` with their own settings, in each bootstrap draw.

    `similarity` is (settings, words), and `own` is the row of each word's setting. Two words that
    share a setting are no pair. Word families are drawn.
    """
    draws = share_of_pairs(*pair_outcomes(similarity[own], own), words)
    return replace(draws, note=unreliable_note(len(set(own)), "distinct settings") or draws.note)


def pair_outcomes(similarity: Floats, settings: Codes) -> tuple[Floats, Floats]:
    """Return two (words, words) arrays: 1 where two words are paired rightly, and 1 for each pair.

    The arguments are those of `pairing_accuracy`. Transposing `similarity` changes nothing.
    """
    margin = pair_margins(similarity)
    pairs = (settings[:, None] != settings).astype(float)
    return pairs * np.where(np.abs(margin) <= TIE, 0.5, margin > 0), pairs


def pair_margins(similarity: Floats) -> Floats:
    """Return (words, words): by how much the square `similarity` favours the right pairing."""
    lead = np.diag(similarity)[:, None] - similarity
    return np.asarray(lead + lead.T)


def rated_outcomes(ratings: Floats, similarity: Floats) -> tuple[Floats, Floats]:
    """Return `pair_outcomes` for the arrays of `rating_pairing`, weighed as in its formula."""
    agreed, total = np.zeros((2, ratings.shape[1], ratings.shape[1]))
    for u, v in combinations(range(ratings.shape[1]), 2):
        rated = ~np.isnan(ratings[:, u] + ratings[:, v])
        human, model = (each[rated, u] - each[rated, v] for each in (ratings, similarity))
        one_unit = np.zeros(len(human), int)
        agreed[u, v] = agreed[v, u] = _signed_gaps(human, model, one_unit, 1).item()
        total[u, v] = total[v, u] = _signed_gaps(human, human, one_unit, 1).item()
    return (total + agreed) / 2, total


def share_of_pairs(
    right: Floats, pairs: Floats, words: Sequence[str], strata: Codes | None = None
) -> Draws:
    """Return the share of `pairs` that are `right`, in each draw of the families of `words`.

    `strata` may number each word's group. Every group then keeps its total weight in every draw.
    """
    drawn, n = _word_weights(words)
    if strata is not None:
        totals = drawn @ np.eye(strata.max() + 1)[strata]
        drawn = drawn * (totals[0] / np.maximum(totals, 1))[:, strata]
    # In a draw, the pair (u, v) counts drawn[u] * drawn[v] times.
    counted, total = (((drawn @ each) * drawn).sum(axis=1) for each in (right, pairs))
    return _ratio(counted, total, n, unreliable_note(n, "word families"))


def rating_pairing(
    ratings: Floats, similarity: Floats, words: Sequence[str], units: Codes
) -> Draws:
    """Return the pairing accuracy of `similarity` against `ratings`, in each draw.

    Both are (rows, words), with NaN for a missing rating. Two rows and two words are paired rightly
    if `similarity` orders them as `ratings` do, and weigh as much as the ratings differ: see
    `_signed_sum`. The bootstrap draws word families and `units`: each row's listener or sound,
    numbered from 0.
    """
    n_units = min(int(units.max()) + 1, MAX_UNITS)
    drawn, n = _word_weights(words)
    agreed = _signed_sum(ratings, similarity, drawn, units % MAX_UNITS)
    total = _all_gaps(np.asarray(ratings, float).tobytes(), tuple(words), tuple(units % MAX_UNITS))
    note = unreliable_note(n, "word families") or unreliable_note(n_units, "listeners or sounds")
    return _ratio((total + agreed) / 2, total, min(n, n_units), note)


def mean_accuracy(parts: Sequence[Draws]) -> Draws:
    """Return the mean of the accuracies `parts` in each draw."""
    note = next((part.note for part in parts if part.note), "")
    n = np.min([part.n for part in parts], axis=0)
    return Draws(np.mean([part.values for part in parts], axis=0), n, note)


@lru_cache(maxsize=2)  # it is the same for every model
def _all_gaps(ratings: bytes, words: tuple[str, ...], units: tuple[int, ...]) -> Floats:
    """Return the most that `_signed_sum` can give: the sum of |h|, or of h * sign(h)."""
    table = np.frombuffer(ratings).reshape(len(units), len(words))
    return _signed_sum(table, table, _word_weights(words)[0], np.array(units))


def _signed_sum(ratings: Floats, order: Floats, drawn: Floats, units: Codes) -> Floats:
    """Return the sum of h * sign(m) in each draw, over all pairs of rows and pairs of words.

    For rows a, b and words u, v, h is (ratings[a, u] - ratings[a, v]) - (ratings[b, u] -
    ratings[b, v]), and m is the same of `order`.
    `drawn` has the weights of the words, and `units` is each row's listener or sound.
    """
    n_units = int(units.max()) + 1
    first, second = np.triu_indices(n_units)
    unit_pairs = weights(n_units).T[first] * weights(n_units).T[second]

    def by_unit_pair(u: int, v: int) -> Floats:
        rated = ~np.isnan(ratings[:, u] + ratings[:, v])
        human, model = (each[rated, u] - each[rated, v] for each in (ratings, order))
        table = _signed_gaps(human, model, units[rated], n_units)
        return np.asarray(table[first, second] + table[second, first] * (first != second))

    word_pairs = np.column_stack(np.triu_indices(ratings.shape[1], 1))
    total = np.zeros(len(drawn))
    for start in range(0, len(word_pairs), WORD_PAIRS_AT_ONCE):
        pairs = word_pairs[start : start + WORD_PAIRS_AT_ONCE]
        sums = np.array([by_unit_pair(u, v) for u, v in pairs]) @ unit_pairs
        total += np.einsum("pd,pd,pd->d", sums, drawn.T[pairs[:, 0]], drawn.T[pairs[:, 1]])
    return total


def _signed_gaps(values: Floats, order: Floats, units: Codes, n_units: int) -> Floats:
    """Return [i, j]: the sum of values[a] * sign(order[a] - order[b]), over a in i and b in j.

    `units` has each row's unit. Added to [j, i], this is the sum of (values[a] - values[b]) * sign,
    which sorting finds without a visit to each pair of rows.
    """
    rising, rows = np.argsort(order), np.arange(len(order))
    values, order, units = values[rising], order[rising], units[rising]
    # passed[k, j]: how many of the k lowest rows are of unit j.
    passed = np.zeros((len(order) + 1, n_units), np.int32)
    passed[rows + 1, units] = 1
    np.cumsum(passed, axis=0, out=passed)
    # A row has passed[lower] rows below it, and passed[-1] - passed[upper] above it.
    lower = np.searchsorted(order, order - TIE, "left")
    upper = np.searchsorted(order, order + TIE, "right")
    signs = passed[lower] + passed[upper] - passed[-1]
    by_unit = scipy.sparse.csc_array(
        (values, units, np.arange(len(order) + 1)), (n_units, len(order))
    )
    return np.asarray(by_unit @ signs)


def _word_weights(words: Sequence[str]) -> tuple[Floats, int]:
    """Return how often each draw takes each word, with its family, and the number of families."""
    families = [word_families(word)[0] for word in words]
    return named_weights(families), len(set(families))


def _ratio(counted: Floats, total: Floats, n: int, note: str) -> Draws:
    accuracy = counted / np.where(total > TIE, total, np.nan)
    return Draws(np.clip(accuracy, 0, 1)[:, None], np.array([n]), note)
