"""A train split that is just large enough to tune on, whose words say what their effects do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from reproduce.datasets.rated_set import named_examples
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import paper_settings
from tests import small_suite

# Each is a family of the train split. The longer the word, the brighter or the more reverberant.
STEMS = "fiz gla woo mud thi met air boo cru dry fat hug icy lig noi pow qui ras shr wet"
WORDS = [stem + "z" * place for place, stem in enumerate(STEMS.split())]
FACTORY = '''
import numpy as np
from tests.helpers import Toy

class Backwards(Toy):
    """Its text vectors tell a word's length, but not in a direction that any audio takes."""

    fingerprint = "1"

    def embed_audio(self, clips):
        rows = np.log(super().embed_audio(clips))
        return np.column_stack([rows + 9, np.zeros((len(rows), 2))])

    def embed_text(self, texts):
        return [[0.0] * 8 + [np.cos(len(text) / 9), np.sin(len(text) / 9)] for text in texts]

class Wordless:
    """It has no text side."""

    sample_rate, fingerprint = 16_000, "1"

    def embed_audio(self, clips):
        return Backwards().embed_audio(clips)

def from_file(path):
    model = Backwards()
    model.fingerprint = open(path).read()
    return model
'''


def vocabulary(language="English"):
    found = small_suite.vocabulary()
    found = {name: {w: found[name][w] for w in small_suite.TEST_WORDS} for name in found}
    reverb = list(next(each for each in paper_settings() if each.effect == "reverb").values)
    for place, word in enumerate(WORDS):
        found["eq"][word] = list(np.linspace(-1, 1, 40) * (place - 9.5) / 5)
        found["reverb"][word] = [reverb[0], 0.2 + place // 4 / 6, *reverb[2:]]
    return found


def rated_tones(folder, count):
    """Write tones, and return their table. It calls a low one bright, and tags a high one kazoo."""
    Path(folder).mkdir()
    octaves = np.random.default_rng(0).uniform(0, 5, count)
    files = [f"{folder}/{number}.wav" for number in range(count)]
    for file, hertz in zip(files, 200 * 2**octaves, strict=True):
        soundfile.write(file, 0.3 * np.sin(2 * np.pi * hertz * np.arange(8000) / 16_000), 16_000)
    return pd.DataFrame({"file": files, "bright": 9 - octaves, "kazoo": 1 * (octaves > 3)})


@pytest.fixture
def small_training(small_suite, monkeypatch, tmp_path):
    """As `small_suite`, with the models of FACTORY in mine.py."""
    guitar, piano, ensemble = load_sources("bundled")
    sources = {"test": [guitar], "train": [piano, ensemble], "validation": [guitar]}
    monkeypatch.setattr("reproduce.experiments.suite.split_sources", sources.get)
    learned = set(named_examples(sources["train"]))
    monkeypatch.setattr("reproduce.run.pipeline.training_examples", lambda: learned)
    for module in ("datasets.suite", "effects.words"):
        monkeypatch.setattr(f"reproduce.{module}.load_vocabulary", vocabulary)
    counts = dict.fromkeys(WORDS, 3)
    monkeypatch.setattr("reproduce.tuning.fitting.listener_counts", lambda effect: counts)
    monkeypatch.setattr("reproduce.tuning.validation.REPEATS", 1)
    (tmp_path / "mine.py").write_text(FACTORY)
