"""What a reader must know of a table's rows, alike under it in every form."""

from collections.abc import Iterable

import pandas as pd

from reproduce.terms import BASELINE, TUNED, unflagged

PAPER = "Deng, Pardo and Pappas (ISMIR 2026)"
PAPER_TITLE = "Do Joint Language-Audio Embeddings Encode Perceptual Timbre Semantics?"
PAPER_URL = "https://arxiv.org/abs/2510.14249"


def model_notes(models: Iterable[str]) -> list[str]:
    """Return sentences on those of `models` that are the baseline, or were tuned."""
    names, notes = set(models), []
    if BASELINE in names:
        notes.append(
            f"{BASELINE} is a baseline of fixed features. Its lexicon is model-labelled: a "
            "language model wrote it, and it is fitted to no data."
        )
    if any(name.startswith(TUNED) for name in names):
        notes.append(
            f"A name that starts with {TUNED} is a model trained on the suite's train split."
        )
    if any(unflagged(name) != name for name in names):
        notes.append("Its scores on training words or sounds overstate what it knows.")
    return notes


def row_notes(table: pd.DataFrame) -> list[str]:
    """Return sentences on where the rows of the result `table` come from, and on their models."""
    origins, notes = set(table["origin"]), []
    if "published" in origins:
        ours = "; the intervals are a re-analysis, and not theirs" if "low" in table else ""
        notes.append(f"Published rows come from the scores of {PAPER}{ours}.")
    if len(origins) > 1 and "dataset" not in table:
        notes.append("Fresh rows are on other audio, so the two cannot be compared directly.")
    return notes + model_notes([*table.get("model", ()), *table.get("models", ())])
