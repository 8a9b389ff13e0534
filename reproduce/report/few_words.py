"""Which model follows which word: the terminal's answer to a run on a few words."""

import pandas as pd

from reproduce.metrics.effects import word_by_model
from reproduce.metrics.groups import split_by_run, where
from reproduce.report.formats import cell_text, drawing_order, model_name
from reproduce.terms import Tables

MAX_WORDS = 20  # counting a word once for each of its effects
MAX_MODELS = 8
NOTE = (
    "Each cell has the mean r, which is 1 if similarity to the word rises steadily with its "
    "effect, and on how many sources it rises. A dash is a word that the model lacks. Any effect "
    "may raise a similarity, so also read the pairing accuracy above."
)


def few_words(tables: Tables) -> dict[str, pd.DataFrame]:
    """Return a table of text, words by models, for each fresh protocol and under its title.

    There are none if the words or models are too many for a screen.
    """
    if "trajectories" not in tables:
        return {}
    found = {}
    fresh = word_by_model(where(tables["trajectories"], origin="fresh"))
    for (_, protocol), rows in split_by_run(fresh).items():
        values = zip(rows["mean_pearson"], rows["positive"], rows["n"], strict=True)
        cells = ["n/a" if pd.isna(r) else f"{r:z.2f}, {rising} of {n}" for r, rising, n in values]
        grid = rows.assign(cell=cells).pivot(
            index=["descriptor", "effect"], columns="model", values="cell"
        )
        if len(grid) > MAX_WORDS or grid.shape[1] > MAX_MODELS:
            continue
        grid = grid[drawing_order(grid.columns)].fillna("-").rename(columns=model_name)
        words = [f"{word} ({cell_text(effect, 'effect')})" for word, effect in grid.index]
        grid.insert(0, "Word", words, allow_duplicates=True)
        found[f"Which model follows which word? Under the {protocol} protocol"] = grid.reset_index(
            drop=True
        )
    return found
