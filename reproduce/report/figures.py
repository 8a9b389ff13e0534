"""Which figures there are, and the numbers that each shows. `plots` draws them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from reproduce.metrics.effect_intervals import names_by_unit
from reproduce.metrics.groups import split_by_run, stacked, where
from reproduce.report.formats import model_looks, models_in
from reproduce.terms import MODEL_KEYS, Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAPER_WORDS = [("haunting", "reverb"), ("deep", "reverb")]  # in its Figure 4
CONTRAST = "reverb minus eq"


class FigureSpec(NamedTuple):
    """One figure, which is written to figures/NAME.png and NAME.pdf and shown on the page."""

    name: str
    table: str  # a run that lacks this table has no such figure
    plot: str  # the function in `plots` that draws it, by name so that Matplotlib can load late
    section: str  # of the page
    caption: str
    title: str = ""  # with one, the page folds it away under that heading
    leads: bool = False  # it goes before its section's tables
    rows: Callable[[Tables], pd.DataFrame] | None = None  # its numbers, if they are not `table`

    def numbers(self, tables: Tables) -> pd.DataFrame:
        """Return the rows that the figure shows, from a run's `tables`."""
        return self.rows(tables) if self.rows else tables[self.table]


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


# fmt: off
FIGURES = {spec.name: spec for spec in (
    FigureSpec("intervals", "intervals", "mean_r_intervals", "effects",
        "A line that crosses zero leaves the direction of the result open.",
        leads=True, rows=interval_rows),
    FigureSpec("figure2", "descriptors", "word_heatmap", "rated",
        "Red means that similarity follows the ratings, and blue that it runs against them.",
        title="Figure 2: each word"),
    FigureSpec("figure3", "profile_summary", "profile_means", "rated",
        "Each point is a model's mean correlation with the rated profiles of a group of sounds, "
        "with 1.96 standard errors.", title="Figure 3: each sound's profile"),
    FigureSpec("figure4", "trajectories", "example_curves", "effects",
        "A rising line means that more of the effect brings the audio closer to the word. Lines "
        "are means over sources, and all panels have one scale.",
        title="Figure 4: example trajectories", rows=figure4_curves),
    FigureSpec("suite", "suite", "task_accuracies", "suite",
        "A line that crosses the dashed one does not show that the model knows the words."),
)}
# fmt: on


def draw_figures(tables: Tables) -> dict[str, bytes]:
    """Return {file name: content} for the PNG and PDF of each figure that `tables` allow."""
    from reproduce.report.plot_style import figure_files, house_style

    files: dict[str, bytes] = {}
    with house_style():
        for name, figure in each_figure(tables):
            files |= figure_files(figure, name)
    return files


def each_figure(tables: Tables) -> Iterator[tuple[str, "Figure"]]:
    """Yield the name and drawing of each of FIGURES that has something to show in `tables`."""
    from reproduce.report import plots

    looks = model_looks(models_in(tables))
    for name, spec in FIGURES.items():
        plot = getattr(plots, spec.plot)
        if spec.table in tables and (figure := plot(spec.numbers(tables), looks)):
            yield name, figure
