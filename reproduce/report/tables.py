"""Tables for people: formatted for the terminal, Markdown and LaTeX, and in full as CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reproduce.io.files import atomic_path
from reproduce.io.tabular import write_csv
from reproduce.metrics.effects import METRICS
from reproduce.metrics.tables import TableSpec
from reproduce.report.formats import as_text, is_numeric, row_notes, with_interval
from reproduce.report.latex import latex_table
from reproduce.terms import RUN_KEYS, Tables

TOP_WORDS = 6
_LABELS = [*RUN_KEYS, "dataset", "effect", "model", "group", "variant"]
_NUMBERS = ["positive", *METRICS, "accuracy", "sd_pearson", "n_trajectories"]


def write_tables(specs: Sequence[TableSpec], tables: Tables, folder: Path) -> None:
    """Write NAME.csv for each of `tables`, and NAME.md and NAME.tex if its spec has a title."""
    for name, frame in tables.items():
        write_csv(frame, folder / f"{name}.csv")
    for spec in specs:
        if spec.title and (rows := tables.get(spec.name)) is not None:
            write_readable(
                display(spec, rows), spec.title, table_notes(spec, rows), folder, spec.name
            )


def write_readable(
    shown: pd.DataFrame, title: str, notes: Sequence[str], folder: Path, name: str
) -> None:
    """Write the text cells `shown` to NAME.md and NAME.tex in `folder`, with `title`.

    Of `notes`, the first explains the columns, and the others belong in a caption.
    """
    key, *others = notes
    forms = {
        "md": _markdown(shown, title, " ".join(notes)),
        "tex": latex_table(shown, " ".join([f"{title}.", *others]), key, name),
    }
    for suffix, lines in forms.items():
        with atomic_path(folder / f"{name}.{suffix}") as scratch:
            scratch.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def table_notes(spec: TableSpec, frame: pd.DataFrame) -> list[str]:
    """Return the key to `frame`, the table of `spec`, and then notes on its rows."""
    return [spec.note if isinstance(spec.note, str) else spec.note(frame), *row_notes(frame)]


def top_words(ranking: pd.DataFrame) -> pd.DataFrame:
    """Return the first TOP_WORDS words of `ranking` as text, in one row for each set of models."""
    pools = ranking[ranking["rank"] <= TOP_WORDS].groupby([*RUN_KEYS, "models"], sort=False)
    return as_text(pools["descriptor"].agg(", ".join).reset_index(name="top_words"))


def display(spec: TableSpec, frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame`, the table of `spec`, with headings and cells as unescaped text."""
    if spec.cells:
        return spec.cells(frame)
    if "positive" in frame:
        frame = frame.assign(positive=frame["positive"].astype(str) + "/" + frame["n"].astype(str))
    if "accuracy" in frame:
        frame = frame.assign(accuracy=with_interval(frame, "accuracy", "low", "high"))
    rare = [name for name in ("n_undefined", "note") if name in frame and frame[name].any()]
    return as_text(frame[[column for column in (*_LABELS, *_NUMBERS, *rare) if column in frame]])


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def _markdown_section(title: str, shown: pd.DataFrame) -> str:
    header, *body = ([_escape_markdown(cell) for cell in row] for row in _rows(shown))
    rule = ["--:" if is_numeric(shown[heading]) else ":--" for heading in shown]
    rows = (f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return "\n".join([f"**{_escape_markdown(title)}**", "", *rows])


def markdown_findings(tables: Tables, lines: Sequence[str]) -> str:
    """Return Markdown of each of `tables` under its key as the title, then `lines` as a list."""
    parts = [_markdown_section(title, table.astype(str)) for title, table in tables.items()]
    return "\n\n".join([*parts, "\n".join(f"- {_escape_markdown(line)}" for line in lines)])


def _markdown(shown: pd.DataFrame, title: str, note: str) -> list[str]:
    return [_markdown_section(title, shown), "", _escape_markdown(note)]


def _rows(shown: pd.DataFrame) -> list[list[str]]:
    return [list(shown.columns), *shown.to_numpy().tolist()]
