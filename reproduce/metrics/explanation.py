"""Where a model is right and wrong on the suite: by word, by part of a task, and by pair of words.

All of it comes from the outcome of each pair of words, which the stored scores give.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from reproduce.metrics.groups import Floats, stacked
from reproduce.metrics.instruments import rated_grids, rated_rows
from reproduce.metrics.pairing import (
    TIE,
    mean_accuracy,
    pair_margins,
    pair_outcomes,
    rated_outcomes,
    share_of_pairs,
)
from reproduce.metrics.resampling import ALPHA, Draws, holm, summaries
from reproduce.metrics.suite import Ratings, beside_ratings, is_rated, setting_grid
from reproduce.terms import CHANCE

MANY_LISTENERS = 5  # a word with so many is well attested
MAX_CONFUSIONS = 3  # of a task
STRONG, WEAK, UNCLEAR = "strong", "weak", "unclear"
Facts = Callable[[str], pd.DataFrame]  # gives a task's `datasets.suite.word_facts`


class Outcomes(NamedTuple):
    """How one model did on each pair of one task's words. The arrays are (words, words)."""

    task: str
    words: pd.DataFrame  # the `word_facts` of each, and whether the model has it `covered`
    right: Floats
    pairs: Floats  # the weight of each pair, which is the most that `right` can be
    margins: Floats | None = None  # a rated task has none

    def among(self, words: Sequence[str]) -> Draws:
        """Return the accuracy on the pairs that `words` make with each other."""
        places = self.words.index.get_indexer(pd.Index(words))
        chosen = np.ix_(places, places)
        return share_of_pairs(self.right[chosen], self.pairs[chosen], words)

    def involving(self, words: Sequence[str]) -> Draws:
        """Return the accuracy on all pairs that `words` are in, counted once for each of them."""
        own, every = self.words.index.isin(words)[:, None], list(self.words.index)
        # Pairs across kinds may be easier, so a changing mix of kinds would only add noise.
        kinds = pd.factorize(self.words["kind"], use_na_sentinel=False)[0]
        draws = share_of_pairs(self.right * own, self.pairs * own, every, kinds)
        return replace(self.among(words), values=draws.values)  # it rests on their families


def outcomes(scores: pd.DataFrame, facts: Facts, ratings: Ratings | None) -> list[Outcomes]:
    """Return the outcomes of each task in one model's `scores`. Rated ones need `ratings`."""
    found = []
    for task, rows in scores.groupby(scores["task"].astype(str)):
        covered = (rows["similarity"] != 0).groupby(rows["descriptor"]).any()
        if not is_rated(rows):
            grid, own = setting_grid(rows)
            square, known = grid.to_numpy()[own], facts(str(task)).reindex(grid.columns)
            arrays = *pair_outcomes(square, own), pair_margins(square)
            found.append(Outcomes(str(task), known.assign(covered=covered), *arrays))
        elif ratings:
            rated = rated_rows(beside_ratings(rows, ratings(str(task))).assign(dataset=task))
            if rated.empty:  # `suite_draws` gives such a task no accuracy either
                continue
            named = rated["listener"].mask(rated["listener"] == "")
            known = pd.DataFrame({"listeners": named.groupby(rated["descriptor"]).nunique()})
            right, pairs = rated_outcomes(*(grid.to_numpy(float) for grid in rated_grids(rated)))
            found.append(Outcomes(str(task), known.assign(covered=covered), right, pairs))
    return found


def words(tasks: Sequence[Outcomes]) -> pd.DataFrame:
    """Return each word's `task`, `descriptor`, `accuracy`, `listeners` and `covered`."""
    return stacked(
        pd.DataFrame({"task": each.task, "descriptor": each.words.index}).assign(
            accuracy=pd.Series(each.right.sum(axis=1)) / each.pairs.sum(axis=1),
            listeners=pd.array(each.words["listeners"].to_numpy(float), "Int64"),
            covered=each.words["covered"].to_numpy(int),
        )
        for each in tasks
    )


