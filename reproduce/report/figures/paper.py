"""The paper's Figures 2 to 4, with a panel for each origin, protocol and data set."""

import math
import textwrap
from collections.abc import Iterable, Iterator

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from reproduce.metrics.effects.summary import deltas
from reproduce.metrics.stats.groups import split_by_run, where
from reproduce.report.figures.intervals import intervals_figure
from reproduce.report.figures.lettering import drawable, figure_label
from reproduce.report.figures.saving import figure_files, house_style
from reproduce.report.figures.suite import suite_figure
from reproduce.report.style import (
    Look,
    drawing_order,
    model_looks,
    model_name,
    models_in,
    run_label,
)
from reproduce.terms import Scores, Tables

PAPER_WORDS = [("haunting", "reverb"), ("deep", "reverb")]
MAX_WIDTH_IN = 20
MAX_WORDS = 40  # in a panel of Figure 2
MAX_GROUPS = 8  # in a panel of Figure 3


def draw_figures(scores: Scores, tables: Tables) -> dict[str, bytes]:
    """Return each of FIGURES that has something to show as PNG and PDF, by file name."""
    files: dict[str, bytes] = {}
    with house_style():
        for name, figure in _figures(scores, tables):
            files |= figure_files(figure, name)
    return files


def _figures(scores: Scores, tables: Tables) -> Iterator[tuple[str, Figure]]:
    looks = model_looks(models_in(tables))
    if panels := _rated_panels(tables.get("descriptors"), "pearson"):
        yield "figure2", _figure2(panels)
    if panels := _rated_panels(tables.get("profile_summary"), "mean_pearson"):
        yield "figure3", _figure3(panels, looks)
    if "trajectories" in tables:
        yield "figure4", _figure4(scores["effects"], tables, looks)
    if "intervals" in tables:
        yield "intervals", intervals_figure(tables, looks)
    if "suite" in tables:
        yield "suite", suite_figure(tables["suite"], looks)


def _rated_panels(table: pd.DataFrame | None, value: str) -> dict[str, pd.DataFrame]:
    """Return the rows of each panel that has a `value`, by title. A data set's are adjacent."""
    if table is None:
        return {}
    return {
        drawable(run_label(*run, str(dataset))): rows
        for dataset, part in table.groupby("dataset", sort=False)
        for run, rows in split_by_run(part).items()
        if rows[value].notna().any()
    }


