"""The suite's tables, and the gate by which `reproduce compare` judges it."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from reproduce.checks.comparison import ACCURACY, Differences, Gate, Side
from reproduce.datasets.suite import task_ratings, word_facts
from reproduce.errors import UnavailableError, join_names
from reproduce.metrics import explanation
from reproduce.metrics.groups import stacked
from reproduce.metrics.resampling import differences
from reproduce.metrics.suite import Ratings, model_table, suite_draws, word_counts
from reproduce.metrics.tables import (
    ACCURACY_TOLERANCE,
    COUNT_TOLERANCE,
    FigureSpec,
    Section,
    TableSpec,
    View,
)
from reproduce.report.cells import suite_display, suite_key
from reproduce.terms import MODEL_KEYS, OVERALL, RUN_KEYS

KEYS = [*MODEL_KEYS, "version", "split", "task"]
_LABELS = ["model", "split", "version", *RUN_KEYS]
MOVED_PARTS, MOVED_WORDS = 3, 5  # that `compare` names: in all, and for each task


def suite_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each model's accuracy on each task and overall, with intervals, from its `scores`."""
    models, ratings = scores.groupby("model", sort=False), cache(task_ratings)
    return stacked(model_table(rows, suite_draws(rows, ratings)) for _, rows in models)


def _outcomes(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each model in `scores`, with its labels and the outcomes of its `tasks`."""
    facts, ratings = cache(word_facts), cache(task_ratings)
    models = scores.groupby("model", sort=False)
    tasks = [explanation.outcomes(rows, facts, ratings) for _, rows in models]
    return models.head(1)[_LABELS].reset_index(drop=True).assign(tasks=pd.Series(tasks))


def _each_model(table: Callable[..., pd.DataFrame], outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return `table` of each model's `_outcomes`, between its name and its other labels."""
    parts = []
    for row in outcomes.to_dict("records"):
        part, labels = table(row["tasks"]), {name: row[name] for name in _LABELS}
        parts.append(part.assign(**labels)[["model", *part.columns, *_LABELS[1:]]])
    return stacked(parts)


def _differences(base: Side, new: Side) -> Differences:
    ratings = cache(task_ratings)
    before, after = (suite_draws(side.rows, ratings) for side in (base, new))
    overall_first = dict(sorted(before.items(), key=lambda item: item[0] != OVERALL))
    table = differences(overall_first, after, ["part"])
    # A model can gain by giving up on words, so say if it did.
    was, now = (word_counts(side.rows)["covered"][table["part"]] for side in (base, new))
    notes = [
        "" if old == count else f"words known: {old} in BASE, {count} in NEW"
        for old, count in zip(was, now, strict=True)
    ]
    gone = before.keys() - after.keys() - {OVERALL}
    lost = f"no scores for {join_names(gone)}" if gone else ""
    table = table.assign(metric=ACCURACY, gated=True, note=notes)
    return Differences(table, lost, _moved(base, new, ratings))


def _moved(base: Side, new: Side, ratings: Ratings) -> list[str]:
    """Name the parts, and each task's words, whose accuracy changed most."""
    facts = cache(word_facts)
    try:
        before, after = (explanation.outcomes(side.rows, facts, ratings) for side in (base, new))
    except UnavailableError as error:  # the gate needs only the scores
        return [f"words and parts are not compared. {error}"]
    parts = explanation.changes(explanation.parts(before), explanation.parts(after), "part")
    words = explanation.changes(explanation.words(before), explanation.words(after), "descriptor")
    parts = parts[:MOVED_PARTS]
    named = {"parts": [f"{part} ({task}) {change:+.2f}" for task, part, change in parts.values]}
    for task, rows in words.groupby("task").head(MOVED_WORDS).groupby("task"):
        named[f"{task} words"] = [f"{word} {change:+.2f}" for _, word, change in rows.values]
    notes = [f"the {what} that moved most: {', '.join(of)}." for what, of in named.items() if of]
    return [*notes, "those moves are untested, may be noise, and do not gate."] if notes else []


SECTION = Section(
    20,
    "suite",
    "The timbre suite",
    'Does a model know words such as "warm" and "muffled"? It is asked about EQ and reverb '
    "settings that listeners chose for words. The test split also has synthesiser tones that they "
    "rated (Semantic FM).",
    link="The suite",
    template="suite.html",
)
FIGURE = FigureSpec(
    "suite",
    "task_accuracies",
    "A line that crosses the dashed one does not show that the model knows the words.",
)
# The leaderboard computes these too.
EXPLANATION = [
    TableSpec("steps/outcomes", _outcomes, ["scores/suite"]),
    TableSpec("suite_words", partial(_each_model, explanation.words), ["steps/outcomes"]),
    TableSpec("suite_parts", partial(_each_model, explanation.parts), ["steps/outcomes"]),
    TableSpec("steps/confusions", partial(_each_model, explanation.confusions), ["steps/outcomes"]),
]
TABLES = [
    TableSpec(
        "suite",
        suite_table,
        ["scores/suite"],
        keys=KEYS,
        tolerances=dict.fromkeys(("accuracy", "low", "high"), ACCURACY_TOLERANCE)
        | dict.fromkeys(("n", "covered"), COUNT_TOLERANCE),
        headline=True,
        in_brief=True,
        title="The timbre suite: pairing accuracy",
        note=suite_key,
        cells=suite_display,
        section=SECTION,
        figure=FIGURE,
        views=[View("suite-table", "Pairing accuracy by task", "", unfolded=True, own_layout=True)],
        answer_by="task",
        is_explained=True,
    ),
    *EXPLANATION,
]
GATE = Gate(ACCURACY, _differences, tasks_may_differ=True)
