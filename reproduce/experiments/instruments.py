"""Experiment 1: do a model's similarities follow listeners' ratings?"""

from functools import partial

import numpy as np
import pandas as pd

from reproduce.datasets import load_dataset, require_ratings_file
from reproduce.datasets.rated_set import RatedSet, named_examples
from reproduce.effects.words import fill_prompt
from reproduce.embedding.clip import file_clip
from reproduce.embedding.embedder import Embedder
from reproduce.errors import InputError
from reproduce.experiments import gates, tables
from reproduce.experiments.base import Experiment, Plan, Task, Vectors, embed_texts, similarities
from reproduce.experiments.variants import other_crops, other_texts, variant_rows
from reproduce.io.audio import content_id
from reproduce.io.files import digest
from reproduce.results.record import RunRecord
from reproduce.study import Study
from reproduce.terms import DATASET_KEYS, Scores

_MAIN = [
    *(*DATASET_KEYS, "sound", "descriptor"),
    *("rating", "similarity", "group", "reference", "listener"),
]


def rated_tasks(dataset: RatedSet, study: Study, spec: str = "") -> list[Task]:
    """Return `dataset` as a task under each of the study's protocols. `spec` is its name there."""
    files = sorted((name, content_id(file)) for name, file in dataset.files.items())
    ratings = dataset.ratings[["sound", "reference", "group", "descriptor", "rating"]]
    rows = sorted(ratings.round({"rating": 6}).itertuples(index=False))
    question = digest(files, rows, study.rating_prompt)

    by_sound = {name: file_clip(file) for name, file in dataset.files.items()}
    clips = {clip.recipe: clip for clip in by_sound.values()}
    recipes = {name: clip.recipe for name, clip in by_sound.items()} | {"": ""}
    prompts = {word: fill_prompt(study.rating_prompt, word) for word in dataset.words}
    texts = {text: word for word, text in prompts.items()}
    design = dataset.ratings.assign(
        dataset=dataset.name,
        text=ratings["descriptor"].map(prompts),
        recipe=ratings["sound"].map(recipes),
        reference_recipe=ratings["reference"].map(recipes),
    )
    seen = named_examples(dataset.files.values(), dataset)
    task = partial(Task, "instruments", dataset.name, question, spec=spec, examples=seen)
    return [task(protocol, clips, texts, design) for protocol in study.protocols or ()]


def _tasks(study: Study, record: RunRecord, plan: Plan) -> list[Task]:
    require_ratings_file(study.datasets or (), study.columns, study.missing)
    tasks = []
    for spec in study.datasets or ():
        with record.noting_failure(f"Experiment 1 on {spec}"):
            dataset = load_dataset(spec, study.columns, study.missing)
            if dataset.name in record.datasets:
                raise InputError(f"Two data sets are named '{dataset.name}'. Give only one.")
            tasks += rated_tasks(dataset, study, spec)
            record.datasets[dataset.name] = {**dataset.provenance, "sha256": tasks[-1].id}
            for word, text in dataset.ranges.items():
                plan("Word", f"{word}: {text}")
    return tasks


def _score(task: Task, embedder: Embedder, study: Study) -> Scores:
    if not (texts := embed_texts(task, embedder)):
        return {}
    audio = embedder.audio(task.clips.values(), task.protocol, task.name)
    variants = {
        variant: _beside_ratings(task, audio, other)
        for variant, other in other_texts(task, embedder, study, texts, study.rating_prompt).items()
    }
    for variant, other in other_crops(task, embedder, study, task.clips.values(), audio):
        variants[variant] = _beside_ratings(task, other, texts)
    main = _beside_ratings(task, audio, texts)
    return {"instruments": main, "instrument_variants": variant_rows(variants)}


def _beside_ratings(task: Task, audio: Vectors, texts: Vectors) -> pd.DataFrame:
    """Where a rating compares two sounds, so does `similarity`: sound minus reference."""
    rows = similarities(task.design, audio, texts)
    no_reference = {"": np.zeros_like(next(iter(texts.values())))}
    references = rows.assign(recipe=rows["reference_recipe"])
    rows["similarity"] -= similarities(references, audio | no_reference, texts)["similarity"]
    return rows


EXPERIMENT = Experiment(
    title="Experiment 1",
    study_keys=("datasets", "columns", "missing", "rating_prompt"),
    describe=lambda study: ", ".join(study.datasets or ()) or "published results only",
    tasks=_tasks,
    score=_score,
    score_columns={"instruments": _MAIN, "instrument_variants": [*_MAIN, "kind", "variant"]},
    tables=tables.INSTRUMENT_TABLES,
    gate=gates.INSTRUMENTS,
)
