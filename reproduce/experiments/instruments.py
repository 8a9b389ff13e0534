"""Experiment 1: do a model's similarities follow listeners' ratings?"""

from functools import partial

import numpy as np
import pandas as pd

from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.registry import load_dataset, require_ratings_file
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import file_clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.prompts import Prompter, Texts
from reproduce.embedding.vectors import cosines
from reproduce.errors import InputError
from reproduce.experiments.base import Experiment, Stimuli, plan_line, variant_rows
from reproduce.io.audio import content_id
from reproduce.io.files import digest
from reproduce.metrics.instruments import tables
from reproduce.results.record import RunRecord
from reproduce.results.scores import fresh_scores
from reproduce.study.schema import Study
from reproduce.terms import DATASET_KEYS, Protocol, Scores

_MAIN = [
    *(*DATASET_KEYS, "sound", "descriptor"),
    *("rating", "similarity", "group", "reference", "listener"),
]
SCORE_COLUMNS = {"instruments": _MAIN, "instrument_variants": [*_MAIN, "kind", "variant"]}


def rated_stimuli(dataset: RatedSet, study: Study, spec: str = "") -> Stimuli:
    """Return the sounds and words of `dataset` as stimuli. `spec` is how `study` names it."""
    files = sorted((name, content_id(file)) for name, file in dataset.files.items())
    ratings = dataset.ratings[["sound", "reference", "group", "descriptor", "rating"]]
    rows = sorted(ratings.round({"rating": 6}).itertuples(index=False))
    return Stimuli(
        experiment="instruments",
        name=dataset.name,
        id=digest(files, rows, study.rating_prompt),
        words=dataset.words,
        score=partial(_score, dataset, study),
        files=dataset.files.values(),
        spec=spec,
        notes=[plan_line("Word", f"{word}: {text}") for word, text in dataset.ranges.items()],
    )


def _describe(study: Study) -> dict[str, str]:
    return {"Experiment 1": ", ".join(study.datasets or ()) or "published results only"}


def _gather(study: Study, record: RunRecord) -> list[Stimuli]:
    require_ratings_file(study.datasets or (), study.columns, study.missing)
    gathered = []
    for spec in study.datasets or ():
        with record.noting_failure(f"Experiment 1 on {spec}"):
            dataset = load_dataset(spec, study.columns, study.missing)
            if dataset.name in record.datasets:
                raise InputError(f"Two data sets are named '{dataset.name}'. Give only one.")
            gathered.append(rated_stimuli(dataset, study, spec))
            record.datasets[dataset.name] = {**dataset.provenance, "sha256": gathered[-1].id}
    return gathered


def _score(dataset: RatedSet, study: Study, embedder: Embedder, protocol: Protocol) -> Scores:
    words = [word for word in dataset.words if embedder.model.covers(word)]
    if not words:
        return {}
    prompter = Prompter(embedder, protocol, study.rating_prompt)
    texts = prompter.texts(words)
    clips = {name: file_clip(file) for name, file in dataset.files.items()}
    heard = embedder.keyed_audio(clips, protocol, dataset.name)
    variants = {
        name: _beside_ratings(dataset, heard, other)
        for name, other in prompter.variants(texts, study.templates, study.axes).items()
    }
    if protocol == "paper":
        for seed, vectors in embedder.over_seeds(clips, heard, study.seeds, dataset.name):
            variants["seed", str(seed)] = _beside_ratings(dataset, vectors, texts)
    scores = {"instruments": _beside_ratings(dataset, heard, texts)}
    scores["instrument_variants"] = variant_rows(variants)
    labels = {"protocol": protocol, "dataset": dataset.name, "model": embedder.model.name}
    return fresh_scores(scores, SCORE_COLUMNS, **labels)


def _beside_ratings(dataset: RatedSet, heard: dict[str, Vector], texts: Texts) -> pd.DataFrame:
    """Where a rating compares two sounds, so does `similarity`: sound minus reference."""
    matrix = np.stack(list(texts.values()))
    table = np.stack(
        [*(cosines(vector, matrix) for vector in heard.values()), np.zeros(len(texts))]
    )
    rows = dataset.ratings[dataset.ratings["descriptor"].isin(list(texts))]
    sounds = pd.Index([*heard, ""])
    word = pd.Index(list(texts)).get_indexer(pd.Index(rows["descriptor"]))
    sound, reference = (sounds.get_indexer(pd.Index(rows[name])) for name in ("sound", "reference"))
    return rows.assign(similarity=table[sound, word] - table[reference, word])


EXPERIMENT = Experiment(
    study_keys=("datasets", "columns", "missing", "rating_prompt"),
    score_columns=SCORE_COLUMNS,
    table_names=tables.NAMES,
    describe=_describe,
    gather=_gather,
    summarise=tables.summarise,
    examine=tables.examine,
)
