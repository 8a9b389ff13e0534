"""The leaderboard's files: CSV, Markdown, LaTeX, a plot and a page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reproduce.io.tabular import write_csv
from reproduce.report.figures.saving import house_style, save_figure
from reproduce.report.figures.suite import suite_figure
from reproduce.report.page.rendering import embedded_figure, write_html
from reproduce.report.style import model_looks
from reproduce.report.suite import suite_cells, suite_note
from reproduce.report.tables import write_readable
from reproduce.terms import OVERALL

TITLE = "Timbre suite leaderboard"
FILES = [f"leaderboard.{kind}" for kind in ("csv", "md", "tex", "html", "png", "pdf")]


@dataclass(frozen=True)
class Leaderboard:
    """Models in the order of their rank."""

    table: pd.DataFrame  # a row for each, as leaderboard.csv has it
    suite: pd.DataFrame  # a row for each and for each task, as suite.csv has it
    not_run: list[str]  # what failed in one of the folders


def leaderboard_note(board: Leaderboard) -> str:
    """Return the sentences that go under the leaderboard, in any form."""
    table = board.table
    notes = {
        "Models that cannot be told from the best of them share its rank, and go by name.": True,
        "There is no overall figure, so ranks follow the mean of the tasks shown.": (
            table[OVERALL].isna().all()
        ),
        "A model that lacks a task has no rank.": table["rank"].isna().any(),
        "Self-reported vectors were computed elsewhere, so nothing shows what made them.": (
            table["self_reported"].any()
        ),
        f"Failed, so not shown: {', '.join(board.not_run)}.": board.not_run,
    }
    return " ".join([suite_note(board.suite), *(note for note, holds in notes.items() if holds)])


def write_leaderboard(board: Leaderboard, folder: Path) -> None:
    """Write FILES into `folder`."""
    cells, note = suite_cells(board.table), leaderboard_note(board)
    write_csv(board.table, folder / "leaderboard.csv")
    write_readable(cells, TITLE, note, folder, "leaderboard")
    with house_style():
        figure = suite_figure(board.suite, model_looks(board.table["model"]))
        save_figure(figure, folder, "leaderboard")
    plot = embedded_figure(folder, "leaderboard.png")
    write_html(
        folder / "leaderboard.html", "leaderboard.html", {}, cells=cells, note=note, plot=plot
    )
