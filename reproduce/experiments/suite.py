"""The suite: every held-out word against every held-out sound. See docs/suite.md.

A run joins the suite's tasks, such as eq and reverb, into one `Task` that is named after the split.
The column `task` of its design tells them apart.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from reproduce.checks.comparison import ACCURACY, Differences, Gate, Side
from reproduce.datasets.suite import (
    TASKS,
    RatedTask,
    split_settings,
    split_sources,
    split_tasks,
    task_ratings,
)
from reproduce.effects.words import PAPER_PROMPT, fill_prompt
from reproduce.embedding.clip import Clip, file_clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import is_collapsed, unit
from reproduce.errors import InputError, join_names
from reproduce.experiments.base import Experiment, Plan, Task, Vectors, embed_texts, similarities
from reproduce.experiments.clips import SourceClips
from reproduce.io.files import digest
from reproduce.metrics.groups import stacked
from reproduce.metrics.resampling import differences
from reproduce.metrics.suite import model_table, suite_draws, word_counts
from reproduce.metrics.tables import (
    ACCURACY_TOLERANCE,
    COUNT_TOLERANCE,
    FigureSpec,
    Section,
    TableSpec,
    View,
)
from reproduce.models import has_encoder
from reproduce.models.base import Model
from reproduce.models.registry import find_model
from reproduce.report.cells import suite_display, suite_key
from reproduce.results.record import RunRecord
from reproduce.study import Study
from reproduce.terms import MODEL_KEYS, OVERALL, SUITE_VERSION, Protocol, Scores, Split

PROTOCOL: Protocol = "controlled"
KEYS = [*MODEL_KEYS, "version", "split", "task"]


def load_task(name: str, split: Split) -> Task:
    """Return the task `name` of `split`, downloading what is not cached.

    Its design has every word against every clip. The column `clip` holds the id of the setting that
    is heard on `source`, and `setting` that of the word's own. In a rated task, `clip` holds the
    sound's name and `setting` is "".
    """
    definition, clips = TASKS[name], {}
    if isinstance(definition, RatedTask):
        rated = definition.load()
        clips = {("", sound): file_clip(file) for sound, file in rated.files.items()}
        words = [(word, word, "") for word in rated.words]
    else:
        settings = split_settings(name, split)
        for source in split_sources(split):
            under = SourceClips(source, PROTOCOL)
            clips |= {(source.name, each.setting_id): under.clip(each, 1.0) for each in settings}
        words = [(fill_prompt(PAPER_PROMPT, s.word), s.word, s.setting_id) for s in settings]
    clip_rows = pd.DataFrame(list(clips), columns=["source", "clip"])
    clip_rows = clip_rows.assign(task=name, recipe=[clip.recipe for clip in clips.values()])
    design = clip_rows.merge(
        pd.DataFrame(words, columns=["text", "descriptor", "setting"]), "cross"
    )
    by_recipe = {clip.recipe: clip for clip in clips.values()}
    return _task(split, by_recipe, {text: word for text, word, _ in words}, design)


def join_tasks(tasks: Sequence[Task]) -> Task:
    """Return several `tasks` of one split as one, which is how a run scores and records them."""
    clips = {recipe: clip for task in tasks for recipe, clip in task.clips.items()}
    texts = {text: word for task in tasks for text, word in task.texts.items()}
    return _task(tasks[0].name, clips, texts, stacked(task.design for task in tasks))


def _task(split: str, clips: dict[str, Clip], texts: dict[str, str], design: pd.DataFrame) -> Task:
    question = digest(SUITE_VERSION, sorted([*map(clip_id, clips), *map(text_id, texts)]))
    return Task("suite", split, question, PROTOCOL, clips, texts, design)


def own_pairs(task: Task) -> pd.DataFrame:
    """Return the rows of the design in which a word meets its own setting, word by word."""
    rows = task.design[task.design["clip"] == task.design["setting"]]
    return rows.sort_values(["task", "descriptor"], kind="stable")


def clip_id(recipe: str) -> str:
    """Return the name in an export of the clip with `recipe`. It tells nothing of its word."""
    return f"c{digest(SUITE_VERSION, recipe)[:16]}"


def text_id(text: str) -> str:
    """Return the name of `text` in an export."""
    return f"t{digest(SUITE_VERSION, text)[:16]}"


def embed_task(task: Task, embedder: Embedder) -> tuple[Vectors, Vectors]:
    """Return the vectors of the clips and of the texts. A word that the model lacks gets zeros."""
    if embedder.model.vectors is not None:
        return _from_file(task, embedder.model)
    texts = embed_texts(task, embedder)  # first, so that a model that fails on them fails early
    audio = embedder.audio(task.clips.values(), PROTOCOL, f"the {task.name} split")
    zeros = np.zeros_like(next(iter((texts or audio).values())))
    return audio, dict.fromkeys(task.texts, zeros) | texts


def mean_similarities(task: Task, audio: Vectors, texts: Vectors) -> pd.DataFrame:
    """Return the score table of `task`: each word's similarity to each `clip`, over its sources."""
    parts = []
    for _, rows in similarities(task.design, audio, texts).groupby("task", sort=False):
        # The design repeats the same rows, in the same order, for each source.
        by_source = rows["similarity"].to_numpy().reshape(rows["source"].nunique(), -1)
        parts.append(rows[: by_source.shape[1]].assign(similarity=by_source.mean(axis=0)))
    return stacked(parts).assign(version=SUITE_VERSION, split=task.name)


