"""Tables for the controls that score again: with other prompts, axes, seeds or levels."""

import pandas as pd

from reproduce.metrics.effects.registry import METRICS
from reproduce.metrics.effects.summary import effect_summary, model_summary, trajectories
from reproduce.metrics.groups import as_models
from reproduce.metrics.instruments.summary import CONTROL_KEYS, descriptor_summary, descriptors
from reproduce.terms import MODEL_KEYS, TRAJECTORY_KEYS, Tables

VARIANT = ["kind", "variant"]


def effect_variant_tables(variants: pd.DataFrame, tables: Tables) -> Tables:
    """Return Experiment 2's tables level, prompts, crop_noise and axes, which may be empty.

    `variants` is the score table effect_variants: scores labelled by `kind` and `variant`. `tables`
    must hold trajectories, table1 and table2, beside which the variants are shown.
    """
    rows = as_models(VARIANT, trajectories, variants)
    summary = as_models(VARIANT, model_summary, rows)
    prompts = _beside_main(summary, "prompt", tables["table1"], MODEL_KEYS)
    on_axes = _beside_plain(rows, tables["trajectories"], TRAJECTORY_KEYS)
    # Reverb lowers the level and EQ need not, so the control is also read for each apart.
    by_effect = as_models(VARIANT, effect_summary, rows)
    together = _beside_main(summary, "level", tables["table1"], MODEL_KEYS).assign(effect="all")
    apart = _beside_main(by_effect, "level", tables["table2"], MODEL_KEYS)
    level = pd.concat([together, apart.sort_values("effect", kind="stable")])
    return {
        "level": level[[*MODEL_KEYS, "effect", "variant", *METRICS]],
        "prompts": prompts[[*MODEL_KEYS, "variant", *METRICS]],
        "crop_noise": _spread_over_seeds(summary.assign(dataset=""), list(METRICS)),
        "axes": on_axes.groupby([*MODEL_KEYS, "variant"], as_index=False).agg(
            n_trajectories=("pearson", "size"),
            mean_pearson=("pearson", "mean"),
            mean_final_delta=("final_delta", "mean"),
            plain_mean_pearson=("pearson_plain", "mean"),
            plain_mean_final_delta=("final_delta_plain", "mean"),
        ),
    }


def instrument_variant_tables(variants: pd.DataFrame, tables: Tables) -> Tables:
    """Return Experiment 1's crop_noise, instrument_prompts and instrument_axes, even if empty.

    `variants` is the score table instrument_variants: scores labelled by `kind` and `variant`.
    `tables` must hold descriptors and descriptor_summary, beside which the variants are shown.
    """
    words = as_models(VARIANT, descriptors, variants)
    summary = as_models(VARIANT, descriptor_summary, words)
    prompts = _beside_main(summary, "prompt", tables["descriptor_summary"], CONTROL_KEYS)
    on_axes = _beside_plain(words, tables["descriptors"], [*CONTROL_KEYS, "descriptor"])
    return {
        "crop_noise": _spread_over_seeds(summary, ["mean_pearson"]),
        "instrument_prompts": prompts[[*CONTROL_KEYS, "variant", "n", "mean_pearson"]],
        "instrument_axes": on_axes.groupby([*CONTROL_KEYS, "variant"], as_index=False).agg(
            n=("pearson", "size"),
            mean_pearson=("pearson", "mean"),
            plain_mean_pearson=("pearson_plain", "mean"),
        ),
    }


def _beside_main(
    summary: pd.DataFrame, kind: str, main: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """Return the rows of one `kind`, after the same models' rows of `main` as variant "main"."""
    rows = summary[summary["kind"] == kind]
    main = main.merge(rows[keys].drop_duplicates(), on=keys).assign(variant="main")
    return rows if rows.empty else pd.concat([main, rows])


def _beside_plain(rows: pd.DataFrame, plain: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the axis rows with the values of `plain` as NAME_plain, and again as variant "all"."""
    pairs = rows[rows["kind"] == "axis"].merge(plain, on=keys, suffixes=("", "_plain"))
    pairs = pairs.sort_values([*keys, "variant"])  # means depend on their order in the last bits
    return pd.concat([pairs.assign(variant="all"), pairs])


def _spread_over_seeds(summary: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    seeds = summary[summary["kind"] == "seed"].melt(CONTROL_KEYS, metrics, var_name="metric")
    return seeds.groupby([*CONTROL_KEYS, "metric"], as_index=False, sort=False).agg(
        n=("value", "count"),
        mean=("value", "mean"),
        sd=("value", "std"),
        low=("value", "min"),
        high=("value", "max"),
    )
