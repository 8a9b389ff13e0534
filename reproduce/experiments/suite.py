"""The suite: every held-out word against every held-out sound. See docs/suite.md.

A run joins the suite's tasks, such as eq and reverb, into one `Task`, whose design has a column
`task`. It is named after the split and any other sources or prompt, which keeps unlike results
apart everywhere.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from reproduce.datasets.rated_set import named_examples
from reproduce.datasets.sources import BUILT_IN_SOURCES, load_sources
from reproduce.datasets.suite import (
    TASKS,
    RatedTask,
    split_settings,
    split_sources,
    split_tasks,
)
from reproduce.effects.base import EXCERPT_S
from reproduce.effects.words import PROMPTS, fill_prompt
from reproduce.embedding.clip import Clip, file_clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import is_collapsed, unit
from reproduce.errors import InputError, join_names
from reproduce.experiments.base import Experiment, Plan, Task, Vectors, embed_texts, similarities
from reproduce.experiments.clips import SourceClips
from reproduce.experiments.suite_tables import GATE, KEYS, TABLES
from reproduce.io.audio import AudioFile
from reproduce.io.files import digest
from reproduce.metrics.groups import stacked
from reproduce.models import has_encoder
from reproduce.models.base import Model
from reproduce.models.registry import find_model
from reproduce.results.record import RunRecord
from reproduce.study import Study
from reproduce.terms import SUITE_VERSION, Protocol, Scores, Split

PROTOCOL: Protocol = "controlled"
MAX_SOURCES = 100  # of a user's. Each makes 179 clips


def load_task(name: str, split: Split, sources: Sequence[AudioFile] = (), prompt: str = "") -> Task:
    """Return the task `name` of `split`, downloading what is not cached.

    Its design has every word against every clip. The column `clip` holds the id of the setting that
    is heard on `source`, and `setting` that of the word's own. In a rated task, `clip` holds the
    sound's name and `setting` is "". `sources` and `prompt` replace those of an effect task.
    """
    definition, clips, language = TASKS[name], {}, ""
    if isinstance(definition, RatedTask):
        rated = definition.load()
        clips = {("", sound): file_clip(file) for sound, file in rated.files.items()}
        words = [(word, word, "") for word in rated.words]
        examples = named_examples(rated.files.values(), rated)
    else:
        settings, language = split_settings(name, split), definition.language
        sources = sources or split_sources(split)
        examples = named_examples(sources)
        for source in sources:
            under = SourceClips(source, PROTOCOL)
            clips |= {(source.name, each.setting_id): under.clip(each, 1.0) for each in settings}
        prompt = prompt or PROMPTS[language]
        words = [(fill_prompt(prompt, s.word), s.word, s.setting_id) for s in settings]
    clip_rows = pd.DataFrame(list(clips), columns=["source", "clip"])
    clip_rows = clip_rows.assign(
        task=name, language=language, recipe=[clip.recipe for clip in clips.values()]
    )
    design = clip_rows.merge(
        pd.DataFrame(words, columns=["text", "descriptor", "setting"]), "cross"
    )
    by_recipe = {clip.recipe: clip for clip in clips.values()}
    return _task(split, by_recipe, {text: word for text, word, _ in words}, design, examples)


def join_tasks(tasks: Sequence[Task]) -> Task:
    """Return several `tasks` of one split as one, which is how a run scores and records them."""
    clips = {recipe: clip for task in tasks for recipe, clip in task.clips.items()}
    texts = {text: word for task in tasks for text, word in task.texts.items()}
    examples = {key: name for task in tasks for key, name in task.examples.items()}
    return _task(tasks[0].name, clips, texts, stacked(task.design for task in tasks), examples)


def _task(
    split: str,
    clips: dict[str, Clip],
    texts: dict[str, str],
    design: pd.DataFrame,
    examples: dict[str, str],
) -> Task:
    question = digest(SUITE_VERSION, sorted([*map(clip_id, clips), *map(text_id, texts)]))
    return Task("suite", split, question, PROTOCOL, clips, texts, design, examples=examples)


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
    audio = embedder.audio(task.clips.values(), PROTOCOL, f"the suite ({task.name})")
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


def _tasks(study: Study, record: RunRecord, plan: Plan) -> list[Task]:
    variation, sources = dict(study.variation), []
    files = [spec for spec in study.models or () if not has_encoder(spec)]
    if variation and files:
        raise InputError(
            f"{files[0]} has only an export's clips and texts. Drop --sources and --prompt."
        )
    if folder := variation.get("sources"):
        sources = load_sources(folder, [EXCERPT_S[PROTOCOL]], most=MAX_SOURCES)
        record.sources = {each.name: each.sha256 for each in sources}
        record.start_s = {each.name: each.start_s for each in sources}
        if folder not in BUILT_IN_SOURCES:  # named by content, as a folder may move or change
            content = digest(sorted((each.sha256, each.start_s) for each in sources))
            variation["sources"] = f"{len(sources)} of your own ({content[:8]})"
    name = ", ".join([study.split, *(f"{key}: {value}" for key, value in variation.items())])
    record.suite = {"version": SUITE_VERSION, "split": name}
    tasks = []
    for task in study.suite_tasks:
        with record.noting_failure(f"The suite's task {task}"):
            tasks.append(load_task(task, study.split, sources, variation.get("prompt", "")))
    if not tasks:
        return []
    whole = replace(join_tasks(tasks), name=name)
    for spec in files:  # a bad file is refused before any other model's work
        _from_file(whole, find_model(spec))
    return [whole]


def _describe(study: Study) -> str:
    other = "".join(f"; {key}: {value}" for key, value in study.variation.items())
    return f"version {SUITE_VERSION}, {study.split} split: {', '.join(study.suite_tasks)}{other}"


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


EXPERIMENT = Experiment(
    title="Suite",
    study_keys=("suite", "tasks", "split"),
    describe=_describe,
    tasks=_tasks,
    score=_score,
    score_columns={"suite": [*KEYS, "descriptor", "setting", "clip", "similarity"]},
    score_suffix=".csv.gz",  # small enough to commit
    tables=TABLES,
    gate=GATE,
    abstains=True,
    takes_vector_files=True,
)
