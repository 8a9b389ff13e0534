"""A suite of a few words on our own audio, which needs no download and takes a second."""

import numpy as np
import pandas as pd
import pytest

from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import TASKS, RatedTask
from reproduce.effects.words import paper_settings
from reproduce.io.audio import audio_file
from tests.helpers import ROOT

TEST_WORDS = ("bright", "dark", "warm", "soft", "clear", "=warm+1")
TRAIN_WORDS = ("fizzy", "glassy", "woody")
FACTORY = """
from tests.helpers import Toy

def factory(name="toy"):
    toy = Toy()
    toy.name, plain = name, toy.embed_text
    toy.embed_text = lambda texts: plain([name + text for text in texts])
    return toy
"""


def vocabulary(language="English"):
    values = {}
    for each in paper_settings():
        values.setdefault(each.effect, {})[each.setting_id] = list(each.values)
    words = (*TEST_WORDS, *TRAIN_WORDS)
    return {name: dict(zip(words, found.values(), strict=False)) for name, found in values.items()}


def listeners(effect, language="English"):
    return dict.fromkeys(TEST_WORDS[:3], 9) | dict.fromkeys((*TEST_WORDS[3:], *TRAIN_WORDS), 2)


def ratings():
    rows = pd.DataFrame({"sound": list("2345") * 3, "listener": np.repeat(list("abc"), 4)})
    rows = rows.merge(pd.DataFrame({"descriptor": ["bright", "dark", "purple"]}), how="cross")
    rating = np.random.default_rng(0).integers(-9, 9, len(rows)) + 0.0009765625
    return rows.assign(reference="1", group="all", rating=rating)


def rated():
    files = {n: audio_file(ROOT / f"tests/inputs/ratings/tones/{n}.flac", n) for n in "12345"}
    return RatedSet("semantic-fm", files, ratings(), ("bright", "dark", "purple"), {})


@pytest.fixture
def small_suite(monkeypatch, tmp_path):
    """Runs in an empty folder, where `toy.py:factory=NAME` is a model with random text."""
    guitar, piano, ensemble = load_sources("bundled")
    sources = {"test": [guitar, piano], "train": [ensemble], "validation": [piano]}
    monkeypatch.setattr("reproduce.datasets.suite.load_vocabulary", vocabulary)
    monkeypatch.setattr("reproduce.datasets.suite.listener_counts", listeners)
    monkeypatch.setattr("reproduce.run.yardsticks.twin_similarities", pd.DataFrame)
    monkeypatch.setattr("reproduce.experiments.suite.split_sources", sources.get)
    monkeypatch.setitem(TASKS, "semantic-fm", RatedTask(rated, ratings))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy.py").write_text(FACTORY)
