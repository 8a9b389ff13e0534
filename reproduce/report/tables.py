"""Tables for people: formatted for the terminal, Markdown and LaTeX, and in full as CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reproduce.io.files import atomic_path
from reproduce.io.tabular import write_csv
from reproduce.metrics.effects.registry import METRICS
from reproduce.metrics.suite import by_model
from reproduce.report.formats import as_text, is_numeric, row_notes, with_interval
from reproduce.report.latex import latex_table
from reproduce.report.suite import suite_cells, suite_key
from reproduce.terms import RUN_KEYS, Tables

TITLES = {
    "table1": "Table 1: audio effects, by model",
    "table2": "Table 2: audio effects, by effect and model",
    "pairing": "Audio effects: does it know the words? Pairing accuracy beside mean r",
    "word_blind": "Audio effects, with one text for every word",
    "ranking": "Audio effects: words with the highest mean slope",
    "descriptor_summary": "Rated sounds: correlation for each word (Figure 2)",
    "profile_summary": "Rated sounds: profile correlation for each sound (Figure 3)",
    "instrument_pairing": "Rated sounds: pairing accuracy",
    "suite": "The timbre suite: pairing accuracy",
}
_EFFECTS_KEY = " ".join(
    [
        *(f"{metric.heading}: {metric.meaning}" for metric in METRICS.values()),
        "n: The number of trajectories, each one word on one source.",
    ]
)
_PAIRING_KEY = (
    "Pairing: How often a model pairs two words with two sounds as listeners did, with a 95% "
    "interval. Chance is 0.5."
)
_NOTES = {
    "table1": _EFFECTS_KEY,
    "table2": _EFFECTS_KEY,
    "pairing": f"{_PAIRING_KEY} Mean r, unlike pairing, can be high without knowing any word.",
    "word_blind": "What a model scores without a word's own prompt is no sign of knowing the word.",
    "ranking": "Words go by how steeply similarity to them rises with their effects.",
    "descriptor_summary": "Mean r: How closely a word's similarity follows its ratings across the "
    "sounds, averaged over words. r > 0: For how many words that is positive.",
    "profile_summary": "Mean r: How closely a sound's similarities follow its ratings across the "
    "words, averaged over sounds. SD: Its standard deviation. r > 0: For how many it is positive.",
    "instrument_pairing": _PAIRING_KEY,
}
TOP_WORDS = 6
_LABELS = [*RUN_KEYS, "dataset", "effect", "model", "group", "variant"]
_NUMBERS = ["positive", *METRICS, "accuracy", "sd_pearson", "n_trajectories"]


def write_tables(tables: Tables, folder: Path) -> None:
    """Write NAME.csv for every table, and NAME.md and NAME.tex for those in TITLES."""
    for name, frame in tables.items():
        write_csv(frame, folder / f"{name}.csv")
        if name in TITLES:
            notes = table_notes(name, frame)
            write_readable(display(name, frame), TITLES[name], notes, folder, name)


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


def table_notes(name: str, frame: pd.DataFrame) -> list[str]:
    """Return the key to `frame`, the table `name` in TITLES, and then notes on its rows."""
    return [suite_key(frame) if name == "suite" else _NOTES[name], *row_notes(frame)]


def display(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame`, the table `name` in TITLES, with headings and cells as unescaped text.

    The ranking is cut to its first TOP_WORDS words, in one row for each set of models.
    """
    if name == "suite":
        return suite_cells(by_model(frame))
    if name == "ranking":
        pools = frame[frame["rank"] <= TOP_WORDS].groupby([*RUN_KEYS, "models"], sort=False)
        return as_text(pools["descriptor"].agg(", ".join).reset_index(name="top_words"))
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
