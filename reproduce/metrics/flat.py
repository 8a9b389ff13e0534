"""The headline numbers as one flat mapping, for tools that compare runs."""

import pandas as pd

from reproduce.terms import DATASET_KEYS, MODEL_KEYS, TEXT_COLUMNS, Tables

# The tables that a run prints, in that order, with the labels of their rows.
HEADLINES = {
    "table1": MODEL_KEYS,
    "table2": [*MODEL_KEYS, "effect"],
    "pairing": [*MODEL_KEYS, "effect"],
    "word_blind": [*MODEL_KEYS, "variant"],
    "descriptor_summary": DATASET_KEYS,
    "profile_summary": [*DATASET_KEYS, "group"],
    "instrument_pairing": DATASET_KEYS,
    "suite": [*MODEL_KEYS, "version", "split", "task"],
}


def flat_metrics(tables: Tables) -> dict[str, float]:
    """Return each number in the HEADLINES of `tables`, except undefined ones.

    A key is the table's name, the row's labels and the column, joined by "/", as in
    "table1/fresh/paper/ms-clap/mean_pearson".
    """
    return {
        "/".join([name, *(row[label] for label in labels), str(column)]): value
        for name, labels in HEADLINES.items()
        for row in (tables[name].to_dict("records") if name in tables else ())
        for column, value in row.items()
        if column not in TEXT_COLUMNS and pd.notna(value)
    }
