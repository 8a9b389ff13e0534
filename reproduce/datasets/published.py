"""The figures that Deng, Pardo and Pappas released with their paper (MIT; see THIRD_PARTY.md)."""

import pandas as pd

from reproduce.datasets.words import paper_words
from reproduce.files import DATA
from reproduce.scores import Scores
from reproduce.tabular import read_csv


def published_scores() -> Scores:
    """Experiment 2 in full. Experiment 1 has no rows: see `published_tables`."""
    effects = _read("effect_scores.csv")
    settings = {(word.effect, word.descriptor): word.setting_id for word in paper_words()}
    words = zip(effects["effect"], effects["descriptor"], strict=True)
    effects["setting"] = [settings[word] for word in words]
    return Scores(effects=effects)


def published_tables() -> dict[str, pd.DataFrame]:
    """Experiment 1, for which we hold the authors' correlations but not their similarities."""
    descriptors = _read("descriptor_correlations.csv")
    profile_summary = _read("instrument_summary.csv")
    for table in (descriptors, profile_summary):
        table.insert(2, "dataset", "ccmusic")
    # Every word is correlated over all instruments, and every instrument has a correlation.
    descriptors["n"] = descriptors["model"].map(profile_summary.groupby("model")["n"].sum())
    profile_summary["n_undefined"] = 0
    return {"descriptors": descriptors, "profile_summary": profile_summary}


def _read(name: str) -> pd.DataFrame:
    table = read_csv(DATA / "published" / name)
    table.insert(0, "origin", "published")
    table.insert(1, "protocol", "paper")
    return table
