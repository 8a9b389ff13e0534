"""The suite's table and the leaderboard as people read them."""

from collections.abc import Iterable

import pandas as pd

from reproduce.report.formats import cell_text, heading, with_interval
from reproduce.terms import BASELINE, ON_TRAINING_WORDS, OVERALL, TASKS, TUNED


def suite_cells(models: pd.DataFrame) -> pd.DataFrame:
    """Return `by_model`'s table as unescaped text, with any `rank` and `self_reported` column."""
    cells = {}
    if "rank" in models:
        cells["Rank"] = [cell_text(rank, "rank") for rank in models["rank"]]
    reported = models.get("self_reported", [False] * len(models))
    cells["Model"] = [
        cell_text(model, "model") + (" (self-reported)" if is_reported else "")
        for model, is_reported in zip(models["model"], reported, strict=True)
    ]
    if models[OVERALL].notna().any():
        cells[heading(OVERALL)] = with_interval(models, OVERALL, "low", "high")
    for task in [task for task in TASKS if task in models]:
        cells[heading(task)] = with_interval(models, task, f"{task}_low", f"{task}_high")
    cells[heading("coverage")] = [cell_text(share, "coverage") for share in models["coverage"]]
    return pd.DataFrame(cells)


def suite_note(suite: pd.DataFrame) -> str:
    """Return the sentences that go under the table `suite`, in any form."""
    version, split = suite[["version", "split"]].iloc[0]
    note = (
        f"Fresh runs of suite version {version}, on its {split} split. Each value is how often a "
        "model pairs two words with two sounds as listeners did, with a 95% interval; chance is "
        "0.5. Words known is the share that it can embed: on the others it abstains."
    )
    if BASELINE in set(suite["model"]):
        note += f" {BASELINE} is a baseline of fixed features with a model-labelled lexicon."
    return note + tuned_note(suite["model"])


def tuned_note(models: Iterable[str]) -> str:
    """Return sentences, after a space, on any of `models` that were tuned. Else return ""."""
    names, note = set(models), ""
    if any(name.startswith(TUNED) for name in names):
        note += f" A name that starts with {TUNED} is a model trained on the suite's train split."
    if any(name.endswith(ON_TRAINING_WORDS) for name in names):
        note += " Its scores on training words overstate what it knows."
    return note
