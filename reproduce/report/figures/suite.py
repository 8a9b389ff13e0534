"""Each model's accuracy on the suite, overall and on each task, with its intervals."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from reproduce.report.figures.lettering import drawable
from reproduce.report.formats import heading
from reproduce.report.style import Look, model_name
from reproduce.terms import OVERALL, TASKS

CHANCE = 0.5
LABEL_CHARACTERS = 34  # on a line


def suite_figure(suite: pd.DataFrame, looks: dict[str, Look]) -> Figure:
    """Draw the table `suite`: a panel for each task, and a row for each model in its order."""
    models = list(suite["model"].unique())
    tasks = [task for task in (OVERALL, *TASKS) if task in set(suite["task"])]
    # Whole, as checkpoints' names may differ anywhere.
    labels = [textwrap.wrap(drawable(model_name(model)), LABEL_CHARACTERS) for model in models]
    row_in = 0.13 + 0.15 * max(map(len, labels))
    figure = Figure((7.5, 1.15 + row_in * len(models)), layout="constrained")
    axes = figure.subplots(1, len(tasks), squeeze=False, sharex=True, sharey=True)[0]
    for ax, task in zip(axes, tasks, strict=True):
        for row in suite[suite["task"] == task].to_dict("records"):
            (colour, marker), y = looks[row["model"]], models.index(row["model"])
            ax.plot([row["low"], row["high"]], [y, y], color=colour)
            ax.plot(row["accuracy"], y, marker, color=colour, ms=5)
        ax.axvline(CHANCE, color="0.6", lw=0.8, ls="--", zorder=0)
        ax.set_title(heading(task), weight="bold" if task == OVERALL else "normal")
        ax.tick_params(axis="y", length=0)
    axes[0].set_yticks(range(len(models)), ["\n".join(lines) for lines in labels])
    axes[0].set_ylim(len(models) - 0.5, -0.5)
    figure.supxlabel("Pairing accuracy, with its 95% interval. The dashed line is chance.", size=9)
    return figure
