"""The leaderboard's files: CSV, Markdown, LaTeX, a plot and a page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reproduce.io.tabular import write_csv
from reproduce.metrics.tables import FigureSpec, Section
from reproduce.report.cells import suite_cells, suite_key
from reproduce.report.formats import model_looks, row_notes
from reproduce.report.page import Grid, download, image, write_html
from reproduce.report.plot_style import figure_files, house_style
from reproduce.report.plots import task_accuracies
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
    section: Section  # the suite's, whose introduction the page repeats
    figure: FigureSpec  # likewise, for its caption


def leaderboard_notes(board: Leaderboard) -> list[str]:
    """Return the sentences that go under the leaderboard, in any form."""
    table, notes = board.table, [suite_key(board.suite), *row_notes(board.suite)]
    notes.append("Models that cannot be told from the best of them share its rank, and go by name.")
    if table[OVERALL].isna().all():
        notes.append("There is no overall figure, so ranks follow the mean of the tasks shown.")
    if table["rank"].isna().any():
        notes.append("A model that lacks a task has no rank.")
    if table["self_reported"].any():
        notes.append(
            "Self-reported vectors were computed elsewhere, by means that we cannot check."
        )
    if board.not_run:
        notes.append(f"Failed, so not shown: {', '.join(board.not_run)}.")
    return notes


def write_leaderboard(board: Leaderboard, folder: Path) -> None:
    """Write FILES into `folder`."""
    cells, notes = suite_cells(board.table), leaderboard_notes(board)
    write_csv(board.table, folder / "leaderboard.csv")
    write_readable(cells.map(str), TITLE, notes, folder, "leaderboard")
    models = set(board.table["model"])
    ranks = ["" if pd.isna(rank) else f"{rank}. " for rank in board.table["rank"]]
    with house_style():
        figure = task_accuracies(board.suite, model_looks(models), ranks)
        files = figure_files(figure, "leaderboard")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    grid = Grid({None: cells}, {}, notes, download("leaderboard", board.table))
    plot = image(board.figure, "leaderboard.png", files["leaderboard.png"], board.suite)
    values = {"title": TITLE, "section": board.section, "grid": grid, "plot": plot}
    write_html(folder / "leaderboard.html", "leaderboard.html", models, **values)
