"""Figures of each model's intervals: mean r, reverb minus EQ, and accuracy on the suite."""

import math
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reproduce.metrics.groups import split_by_run, where
from reproduce.report.figures import layout
from reproduce.report.figures.choices import CONTRAST, interval_rows
from reproduce.report.formats import Look, drawing_order, heading, run_label
from reproduce.terms import OVERALL, Tables

OFFSETS = {"word": -0.18, "setting": 0.18}
CHANCE = 0.5


def intervals_figure(tables: Tables, looks: dict[str, Look]) -> Figure:
    """Draw each model's mean r with its intervals, in a row for each origin and protocol.

    `tables` must hold intervals and intervals_by_setting. If it holds contrasts, a second column
    shows reverb minus EQ. `looks` has each model's colour and marker.
    """
    shown = interval_rows(tables)
    means = where(shown, effect="all")
    panels = {"Mean r,\nall effects": means}
    if "contrasts" in tables:
        panels["Mean r,\nreverb minus EQ"] = where(shown, effect=CONTRAST)
    runs = {run: drawing_order(rows["model"]) for run, rows in split_by_run(means).items()}
    labels = [layout.model_labels(models) for models in runs.values()]
    heights = [len(each) * max(0.24, layout.row_height_in(each)) for each in labels]
    figure = layout.blank(0.72 + 0.3 * len(runs) + sum(heights))
    axes = figure.subplots(
        len(runs), len(panels), squeeze=False, sharex="col", sharey="row", height_ratios=heights
    )
    for line, ((origin, protocol), models), names in zip(axes, runs.items(), labels, strict=True):
        for ax, rows in zip(line, panels.values(), strict=True):
            _draw(ax, where(rows, origin=origin, protocol=protocol), models, looks)
            layout.name_rows(ax, names)
        # The authors gave no intervals.
        ours = "Our re-analysis of the authors' scores"
        layout.name_panel(line[0], ours if origin == "published" else run_label(origin, protocol))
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


def _draw(ax: Axes, rows: pd.DataFrame, models: list[str], looks: dict[str, Look]) -> None:
    for row in rows.dropna(subset="estimate").to_dict("records"):
        colour, marker = looks[row["model"]]
        y, by_word = models.index(row["model"]) + OFFSETS[row["unit"]], row["unit"] == "word"
        ax.plot([row["low"], row["high"]], [y, y], "-" if by_word else "--", color=colour)
        ax.plot(row["estimate"], y, marker, color=colour, mfc=colour if by_word else "white")
    for model, own in rows[rows["note"] != ""].dropna(subset="estimate").groupby("model"):
        place = (own[["estimate", "high"]].max().max(), models.index(str(model)))
        ax.annotate("!", place, (2, 0), textcoords="offset points", va="center")
    ax.axvline(0, **layout.GUIDE)


def suite_figure(suite: pd.DataFrame, looks: dict[str, Look], ranks: Sequence[str] = ()) -> Figure:
    """Draw the table `suite`: a panel for each task, and a row for each model in its order.

    `ranks`, if given, has a text to put before each model's name.
    """
    models = list(suite["model"].unique())
    tasks = sorted(set(suite["task"]), key=lambda task: (task != OVERALL, task))
    labels = layout.model_labels(models)
    labels = [rank + label for rank, label in zip(ranks, labels, strict=False)] or labels
    lines = math.ceil(len(tasks) / 2)
    figure = layout.blank(0.45 + lines * (0.35 + layout.row_height_in(labels) * len(models)))
    axes = figure.subplots(lines, min(len(tasks), 2), squeeze=False, sharex=True, sharey=True)
    for ax, task in zip(axes.flat, tasks, strict=False):
        for row in suite[suite["task"] == task].to_dict("records"):
            (colour, marker), y = looks[row["model"]], models.index(row["model"])
            ax.plot([row["low"], row["high"]], [y, y], color=colour)
            ax.plot(row["accuracy"], y, marker, color=colour)
        ax.axvline(CHANCE, ls="--", **layout.GUIDE)
        ax.set_title(heading(task), weight="bold" if task == OVERALL else "normal")
        layout.name_rows(ax, labels)
    for ax in axes.flat[len(tasks) :]:
        ax.remove()
    figure.supxlabel("Pairing accuracy, with 95% interval. Dashed: chance", size="medium")
    return figure
