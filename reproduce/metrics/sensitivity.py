"""Table 1 again, under other choices that the authors could have made."""

import pandas as pd

from reproduce.metrics.correlation import correlate
from reproduce.metrics.effects import MEASURED, RUN, TRAJECTORY, model_summary
from reproduce.metrics.variants import for_each


def sensitivity(effects: pd.DataFrame, trajectories: pd.DataFrame) -> pd.DataFrame:
    """One row for each run and analysis."""
    analyses = {"main": model_summary(trajectories)}
    for source in sorted(set(trajectories["source"])):
        left_out = trajectories["source"] == source
        runs = trajectories.loc[left_out, RUN].drop_duplicates()
        rest = trajectories[~left_out].merge(runs, on=RUN)
        if not rest.empty:
            analyses[f"without {source}"] = model_summary(rest)

    fits = correlate(effects, TRAJECTORY, "strength", "similarity")
    fits = fits.merge(trajectories[[*TRAJECTORY, "final_delta"]], on=TRAJECTORY)
    analyses["with the zero point"] = model_summary(fits)

    # Averaging a setting's words avoids choosing one of them.
    settings = for_each(["setting"], model_summary, trajectories)
    analyses["each setting once"] = settings.groupby(RUN)[MEASURED].mean().reset_index()

    table = pd.concat([rows.assign(analysis=name) for name, rows in analyses.items()])
    return table[[*RUN, "analysis", *MEASURED]]
