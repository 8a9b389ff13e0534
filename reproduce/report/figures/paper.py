"""The paper's Figures 2 to 4, with a panel for each origin, protocol and data set."""

from collections.abc import Iterator

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reproduce.metrics.groups import split_by_run
from reproduce.report.figures import layout
from reproduce.report.figures.choices import figure4_curves
from reproduce.report.figures.intervals import intervals_figure, suite_figure
from reproduce.report.figures.layout import distinct_labels, figure_files, figure_label, house_style
from reproduce.report.formats import (
    Look,
    cell_text,
    drawing_order,
    model_looks,
    model_name,
    models_in,
    run_label,
)
from reproduce.terms import Tables

MAX_WORDS, MAX_MODELS = 40, 6  # in a panel of Figure 2
MAX_GROUPS = 8  # in a panel of Figure 3
MAX_TICK_CHARACTERS = 20


def draw_figures(tables: Tables) -> dict[str, bytes]:
    """Return each of FIGURES that has something to show as PNG and PDF, by file name."""
    files: dict[str, bytes] = {}
    with house_style():
        for name, figure in _figures(tables):
            files |= figure_files(figure, name)
    return files


def _figures(tables: Tables) -> Iterator[tuple[str, Figure]]:
    looks = model_looks(models_in(tables))
    if panels := _rated_panels(tables.get("descriptors"), "pearson"):
        yield "figure2", _figure2(panels)
    if panels := _rated_panels(tables.get("profile_summary"), "mean_pearson"):
        yield "figure3", _figure3(panels, looks)
    if "trajectories" in tables:
        yield "figure4", _figure4(figure4_curves(tables), looks)
    if "intervals" in tables:
        yield "intervals", intervals_figure(tables, looks)
    if "suite" in tables:
        yield "suite", suite_figure(tables["suite"], looks)


def _rated_panels(table: pd.DataFrame | None, value: str) -> dict[str, pd.DataFrame]:
    """Return the rows of each panel that has a `value`, by title. A data set's are adjacent."""
    if table is None:
        return {}
    return {
        f"{run_label(*run)}, {dataset}": rows
        for dataset, part in table.groupby("dataset", sort=False)
        for run, rows in split_by_run(part).items()
        if rows[value].notna().any()
    }


