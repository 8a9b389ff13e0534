"""Experiment 2: does similarity to a word grow with the strength of that word's effect?"""

import pandas as pd

from reproduce.metrics.correlation import correlate, difference

RUN = ["origin", "protocol", "model"]
TRAJECTORY = [*RUN, "effect", "source", "descriptor"]
BASELINE = "acoustic"
METRICS = [
    "positive_slope_rate",
    "positive_final_rate",
    "all_source_consistency",
    "mean_pearson",
    "mean_spearman",
]
MEASURED = [*METRICS, "mean_final_delta"]
DETAILS = ["mean_final_delta", "n_trajectories", "n_undefined"]


def deltas(effects: pd.DataFrame) -> pd.DataFrame:
    """The scores, with `delta`: the change in similarity from the unprocessed source."""
    effects = effects.astype({"strength": float, "similarity": float})
    dry = effects.loc[effects["strength"] == 0, [*TRAJECTORY, "similarity"]]
    rows = effects.merge(dry, "left", TRAJECTORY, suffixes=("", "_dry"), validate="many_to_one")
    delta = difference(rows["similarity"].to_numpy(), rows.pop("similarity_dry").to_numpy())
    rows["delta"] = delta
    if rows["delta"].isna().any():
        raise ValueError("A trajectory lacks a similarity, or its row at strength 0.")
    return rows


def trajectories(effects: pd.DataFrame) -> pd.DataFrame:
    """One row for each model, effect, source and word. As in the paper, fits leave out 0."""
    rows = deltas(effects)
    processed = rows[rows["strength"] != 0]
    fits = correlate(processed, TRAJECTORY, "strength", "similarity")
    strongest = processed.sort_values("strength").drop_duplicates(TRAJECTORY, keep="last")
    table = fits.merge(strongest.rename(columns={"delta": "final_delta"}), on=TRAJECTORY)
    return table[[*TRAJECTORY, "setting", "slope", "final_delta", "pearson", "spearman"]]


def model_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Table 1."""
    return _summarise(trajectories, RUN)[[*RUN, *METRICS, *DETAILS]]


def effect_summary(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Table 2."""
    table = _summarise(trajectories, ["origin", "protocol", "effect", "model"])
    return table[[*RUN, *METRICS, "effect", *DETAILS]]


def ranking(trajectories: pd.DataFrame) -> pd.DataFrame:
    """Words by mean slope over effects, sources and the models named in `models`.

    The baseline is ranked apart: its similarities have another scale, and would decide the order.
    """
    pool = ["origin", "protocol", "baseline"]
    rows = trajectories.assign(
        baseline=trajectories["model"] == BASELINE, rises=trajectories["slope"] > 0
    )
    names = rows.groupby(pool)["model"].agg(lambda models: ", ".join(sorted(set(models))))
    table = (
        rows.groupby([*pool, "descriptor"], as_index=False)
        .agg(
            mean_slope=("slope", "mean"),
            positive_slope_rate=("rises", "mean"),
            n_trajectories=("slope", "size"),
        )
        .join(names.rename("models"), on=pool)
        .sort_values([*pool, "mean_slope", "descriptor"], ascending=[True, True, True, False, True])
    )
    table["rank"] = table.groupby(pool).cumcount() + 1
    labels = ["origin", "protocol", "models", "rank", "descriptor"]
    return table[[*labels, "mean_slope", "positive_slope_rate", "n_trajectories"]]


def _summarise(trajectories: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    rows = trajectories.assign(
        rises=trajectories["slope"] > 0,
        ends_higher=trajectories["final_delta"] > 0,
        undefined=trajectories["pearson"].isna(),
    ).sort_values(keys, kind="stable")  # else other models' rows can change a mean's last bit
    table = rows.groupby(keys).agg(
        positive_slope_rate=("rises", "mean"),
        positive_final_rate=("ends_higher", "mean"),
        mean_pearson=("pearson", "mean"),
        mean_spearman=("spearman", "mean"),
        mean_final_delta=("final_delta", "mean"),
        n_trajectories=("slope", "size"),
        n_undefined=("undefined", "sum"),
    )
    rises_everywhere = rows.groupby([*RUN, "effect", "descriptor"])["rises"].all()
    table["all_source_consistency"] = rises_everywhere.groupby(keys).mean()
    return table.reset_index()
