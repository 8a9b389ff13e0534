"""From Experiment 2's scores to trajectories, and from those to the paper's tables."""

import pandas as pd

from reproduce.metrics.correlation import correlate, difference
from reproduce.metrics.effects.registry import COMPARED, METRICS, metric_terms
from reproduce.metrics.effects.words import pooled
from reproduce.terms import MODEL_KEYS, RUN_KEYS, TRAJECTORY_KEYS

_DETAILS = [*(name for name in METRICS if name not in COMPARED), "n_trajectories", "n_undefined"]


def deltas(effects: pd.DataFrame) -> pd.DataFrame:
    """Return the scores `effects` with `delta`: the similarity minus that at strength 0.

    Raise ValueError if a similarity is missing, or a trajectory has no row at strength 0.
    """
    effects = effects.astype({"strength": float, "similarity": float})
    dry = effects.loc[effects["strength"] == 0, [*TRAJECTORY_KEYS, "similarity"]]
    rows = effects.merge(
        dry, "left", TRAJECTORY_KEYS, suffixes=("", "_dry"), validate="many_to_one"
    )
    rows["delta"] = difference(rows["similarity"].to_numpy(), rows.pop("similarity_dry").to_numpy())
    if rows["delta"].isna().any():
        raise ValueError("A trajectory lacks a similarity, or its row at strength 0.")
    return rows


def trajectories(effects: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each trajectory in the scores `effects`, labelled by TRAJECTORY_KEYS.

    It has the `setting`, the `final_delta` at the highest strength, and the `slope`, `pearson` and
    `spearman` of similarity on strength. As in the paper, those three leave out strength 0.
    """
    rows = deltas(effects)
    processed = rows[rows["strength"] != 0]
    fits = correlate(processed, TRAJECTORY_KEYS, "strength", "similarity")
    strongest = processed.sort_values("strength").drop_duplicates(TRAJECTORY_KEYS, keep="last")
    table = fits.merge(strongest.rename(columns={"delta": "final_delta"}), on=TRAJECTORY_KEYS)
    return table[[*TRAJECTORY_KEYS, "setting", "slope", "final_delta", "pearson", "spearman"]]


def model_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Average each model's rows of the `trajectories` table (the paper's Table 1).

    The columns are MODEL_KEYS, each metric, `n_trajectories`, and `n_undefined`: how many have no
    correlation.
    """
    return _summarise(trajectories, MODEL_KEYS)[[*MODEL_KEYS, *COMPARED, *_DETAILS]]


def effect_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return `model_summary` for each `effect` apart (the paper's Table 2)."""
    table = _summarise(trajectories, [*RUN_KEYS, "effect", "model"])
    return table[[*MODEL_KEYS, *COMPARED, "effect", *_DETAILS]]


def ranking(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Rank the words in `trajectories` by mean slope, steepest first, for each origin and protocol.

    A row has `rank` (from 1), `descriptor`, `mean_slope`, `positive_slope_rate`, `n_trajectories`
    and the `models` that were averaged. The baseline is ranked apart, as it has another scale.
    """
    pool = [*RUN_KEYS, "baseline"]
    table = (
        pooled(trajectories)
        .assign(rises=trajectories["slope"] > 0)
        .groupby([*pool, "models", "descriptor"], as_index=False)
        .agg(
            mean_slope=("slope", "mean"),
            positive_slope_rate=("rises", "mean"),
            n_trajectories=("slope", "size"),
        )
        .sort_values([*pool, "mean_slope", "descriptor"], ascending=[True, True, True, False, True])
    )
    table["rank"] = table.groupby(pool).cumcount() + 1
    labels = [*RUN_KEYS, "models", "rank", "descriptor"]
    return table[[*labels, "mean_slope", "positive_slope_rate", "n_trajectories"]]


def _summarise(trajectories: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    # Sorted, or else other models' rows can change a mean's last bit.
    rows = trajectories.sort_values(keys, kind="stable", ignore_index=True)
    terms = pd.DataFrame(metric_terms(rows), columns=list(METRICS))
    groups = terms.assign(undefined=rows["pearson"].isna()).groupby([rows[key] for key in keys])
    # One column at a time: pandas rounds a whole frame's sums differently.
    table = pd.DataFrame({name: groups[name].mean() for name in METRICS})
    counts = {"n_trajectories": groups.size(), "n_undefined": groups["undefined"].sum()}
    return table.assign(**counts).reset_index()
