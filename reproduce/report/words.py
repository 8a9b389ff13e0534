"""The page's table of words: in what order they stand, and how each model follows each."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.colors import to_hex

from reproduce.metrics.effects import POOL_KEYS, WORD_KEYS, word_by_model
from reproduce.metrics.groups import Run, split_by_run
from reproduce.report.formats import cell_text, drawing_order, listed
from reproduce.terms import BASELINE, MODEL_KEYS, Tables

WORST = 5
GREY = "color:#6b7480"
_COLOURS = matplotlib.colormaps["RdBu"]
WordKey = tuple[str, str, str]  # as WORD_KEYS


class Column(NamedTuple):
    """A column of the table: one model, or the mean of several."""

    run: Run
    models: list[str]


class WordCell(NamedTuple):
    """A word's mean r, with how many of its trajectories rise."""

    text: str
    value: float | None = None  # to sort by
    rises: str = ""
    interval: str = ""
    style: str = ""


@dataclass(frozen=True)
class WordRow:
    """One word under one effect."""

    key: WordKey
    anchor: str
    effect: str  # as readers see it
    cells: list[WordCell]


@dataclass(frozen=True)
class WordTable:
    """Every word, from the best followed to the worst, and sentences on that order."""

    columns: list[Column]
    rows: list[WordRow]
    order: str
    worst: tuple[str, str]  # which words, and how sure that is


def word_table(tables: Tables) -> WordTable:
    """Return the table of the words in the tables `trajectories` and `words`.

    Words are sorted by their mean r over the authors' models if the run has those, or else over its
    own under its last protocol. The baseline decides only for words that no other model has.
    """
    each = word_by_model(tables["trajectories"])
    by_model, pools = _indexed(each, MODEL_KEYS), _indexed(tables["words"], POOL_KEYS)
    ranked = sorted(pools, key=lambda pool: (pool[2] == BASELINE, pool[0] == "fresh", pool[1]))
    columns, values = [], []
    for run, rows in split_by_run(each).items():
        models = drawing_order(rows["model"])
        if len(others := [model for model in models if model != BASELINE]) > 1:
            columns.append(Column(run, others))
            values.append(pools[*run, ", ".join(sorted(others))])
        columns += [Column(run, [model]) for model in models]
        values += [by_model[*run, model] for model in models]
    keys = list(dict.fromkeys(key for pool in ranked for key in pools[pool]))
    word_rows, seen = [], set()
    for key in keys:
        # A word that is here twice has the authors' setting first, and then the study's own.
        is_own = key[:2] in seen
        seen.add(key[:2])
        label = cell_text(key[0], "effect") + (", your setting" if is_own else "")
        cells = [
            _cell(own.get(key), len(column.models) > 1, column.run[0] != ranked[0][0])
            for column, own in zip(columns, values, strict=True)
        ]
        word_rows.append(WordRow(key, _anchor(key if is_own else key[:2]), label, cells))
    origin, protocol, names = ranked[0]
    whose = "the authors' scores" if origin == "published" else f"this run ({protocol} protocol)"
    judges = listed(cell_text(names, "models").split(", "))
    order = (
        f"Words run from the highest mean r to the lowest, by {judges} in {whose}. "
        "Any word that is not among those scores comes last."
    )
    return WordTable(columns, word_rows, order, _worst(pools[ranked[0]], whose))


def _indexed(table: pd.DataFrame, keys: list[str]) -> dict[Any, dict[WordKey, Any]]:
    """Return the rows of `table` in their order, by the values of `keys` and then by word."""
    found: dict[Any, dict[Any, Any]] = {}
    for row in table.to_dict("records"):
        found.setdefault(tuple(row[key] for key in keys), {})[*(row[k] for k in WORD_KEYS)] = row
    return found


def _anchor(parts: tuple[str, ...]) -> str:
    """Return an id such as word-eq-warm, which depends on no other word and is safe in a link."""
    return "word-" + re.sub(r"[^a-z0-9-]", lambda found: f"_{ord(found[0]):x}_", "-".join(parts))


def _cell(row: Any, is_mean: bool, on_other_audio: bool) -> WordCell:
    if row is None:
        return WordCell("·")
    r, rises = row["mean_pearson"], f"{row['positive']}/{row['n']}"
    if pd.isna(r):
        return WordCell("n/a", rises=rises)
    cell = WordCell(f"{r:z.2f}", r, rises)
    if is_mean and pd.notna(row["low"]):
        return cell._replace(interval=f"{row['low']:z.2f} to {row['high']:z.2f}")
    if on_other_audio:  # in colour, it would seem to beat the authors' models
        return cell._replace(style=GREY)
    # Where the sources disagree, the sign of their mean r need not be that of their mean change.
    if is_mean or 0 < row["positive"] < row["n"]:
        return cell
    return cell._replace(style=heat(r))


def heat(value: float) -> str:
    """Return the style of a cell whose `value` runs from -1, which is bad, to 1."""
    ink = "#fff" if abs(value) > 0.6 else "#000"
    return f"background:{to_hex(_COLOURS((value + 1) / 2))};color:{ink}"


def _worst(pool: dict[WordKey, Any], whose: str) -> tuple[str, str]:
    """Name the words with the lowest mean r, and say how sure that is."""
    rows = [row for row in pool.values() if pd.notna(row["mean_pearson"])]
    if len(rows) < 2 * WORST:  # so few can be read at a glance
        return "", ""
    others, worst = rows[:-WORST], rows[: -WORST - 1 : -1]
    names = [f"{row['descriptor']} ({cell_text(row['effect'], 'effect')})" for row in worst]
    sentence = f"In {whose}, the worst-encoded words are {listed(names, WORST)}."
    if any(pd.isna(row["low"]) for row in rows):
        return sentence, "With one trajectory for a word, nothing shows how sure that is."
    falling = sum(row["high"] < 0 for row in worst)
    near = sum(row["low"] <= max(each["high"] for each in worst) for row in others)
    return sentence, (
        f"The interval lies wholly below zero for {falling} of them, and their intervals overlap "
        f"those of {near} of the other {len(others)} words. An overlap leaves the order unsure."
    )