def parts(tasks: Sequence[Outcomes]) -> pd.DataFrame:
    """Return the accuracy on each `part` of the effect `tasks`, with its interval and words.

    A task is divided twice. By listeners, a part has the pairs among its words. By kind of sound it
    has all their pairs, as an error that a whole kind shares would cancel within it.

    `p_holm` tests a part against the mean of the others of its division, corrected for all of the
    model's parts. The `verdict` is WEAK if it is lower, STRONG if it is higher and above chance,
    and otherwise UNCLEAR.
    """
    draws, gaps, counts = {}, {}, []
    for each in tasks:
        for groups, score in _divisions(each):
            own = {part: score(list(rows.index)) for part, rows in groups.items()}
            for part, rows in groups.items():
                others = mean_accuracy([own[other] for other in own if other != part])
                draws[each.task, part], gaps[each.task, part] = own[part], own[part] - others
                counts.append((len(rows), rows["covered"].sum()))
    if not draws:
        return pd.DataFrame()
    labels = ["task", "part"]
    table, gap = summaries(draws, labels), summaries(gaps, labels)
    table[["n", "covered"]] = counts
    table["p_holm"] = holm(gap["p_value"].to_numpy())
    sure = (table["p_holm"] < ALPHA) & (gap["note"] == "")
    sides = [sure & (gap["estimate"] > 0) & (table["low"] > CHANCE), sure & (gap["estimate"] < 0)]
    table["verdict"] = np.select(sides, [STRONG, WEAK], UNCLEAR)
    table = table.rename(columns={"estimate": "accuracy"})
    return table[[*labels, "accuracy", "low", "high", "n", "covered", "p_holm", "verdict", "note"]]


def _divisions(task: Outcomes) -> Iterator[tuple[dict[str, pd.DataFrame], Callable[..., Draws]]]:
    """Yield each division of an effect `task` that has several parts, and how to score a part."""
    if task.margins is None:
        return
    many = {True: f"words with {MANY_LISTENERS} or more listeners"}
    many[False] = f"words with under {MANY_LISTENERS} listeners"
    attested = (task.words["listeners"].dropna() >= MANY_LISTENERS).map(many)
    for labels, score in ((attested, task.among), (task.words["kind"], task.involving)):
        groups = {str(part): rows for part, rows in task.words.groupby(labels) if len(rows) > 1}
        if len(groups) > 1:
            yield groups, score


def confusions(tasks: Sequence[Outcomes]) -> pd.DataFrame:
    """Return the pairs that are most wrong in each effect `task`, as the WordSettings of each word.

    Both words are well attested and covered, no word is in two pairs, and `place` 0 is the worst.
    """
    rows = []
    for each in tasks:
        if each.margins is None:
            continue
        usable = ((each.words["listeners"] >= MANY_LISTENERS) & each.words["covered"]).to_numpy()
        margins = each.margins * each.pairs * np.outer(usable, usable)
        for place in range(MAX_CONFUSIONS):
            if margins.min() < -TIE:
                pair = list(np.unravel_index(margins.argmin(), margins.shape))
                rows.append((each.task, place, *each.words["heard"].iloc[pair]))
                margins[pair] = margins[:, pair] = 0
    return pd.DataFrame(rows, columns=["task", "place", "first", "second"])


def changes(base: pd.DataFrame, new: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return the `task`, `key` and `change` of each accuracy that differs, largest first.

    `base` and `new` are tables of `words` or of `parts`, and `key` names a row within its task.
    A row that neither model covers is left out, as only its partners can have moved it.
    """
    keys = ["task", key]
    columns = [*keys, "accuracy", "covered"]
    before, after = (table.reindex(columns=columns).set_index(keys) for table in (base, new))
    change = (after["accuracy"] - before["accuracy"]).astype(float).round(2)
    change = change[after["covered"] + before["covered"] > 0]
    moved = change[change.abs() > 0].sort_values(key=abs, ascending=False, kind="stable")
    return moved.reset_index(name="change")
