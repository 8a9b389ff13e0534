"""Each model's accuracy on the suite, overall and on each task, with its intervals."""

import math
from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from reproduce.report.figures import layout
from reproduce.report.formats import heading
from reproduce.report.style import Look
from reproduce.terms import OVERALL, TASKS

CHANCE = 0.5


def suite_figure(suite: pd.DataFrame, looks: dict[str, Look], ranks: Sequence[str] = ()) -> Figure:
    """Draw the table `suite`: a panel for each task, and a row for each model in its order.

    `ranks`, if given, has a text to put before each model's name.
    """
    models = list(suite["model"].unique())
    tasks = [task for task in (OVERALL, *TASKS) if task in set(suite["task"])]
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
