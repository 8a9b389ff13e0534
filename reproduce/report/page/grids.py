"""Result tables as the page shows them: plain strings, in one band for each origin and protocol."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reproduce.metrics.effects import METRICS
from reproduce.metrics.groups import Run, split_by_run
from reproduce.report.formats import cell_text, heading
from reproduce.report.page.meanings import MEANINGS, RATED_MEANINGS
from reproduce.terms import RUN_KEYS

MAX_BAND_ROWS = 150
LEADING = ("mean_pearson", "mean_final_delta")  # the page puts these two metrics first
_ESTIMATES = {"estimate", "accuracy"}  # columns that have their interval under them
Row = Mapping[Hashable, Any]


@dataclass(frozen=True)
class Cell:
    """A cell's text, with the interval under it and the warning beside it, if any."""

    text: str
    interval: str = ""
    note: str = ""
    model: str = ""  # whose mark goes before the text


@dataclass(frozen=True)
class Band:
    """The rows of one origin and protocol in a grid."""

    run: Run
    rows: list[list[Cell]]
    left_out: int = 0  # rows beyond MAX_BAND_ROWS


@dataclass(frozen=True)
class Grid:
    """A table as the page's template draws it."""

    headings: list[tuple[str, bool]]  # and whether the column holds numbers
    bands: list[Band]
    meanings: dict[str, str]  # of the statistics, by heading


def grid(frame: pd.DataFrame, wide: bool = False) -> Grid:
    """Lay out the result table `frame`, with a band for each of its origins and protocols.

    `wide` turns each value of the `metric` column into a column of estimates. Columns that say
    nothing are left out.
    """
    folded = {"low", "high"} if _ESTIMATES & set(frame) else set()
    hidden = {*RUN_KEYS, "note", *folded, *(("metric", "estimate", "n") if wide else ())}
    names = [str(name) for name in frame if name not in hidden and _says_something(frame[name])]
    labels = {name for name in names if not pd.api.types.is_numeric_dtype(frame[name])}
    if "mean_final_delta" in frame:
        names.sort(key=lambda name: _metric_order(name)[0])
    # The model leads, as the first column stays in view. A verdict goes before its p-values.
    last = [
        name for name in ("verdict", "p_value", "p_holm") if name in names and "verdict" in names
    ]
    names.sort(key=lambda name: (name not in labels, name not in ("model", "other")))
    names = [name for name in names if name not in last] + last
    metrics = sorted(set(frame["metric"]), key=_metric_order) if wide else []
    bands = []
    for run, part in split_by_run(frame).items():
        records = part.to_dict("records")
        rows = _wide(records, names, metrics) if wide else [_long(row, names) for row in records]
        bands.append(Band(run, rows[:MAX_BAND_ROWS], max(0, len(rows) - MAX_BAND_ROWS)))
    known = RATED_MEANINGS if any(frame.get("dataset", ())) else MEANINGS
    statistics = [*names, *sorted(set(frame.get("metric", ())), key=_metric_order)]
    meanings = {heading(name): known[name] for name in statistics if name in known}
    return Grid([(heading(name), name not in labels) for name in names + metrics], bands, meanings)


def _says_something(column: "pd.Series[Any]") -> bool:
    default = {"n_undefined": 0, "effect": "all"}.get(str(column.name), "")
    return bool((~column.isin([default])).any())


def _metric_order(metric: str) -> tuple[int, str]:
    return [*LEADING, *METRICS, metric].index(metric), metric


def _wide(records: Sequence[Row], labels: list[str], metrics: list[str]) -> list[list[Cell]]:
    rows: dict[tuple[Cell, ...], dict[str, Cell]] = {}
    for row in records:
        key = tuple(_cell(row, label) for label in labels)
        rows.setdefault(key, {})[row["metric"]] = _estimate(row)
    return [[*key, *(own.get(m, Cell("")) for m in metrics)] for key, own in rows.items()]


def _long(row: Row, names: list[str]) -> list[Cell]:
    cells = [_estimate(row, name) if name in _ESTIMATES else _cell(row, name) for name in names]
    if not _ESTIMATES & row.keys():
        cells[-1] = Cell(cells[-1].text, note=row.get("note", ""))
    return cells


def _estimate(row: Row, column: str = "estimate") -> Cell:
    metric = row.get("metric", column)
    estimate, low, high = (cell_text(row[name], metric) for name in (column, "low", "high"))
    interval: str = "no interval" if pd.isna(row["low"]) else f"{low} to {high}"
    return Cell(estimate, interval, row.get("note", ""))


def _cell(row: Row, name: str) -> Cell:
    is_spread = name in ("mean", "sd", "low", "high")  # of the metric that its row names
    text = cell_text(row[name], row.get("metric", name) if is_spread else name)
    return Cell(text, model=row[name] if name in ("model", "other") else "")
