"""A run's figures: the numbers that each shows, and their files. `plots` draws them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from reproduce.metrics.effect_intervals import names_by_unit
from reproduce.metrics.groups import split_by_run, stacked, where
from reproduce.metrics.tables import TableSpec
from reproduce.report.formats import model_looks, models_in
from reproduce.terms import MODEL_KEYS, Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAPER_WORDS = [("haunting", "reverb"), ("deep", "reverb")]  # in its Figure 4
CONTRAST = "reverb minus eq"


def interval_rows(tables: Tables) -> pd.DataFrame:
    """Return each model's mean r with its interval by each `unit`, from a run's `tables`.

    The `effect` is "all", and then CONTRAST if the run has contrasts.
    """
    parts = [
        where(tables[table], effect="all").assign(unit=unit)
        for unit, table in names_by_unit("intervals").items()
    ]
    if "contrasts" in tables:
        gaps = where(tables["contrasts"], source="").drop(columns="source")
        parts.append(gaps.assign(effect=CONTRAST))
    return where(stacked(parts), metric="mean_pearson")


def figure4_words(tables: Tables, origin: str, protocol: str) -> list[tuple[str, str]]:
    """Return up to two (word, effect) pairs for Figure 4, from the trajectories and ranking.

    The paper's words come first if the run has them, then the top-ranked at their steeper effect.
    """
    rows = where(tables["trajectories"], origin=origin, protocol=protocol)
    slopes = rows.groupby(["descriptor", "effect"])["slope"].mean()
    ranked = where(tables["ranking"], origin=origin, protocol=protocol)["descriptor"]
    chosen = {word: effect for word, effect in PAPER_WORDS if (word, effect) in slopes.index}
    for word in [*(word for word, _ in PAPER_WORDS if word in set(ranked)), *ranked]:
        if len(chosen) < len(PAPER_WORDS):
            chosen.setdefault(word, str(slopes[word].idxmax()))
    return list(chosen.items())


def figure4_curves(tables: Tables) -> pd.DataFrame:
    """Return the `delta` of Figure 4's words at each `strength`, as a mean over sources.

    The other columns are MODEL_KEYS, `descriptor` and `effect`.
    """
    keys = [*MODEL_KEYS, "descriptor", "effect", "strength"]
    return stacked(
        where(rows, descriptor=word, effect=effect).groupby(keys)["delta"].mean().reset_index()
        for run, rows in split_by_run(tables["steps/deltas"]).items()
        for word, effect in figure4_words(tables, *run)
    )


def figure_rows(spec: TableSpec, tables: Tables) -> pd.DataFrame:
    """Return the numbers that the figure of `spec` shows, from a run's `tables`."""
    return spec.figure.rows(tables) if spec.figure and spec.figure.rows else tables[spec.name]


def draw_figures(specs: Sequence[TableSpec], tables: Tables) -> dict[str, bytes]:
    """Return {file name: content} for the PNG and PDF of each of `each_figure`."""
    from reproduce.report.plot_style import figure_files, house_style

    files: dict[str, bytes] = {}
    with house_style():
        for name, figure in each_figure(specs, tables):
            files |= figure_files(figure, name)
    return files


def each_figure(specs: Sequence[TableSpec], tables: Tables) -> Iterator[tuple[str, "Figure"]]:
    """Yield the name and drawing of each figure of `specs` that has something to show."""
    from reproduce.report import plots

    looks = model_looks(models_in(tables))
    for spec in specs:
        if spec.figure and spec.name in tables:
            plot = getattr(plots, spec.figure.plot)
            if figure := plot(figure_rows(spec, tables), looks):
                yield spec.figure.name, figure
