"""The numbers that Deng, Pardo and Pappas released with their paper (MIT; see THIRD_PARTY.md)."""

import pandas as pd

from reproduce.effects.words import paper_settings
from reproduce.io.files import DATA
from reproduce.io.tabular import read_csv
from reproduce.terms import DATASET_KEYS, Scores, Tables


def published_scores() -> Scores:
    """Return the authors' similarities for Experiment 2, as {"effects": score table}.

    The columns are TRAJECTORY_KEYS, strength, similarity and setting. They released no similarities
    for Experiment 1: see `published_tables`.
    """
    effects = _read("effect_scores.csv")
    settings = {(each.effect, each.word): each.setting_id for each in paper_settings()}
    words = zip(effects["effect"], effects["descriptor"], strict=True)
    effects["setting"] = [settings[word] for word in words]
    return {"effects": effects}


def published_tables() -> Tables:
    """Return the authors' correlations for Experiment 1, as two tables with DATASET_KEYS.

    "descriptors" has a row for each model and word: descriptor, pearson, spearman and n.
    "profiles" has one for each model and instrument, with the columns of a fresh run's. Its
    `spearman` was not released, and is NaN.
    """
    descriptors = _read("descriptor_correlations.csv")
    instruments = _read("instrument_correlations.csv")
    for table in (descriptors, instruments):
        table.insert(2, "dataset", "ccmusic")
    # Every word is correlated over all instruments, and every instrument over all words.
    descriptors["n"] = instruments["instrument"].nunique()
    profiles = instruments[[*DATASET_KEYS, "group"]].assign(
        sound=instruments["group"] + "/" + instruments["instrument"],  # as `ccmusic` names it
        reference="",
        listener="",
        pearson=instruments["pearson"],
        spearman=float("nan"),
        n=descriptors["descriptor"].nunique(),
    )
    return {"descriptors": descriptors, "profiles": profiles}


def _read(name: str) -> pd.DataFrame:
    table = read_csv(DATA / "published" / name)
    table.insert(0, "origin", "published")
    table.insert(1, "protocol", "paper")
    return table
