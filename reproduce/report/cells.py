"""Result tables laid out as cells of text, for the terminal, Markdown, LaTeX and the page."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

from reproduce.metrics.effects import METRICS, word_by_model
from reproduce.metrics.groups import split_by_run, where
from reproduce.metrics.suite import by_model
from reproduce.metrics.tables import TableSpec
from reproduce.report.formats import (
    as_text,
    cell_text,
    drawing_order,
    heading,
    model_name,
    row_notes,
)
from reproduce.terms import OVERALL, RUN_KEYS, SPLITS, Tables

TOP_WORDS = 6
MAX_WORDS, MAX_MODELS = 20, 8  # in `few_words`, which counts a word once for each of its effects
NOTE = (
    "Each cell has the mean r, which is 1 if similarity to the word rises steadily with its "
    "effect, and on how many sources it rises. A dash is a word that the model lacks. Any effect "
    "may raise a similarity, so also read the pairing accuracy above."
)
_ESTIMATES = {"estimate", "accuracy"}  # the columns whose interval is in `low` and `high`
# A column that holds nothing but this value, or else "", is left out.
_DEFAULTS: dict[str, str | int] = {"n_undefined": 0, "effect": "all"}
Row = Mapping[Hashable, Any]


@dataclass(frozen=True)
class Cell:
    """One value of a table as unescaped text. `str` gives it with its interval."""

    text: str
    is_number: bool = True  # and not a label
    interval: tuple[str, ...] | None = None  # low and high; empty if it could not be computed
    note: str = ""  # a caveat, which the page marks with a dagger
    model: str = ""  # whose marker the page puts before the text

    def __str__(self) -> str:
        return f"{self.text} [{', '.join(self.interval)}]" if self.interval else self.text


def display(spec: TableSpec, table: pd.DataFrame) -> pd.DataFrame:
    """Return `table`, which `spec` describes, as the text of the terminal, Markdown and LaTeX."""
    if spec.cells:
        return spec.cells(table).map(str)
    names = shown_columns(table, [*RUN_KEYS, "dataset", "effect", "model"], ["note"])
    return lay_out(table, [name for name in names if name != "n"]).map(str)


def column_key(spec: TableSpec, table: pd.DataFrame) -> str:
    """Return `spec`'s note on the columns of `table`."""
    return spec.note if isinstance(spec.note, str) else spec.note(table)


def table_notes(spec: TableSpec, table: pd.DataFrame) -> list[str]:
    """Return what goes under `table` where it stands alone: its key, then notes on its rows."""
    return [column_key(spec, table), *row_notes(table)]


def shown_columns(table: pd.DataFrame, first: Sequence[str], last: Sequence[str]) -> list[str]:
    """Return the columns of `table` to show: its labels, then its numbers, then those in `last`.

    Among the labels, and among the numbers, those in `first` lead.
    """
    bounds = ("low", "high") if _ESTIMATES & set(table) else ()
    names = [
        name
        for name in dict.fromkeys([*first, *table.columns])
        if name in table and name not in bounds and table[name].ne(_DEFAULTS.get(name, "")).any()
    ]
    names.sort(key=lambda name: pd.api.types.is_numeric_dtype(table[name]))
    return [name for name in names if name not in last] + [name for name in last if name in names]


def lay_out(table: pd.DataFrame, names: Sequence[str], metrics: Sequence[str] = ()) -> pd.DataFrame:
    """Return a Cell for each value in the columns `names` of `table`, under their headings.

    Given `metrics`, rows that agree in `names` become one, with a column for each one's estimate.
    """
    noted = "" if metrics else next((name for name in names if name in _ESTIMATES), names[-1])
    rows: dict[object, dict[str, Cell]] = {}
    for number, row in enumerate(table.to_dict("records")):
        cells = {name: _cell(row, name, name == noted) for name in names}
        if metrics:
            cells = rows.setdefault(tuple(cells.values()), cells | dict.fromkeys(metrics, Cell("")))
            cells[row["metric"]] = _cell(row, "estimate", True)
        else:
            rows[number] = cells
    return pd.DataFrame(list(rows.values())).rename(columns=heading)


def metrics_in(table: pd.DataFrame) -> list[str]:
    """Return the names in any `metric` column of `table`, with mean r and final delta first."""
    present = set(table.get("metric", ()))
    order = dict.fromkeys(["mean_pearson", "mean_final_delta", *METRICS, *sorted(present)])
    return [name for name in order if name in present]


