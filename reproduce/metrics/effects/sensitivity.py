"""How Table 1 changes under other choices that the authors could have made."""

import pandas as pd

from reproduce.metrics.correlation import correlate
from reproduce.metrics.effects.registry import METRICS
from reproduce.metrics.effects.summary import model_summary
from reproduce.metrics.groups import as_models
from reproduce.terms import MODEL_KEYS, TRAJECTORY_KEYS


def sensitivity(effects: pd.DataFrame, trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return Table 1's metrics for each model and `analysis`, from the scores and trajectories.

    Besides "main", an analysis leaves out one source, fits through strength 0 as well, or gives
    each setting the same weight.
    """
    analyses = {"main": model_summary(trajectories)}
    for source in sorted(set(trajectories["source"])):
        left_out = trajectories["source"] == source
        runs = trajectories.loc[left_out, MODEL_KEYS].drop_duplicates()
        rest = trajectories[~left_out].merge(runs, on=MODEL_KEYS)
        if not rest.empty:
            analyses[f"without {source}"] = model_summary(rest)

    fits = correlate(effects, TRAJECTORY_KEYS, "strength", "similarity")
    fits = fits.merge(trajectories[[*TRAJECTORY_KEYS, "final_delta"]], on=TRAJECTORY_KEYS)
    analyses["with the zero point"] = model_summary(fits)

    # Averaging a setting's words avoids choosing one of them.
    settings = as_models(["setting"], model_summary, trajectories)
    analyses["each setting once"] = settings.groupby(MODEL_KEYS)[list(METRICS)].mean().reset_index()

    table = pd.concat([rows.assign(analysis=name) for name, rows in analyses.items()])
    return table[[*MODEL_KEYS, "analysis", *METRICS]]
