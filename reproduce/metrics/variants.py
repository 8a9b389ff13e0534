"""The main design scored another way: other prompts, axes, seeds, or a plain change of level."""

from collections.abc import Callable

import pandas as pd

from reproduce.metrics import effects, instruments
from reproduce.metrics.effects import MEASURED, RUN, TRAJECTORY

Tables = dict[str, pd.DataFrame]
VARIANT = ["kind", "variant"]
RATED = [*RUN, "dataset"]


def for_each(
    keys: list[str], metric: Callable[[pd.DataFrame], pd.DataFrame], rows: pd.DataFrame
) -> pd.DataFrame:
    """`metric` for each value of `keys` in one pass, as if each were a model of its own."""
    groups = rows.groupby(["model", *keys])
    labels = groups.size().index.to_frame(index=False)
    table = metric(rows.drop(columns=keys).assign(model=groups.ngroup()))
    return table.rename(columns={"model": "code"}).join(labels, on="code").drop(columns="code")


def effect_tables(variants: pd.DataFrame, tables: Tables) -> Tables:
    trajectories = for_each(VARIANT, effects.trajectories, variants)
    summary = for_each(VARIANT, effects.model_summary, trajectories)
    columns = [*RUN, "variant", *MEASURED]
    # Reverb lowers the level and EQ need not, so the control is also read for each apart.
    by_effect = for_each(VARIANT, effects.effect_summary, trajectories)
    level = pd.concat(
        [
            _beside_main(summary, "level", tables["table1"], RUN).assign(effect="all"),
            _beside_main(by_effect, "level", tables["table2"], RUN).sort_values(
                "effect", kind="stable"
            ),
        ]
    )

    plain = tables["trajectories"]
    on_axes = _paired(trajectories, plain, TRAJECTORY).groupby([*RUN, "variant"], as_index=False)
    return {
        "level": level[[*RUN, "effect", "variant", *MEASURED]],
        "prompts": _beside_main(summary, "prompt", tables["table1"], RUN)[columns],
        "crop_noise": _spread(summary.assign(dataset=""), MEASURED),
        "axes": on_axes.agg(
            n_trajectories=("pearson", "size"),
            mean_pearson=("pearson", "mean"),
            mean_final_delta=("final_delta", "mean"),
            plain_mean_pearson=("pearson_plain", "mean"),
            plain_mean_final_delta=("final_delta_plain", "mean"),
        ),
    }


def instrument_tables(variants: pd.DataFrame, tables: Tables) -> Tables:
    words = for_each(VARIANT, instruments.descriptors, variants)
    summary = for_each(VARIANT, instruments.descriptor_summary, words)
    prompts = _beside_main(summary, "prompt", tables["descriptor_summary"], RATED)
    on_axes = _paired(words, tables["descriptors"], [*RATED, "descriptor"])
    return {
        "crop_noise": _spread(summary, ["mean_pearson"]),
        "instrument_prompts": prompts[[*RATED, "variant", "n", "mean_pearson"]],
        "instrument_axes": on_axes.groupby([*RATED, "variant"], as_index=False).agg(
            n=("pearson", "size"),
            mean_pearson=("pearson", "mean"),
            plain_mean_pearson=("pearson_plain", "mean"),
        ),
    }


def _beside_main(
    summary: pd.DataFrame, kind: str, main: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """The rows of one kind, after the main design's row for each run that has any."""
    rows = summary[summary["kind"] == kind]
    main = main.merge(rows[keys].drop_duplicates(), on=keys).assign(variant="main")
    return rows if rows.empty else pd.concat([main, rows])


def _paired(rows: pd.DataFrame, plain: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Rows on an axis beside the same rows under the plain prompt, and once more as "all"."""
    pairs = rows[rows["kind"] == "axis"].merge(plain, on=keys, suffixes=("", "_plain"))
    pairs = pairs.sort_values([*keys, "variant"])  # means depend on their order in the last bits
    return pd.concat([pairs.assign(variant="all"), pairs])


def _spread(summary: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    seeds = summary[summary["kind"] == "seed"].melt(RATED, metrics, var_name="metric")
    return seeds.groupby([*RATED, "metric"], as_index=False, sort=False).agg(
        n=("value", "count"),
        mean=("value", "mean"),
        sd=("value", "std"),
        low=("value", "min"),
        high=("value", "max"),
    )