def _cell(row: Row, name: str, with_note: bool) -> Cell:
    note = row.get("note", "") if with_note else ""
    # These columns hold values of the metric that the row names, so they take its format.
    kind = row.get("metric", name) if name in ("estimate", "mean", "sd", "low", "high") else name
    if name in _ESTIMATES and "low" in row:
        return _estimate([row[name], row["low"], row["high"]], kind, note)
    model = row[name] if name in ("model", "other") else ""
    text = f"{row[name]}/{row['n']}" if name == "positive" else cell_text(row[name], kind)
    return Cell(text, not isinstance(row[name], str), note=note, model=model)


def _estimate(numbers: Sequence[float], kind: str, note: str = "") -> Cell:
    """Return the cell for `numbers`: an estimate, and the low and high end of its interval."""
    text, low, high = (cell_text(number, kind) for number in numbers)
    return Cell(text, interval=() if pd.isna(numbers[1]) else (low, high), note=note)


def top_words(ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the first TOP_WORDS words of `ranking` as text, in one row for each set of models."""
    pools = ranking[ranking["rank"] <= TOP_WORDS].groupby([*RUN_KEYS, "models"], sort=False)
    return as_text(pools["descriptor"].agg(", ".join).reset_index(name="top_words"))


def side_by_side(keys: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    """Return Cells with a row for each value of `keys`, and its `pearson` under each model.

    A model has a column for each origin and protocol, so that fresh is beside published.
    """
    columns = ["model", *RUN_KEYS]
    grid = rows.groupby([*keys, *columns])["pearson"].first().unstack(columns)
    cells = lay_out(grid.index.to_frame(index=False), keys)
    for model, run in product(drawing_order(rows["model"]), split_by_run(rows)):
        if (model, *run) in grid:
            whose = "published" if run[0] == "published" else ", ".join(run)
            texts = (cell_text(r, "pearson") for r in grid[model, *run])
            cells[f"{model_name(model)} ({whose})"] = pd.Series(map(Cell, texts))
    return cells


def suite_cells(models: pd.DataFrame) -> pd.DataFrame:
    """Return Cells for the table of `by_model`, or for a leaderboard's, which adds ranks."""
    cells = lay_out(models, ["rank", "model"] if "rank" in models else ["model"])
    if "self_reported" in models:
        cells["Model"] = [
            replace(cell, text=f"{cell.text} (self-reported)") if is_reported else cell
            for cell, is_reported in zip(cells["Model"], models["self_reported"], strict=True)
        ]
    columns = {OVERALL: [OVERALL, "low", "high"]} if models[OVERALL].notna().any() else {}
    columns |= {t: [t, f"{t}_low", f"{t}_high"] for t in models.columns if f"{t}_low" in models}
    for task, names in columns.items():
        cells[heading(task)] = pd.Series([_estimate(row, task) for row in models[names].to_numpy()])
    return cells.join(lay_out(models, ["coverage", "distinct"]))


def suite_display(suite: pd.DataFrame) -> pd.DataFrame:
    """Return Cells for the rows of suite.csv, with a row for each model and a column by task."""
    return suite_cells(by_model(suite))


def suite_key(suite: pd.DataFrame) -> str:
    """Return the sentences that explain the columns of `suite_display`."""
    version, split = suite[["version", "split"]].iloc[0]
    scope = f"on its {split} split"
    if split not in SPLITS:
        scope = f"varied, and so not comparable with its usual scores (split: {split})"
    return (
        f"Fresh runs of suite version {version}, {scope}. Each value is how often a model pairs "
        "two words with two sounds as listeners did, with a 95% interval; chance is 0.5. Words "
        "known is the share that it can embed: on the others it abstains. Told apart counts words "
        "that share a vector only once."
    )


def few_words(tables: Tables) -> dict[str, pd.DataFrame]:
    """Return {title: text cells of words by models} for each fresh protocol. NOTE explains them.

    A table with too many words or models for a terminal is left out.
    """
    if "trajectories" not in tables:
        return {}
    found = {}
    fresh = word_by_model(where(tables["trajectories"], origin="fresh"))
    for (_, protocol), rows in split_by_run(fresh).items():
        values = zip(rows["mean_pearson"], rows["positive"], rows["n"], strict=True)
        cells = ["n/a" if pd.isna(r) else f"{r:z.2f}, {rising} of {n}" for r, rising, n in values]
        rows = rows.assign(cell=cells)
        grid = rows.pivot(index=["descriptor", "effect"], columns="model", values="cell")
        if len(grid) <= MAX_WORDS and grid.shape[1] <= MAX_MODELS:
            grid = grid[drawing_order(grid.columns)].fillna("-").rename(columns=model_name)
            words = [f"{word} ({cell_text(effect, 'effect')})" for word, effect in grid.index]
            grid.insert(0, "Word", words, allow_duplicates=True)
            found[f"Which model follows which word? Under the {protocol} protocol"] = grid
    return found
