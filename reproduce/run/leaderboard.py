"""From suite folders to a leaderboard. Every number is computed again from their scores."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reproduce.checks.matching import check_same_suite, read_stored_run
from reproduce.datasets.rated.semantic_fm import semantic_fm_ratings
from reproduce.errors import InputError, join_names
from reproduce.metrics.leaderboard import by_model, ranks
from reproduce.metrics.stats.groups import stacked
from reproduce.metrics.suite import model_table, suite_draws
from reproduce.report.leaderboard import FILES, Leaderboard, write_leaderboard
from reproduce.results.listed import write_listed
from reproduce.results.scores import SAME_SCORE


class _Entry(NamedTuple):
    """One model of one folder."""

    name: str
    folder: Path
    scores: pd.DataFrame
    facts: dict[str, str]  # from run.json


def make_leaderboard(folders: Sequence[Path], out: Path) -> Leaderboard:
    """Rank the models in the suite `folders`, and return the leaderboard written to `out`.

    Raises InputError if a folder has no suite scores, or another version or split than the rest.
    """
    runs = [read_stored_run(folder, ["suite"]) for folder in folders]
    if empty := [str(run.folder) for run in runs if run.scores["suite"].empty]:
        raise InputError(f"No suite scores in {join_names(empty)}. `reproduce suite` writes them.")
    check_same_suite(runs)
    entries: list[_Entry] = []
    for run in runs:
        for name, rows in run.scores["suite"].groupby("model", sort=False):
            entry = _Entry(str(name), run.folder, rows, run.record.models.get(str(name), {}))
            if not any(_repeats(entry, other) for other in entries):
                entries.append(entry)
    labelled, ratings = _labelled(entries), cache(semantic_fm_ratings)
    draws = {label: suite_draws(entry.scores, ratings) for label, entry in labelled.items()}
    ranked = ranks(draws)
    suite = stacked(model_table(labelled[m].scores, draws[m]).assign(model=m) for m in ranked)
    table = by_model(suite).assign(
        self_reported=["self_reported" in labelled[label].facts for label in ranked],
        split=suite["split"].iloc[0],
        version=suite["version"].iloc[0],
    )
    table.insert(0, "rank", pd.Series(list(ranked.values()), dtype="Int64"))
    failed = {gap.what for run in runs for gap in run.record.not_run}
    board = Leaderboard(table, suite, sorted(failed - {entry.name for entry in entries}))
    facts = {label: labelled[label].facts for label in ranked}
    write_listed(out / "leaderboard.json", FILES, facts, partial(write_leaderboard, board))
    return board


def _repeats(entry: _Entry, other: _Entry) -> bool:
    """Return whether both are one model, as a baseline that is in every folder would be."""
    ours, theirs = (each.scores["similarity"] for each in (entry, other))
    alike = entry.name == other.name and len(ours) == len(theirs)
    return alike and np.allclose(ours, theirs, rtol=0, atol=SAME_SCORE)


def _labelled(entries: list[_Entry]) -> dict[str, _Entry]:
    """Return each entry by its name, with the end of its folder's path if others share the name."""
    labelled: dict[str, _Entry] = {}
    for entry in entries:
        label, path = entry.name, entry.folder.resolve().parts
        others = [e.folder.resolve().parts for e in entries if e.name == label and e is not entry]
        if others:
            # The last part that tells it apart, as results get shared and a path can name a user.
            ends = (path[-n:] for n in range(1, len(path) + 1))
            end = next(end for end in ends if all(each[-len(end) :] != end for each in others))
            label += f" ({'/'.join(end)})"
        if labelled.setdefault(label, entry) is not entry:
            raise InputError(f"Two models would be called '{label}'. Rename {entry.folder}.")
    return labelled
