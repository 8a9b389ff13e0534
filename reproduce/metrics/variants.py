"""Tables for the controls that score again: with other prompts, axes, seeds or levels.

Each takes `rows`: the table trajectories or descriptors, computed for each `kind` and `variant`.
"""

from collections.abc import Iterable

import pandas as pd

from reproduce.metrics.effects import METRICS, effect_summary, model_summary
from reproduce.metrics.groups import Statistic, as_models, stacked, where
from reproduce.metrics.instruments import CONTROL_KEYS, descriptor_summary
from reproduce.terms import MODEL_KEYS, TRAJECTORY_KEYS

VARIANT = ["kind", "variant"]


def level(rows: pd.DataFrame, table1: pd.DataFrame, table2: pd.DataFrame) -> pd.DataFrame:
    """Return Tables 1 and 2 under a plain change of gain, from the variants' trajectories."""
    together = _beside_main(rows, "level", model_summary, table1, MODEL_KEYS)
    if together.empty:
        return together
    # Reverb lowers the level and EQ need not, so the control is also read for each apart.
    apart = _beside_main(rows, "level", effect_summary, table2, MODEL_KEYS)
    table = pd.concat([together.assign(effect="all"), apart.sort_values("effect", kind="stable")])
    return table[[*MODEL_KEYS, "effect", "variant", *METRICS]]


def prompts(rows: pd.DataFrame, table1: pd.DataFrame) -> pd.DataFrame:
    """Return Table 1 under each other prompt, from the variants' trajectories."""
    table = _beside_main(rows, "prompt", model_summary, table1, MODEL_KEYS)
    return table.reindex(columns=[*MODEL_KEYS, "variant", *METRICS])


def crop_noise(rows: pd.DataFrame) -> pd.DataFrame:
    """Return how Table 1 varies with the seed of the crops, from the variants' trajectories."""
    return _spread_over_seeds(_by_variant(rows, "seed", model_summary).assign(dataset=""), METRICS)


def axes(rows: pd.DataFrame, trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return the variants' trajectories along each axis, beside those of the plain prompt."""
    pairs = _beside_plain(rows, trajectories, TRAJECTORY_KEYS)
    return pairs.groupby([*MODEL_KEYS, "variant"], as_index=False).agg(
        n_trajectories=("pearson", "size"),
        mean_pearson=("pearson", "mean"),
        mean_final_delta=("final_delta", "mean"),
        plain_mean_pearson=("pearson_plain", "mean"),
        plain_mean_final_delta=("final_delta_plain", "mean"),
    )


def instrument_prompts(rows: pd.DataFrame, main: pd.DataFrame) -> pd.DataFrame:
    """Return the `main` descriptor_summary under each other prompt, from the variants' words."""
    table = _beside_main(rows, "prompt", descriptor_summary, main, CONTROL_KEYS)
    return table.reindex(columns=[*CONTROL_KEYS, "variant", "n", "mean_pearson"])


def instrument_crop_noise(rows: pd.DataFrame) -> pd.DataFrame:
    """Return how mean r varies with the seed of the crops, from the variants' words."""
    return _spread_over_seeds(_by_variant(rows, "seed", descriptor_summary), ["mean_pearson"])


def instrument_axes(rows: pd.DataFrame, descriptors: pd.DataFrame) -> pd.DataFrame:
    """Return the variants' words along each axis, beside the plain prompt's `descriptors`."""
    pairs = _beside_plain(rows, descriptors, [*CONTROL_KEYS, "descriptor"])
    return pairs.groupby([*CONTROL_KEYS, "variant"], as_index=False).agg(
        n=("pearson", "size"),
        mean_pearson=("pearson", "mean"),
        plain_mean_pearson=("pearson_plain", "mean"),
    )


def _by_variant(rows: pd.DataFrame, kind: str, statistic: Statistic) -> pd.DataFrame:
    own = where(rows, kind=kind)
    return own if own.empty else as_models(VARIANT, statistic, own)


def _beside_main(
    rows: pd.DataFrame, kind: str, statistic: Statistic, main: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """Return `statistic` of each variant of one `kind`, after `main` as the variant "main"."""
    table = _by_variant(rows, kind, statistic)
    main = main.merge(table[keys].drop_duplicates(), on=keys).assign(variant="main")
    return stacked([main, table])


def _beside_plain(rows: pd.DataFrame, plain: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the axis rows with the values of `plain` as NAME_plain, and again as variant "all"."""
    pairs = rows[rows["kind"] == "axis"].merge(plain, on=keys, suffixes=("", "_plain"))
    pairs = pairs.sort_values([*keys, "variant"])  # means depend on their order in the last bits
    return pd.concat([pairs.assign(variant="all"), pairs])


def _spread_over_seeds(summary: pd.DataFrame, metrics: Iterable[str]) -> pd.DataFrame:
    if summary.empty:
        return summary
    seeds = summary.melt(CONTROL_KEYS, list(metrics), var_name="metric")
    return seeds.groupby([*CONTROL_KEYS, "metric"], as_index=False, sort=False).agg(
        n=("value", "count"),
        mean=("value", "mean"),
        sd=("value", "std"),
        low=("value", "min"),
        high=("value", "max"),
    )
