"""What explains a suite score to its reader: a sentence, parts and confusions for each model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from reproduce.effects.words import WordSetting
from reproduce.metrics.explanation import STRONG, WEAK
from reproduce.metrics.groups import where
from reproduce.report.cells import Cell, lay_out
from reproduce.report.formats import heading, listed, with_interval
from reproduce.report.page import Grid, download
from reproduce.terms import CHANCE, OVERALL, Tables

MAX_CLIPS = 40  # of confusions, unless that leaves a model's task none. Each is about 55 kB


class Explained(NamedTuple):
    """One model's share of the page."""

    model: str
    sentence: str  # follows its name
    parts: Grid | None
    confusions: list[tuple[str, WordSetting, WordSetting]]  # each with its task


class Explanation(NamedTuple):
    """All models' share."""

    models: list[Explained]
    words: dict[tuple[str, str], dict[str, Any]]  # each model's row, by task and word
    numbers: pd.DataFrame  # those rows as a table

    @property
    def heard(self) -> list[WordSetting]:
        """The settings that the page must be able to play."""
        return [each for own in self.models for _, *pair in own.confusions for each in pair]


def explain(suite: pd.DataFrame, tables: Tables) -> Explanation:
    """Return the explanation of `suite`, which is suite.csv, from the `tables` beside it."""
    columns = ["model", "task", "place", "first", "second"]
    confusions = tables.get("steps/confusions", pd.DataFrame(columns=columns))
    room = MAX_CLIPS // max(1, 2 * int((confusions["place"] == 0).sum()))
    confusions = confusions[confusions["place"] < max(1, room)]
    models = []
    for number, (model, sentence) in enumerate(sentences(suite, tables).items(), 1):
        own = where(confusions, model=model)[["task", "first", "second"]].to_numpy().tolist()
        models.append(Explained(model, sentence, _parts_grid(_parts(tables, model), number), own))
    numbers = tables["suite_words"]
    words: dict[tuple[str, str], dict[str, Any]] = {}
    for row in numbers.sort_values("listeners", ascending=False, kind="stable").to_dict("records"):
        words.setdefault((row["task"], row["descriptor"]), {})[row["model"]] = row
    return Explanation(models, dict(sorted(words.items(), key=lambda item: item[0][0])), numbers)


def sentences(suite: pd.DataFrame, tables: Tables) -> dict[str, str]:
    """Return, for each model in `suite`, what follows its name: how well it does, and where."""
    return {
        str(model): " ".join(
            [_against_chance(rows), *_where(_parts(tables, str(model))), *_words(rows)]
        )
        for model, rows in suite.groupby("model", sort=False)
    }


def _parts(tables: Tables, model: str) -> pd.DataFrame:
    """Return the model's parts. One that has none of their words has nothing to explain."""
    parts = where(
        tables.get("suite_parts", pd.DataFrame(columns=["model", "covered"])), model=model
    )
    return parts if parts["covered"].any() else parts[:0]


def _against_chance(rows: pd.DataFrame) -> str:
    rows = rows if (overall := where(rows, task=OVERALL)).empty else overall
    places = ("overall" if task == OVERALL else f"on {heading(task)}" for task in rows["task"])
    values = with_interval(rows, "accuracy", "low", "high")
    named = pd.Series([f"{place} ({value})" for place, value in zip(places, values, strict=True)])
    sides = {"beats chance": rows["low"] > CHANCE, "is below chance": rows["high"] < CHANCE}
    sides["cannot be told from chance"] = ~(sides["beats chance"] | sides["is below chance"])
    clauses = [
        f"{side} {listed(list(named[own.to_numpy()]))}" for side, own in sides.items() if own.any()
    ]
    return ", and ".join(clauses) + "."


def _where(parts: pd.DataFrame) -> Iterator[str]:
    if parts.empty or parts["accuracy"].isna().all():
        return

    def named(rows: pd.DataFrame) -> str:
        cells = rows[["part", "task", "accuracy"]].to_numpy()
        return listed([f"{part} ({heading(task)}, {value:.2f})" for part, task, value in cells])

    found = {verdict: named(where(parts, verdict=verdict)) for verdict in (STRONG, WEAK)}
    if found[STRONG]:
        yield f"It is strong on {found[STRONG]}."
    if found[WEAK]:
        yield f"It is weak on {found[WEAK]}."
    else:
        lowest = named(parts.nsmallest(1, "accuracy"))
        clearly = "weak" if found[STRONG] else "strong or weak"
        yield f"No part is clearly {clearly}; the lowest is {lowest}."


def _words(rows: pd.DataFrame) -> Iterator[str]:
    """Describe the task on which the model has the fewest vectors for its words, if any are few."""
    tasks = rows[rows["task"] != OVERALL][["task", "n", "covered", "distinct"]].to_numpy()
    task, n, covered, distinct = min(tasks, key=lambda row: row[3] / row[1])
    if distinct < n:
        knows = f"{covered} of the {n}" if covered < n else f"all {n}"
        apart = f", and tells {distinct} apart" if distinct < covered else ""
        yield f"On {heading(task)} it knows {knows} words{apart}."


def _parts_grid(parts: pd.DataFrame, number: int) -> Grid | None:
    if parts.empty:
        return None
    rows = parts.assign(coverage=parts["covered"] / parts["n"])
    cells = lay_out(rows, ["part", "accuracy", "n", "coverage", "verdict"])
    names = zip(parts["task"], parts["part"], strict=True)
    cells["Part"] = pd.Series([Cell(f"{heading(task)}: {part}", False) for task, part in names])
    return Grid({None: cells}, {}, [], download(f"parts-{number}", parts))
