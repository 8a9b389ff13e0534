"""From suite folders to a leaderboard. Every number is computed again from their scores."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reproduce.checks.comparison import check_same_suite
from reproduce.datasets.suite import task_ratings
from reproduce.embedding.embedder import Track, no_progress
from reproduce.errors import InputError, UnavailableError, join_names
from reproduce.experiments.suite_tables import EXPLANATION, FIGURE, SECTION
from reproduce.io.files import digest
from reproduce.io.paths import shareable_name
from reproduce.metrics.groups import stacked
from reproduce.metrics.suite import by_model, model_table, standings, suite_draws
from reproduce.metrics.tables import compute_tables
from reproduce.models import is_tuned
from reproduce.report.leaderboard import FILES, Leaderboard, write_leaderboard
from reproduce.results.folder import StoredRun, write_with_manifest
from reproduce.results.scores import SAME_SCORE
from reproduce.run.yardsticks import yardsticks
from reproduce.terms import BASELINE, ON_SUITE_RATINGS, OVERALL, unflagged

LISTING = "leaderboard.json"


class _Entry(NamedTuple):
    """One model of one folder."""

    name: str
    folder: Path
    scores: pd.DataFrame
    facts: dict[str, str]  # from run.json


def make_leaderboard(
    folders: Sequence[Path], out: Path, labels: Sequence[str] = (), track: Track = no_progress
) -> Leaderboard:
    """Rank the models in the suite `folders`, and return the leaderboard written to `out`.

    Each of `labels` is OLD=NEW, and renames a model. `track` shows the baseline's progress. Raises
    InputError if a folder has no suite scores, or another version or split than the rest.
    """
    # A pattern such as runs/* also matches an earlier leaderboard in there.
    boards = [f for f in folders if (f / LISTING).exists() and not (f / "run.json").exists()]
    runs = [StoredRun(folder, ["suite"]) for folder in folders if folder not in boards]
    lacking = [str(run.folder) for run in runs if not run.record.suite]
    if lacking or all(run.scores["suite"].empty for run in runs):
        names = join_names(lacking or map(str, folders))
        raise InputError(f"No suite scores in {names}. `reproduce suite` writes them.")
    check_same_suite(runs)
    entries: list[_Entry] = []
    for run in runs:
        for name, rows in run.scores["suite"].groupby("model", sort=False):
            entry = _Entry(str(name), run.folder, rows, run.record.models.get(str(name), {}))
            if not any(_repeats(entry, other) for other in entries):
                entries.append(entry)
    labelled, ratings = _renamed(_labelled(entries), labels), cache(task_ratings)
    draws = {label: suite_draws(entry.scores, ratings) for label, entry in labelled.items()}
    barred = [m for m in labelled if labelled[m].facts.get("trained") == ON_SUITE_RATINGS]
    standing = standings(draws, entries[0].scores["version"].iloc[0], barred)
    ranked = standing.ranks
    suite = stacked(model_table(labelled[m].scores, draws[m]).assign(model=m) for m in ranked)
    table = by_model(suite).assign(
        self_reported=["self_reported" in labelled[label].facts for label in ranked],
        trained=[is_tuned(labelled[label].name) for label in ranked],
        split=suite["split"].iloc[0],
        version=suite["version"].iloc[0],
    )
    table.insert(0, "rank", pd.Series(list(ranked.values()), dtype="Int64"))
    if table[OVERALL].isna().all() and suite["task"].nunique() > 1:  # a number to choose by
        means = standing.means.set_index("model")[["estimate", "low", "high"]]
        table = table.join(means.set_axis(["mean", "mean_low", "mean_high"], axis=1), on="model")
    failed = {gap.what for run in runs for gap in run.record.not_run}
    not_run = sorted(failed - {entry.name for entry in entries})
    scores = stacked(labelled[label].scores.assign(model=label) for label in ranked)
    baseline = next((label for label in ranked if labelled[label].name == BASELINE), "")
    try:
        tables = compute_tables(EXPLANATION, {"suite": scores}, None)
        tables["yardsticks"] = yardsticks(scores, baseline, track)
    except UnavailableError as error:  # the ranks need only the scores
        tables = {}
        not_run.append(f"words, parts and yardsticks ({str(error).splitlines()[0]})")
    board = Leaderboard(table, suite, standing, tables, not_run, barred, SECTION, FIGURE)
    facts = {label: labelled[label].facts for label in ranked}
    write_with_manifest(out / LISTING, FILES, facts, partial(write_leaderboard, board))
    return board


def _repeats(entry: _Entry, other: _Entry) -> bool:
    """Return whether both are one model, as a baseline that is in every folder would be."""
    ours, theirs = (each.scores["similarity"] for each in (entry, other))
    alike = entry.name == other.name and len(ours) == len(theirs)
    return alike and np.allclose(ours, theirs, rtol=0, atol=SAME_SCORE)


def _labelled(entries: list[_Entry]) -> dict[str, _Entry]:
    """Return each entry by its name, with its folder's if others have that name too."""
    labelled: dict[str, _Entry] = {}
    for entry in entries:
        label, folder = entry.name, entry.folder.resolve()
        namesakes = [each.folder.resolve().name for each in entries if each.name == label]
        if namesakes.count(folder.name) > 1:
            label += f" ({shareable_name(os.path.relpath(folder), digest(str(folder)))})"
        elif len(namesakes) > 1:
            label += f" ({folder.name})"
        if labelled.setdefault(label, entry) is not entry:
            raise InputError(f"Two models would be called '{label}'. Rename {entry.folder}.")
    return labelled


def _renamed(entries: dict[str, _Entry], labels: Sequence[str]) -> dict[str, _Entry]:
    """Return `entries` under the names that `labels` give. A mark of training words stays."""
    names = {name: name for name in entries}
    for label in labels:
        # Either name may hold "=", so the longest old one that fits is meant.
        olds = [(old, name) for name in entries for old in (name, unflagged(name))]
        old, name = max(((o, n) for o, n in olds if label.startswith(f"{o}=")), default=("", ""))
        if not (old and (new := label[len(old) + 1 :].strip())):
            raise InputError(
                f"Give --label as OLD=NEW, not '{label}'. OLD is one of: {', '.join(entries)}."
            )
        mark = entries[name].name.removeprefix(unflagged(entries[name].name))
        names[name] = unflagged(new) + mark
    if len(set(names.values())) < len(names):
        raise InputError("Two models would have one name. Give each --label another.")
    return {names[name]: entry for name, entry in entries.items()}
