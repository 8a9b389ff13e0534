"""The suite's pairing accuracy on any rated set, to be read beside mean r."""

import numpy as np
import pandas as pd

from reproduce.metrics.instruments.intervals import drawn_unit, rated_rows
from reproduce.metrics.stats.pairing import rating_pairing
from reproduce.metrics.stats.resampling import Draws

MAX_WORDS = 100  # the work grows with their square
_ROW = ["listener", "sound", "reference"]


def instrument_pairing(instruments: pd.DataFrame) -> pd.DataFrame:
    """Return `accuracy`, its 95% interval, `n` and `note` for one model's scores on one data set.

    There is no row if `rated_draws` gives none.
    """
    draws = rated_draws(instruments)
    table = draws.summary().rename(columns={"estimate": "accuracy"}) if draws else pd.DataFrame()
    return table.reindex(columns=["accuracy", "low", "high", "n", "note"])


def rated_draws(instruments: pd.DataFrame) -> Draws | None:
    """Return draws of the accuracy, over words and listeners or else sounds.

    Return None unless there are 2 to MAX_WORDS words, and two sounds that are rated on two of them.
    """
    rows = rated_rows(instruments)
    if not 2 <= rows["descriptor"].nunique() <= MAX_WORDS:
        return None
    table = rows.pivot_table(["rating", "similarity"], _ROW, "descriptor")
    ratings, similarity = (table.xs(name, axis=1) for name in ("rating", "similarity"))
    units = pd.factorize(table.index.get_level_values(drawn_unit(rows)), sort=True)[0]
    draws = rating_pairing(
        np.asarray(ratings, float),
        np.asarray(similarity, float),
        sorted(set(rows.descriptor)),
        units,
    )
    return None if np.isnan(draws.values[0, 0]) else draws