def _grids(panels: dict[str, pd.DataFrame]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield Figure 2's panels as words by models. Many models take several."""
    for title, rows in panels.items():
        grid = rows.pivot(index="descriptor", columns="model", values="pearson")
        if len(grid) > MAX_WORDS:
            title += f": the {MAX_WORDS} highest and lowest of {len(grid)} words"
            ranked = grid.mean(axis=1).sort_values(ascending=False, kind="stable").index
            grid = grid.loc[[*ranked[: MAX_WORDS // 2], *ranked[-MAX_WORDS // 2 :]]]
        models = drawing_order(grid.columns)
        for start in range(0, len(models), MAX_MODELS):
            yield title, grid[models[start : start + MAX_MODELS]]


def _figure2(panels: dict[str, pd.DataFrame]) -> Figure:
    grids = list(_grids(panels))
    heights = [len(grid) for _, grid in grids]
    names = [[model_name(model) for model in grid.columns] for _, grid in grids]
    room_in = sum(0.35 + _slanted_in(each) for each in names)
    figure = layout.blank(0.55 + room_in + layout.LINE_IN * sum(heights))
    axes = figure.subplots(len(grids), squeeze=False, height_ratios=heights)[:, 0]
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="0.8")
    for ax, (title, grid), models in zip(axes, grids, names, strict=True):
        values = grid.to_numpy(dtype=float)
        centres = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
        mesh = ax.pcolormesh(*centres, values, cmap=colours, vmin=-1, vmax=1, ec="white", lw=0.5)
        ax.set_facecolor("0.8")
        layout.name_panel(ax, title)
        layout.name_rows(ax, distinct_labels(list(grid.index), MAX_TICK_CHARACTERS))
        _name_columns(ax, models, slanted=True)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        _number_cells(ax, values)
    label = "Pearson r with listeners' ratings"
    figure.colorbar(
        mesh,
        ax=axes,
        location="bottom",
        label=label,
        pad=0.05 / figure.get_figheight(),
        aspect=30,
        fraction=0.1 / figure.get_figheight(),
    )
    return figure


def _number_cells(ax: Axes, values: np.ndarray) -> None:
    for (row, column), r in np.ndenumerate(values):
        text = "n/a" if np.isnan(r) else f"{r:z.2f}"
        colour = "white" if abs(r) > 0.6 else "black"
        ax.text(column, row, text, ha="center", va="center", size=7, c=colour).set_in_layout(False)


def _largest_groups(title: str, rows: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    sizes = rows.groupby("group")["n"].max()
    if len(sizes) <= MAX_GROUPS:
        return title, rows
    kept = rows[rows["group"].isin(sizes.nlargest(MAX_GROUPS).index)]
    return f"{title}: the {MAX_GROUPS} largest of {len(sizes)} groups", kept


def _figure3(panels: dict[str, pd.DataFrame], looks: dict[str, Look]) -> Figure:
    panels = dict(_largest_groups(title, rows) for title, rows in panels.items())
    groups = [sorted(set(rows["group"])) for rows in panels.values()]
    slanted = [len(each) * max(map(len, each)) > 36 for each in groups]
    room_in = sum(_slanted_in(each) * slants for each, slants in zip(groups, slanted, strict=True))
    figure = layout.blank(0.1 + 1.6 * len(panels) + room_in)
    axes = figure.subplots(len(panels), squeeze=False, sharey=True)[:, 0]
    for ax, (title, rows), names, slants in zip(axes, panels.items(), groups, slanted, strict=True):
        models = drawing_order(rows["model"])
        for place, model in enumerate(models):
            own = rows[(rows["model"] == model) & rows["mean_pearson"].notna()]
            x = np.searchsorted(names, own["group"]) + 0.7 * ((place + 0.5) / len(models) - 0.5)
            error = 1.96 * own["sd_pearson"] / np.sqrt(own["n"] - own["n_undefined"])
            colour, marker = looks[model]
            ax.errorbar(x, own["mean_pearson"], error, fmt=marker, color=colour, capsize=2)
        ax.axhline(0, **layout.GUIDE)
        ax.set_xlim(-0.5, len(names) - 0.5)
        ax.set_ylabel("Mean profile r")
        layout.name_panel(ax, title)
        _name_columns(ax, names, slants)
    layout.add_legend(figure, looks, models_in(panels))
    return figure


def _figure4(curves: pd.DataFrame, looks: dict[str, Look]) -> Figure:
    runs = {
        run: list(rows.groupby(["descriptor", "effect"], sort=False))
        for run, rows in split_by_run(curves).items()
    }
    figure = layout.blank(0.3 + 1.55 * len(runs))
    # One scale, so that a small rise looks small.
    shape = (len(runs), max(map(len, runs.values())))
    axes = figure.subplots(*shape, squeeze=False, sharex=True, sharey=True)
    for line, (run, panels) in zip(axes, runs.items(), strict=True):
        for ax, ((word, effect), rows) in zip(line, panels, strict=False):
            for model, own in rows.groupby("model"):
                colour, marker = looks[str(model)]
                ax.plot(own["strength"], own["delta"], color=colour, marker=marker, ms=3)
            ax.axhline(0, **layout.GUIDE)
            ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            ax.set_title(f"{figure_label(str(word), 14)} ({cell_text(effect, 'effect')})")
        layout.name_panel(line[0], run_label(*run), line[0].get_title("left"))
        line[0].set_ylabel("Change in similarity")
        for ax in line[len(panels) :]:
            ax.set_axis_off()
    for ax in axes[-1]:
        ax.set_xlabel("Effect strength")
    layout.add_legend(figure, looks, curves["model"])
    return figure


def _slanted_in(names: list[str]) -> float:
    """Return the height that `names` need as the slanted labels of columns."""
    return 0.05 + 0.035 * min(max(map(len, names)), MAX_TICK_CHARACTERS)


def _name_columns(ax: Axes, names: list[str], slanted: bool) -> None:
    labels = distinct_labels(names, MAX_TICK_CHARACTERS)
    if slanted:
        ax.set_xticks(range(len(names)), labels, rotation=30, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(range(len(names)), labels)
