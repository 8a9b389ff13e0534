"""Headings and cells as people read them, alike in the terminal, Markdown, LaTeX and the page."""

from typing import Any

import pandas as pd

from reproduce.effects.registry import EFFECTS
from reproduce.metrics.effects.registry import METRICS
from reproduce.report.style import model_name

_HEADINGS = {name: metric.heading for name, metric in METRICS.items()} | {
    "plain_mean_pearson": "Mean r, plain prompt",
    "plain_mean_final_delta": "Mean final delta, plain prompt",
    "mean_profile_pearson": "Mean profile r",
    "dataset": "Data set",
    "descriptor": "Word",
    "other": "Minus",
    "unit": "Resampled",
    "p_value": "p",
    "p_holm": "p, Holm",
    "n": "n",
    "n_trajectories": "n",
    "n_undefined": "No r",
    "positive": "r > 0",
    "sd": "SD",
    "sd_pearson": "SD",
    "null_low": "Shuffled, low",
    "null_high": "Shuffled, high",
    "pearson": "r",
    "spearman": "rho",
    "accuracy": "Pairing",
    "eq": "EQ",
    "semantic-fm": "Semantic FM",
    "coverage": "Words known",
}
_FORMATS = {name: metric.format for name, metric in METRICS.items()} | {
    **dict.fromkeys(("n", "n_trajectories", "n_undefined", "positive", "rank"), ".0f"),
    **dict.fromkeys(("plain_mean_final_delta", "mean_slope"), ".4f"),
    "coverage": ".0%",
}


def heading(column: str) -> str:
    """Return what readers call the table column or metric `column`."""
    return _HEADINGS.get(column, column.replace("_", " ").capitalize())


def cell_text(value: Any, column: str) -> str:
    """Return `value`, a label or number from the table column or metric `column`, as text."""
    if column in ("model", "other"):
        return model_name(value)
    if column == "models":
        return ", ".join(map(model_name, value.split(", ")))
    if column == "metric":
        return heading(value)
    if column == "effect" and value in EFFECTS:
        return EFFECTS[value].label
    if isinstance(value, str):
        return value or {"dataset": "audio effects", "note": ""}.get(column, "all")
    if pd.isna(value):
        return "n/a"
    if column.startswith("p_") and value < 0.001:
        return "< 0.001"
    return format(value, "z" + _FORMATS.get(column, ".3f"))


def with_interval(table: pd.DataFrame, value: str, low: str, high: str) -> list[str]:
    """Return each row's number in the column `value` as text, with its interval if it has one."""
    return [
        cell_text(number, value) + ("" if pd.isna(start) else f" [{start:.3f}, {end:.3f}]")
        for number, start, end in table[[value, low, high]].to_numpy(float)
    ]


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with `heading` for its columns and `cell_text` for its cells, unescaped."""
    columns = map(str, table.columns)
    return pd.DataFrame({heading(c): [cell_text(each, c) for each in table[c]] for c in columns})


def is_numeric(cells: "pd.Series[str]") -> bool:
    """Return whether a column of `as_text` holds only numbers, and so is aligned to the right."""
    return bool(cells.str.fullmatch(r"n/a|[-+\[\d][-+\d.,%/e \[\]]*").all())
