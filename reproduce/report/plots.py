"""How each figure is drawn, from its numbers and each model's look."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import compress, starmap

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from reproduce.metrics.groups import split_by_run, where
from reproduce.report import plot_style as style
from reproduce.report.figures import CONTRAST
from reproduce.report.formats import (
    Look,
    cell_text,
    drawing_order,
    heading,
    model_name,
    models_in,
    run_label,
)
from reproduce.terms import CHANCE, OVERALL, TWINS

MAX_WORDS, MAX_MODELS = 40, 6  # in a panel of Figure 2
MAX_GROUPS = 8  # in a panel of Figure 3
MAX_TICK_CHARACTERS = 20
OFFSETS = {"word": -0.18, "setting": 0.18}  # of a model's two intervals, in rows


def word_heatmap(descriptors: pd.DataFrame, looks: dict[str, Look]) -> Figure | None:
    """Draw the paper's Figure 2: each word's r for each model. Return None if no r is defined."""
    if not (grids := list(_grids(_rated_panels(descriptors, "pearson")))):
        return None
    heights = [len(grid) for _, grid in grids]
    names = [[model_name(model) for model in grid.columns] for _, grid in grids]
    room_in = sum(0.35 + _slanted_in(each) for each in names)
    figure = style.blank(0.55 + room_in + style.LINE_IN * sum(heights))
    axes = figure.subplots(len(grids), squeeze=False, height_ratios=heights)[:, 0]
    colours = matplotlib.colormaps["RdBu"].with_extremes(bad="0.8")
    for ax, (title, grid), models in zip(axes, grids, names, strict=True):
        values = grid.to_numpy(dtype=float)
        centres = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
        mesh = ax.pcolormesh(*centres, values, cmap=colours, vmin=-1, vmax=1, ec="white", lw=0.5)
        ax.set_facecolor("0.8")
        style.name_panel(ax, title)
        style.name_rows(ax, style.distinct_labels(list(grid.index), MAX_TICK_CHARACTERS))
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


def _rated_panels(table: pd.DataFrame, value: str) -> dict[str, pd.DataFrame]:
    """Return the rows of each panel that has a `value`, by title. A data set's are adjacent."""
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


def _number_cells(ax: Axes, values: np.ndarray) -> None:
    for (row, column), r in np.ndenumerate(values):
        text = "n/a" if np.isnan(r) else f"{r:z.2f}"
        colour = "white" if abs(r) > 0.6 else "black"
        ax.text(column, row, text, ha="center", va="center", size=7, c=colour).set_in_layout(False)


def profile_means(summary: pd.DataFrame, looks: dict[str, Look]) -> Figure | None:
    """Draw the paper's Figure 3: mean profile r by group. Return None if no r is defined."""
    panels = dict(starmap(_largest_groups, _rated_panels(summary, "mean_pearson").items()))
    if not panels:
        return None
    groups = [sorted(set(rows["group"])) for rows in panels.values()]
    slanted = [len(each) * max(map(len, each)) > 36 for each in groups]
    room_in = sum(map(_slanted_in, compress(groups, slanted)))
    figure = style.blank(0.1 + 1.6 * len(panels) + room_in)
    axes = figure.subplots(len(panels), squeeze=False, sharey=True)[:, 0]
    for ax, (title, rows), names, slants in zip(axes, panels.items(), groups, slanted, strict=True):
        models = drawing_order(rows["model"])
        for place, model in enumerate(models):
            own = rows[(rows["model"] == model) & rows["mean_pearson"].notna()]
            x = np.searchsorted(names, own["group"]) + 0.7 * ((place + 0.5) / len(models) - 0.5)
            error = 1.96 * own["sd_pearson"] / np.sqrt(own["n"] - own["n_undefined"])
            colour, marker = looks[model]
            ax.errorbar(x, own["mean_pearson"], error, fmt=marker, color=colour, capsize=2)
        ax.axhline(0, **style.GUIDE)
        ax.set_xlim(-0.5, len(names) - 0.5)
        ax.set_ylabel("Mean profile r")
        style.name_panel(ax, title)
        _name_columns(ax, names, slants)
    style.add_legend(figure, looks, models_in(panels))
    return figure


