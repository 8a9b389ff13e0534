"""Tuning reads no effect word or recording of the real test split, and no rating."""

import json
import re

import numpy as np
import pytest

from reproduce import tuning
from reproduce.datasets.suite import (
    TASKS,
    TRAINING_RECORDINGS,
    split_settings,
    training_examples,
)
from reproduce.effects import words
from reproduce.embedding.batching import Feeder
from reproduce.embedding.embedder import no_progress
from reproduce.embedding.tuned import IDENTITY_CLIP
from reproduce.embedding.vectors import unit
from reproduce.experiments import suite
from reproduce.terms import PAPER_EFFECTS
from reproduce.tuning import validation
from tests.helpers import Toy


@pytest.mark.quick
def test_tuning_reads_nothing_of_the_test_split(mirror, cache, tmp_path, monkeypatch):
    toy, heard = Toy(), set()

    def by_recipe(self, clips, protocol, seed):  # rendering 2,160 clips would prove no more
        for clip in clips:
            heard.add(clip.recipe)
            yield clip, unit(np.random.default_rng(int(clip.recipe, 16)).normal(size=8))

    monkeypatch.setattr(Feeder, "vectors", by_recipe)
    monkeypatch.setattr(tuning, "find_base", lambda spec, device: toy.model(fingerprint=None))
    monkeypatch.setattr(validation, "REPEATS", 1)
    tuning.tune_model("toy", None, tmp_path / "first", "cpu", no_progress)

    # Every file from outside passes through the cache: so no rating, and no test recording.
    fetched = {
        path.relative_to(cache / "data").as_posix() for path in cache.rglob("*.*") if path.is_file()
    }
    allowed = [*TRAINING_RECORDINGS.values(), *words.FILES.values()]
    assert fetched == {path for path, _ in allowed}

    recipes = {
        split: {recipe for name in names for recipe in suite.load_task(name, split).clips}
        for split, names in (("train", PAPER_EFFECTS), ("test", TASKS))
    }
    assert heard == recipes["train"] | {IDENTITY_CLIP.recipe}
    assert not heard & recipes["test"]
    # The mark for training sounds goes by these hashes.
    assert training_examples() == suite.load_task("eq", "train").examples.keys()
    assert training_examples().isdisjoint(suite.load_task("eq", "test").examples)
    held_out = {each.word for name in PAPER_EFFECTS for each in split_settings(name, "test")}
    said = {word for batch in toy.batches for text in batch for word in re.findall(r"[\w-]+", text)}
    assert (len(said) > 330, said & held_out) == (True, set())

    # The vocabulary's files hold both splits. Without the test words, no byte changes.
    entries = {name: json.dumps(words._entries(name, words.ENGLISH)) for name in PAPER_EFFECTS}

    def without_test(effect, language):
        return [each for each in json.loads(entries[effect]) if each["word"] not in held_out]

    monkeypatch.setattr(words, "_entries", without_test)
    tuning.tune_model("toy", None, tmp_path / "second", "cpu", no_progress)
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()