def _figure2(panels: dict[str, pd.DataFrame]) -> Figure:
    grids = {}
    for title, rows in panels.items():
        grid = rows.pivot(index="model", columns="descriptor", values="pearson")
        if grid.shape[1] > MAX_WORDS:
            title += f": the {MAX_WORDS} highest and lowest of {grid.shape[1]} words"
            ranked = grid.mean().sort_values(ascending=False, kind="stable").index
            grid = grid[[*ranked[: MAX_WORDS // 2], *ranked[-MAX_WORDS // 2 :]]]
        grids[title] = grid.loc[drawing_order(grid.index)]
    most_words = max(grid.shape[1] for grid in grids.values())
    heights = [len(grid) for grid in grids.values()]
    extra_in = _room_in(word for grid in grids.values() for word in grid.columns)
    figure = _blank(
        "Figure 2: correlation between ratings and similarities, for each word",
        max(7.5, 2.4 + most_words * 0.4) + extra_in,
        0.6 + 0.3 * sum(heights) + (0.9 + extra_in) * len(grids),
    )
    axes = figure.subplots(len(grids), squeeze=False, height_ratios=heights)[:, 0]
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="0.8")
    for ax, (title, grid) in zip(axes, grids.items(), strict=True):
        values = grid.to_numpy(dtype=float)
        mesh = ax.pcolormesh(values, cmap=colours, vmin=-1, vmax=1, edgecolor="white", lw=0.5)
        ax.set_facecolor("0.8")
        ax.invert_yaxis()
        ax.set_title(title, weight="bold")
        _name_columns(ax, np.arange(grid.shape[1]) + 0.5, list(grid.columns), slanted=True)
        ax.set_yticks(np.arange(len(grid)) + 0.5, [figure_label(model_name(m)) for m in grid.index])
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        _number_cells(ax, values)
    aspect = 6 * figure.get_figheight()
    figure.colorbar(mesh, ax=axes, label="Pearson r", pad=0.015, aspect=aspect)
    return figure


def _number_cells(ax: Axes, values: np.ndarray) -> None:
    for (row, column), r in np.ndenumerate(values):
        text = "n/a" if np.isnan(r) else f"{r:z.2f}"
        colour = "white" if abs(r) > 0.6 else "black"
        cell = ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, c=colour)
        cell.set_in_layout(False)


def _largest_groups(title: str, rows: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    sizes = rows.groupby("group")["n"].max()
    if len(sizes) <= MAX_GROUPS:
        return title, rows
    kept = rows[rows["group"].isin(sizes.nlargest(MAX_GROUPS).index)]
    return f"{title}: the {MAX_GROUPS} largest of {len(sizes)} groups", kept


def _figure3(panels: dict[str, pd.DataFrame], looks: dict[str, Look]) -> Figure:
    panels = dict(_largest_groups(title, rows) for title, rows in panels.items())
    columns = min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)
    most_points = max(len(rows) for rows in panels.values())
    extra_in = _room_in(group for rows in panels.values() for group in rows["group"])
    figure = _blank(
        "Figure 3: mean profile correlation, with 1.96 standard errors",
        max(6.5, columns * (max(3.8, 0.15 * most_points) + extra_in)),
        0.9 + (2.8 + extra_in) * lines,
    )
    axes = figure.subplots(lines, columns, squeeze=False, sharey=True)
    for ax, (title, rows) in zip(axes.flat, panels.items(), strict=False):
        groups = pd.Index(sorted(set(rows["group"])))
        models = drawing_order(rows["model"])
        for place, model in enumerate(models):
            own = rows[(rows["model"] == model) & rows["mean_pearson"].notna()]
            offset = 0.7 * ((place + 0.5) / len(models) - 0.5)
            x = groups.get_indexer(pd.Index(own["group"])) + offset
            error = 1.96 * own["sd_pearson"] / np.sqrt(own["n"] - own["n_undefined"])
            colour, marker = looks[model]
            ax.errorbar(x, own["mean_pearson"], error, fmt=marker, color=colour, capsize=3)
        ax.axhline(0, color="0.6", lw=0.8, zorder=0)
        ax.set_xlim(-0.5, len(groups) - 0.5)
        ax.set_title(textwrap.fill(title, 42, break_on_hyphens=False), weight="bold")
        slanted = len(groups) > 3 or extra_in > 0
        _name_columns(ax, np.arange(len(groups)), list(groups), slanted)
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    for ax in axes[:, 0]:
        ax.set_ylabel("Mean Pearson r")
    _add_legend(figure, looks, models_in(panels))
    return figure


def _figure4(effects: pd.DataFrame, tables: Tables, looks: dict[str, Look]) -> Figure:
    runs = list(split_by_run(tables["trajectories"]))
    chosen = [figure4_words(tables, origin, protocol) for origin, protocol in runs]
    lines = max(map(len, chosen))
    figure = _blank(
        "Figure 4: change in similarity to the word, mean over sources",
        max(6.5, 3.8 * len(runs)),
        0.9 + 2.5 * lines,
    )
    axes = figure.subplots(lines, len(runs), squeeze=False)
    drawn = set()
    for column, (origin, protocol), words in zip(axes.T, runs, chosen, strict=True):
        for ax, (word, effect) in zip(column, words, strict=False):
            rows = where(effects, origin=origin, protocol=protocol, descriptor=word, effect=effect)
            for model, own in deltas(rows).groupby("model"):
                curve = own.groupby("strength")["delta"].mean()
                colour, marker = looks[str(model)]
                ax.plot(curve.index, curve, color=colour, marker=marker, markersize=4.5)
                drawn.add(str(model))
            ax.axhline(0, color="0.6", lw=0.8, zorder=0)
            ax.yaxis.set_major_locator(MaxNLocator(5))
            title = f"{run_label(origin, protocol)}\n{figure_label(word)} ({effect})"
            ax.set_title(title, weight="bold")
        column[len(words) - 1].set_xlabel("Effect strength")
        for ax in column[len(words) :]:
            ax.set_axis_off()
    for ax in axes[:, 0]:
        ax.set_ylabel("Change in similarity")
    _add_legend(figure, looks, drawn)
    return figure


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


def _blank(title: str, width_in: float, height_in: float) -> Figure:
    figure = Figure((min(width_in, MAX_WIDTH_IN), height_in), layout="constrained")
    figure.suptitle(title)
    return figure


def _room_in(names: Iterable[str]) -> float:
    """Return the inches that the longest of `names` needs, when slanted, beyond a plain word."""
    return 0.08 * max(0, max(len(figure_label(name)) for name in names) - 12)


def _name_columns(ax: Axes, places: np.ndarray, names: list[str], slanted: bool) -> None:
    labels = [figure_label(name) for name in names]
    if slanted:
        ax.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(places, labels)


def _add_legend(figure: Figure, looks: dict[str, Look], drawn: set[str]) -> None:
    models = drawing_order(drawn)
    names = [figure_label(model_name(model)) for model in models]
    handles = [Line2D([], [], color=looks[m].colour, marker=looks[m].marker) for m in models]
    entry_in = 0.55 + 0.07 * max(map(len, names))
    columns = max(1, min(len(names), int(figure.get_figwidth() / entry_in)))
    legend = figure.legend(
        handles, ["-"] * len(names), loc="outside lower center", ncols=columns, frameon=False
    )
    # Named afterwards, because Matplotlib may hide a label that starts with "_".
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
