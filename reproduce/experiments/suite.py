"""The suite: every held-out word against every held-out sound. See docs/suite.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from reproduce.datasets.semantic_fm import load_semantic_fm, semantic_fm_ratings
from reproduce.datasets.suite import SUITE_VERSION, split_settings, split_sources
from reproduce.effects.words import PAPER_PROMPT, fill_prompt
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip, file_clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import cosines, is_collapsed, unit
from reproduce.errors import InputError, join_names
from reproduce.experiments.base import Experiment, Stimuli
from reproduce.experiments.clips import SourceClips
from reproduce.io.files import digest
from reproduce.metrics.groups import stacked
from reproduce.metrics.suite import suite_table
from reproduce.models.base import Model
from reproduce.models.registry import reported_models
from reproduce.results.record import RunRecord
from reproduce.results.scores import fresh_scores
from reproduce.study.schema import Study
from reproduce.terms import MODEL_KEYS, RATED_TASK, SPLIT_TASKS, Protocol, Scores, Split, Tables

PROTOCOL: Protocol = "controlled"
# `clip` is a setting, whose similarities are averaged over the sources, or else a rated sound.
# `setting` is the word's own.
SCORE_COLUMNS = {
    "suite": [
        *(*MODEL_KEYS, "version", "split", "task"),
        *("descriptor", "setting", "clip", "similarity"),
    ]
}
Vectors = Mapping[str, Vector]  # by the id of a clip or text


@dataclass(frozen=True)
class Task:
    """The texts and clips of one task. Each text is scored against each clip."""

    name: str
    texts: dict[str, str]  # by word
    clips: dict[str, dict[str, Clip]]  # by source, and then by setting or rated sound
    settings: dict[str, str]  # each word's own; empty if listeners' ratings judge the task


def load_task(name: str, split: Split) -> Task:
    """Return the task `name` of `split`, downloading what is not cached. Nothing is rendered."""
    if name == RATED_TASK:
        rated = load_semantic_fm()
        sounds = {sound: file_clip(file) for sound, file in rated.files.items()}
        return Task(name, {word: word for word in rated.words}, {"tones": sounds}, {})
    settings, clips = split_settings(name, split), {}
    for source in split_sources(split):
        under = SourceClips(source, PROTOCOL)
        clips[source.name] = {each.setting_id: under.clip(each, 1.0) for each in settings}
    texts = {each.word: fill_prompt(PAPER_PROMPT, each.word) for each in settings}
    return Task(name, texts, clips, {each.word: each.setting_id for each in settings})


def clip_id(clip: Clip) -> str:
    """Return the name of `clip` in an export, which tells nothing of its word."""
    return f"c{digest(SUITE_VERSION, clip.recipe)[:16]}"


def text_id(text: str) -> str:
    """Return the name of `text` in an export."""
    return f"t{digest(SUITE_VERSION, text)[:16]}"


def task_clips(tasks: Sequence[Task]) -> dict[str, Clip]:
    """Return every clip of `tasks`, by its id."""
    groups = (group for task in tasks for group in task.clips.values())
    return {clip_id(clip): clip for group in groups for clip in group.values()}


def task_texts(tasks: Sequence[Task]) -> dict[str, str]:
    """Return every text of `tasks`, by its id."""
    return {text_id(text): text for task in tasks for text in task.texts.values()}


def embed_tasks(tasks: Sequence[Task], embedder: Embedder) -> Vectors:
    """Return the unit vector of each clip and text. A word that the model lacks gets zeros."""
    covers = embedder.model.covers
    known = {text: word for task in tasks for word, text in task.texts.items() if covers(word)}
    # Texts first: they are quick, so a model that fails on them fails early.
    said = embedder.texts(list(known), PROTOCOL, list(known.values())) if known else ()
    vectors = dict(zip(map(text_id, known), said, strict=True))
    for task in tasks:
        for source, group in task.clips.items():
            clips = {clip_id(clip): clip for clip in group.values()}
            vectors |= embedder.keyed_audio(clips, PROTOCOL, f"{task.name}, {source}")
    lacking = np.zeros_like(next(iter(vectors.values())))
    return dict.fromkeys(task_texts(tasks), lacking) | vectors


def task_scores(task: Task, vectors: Vectors) -> pd.DataFrame:
    """Return a row for each clip and word of `task`, with the cosine of their unit `vectors`."""
    texts = np.stack([vectors[text_id(text)] for text in task.texts.values()])
    by_source = [
        [cosines(vectors[clip_id(clip)], texts) for clip in group.values()]
        for group in task.clips.values()
    ]
    clips = pd.DataFrame({"task": task.name, "clip": list(next(iter(task.clips.values())))})
    words = pd.DataFrame({"descriptor": list(task.texts)})
    words["setting"] = [task.settings.get(word, "") for word in task.texts]
    return clips.merge(words, how="cross").assign(similarity=np.mean(by_source, axis=0).ravel())


def suite_scores(tasks: Sequence[Task], split: Split, model: str, vectors: Vectors) -> Scores:
    """Return the score table of `tasks`, for the `model` of that name with these unit `vectors`."""
    rows = {"suite": stacked(task_scores(task, vectors) for task in tasks)}
    labels = {"protocol": PROTOCOL, "model": model, "version": SUITE_VERSION, "split": split}
    return fresh_scores(rows, SCORE_COLUMNS, **labels)


def _describe(study: Study) -> dict[str, str]:
    return {
        "Suite": f"version {SUITE_VERSION}, {study.split} split: {', '.join(study.suite_tasks)}"
    }


def _gather(study: Study, record: RunRecord) -> list[Stimuli]:
    record.suite = {"version": SUITE_VERSION, "split": study.split}
    tasks = []
    for name in study.suite_tasks:
        with record.noting_failure(f"The suite's task {name}"):
            tasks.append(load_task(name, study.split))
    if not tasks:
        return []
    for model in reported_models(study.models or ()):  # refused before any other model's work
        _reported(model, tasks, study.split)
    question = digest(SUITE_VERSION, sorted([*task_clips(tasks), *task_texts(tasks)]))
    words = sorted({word for task in tasks for word in task.texts})
    score = partial(_score, tasks, study.split)
    stimuli = Stimuli("suite", study.split, question, words, score, protocols=(PROTOCOL,))
    return [replace(stimuli, effect_words={word for task in tasks for word in task.settings})]


def _score(tasks: list[Task], split: Split, embedder: Embedder, protocol: Protocol) -> Scores:
    model = embedder.model
    if model.vectors is None:
        vectors = embed_tasks(tasks, embedder)
    else:
        vectors = _reported(model, tasks, split)
    return suite_scores(tasks, split, model.name, vectors)


def _reported(model: Model, tasks: list[Task], split: Split) -> Vectors:
    """Return a user's vectors for `tasks` at unit length, or raise if they are not an export's."""
    given, clips, texts = model.vectors or {}, task_clips(tasks), task_texts(tasks)
    names = {key: key for key in clips} | {key: f"{key} ({text})" for key, text in texts.items()}
    extra = given.keys() - names.keys()
    if extra:  # those of the split's other tasks are in order
        others = [load_task(name, split) for name in SPLIT_TASKS[split]]
        extra -= {*task_clips(others), *task_texts(others)}
    faults = {
        "missing": [name for key, name in names.items() if key not in given],
        "extra": list(extra),
        "clips of zeros": [key for key in clips if key in given and not given[key].any()],
    }
    if found := [f"{len(ids)} {what}: {join_names(ids)}" for what, ids in faults.items() if ids]:
        raise InputError(
            f"{model.name} does not fit the {split} split of suite version {SUITE_VERSION}. "
            f"{'; '.join(found)}.\n"
            "Give one vector for each id in clips.csv and texts.csv, and the export's --split."
        )
    vectors = {key: unit(given[key]) if given[key].any() else given[key] for key in names}
    for side, ids in (("clip", clips), ("text", texts)):
        if is_collapsed(np.array([vectors[key] for key in ids])):
            raise InputError(f"{model.name} is collapsed: every {side} has the same vector.")
    return vectors


def _summarise(scores: Scores, published: Tables) -> Tables:
    return {"suite": suite_table(scores["suite"], semantic_fm_ratings)} if "suite" in scores else {}


EXPERIMENT = Experiment(
    study_keys=("suite", "tasks", "split"),
    score_columns=SCORE_COLUMNS,
    table_names=("suite",),
    describe=_describe,
    gather=_gather,
    summarise=_summarise,
)
