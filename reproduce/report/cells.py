"""Result tables laid out as text, for the terminal, Markdown, LaTeX and the page."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reproduce.metrics.effects import METRICS, word_by_model
from reproduce.metrics.groups import Run, split_by_run, where
from reproduce.metrics.suite import by_model
from reproduce.metrics.tables import TableSpec
from reproduce.report.formats import (
    MEANINGS,
    RATED_MEANINGS,
    as_text,
    cell_text,
    drawing_order,
    heading,
    model_name,
    row_notes,
    with_interval,
)
from reproduce.terms import OVERALL, RUN_KEYS, Tables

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


def suite_cells(models: pd.DataFrame) -> pd.DataFrame:
    """Return `by_model`'s table as unescaped text, with any `rank` and `self_reported` column."""
    cells = {}
    if "rank" in models:
        cells["Rank"] = [cell_text(rank, "rank") for rank in models["rank"]]
    reported = models.get("self_reported", [False] * len(models))
    cells["Model"] = [
        cell_text(model, "model") + (" (self-reported)" if is_reported else "")
        for model, is_reported in zip(models["model"], reported, strict=True)
    ]
    if models[OVERALL].notna().any():
        cells[heading(OVERALL)] = with_interval(models, OVERALL, "low", "high")
    for task in [name for name in models.columns if f"{name}_low" in models]:
        cells[heading(task)] = with_interval(models, task, f"{task}_low", f"{task}_high")
    cells[heading("coverage")] = [cell_text(share, "coverage") for share in models["coverage"]]
    return pd.DataFrame(cells)


def suite_display(suite: pd.DataFrame) -> pd.DataFrame:
    """Return the table `suite` as unescaped text, with a row for each model."""
    return suite_cells(by_model(suite))


def suite_key(suite: pd.DataFrame) -> str:
    """Return the sentences that explain the columns of the table `suite`, in any form."""
    version, split = suite[["version", "split"]].iloc[0]
    return (
        f"Fresh runs of suite version {version}, on its {split} split. Each value is how often a "
        "model pairs two words with two sounds as listeners did, with a 95% interval; chance is "
        "0.5. Words known is the share that it can embed: on the others it abstains."
    )


MAX_WORDS = 20  # counting a word once for each of its effects
MAX_MODELS = 8
NOTE = (
    "Each cell has the mean r, which is 1 if similarity to the word rises steadily with its "
    "effect, and on how many sources it rises. A dash is a word that the model lacks. Any effect "
    "may raise a similarity, so also read the pairing accuracy above."
)


def few_words(tables: Tables) -> dict[str, pd.DataFrame]:
    """Return a table of text, words by models, for each fresh protocol and under its title.

    There are none if the words or models are too many for a screen.
    """
    if "trajectories" not in tables:
        return {}
    found = {}
    fresh = word_by_model(where(tables["trajectories"], origin="fresh"))
    for (_, protocol), rows in split_by_run(fresh).items():
        values = zip(rows["mean_pearson"], rows["positive"], rows["n"], strict=True)
        cells = ["n/a" if pd.isna(r) else f"{r:z.2f}, {rising} of {n}" for r, rising, n in values]
        grid = rows.assign(cell=cells).pivot(
            index=["descriptor", "effect"], columns="model", values="cell"
        )
        if len(grid) > MAX_WORDS or grid.shape[1] > MAX_MODELS:
            continue
        grid = grid[drawing_order(grid.columns)].fillna("-").rename(columns=model_name)
        words = [f"{word} ({cell_text(effect, 'effect')})" for word, effect in grid.index]
        grid.insert(0, "Word", words, allow_duplicates=True)
        found[f"Which model follows which word? Under the {protocol} protocol"] = grid.reset_index(
            drop=True
        )
    return found


TOP_WORDS = 6
_LABELS = [*RUN_KEYS, "dataset", "effect", "model", "group", "variant"]
_NUMBERS = ["positive", *METRICS, "accuracy", "sd_pearson", "n_trajectories"]


def table_notes(spec: TableSpec, frame: pd.DataFrame) -> list[str]:
    """Return the key to `frame`, the table of `spec`, and then notes on its rows."""
    return [spec.note if isinstance(spec.note, str) else spec.note(frame), *row_notes(frame)]


def top_words(ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the first TOP_WORDS words of `ranking` as text, in one row for each set of models."""
    pools = ranking[ranking["rank"] <= TOP_WORDS].groupby([*RUN_KEYS, "models"], sort=False)
    return as_text(pools["descriptor"].agg(", ".join).reset_index(name="top_words"))


def display(spec: TableSpec, frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame`, the table of `spec`, with headings and cells as unescaped text."""
    if spec.cells:
        return spec.cells(frame)
    if "positive" in frame:
        frame = frame.assign(positive=frame["positive"].astype(str) + "/" + frame["n"].astype(str))
    if "accuracy" in frame:
        frame = frame.assign(accuracy=with_interval(frame, "accuracy", "low", "high"))
    rare = [name for name in ("n_undefined", "note") if name in frame and frame[name].any()]
    return as_text(frame[[column for column in (*_LABELS, *_NUMBERS, *rare) if column in frame]])