def suite_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each model's accuracy on each task and overall, with intervals, from its `scores`."""
    models = (rows for _, rows in scores.groupby("model", sort=False))
    return stacked(model_table(rows, suite_draws(rows, task_ratings)) for rows in models)


def _tasks(study: Study, record: RunRecord, plan: Plan) -> list[Task]:
    record.suite = {"version": SUITE_VERSION, "split": study.split}
    tasks = []
    for name in study.suite_tasks:
        with record.noting_failure(f"The suite's task {name}"):
            tasks.append(load_task(name, study.split))
    if not tasks:
        return []
    whole = join_tasks(tasks)
    for spec in study.models or ():
        if not has_encoder(spec):  # a bad file is refused before any other model's work
            _from_file(whole, find_model(spec))
    return [whole]


def _score(task: Task, embedder: Embedder, study: Study) -> Scores:
    return {"suite": mean_similarities(task, *embed_task(task, embedder))}


def _from_file(task: Task, model: Model) -> tuple[Vectors, Vectors]:
    """Return a user's vectors for `task` at unit length, or raise if they are not an export's."""
    given, split = model.vectors or {}, cast(Split, task.name)
    clips, texts = {clip_id(r): r for r in task.clips}, {text_id(t): t for t in task.texts}
    extra = given.keys() - clips.keys() - texts.keys()
    if extra:  # the ids of the split's other tasks are allowed
        whole = join_tasks([load_task(name, split) for name in split_tasks(split)])
        extra -= {*map(clip_id, whole.clips), *map(text_id, whole.texts)}
    missing_texts = [f"{key} ({text})" for key, text in texts.items() if key not in given]
    faults = {
        "missing": [*(clips.keys() - given.keys()), *missing_texts],
        "extra": list(extra),
        "clips of zeros": [key for key in clips if key in given and not given[key].any()],
    }
    if found := [f"{len(ids)} {what}: {join_names(ids)}" for what, ids in faults.items() if ids]:
        raise InputError(
            f"{model.name} does not fit the {split} split of suite version {SUITE_VERSION}. "
            f"{'; '.join(found)}.\n"
            "Give one vector for each id in clips.csv and texts.csv, and the export's --split."
        )

    def side(what: str, ids: dict[str, str]) -> Vectors:
        vectors = {ids[key]: unit(given[key]) if given[key].any() else given[key] for key in ids}
        if is_collapsed(np.array(list(vectors.values()))):
            raise InputError(f"{model.name} is collapsed: every {what} has the same vector.")
        return vectors

    return side("clip", clips), side("text", texts)


def _differences(base: Side, new: Side) -> Differences:
    before, after = (suite_draws(side.rows, task_ratings) for side in (base, new))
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
    return Differences(table.assign(metric=ACCURACY, gated=True, note=notes), lost)


SECTION = Section(
    20,
    "suite",
    "The timbre suite",
    'Does a model know words such as "warm" and "muffled"? It is asked about EQ and reverb '
    "settings that listeners chose for words, and about synthesiser tones that they rated "
    "(Semantic FM).",
    link="The suite",
)
FIGURE = FigureSpec(
    "suite",
    "task_accuracies",
    "A line that crosses the dashed one does not show that the model knows the words.",
)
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
    )
]
EXPERIMENT = Experiment(
    title="Suite",
    study_keys=("suite", "tasks", "split"),
    describe=lambda study: (
        f"version {SUITE_VERSION}, {study.split} split: {', '.join(study.suite_tasks)}"
    ),
    tasks=_tasks,
    score=_score,
    score_columns={"suite": [*KEYS, "descriptor", "setting", "clip", "similarity"]},
    score_suffix=".csv.gz",  # small enough to commit
    tables=TABLES,
    gate=Gate(ACCURACY, _differences, tasks_may_differ=True),
    abstains=True,
    takes_vector_files=True,
)