def _largest_groups(title: str, rows: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    sizes = rows.groupby("group")["n"].max()
    if len(sizes) <= MAX_GROUPS:
        return title, rows
    kept = rows[rows["group"].isin(sizes.nlargest(MAX_GROUPS).index)]
    return f"{title}: the {MAX_GROUPS} largest of {len(sizes)} groups", kept


def example_curves(curves: pd.DataFrame, looks: dict[str, Look]) -> Figure:
    """Draw the paper's Figure 4 from `figure4_curves`, in a row for each origin and protocol."""
    runs = {
        run: list(rows.groupby(["descriptor", "effect"], sort=False))
        for run, rows in split_by_run(curves).items()
    }
    figure = style.blank(0.3 + 1.55 * len(runs))
    # One scale, so that a small rise looks small.
    shape = (len(runs), max(map(len, runs.values())))
    axes = figure.subplots(*shape, squeeze=False, sharex=True, sharey=True)
    for line, (run, panels) in zip(axes, runs.items(), strict=True):
        for ax, ((word, effect), rows) in zip(line, panels, strict=False):
            for model, own in rows.groupby("model"):
                colour, marker = looks[str(model)]
                ax.plot(own["strength"], own["delta"], color=colour, marker=marker, ms=3)
            ax.axhline(0, **style.GUIDE)
            ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            ax.set_title(f"{style.figure_label(str(word), 14)} ({cell_text(effect, 'effect')})")
        style.name_panel(line[0], run_label(*run), line[0].get_title("left"))
        line[0].set_ylabel("Change in similarity")
        for ax in line[len(panels) :]:
            ax.set_axis_off()
    for ax in axes[-1]:
        ax.set_xlabel("Effect strength")
    style.add_legend(figure, looks, curves["model"])
    return figure


def mean_r_intervals(shown: pd.DataFrame, looks: dict[str, Look]) -> Figure:
    """Draw `interval_rows`, in a row for each origin and protocol.

    The first column has each model's mean r, and a second any contrast of reverb and EQ.
    """
    means = where(shown, effect="all")
    panels = {"Mean r,\nall effects": means}
    if not (contrasts := where(shown, effect=CONTRAST)).empty:
        panels["Mean r,\nreverb minus EQ"] = contrasts
    runs = {run: drawing_order(rows["model"]) for run, rows in split_by_run(means).items()}
    labels = [style.model_labels(models) for models in runs.values()]
    heights = [len(each) * max(0.24, style.row_height_in(each)) for each in labels]
    figure = style.blank(0.72 + 0.3 * len(runs) + sum(heights))
    axes = figure.subplots(
        len(runs), len(panels), squeeze=False, sharex="col", sharey="row", height_ratios=heights
    )
    for line, ((origin, protocol), models), names in zip(axes, runs.items(), labels, strict=True):
        for ax, rows in zip(line, panels.values(), strict=True):
            _draw_intervals(ax, where(rows, origin=origin, protocol=protocol), models, looks)
            style.name_rows(ax, names)
        # The authors gave no intervals.
        ours = "Our re-analysis of the authors' scores"
        style.name_panel(line[0], ours if origin == "published" else run_label(origin, protocol))
    for ax, label in zip(axes[-1], panels, strict=True):
        ax.set_xlabel(label)
    handles = [
        Line2D([], [], color="0.3", marker="o", label="95%, by word"),
        Line2D([], [], color="0.3", marker="o", mfc="white", ls="--", label="by setting"),
    ]
    if any(rows["note"].ne("").any() for rows in panels.values()):
        handles.append(Line2D([], [], ls="", label="! unreliable"))
    figure.legend(
        handles=handles, loc="outside lower center", ncols=3, handlelength=2.4, columnspacing=0.5
    )
    return figure


def _draw_intervals(
    ax: Axes, rows: pd.DataFrame, models: list[str], looks: dict[str, Look]
) -> None:
    for row in rows.dropna(subset="estimate").to_dict("records"):
        colour, marker = looks[row["model"]]
        y, by_word = models.index(row["model"]) + OFFSETS[row["unit"]], row["unit"] == "word"
        ax.plot([row["low"], row["high"]], [y, y], "-" if by_word else "--", color=colour)
        ax.plot(row["estimate"], y, marker, color=colour, mfc=colour if by_word else "white")
    for model, own in rows[rows["note"] != ""].dropna(subset="estimate").groupby("model"):
        place = (own[["estimate", "high"]].max().max(), models.index(str(model)))
        ax.annotate("!", place, (2, 0), textcoords="offset points", va="center")
    ax.axvline(0, **style.GUIDE)


def task_accuracies(
    suite: pd.DataFrame, looks: dict[str, Look], ranks: Sequence[str] = ()
) -> Figure:
    """Draw the rows of suite.csv: a panel for each task, and a row for each model in its order.

    `ranks`, if given, has a text to put before each model's name.
    """
    models = list(suite["model"].unique())
    tasks = sorted(
        set(suite["task"]), key=lambda task: (task not in (OVERALL, "mean"), task == TWINS, task)
    )
    labels = style.model_labels(models)
    labels = [rank + label for rank, label in zip(ranks, labels, strict=False)] or labels
    lines = math.ceil(len(tasks) / 2)
    figure = style.blank(0.45 + lines * (0.5 + style.row_height_in(labels) * len(models)))
    axes = figure.subplots(lines, min(len(tasks), 2), squeeze=False, sharex=True, sharey=True)
    for ax, task in zip(axes.flat, tasks, strict=False):
        for row in suite[suite["task"] == task].to_dict("records"):
            (colour, marker), y = looks[row["model"]], models.index(row["model"])
            ax.plot([row["low"], row["high"]], [y, y], color=colour)
            ax.plot(row["accuracy"], y, marker, color=colour)
        ax.axvline(CHANCE, ls="--", **style.GUIDE)
        ax.set_title(heading(task), weight="bold" if task == OVERALL else "normal")
        ax.set_label(task)
        ax.tick_params(labelbottom=True)
        style.name_rows(ax, labels)
    for ax in axes.flat[len(tasks) :]:
        ax.remove()
    key = "Pairing accuracy, with 95% interval. Dashed: chance"
    for split in set(suite["split"]) - {"test"}:
        key += "\n" + textwrap.fill(style.drawable(f"Split: {split}"), len(key), max_lines=2)
    figure.supxlabel(key, size="medium")
    return figure


def add_yardsticks(
    figure: Figure, baseline: pd.DataFrame, listeners: pd.DataFrame, lead: str
) -> None:
    """Add to `task_accuracies` the rows of the `baseline` and `listeners`, and the title `lead`."""
    axes, marks = {ax.get_label(): ax for ax in figure.axes}, {}
    for row in baseline.to_dict("records"):
        line = axes[row["task"]].axvline(row["accuracy"], ls=":", color="black", lw=0.8, zorder=0)
        marks["Our baseline"] = line
    for row in listeners.to_dict("records"):
        ax = axes[row["task"]]
        band = ax.axvspan(row["low"], row["high"], color="#f1e7cb", lw=0, zorder=-1)
        line = ax.axvline(row["accuracy"], color="#8a7440", lw=0.8, zorder=0)
        marks["Spanish listeners: no ceiling"] = (band, line)  # type: ignore[assignment]
    title = textwrap.fill(style.drawable(lead), style.TITLE_CHARACTERS, break_on_hyphens=False)
    figure.set_figheight(figure.get_figheight() + style.LINE_IN * (3 + title.count("\n")))
    figure.legend(marks.values(), marks, title=title, loc="outside upper center", ncols=2)


def _slanted_in(names: list[str]) -> float:
    """Return the height that `names` need as the slanted labels of columns."""
    return 0.05 + 0.035 * min(max(map(len, names)), MAX_TICK_CHARACTERS)


def _name_columns(ax: Axes, names: list[str], slanted: bool) -> None:
    labels = style.distinct_labels(names, MAX_TICK_CHARACTERS)
    if slanted:
        ax.set_xticks(range(len(names)), labels, rotation=30, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(range(len(names)), labels)
