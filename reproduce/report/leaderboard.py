"""The leaderboard's files: CSV, Markdown, LaTeX, a plot and a page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reproduce.datasets.sources import load_sources
from reproduce.io.tabular import write_csv
from reproduce.metrics.groups import stacked, where
from reproduce.metrics.suite import Standings
from reproduce.metrics.tables import FigureSpec, Section
from reproduce.models import is_tuned
from reproduce.report.cells import lay_out, suite_cells, suite_key
from reproduce.report.explanation import explain
from reproduce.report.formats import (
    heading,
    listed,
    model_looks,
    model_name,
    model_notes,
    with_interval,
)
from reproduce.report.listening import mp3_clips
from reproduce.report.page import Grid, download, image, write_html
from reproduce.report.plot_style import figure_files, house_style
from reproduce.report.plots import add_yardsticks, task_accuracies
from reproduce.report.tables import write_readable
from reproduce.terms import BASELINE, OVERALL, RUN_KEYS, TWINS, Tables

TITLE = "Timbre suite leaderboard"
FILES = [f"leaderboard.{kind}" for kind in ("csv", "md", "tex", "html", "png", "pdf")]
TABLES = ("suite_words", "suite_parts", "yardsticks")
FILES += [f"{name}.csv" for name in TABLES]


@dataclass(frozen=True)
class Leaderboard:
    """Models in the order of their rank."""

    table: pd.DataFrame  # a row for each, as leaderboard.csv has it
    suite: pd.DataFrame  # a row for each and for each task, as suite.csv has it
    standings: Standings
    tables: Tables  # TABLES and their steps, unless their downloads failed
    not_run: list[str]  # what failed, here or in one of the folders
    barred: list[str]  # the models that learned from the suite's own ratings
    section: Section  # the suite's, whose introduction the page repeats
    figure: FigureSpec  # likewise, for its caption


def lead(board: Leaderboard, brief: bool = False) -> str:
    """Return a sentence on who leads, and whether that is sure. A `brief` one has no numbers."""
    _, means, rivals = board.standings
    if means.empty:
        return "No model has a rank, so none leads."
    name, value = model_name(means["model"][0]), with_interval(means, "estimate", "low", "high")[0]
    score = "" if brief else f", with a mean accuracy of {value}"
    if len(means) == 1:
        return f"{name} is the only model with a rank{score}."
    if not rivals:
        return f"{name} leads{score}. It beats every other ranked model beyond the noise."
    others = "" if brief else f": it cannot be told from {listed([*map(model_name, rivals)])}"
    return f"{name} leads{score}, but that is not sure{others}."


def yardstick_notes(board: Leaderboard) -> list[str]:
    """Return sentences on chance, the baseline and listeners, which say what a score means."""
    rows, notes = _yardsticks(board), ["Chance is 0.5."]
    rows = rows.assign(text=with_interval(rows, "accuracy", "low", "high"))
    baseline = where(rows, kind="baseline")
    if scores := [
        f"{heading(task)} {text}"
        for task, text in baseline[["task", "text"]].values
        if task != TWINS
    ]:
        notes.append(f"Our baseline, {baseline['model'].iloc[0]}, scores: {', '.join(scores)}.")
    else:
        notes.append(f"To see our baseline, also score {BASELINE} with the same options.")
    for text, n in where(rows, kind="listeners")[["text", "n"]].values:
        notes.append(
            f"On the {n} EQ words that have a Spanish twin, Spanish listeners' curves pair with "
            f"English listeners' at {text}. The twins are model-labelled, the groups are small, "
            "and translation loses something."
        )
    unnamed = {BASELINE} - set(board.table["model"]) if scores else set()  # else it has its note
    return [*notes, "These are yardsticks, and no ceiling.", *model_notes(unnamed)]


def _yardsticks(board: Leaderboard) -> pd.DataFrame:
    columns = ["kind", "model", "task", "accuracy", "low", "high", "n"]
    return board.tables.get("yardsticks", pd.DataFrame(columns=columns))


def leaderboard_notes(board: Leaderboard) -> list[str]:
    """Return the sentences that go under the leaderboard, in any form."""
    table, notes = board.table, [suite_key(board.suite), *model_notes(board.table["model"])]
    if renamed := [name for name in table["model"][table["trained"]] if not is_tuned(name)]:
        notes.append(f"Tuned on timbre words: {', '.join(renamed)}.")
    notes.append("Models that cannot be told from the best of them share its rank, and go by name.")
    if table[OVERALL].isna().all():
        notes.append("There is no overall figure, so ranks follow the mean of the tasks shown.")
    if board.barred:
        notes.append(
            f"No rank, for learning from Semantic FM, which the suite tests on: "
            f"{', '.join(board.barred)}."
        )
    if table["rank"].isna().sum() > len(board.barred):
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
    for name in TABLES:
        write_csv(board.tables.get(name, pd.DataFrame(columns=["model"])), folder / f"{name}.csv")
    models, marks = set(board.table["model"]), _yardsticks(board)
    ranks = ["" if pd.isna(rank) else f"{rank}. " for rank in board.table["rank"]]
    run = {name: board.suite[name].iloc[0] for name in ("split", "version", *RUN_KEYS)}
    means = board.standings.means.rename(columns={"estimate": "accuracy"}).assign(task="mean")
    more = stacked([where(marks, kind="model"), means if "mean" in board.table else means[:0]])
    drawn = stacked([board.suite, more.assign(**run).reindex(columns=board.suite.columns)])
    baseline, listeners = (where(marks, kind=kind) for kind in ("baseline", "listeners"))
    with house_style():
        figure = task_accuracies(drawn, model_looks(models), ranks)
        shown = baseline[baseline["task"].isin(drawn["task"])]
        add_yardsticks(figure, shown, listeners, lead(board, brief=True))
        files = figure_files(figure, "leaderboard")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    twins = where(marks, task=TWINS).drop_duplicates("model")
    twin_cells = lay_out(twins.sort_values("accuracy", ascending=False), ["model", "accuracy"])
    explained = explain(board.suite, board.tables) if board.tables else None
    source = load_sources("bundled")[0]
    write_html(
        folder / "leaderboard.html",
        "leaderboard.html",
        models,
        title=TITLE,
        section=board.section,
        lead=lead(board),
        grid=Grid({None: cells}, {}, notes, download("leaderboard", board.table)),
        plot=image(board.figure, "leaderboard.png", files["leaderboard.png"], drawn),
        yardsticks=yardstick_notes(board),
        twins=Grid({None: twin_cells}, {}, [], download("yardsticks", marks)),
        explained=explained,
        source=source,
        clips=mp3_clips(source, explained.heard) if explained else {},
    )
