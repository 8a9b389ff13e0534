"""Experiment 2: does an effect of rising strength move a sound towards its word?"""

from dataclasses import dataclass

import pandas as pd

from reproduce.datasets.audio import AudioFile
from reproduce.datasets.words import Word
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import cosines
from reproduce.experiments.stimuli import Stimuli
from reproduce.files import digest
from reproduce.scores import COLUMNS, Scores
from reproduce.study import Protocol


@dataclass(frozen=True)
class Design:
    name: str  # of the sources
    sources: list[AudioFile]
    words: list[Word]
    strengths: tuple[float, ...]

    @property
    def descriptors(self) -> list[str]:
        return list(dict.fromkeys(word.descriptor for word in self.words))

    @property
    def stimuli_id(self) -> str:
        """Equal for runs that ask the same question. Code does not count: it is what we check."""
        sources = sorted((source.name, source.sha256, source.start_s) for source in self.sources)
        words = sorted((word.effect, word.descriptor, word.settings) for word in self.words)
        return digest(sources, words, self.strengths, sorted(map(prompt, self.descriptors)))


def prompt(descriptor: str) -> str:
    return f"{'an' if descriptor[0].lower() in 'aeiou' else 'a'} {descriptor} sound"


def score_effects(design: Design, embedder: Embedder, protocol: Protocol) -> Scores:
    model = embedder.model
    words = [word for word in design.words if model.covers(word.descriptor)]
    descriptors = list(dict.fromkeys(word.descriptor for word in words))
    if not words:
        return Scores()
    texts = embedder.texts([prompt(descriptor) for descriptor in descriptors], protocol)
    column = {descriptor: index for index, descriptor in enumerate(descriptors)}

    rows = []
    for source in design.sources:
        stimuli = Stimuli(source, protocol)
        clips = {
            (word, strength): stimuli.clip(word, strength)
            for word in words
            for strength in (0.0, *design.strengths)
        }
        vectors = embedder.audio(clips.values(), protocol, source.name)
        similarity = {recipe: cosines(vector, texts) for recipe, vector in vectors.items()}
        rows += [
            (
                *("fresh", protocol, model.name, word.effect, source.name, word.descriptor),
                *(strength, similarity[clip.recipe][column[word.descriptor]], word.setting_id),
            )
            for (word, strength), clip in clips.items()
        ]
    return Scores(effects=pd.DataFrame(rows, columns=COLUMNS["effects"]))
