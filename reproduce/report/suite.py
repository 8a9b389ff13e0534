"""The suite's table and the leaderboard as people read them."""

import pandas as pd

from reproduce.metrics.suite import by_model
from reproduce.report.formats import cell_text, heading, with_interval
from reproduce.terms import OVERALL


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
    for task in [name for name in models.columns if f"{name}_low" in models]:
        cells[heading(task)] = with_interval(models, task, f"{task}_low", f"{task}_high")
    cells[heading("coverage")] = [cell_text(share, "coverage") for share in models["coverage"]]
    return pd.DataFrame(cells)


def suite_display(suite: pd.DataFrame) -> pd.DataFrame:
    """Return the table `suite` as unescaped text, with a row for each model."""
    return suite_cells(by_model(suite))


def suite_key(suite: pd.DataFrame) -> str:
    """Return the sentences that explain the columns of the table `suite`, in any form."""
    version, split = suite[["version", "split"]].iloc[0]
    return (
        f"Fresh runs of suite version {version}, on its {split} split. Each value is how often a "
        "model pairs two words with two sounds as listeners did, with a 95% interval; chance is "
        "0.5. Words known is the share that it can embed: on the others it abstains."
    )
