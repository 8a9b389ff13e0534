"""What an adapter learns from: the words and recordings of the train split, and nothing else."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reproduce.effects.vocabulary import listener_counts
from reproduce.embedding.cache import Vector
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.tuned import SentenceEmbedder
from reproduce.embedding.vectors import cosines
from reproduce.errors import InputError
from reproduce.experiments import suite
from reproduce.terms import SPLIT_TASKS

FEWEST_WORDS = 10  # of each effect; with fewer, a fold could have nothing to learn from
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Examples:
    """The words of one effect, each with a row in every array."""

    words: NDArray[np.str_]
    settings: NDArray[np.intp]  # equal for words that share a setting
    listeners: Vector  # how many used the word
    own: Vector  # (words, dimensions): the model's text vectors, zero for a word that it lacks
    features: Vector  # (words, features): what the adapter reads, likewise
    audio: Vector  # (words, recordings, dimensions), under the word's setting

    @property
    def has_features(self) -> Mask:
        """Which words an adapter can read."""
        return np.asarray(self.features.any(axis=1))

    def only(self, words: Mask, recordings: Mask | slice = slice(None)) -> "Examples":
        """Return the examples of some `words`, on some `recordings`."""
        rows = {name: array[words] for name, array in vars(self).items()}
        return Examples(**rows | {"audio": rows["audio"][:, recordings]})


def train_examples(embedder: Embedder, sentences: SentenceEmbedder | None) -> dict[str, Examples]:
    """Return each effect's examples. Features are from `sentences`, or else the model's own.

    Raises InputError, before any clip is embedded, if that leaves too few words.
    """
    tasks, model = [suite.load_task(name, "train") for name in SPLIT_TASKS["train"]], embedder.model
    if not sentences and min(sum(map(model.covers, each.texts)) for each in tasks) < FEWEST_WORDS:
        lacks = "has no embed_text()" if model.audio_only else "covers too few training words"
        raise InputError(f"{model.name} {lacks}. Give it words with --text-model REPO.")
    meanings = {t.name: sentences.texts(list(t.texts.values())) for t in tasks if sentences}
    vectors, found = suite.embed_tasks(tasks, embedder), {}
    for task in tasks:
        words, counts = list(task.texts), listener_counts(task.name)
        own = np.stack([vectors[suite.text_id(text)] for text in task.texts.values()])
        audio = [
            [vectors[suite.clip_id(clips[task.settings[word]])] for clips in task.clips.values()]
            for word in words
        ]
        cosines(audio[0][0], own)  # raises unless they share one space
        found[task.name] = Examples(
            words=np.array(words),
            settings=pd.factorize(np.array([task.settings[word] for word in words]))[0],
            listeners=np.array([counts[word] for word in words], float),
            own=own,
            features=meanings.get(task.name, own),
            audio=np.array(audio),
        )
    return found
