"""Every table of Experiment 1, from its scores. docs/metrics.md describes their columns."""

import pandas as pd

from reproduce.metrics.groups import by_group, published_first, stacked, where
from reproduce.metrics.instruments import summary
from reproduce.metrics.instruments.by_word import tables_by_word
from reproduce.metrics.instruments.intervals import instrument_intervals, instrument_pairing
from reproduce.metrics.instruments.shuffling import shuffled
from reproduce.metrics.uncertainty import instrument_differences
from reproduce.metrics.variants import instrument_variant_tables
from reproduce.terms import DATASET_KEYS, Scores, Tables

NAMES = (
    *("descriptors", "profiles", "descriptor_summary", "profile_summary"),
    *("instrument_pairing", "instrument_intervals", "instrument_differences"),
    *("shuffled", "instrument_prompts", "instrument_axes", "crop_noise"),
)


def summarise(scores: Scores, published: Tables) -> Tables:
    """Return descriptors, profiles, their two summaries and instrument_pairing, if they have rows.

    `published` has the authors' rows, for which there are no scores. They join their table before
    anything is derived from it, so that published and fresh rows are summarised by the same code.
    """
    tables = dict(published)

    def add(name: str, table: pd.DataFrame) -> None:
        tables[name] = pd.concat([tables[name], table]) if name in tables else table

    if "instruments" in scores:
        add("descriptors", summary.descriptors(scores["instruments"]))
        add("profiles", summary.profiles(scores["instruments"]))
        add("profile_summary", summary.profile_summary(tables["profiles"]))
        paired = by_group(scores["instruments"], DATASET_KEYS, instrument_pairing)
        tables |= {} if paired.empty else {"instrument_pairing": paired}
    if "descriptors" in tables:
        add("descriptor_summary", summary.descriptor_summary(tables["descriptors"]))
    return {name: published_first(table) for name, table in tables.items()}


def examine(scores: Scores, tables: Tables) -> Tables:
    """Return the other tables of NAMES that `scores` allow. `tables` is what `summarise` gave."""
    words = tables.get("descriptors")
    found = {} if words is None else tables_by_word(where(words, origin="published"))
    if "instruments" not in scores:
        return found
    rows = scores["instruments"]
    controls = {"shuffled": shuffled(rows)}
    if "instrument_variants" in scores:
        controls |= instrument_variant_tables(scores["instrument_variants"], tables)
    fresh = {
        "instrument_intervals": by_group(rows, DATASET_KEYS, instrument_intervals),
        "instrument_differences": instrument_differences(rows),
    }
    found = {name: stacked([found.get(name, table[:0]), table]) for name, table in fresh.items()}
    return found | {name: published_first(table, by_model=True) for name, table in controls.items()}
