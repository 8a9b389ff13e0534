"""Experiment 1: do a model's similarities follow listeners' ratings?"""

from functools import partial

import numpy as np

from reproduce.datasets.audio import read_audio
from reproduce.datasets.rated import RatedSet
from reproduce.embedding.embedder import Clip, Embedder
from reproduce.embedding.vectors import cosines
from reproduce.files import digest
from reproduce.scores import COLUMNS, Scores
from reproduce.study import Protocol


def stimuli_id(dataset: RatedSet) -> str:
    """Equal for the same audio, words and ratings, in any order."""
    files = sorted((name, file.sha256) for name, file in dataset.files.items())
    ratings = dataset.ratings[["sound", "reference", "group", "descriptor", "rating"]]
    return digest(files, sorted(ratings.round({"rating": 6}).itertuples(index=False)))


def score_instruments(dataset: RatedSet, embedder: Embedder, protocol: Protocol) -> Scores:
    """Where a rating compares two sounds, so does `similarity`: sound minus reference."""
    words = [word for word in dataset.words if embedder.model.covers(word)]
    if not words:
        return Scores()
    texts = embedder.texts(words, protocol)
    clips = {
        name: Clip(digest("file", file.sha256), partial(read_audio, file))
        for name, file in dataset.files.items()
    }
    vectors = embedder.audio(clips.values(), protocol, dataset.name)
    similarity = {name: cosines(vectors[clip.recipe], texts) for name, clip in clips.items()}
    similarity[""] = np.zeros(len(words))

    rows = dataset.ratings[dataset.ratings["descriptor"].isin(words)]
    column = {word: index for index, word in enumerate(words)}
    scores = rows.assign(
        origin="fresh",
        protocol=protocol,
        dataset=dataset.name,
        model=embedder.model.name,
        similarity=[
            similarity[sound][column[word]] - similarity[reference][column[word]]
            for sound, reference, word in zip(
                rows["sound"], rows["reference"], rows["descriptor"], strict=True
            )
        ],
    )
    return Scores(instruments=scores[COLUMNS["instruments"]].reset_index(drop=True))
