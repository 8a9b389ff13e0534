"""What the suite is made of: its tasks, and the words and sources of each split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from typing import NamedTuple

import pandas as pd

from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.semantic_fm import load_semantic_fm, semantic_fm_ratings
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import WordSetting, load_vocabulary, paper_settings
from reproduce.errors import InputError
from reproduce.io.audio import AudioFile
from reproduce.io.downloads import fetch_all
from reproduce.terms import Split, word_families


class EffectTask(NamedTuple):
    """Words, each with the setting of `effect` that listeners chose for it."""

    effect: str
    vocabulary: Callable[[], Mapping[str, Sequence[float]]]


class RatedTask(NamedTuple):
    """Sounds that listeners rated on words. Only the test split has such a task."""

    load: Callable[[], RatedSet]
    ratings: Callable[[], pd.DataFrame]  # those of `load`, without downloading the audio


# Those that are not in the version of `terms.SUITES` run only on request.
TASKS: dict[str, EffectTask | RatedTask] = {
    "eq": EffectTask("eq", lambda: load_vocabulary()["eq"]),
    "reverb": EffectTask("reverb", lambda: load_vocabulary()["reverb"]),
    "semantic-fm": RatedTask(load_semantic_fm, semantic_fm_ratings),
}
TEST_BYTE_LIMIT = 64  # of 256, so about a quarter of the families
_MTG = "MTG/sms-tools-materials/3727b58cfd77f4684395fccb98a32a58f9b2c099/sounds"
# Each recording's `<owner>/<repo>/<commit>/<path>` and SHA-256.
TRAINING_RECORDINGS = {
    "singing": (
        "mir-dataset-loaders/mirdata/b95bf3893616ff16082beed7869f144bb711c163/"
        "tests/resources/mir_datasets/vocadito/Audio/vocadito_1.wav",
        "b509768315efad8120183b48e01d6090f1649d5bcc691241940dc7a100274ab8",
    ),
    "saxophone": (
        f"{_MTG}/sax-phrase.wav",
        "42103d01369665a7cf74365f15fd2a28eb96f23581acaf3df1a4071b7ecaabc4",
    ),
    "cello": (
        f"{_MTG}/cello-phrase.wav",
        "e1fc0ec977d563c46a2573fffc9cda1cbd25efdadef5cb4473ef850684697849",
    ),
    "tabla": (
        "sonic-pi-net/sonic-pi/c0002065a976b1355e7889f4aa96a1804e2b8119/"
        "etc/samples/loop_tabla.flac",
        "7dbb7d6e216aece300700453c9734ecd6f56ec75dd56a5365c6a12194ed3ebab",
    ),
    "synthesiser": (
        "pdx-cs-sound/wavs/1029944e52e46a804a648b841a1102f8d50fcd7c/synth.wav",
        "f719db71d7724657945f96e117a872b498f88b75287b58f1a2affffba58f86a8",
    ),
}


def split_tasks(split: Split) -> list[str]:
    """Return the names of the tasks that `split` has."""
    return [name for name, task in TASKS.items() if split == "test" or isinstance(task, EffectTask)]


def task_ratings(name: str) -> pd.DataFrame:
    """Return the ratings of the rated task `name`, as a `RatedSet` holds them."""
    if not isinstance(task := TASKS.get(name), RatedTask):
        raise InputError(f"The suite has no rated task '{name}'. Upgrade timbre-reproduce.")
    return task.ratings()


def split_settings(name: str, split: Split) -> list[WordSetting]:
    """Return the words of the effect task `name` that are in `split`, in alphabetical order.

    A word is in "test" if one of its families is that of a word of the paper, or has a SHA-256
    whose first byte is below TEST_BYTE_LIMIT.
    """
    task = TASKS[name]
    assert isinstance(task, EffectTask)
    of_paper = {family for each in paper_settings() for family in word_families(each.word)}

    def is_held_out(family: str) -> bool:
        return family in of_paper or sha256(family.encode()).digest()[0] < TEST_BYTE_LIMIT

    return [
        WordSetting(task.effect, word, tuple(values))
        for word, values in sorted(task.vocabulary().items())
        if any(map(is_held_out, word_families(word))) == (split == "test")
    ]


def split_sources(split: Split) -> list[AudioFile]:
    """Return the recordings of `split`, downloading what is not cached. The splits share none."""
    if split == "test":
        return load_sources("recordings")
    local = fetch_all(dict(TRAINING_RECORDINGS.values()))
    more = [AudioFile(name, local[path], sha) for name, (path, sha) in TRAINING_RECORDINGS.items()]
    bundled = [replace(each, name=f"bundled {each.name}") for each in load_sources("bundled")]
    return [*bundled, *more]


@cache
def training_hashes() -> frozenset[str]:
    """Return the SHA-256 of each recording of the train split. Nothing is downloaded."""
    bundled = (source.sha256 for source in load_sources("bundled"))
    return frozenset([*bundled, *(sha for _, sha in TRAINING_RECORDINGS.values())])
