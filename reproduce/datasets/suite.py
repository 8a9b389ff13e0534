"""What the suite is made of: its tasks, and the words and sources of each split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pandas as pd

from dsp.equalizer import band_gains_db
from reproduce.datasets.rated_set import RatedSet, example_id
from reproduce.datasets.semantic_fm import load_semantic_fm, semantic_fm_ratings
from reproduce.datasets.sources import load_sources
from reproduce.effects import EFFECTS
from reproduce.effects.words import (
    ENGLISH,
    SPANISH,
    WordSetting,
    listener_counts,
    load_vocabulary,
    paper_settings,
)
from reproduce.errors import InputError
from reproduce.io.audio import AudioFile
from reproduce.io.downloads import fetch_all
from reproduce.io.files import DATA
from reproduce.terms import Split, word_families


class EffectTask(NamedTuple):
    """Words, each with the setting of `effect` that listeners chose for it."""

    effect: str
    vocabulary: Callable[[], Mapping[str, Sequence[float]]]
    listeners: Callable[[], Mapping[str, int]] = dict  # how many chose each word's setting
    language: str = ENGLISH  # no model is tuned on another, so all its words are in "test"


class RatedTask(NamedTuple):
    """Sounds that listeners rated on words. Only the test split has such a task."""

    load: Callable[[], RatedSet]
    ratings: Callable[[], pd.DataFrame]  # those of `load`, without downloading the audio


def _socialfx(effect: str, language: str = ENGLISH) -> EffectTask:
    return EffectTask(
        effect,
        lambda: load_vocabulary(language)[effect],
        lambda: listener_counts(effect, language),
        language,
    )


# Those that are not in the version of `terms.SUITES` run only on request.
TASKS: dict[str, EffectTask | RatedTask] = {
    "eq": _socialfx("eq"),
    "reverb": _socialfx("reverb"),
    "semantic-fm": RatedTask(load_semantic_fm, semantic_fm_ratings),
    "eq-es": _socialfx("eq", SPANISH),
}
# Of 256. So about a quarter of the families are for testing, and a third of the rest to validate.
TEST_BYTE_LIMIT, VALIDATION_BYTE_LIMIT = 64, 128
_SONIC_PI = "sonic-pi-net/sonic-pi/c0002065a976b1355e7889f4aa96a1804e2b8119/etc/samples"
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
        f"{_SONIC_PI}/loop_tabla.flac",
        "7dbb7d6e216aece300700453c9734ecd6f56ec75dd56a5365c6a12194ed3ebab",
    ),
    "synthesiser": (
        "pdx-cs-sound/wavs/1029944e52e46a804a648b841a1102f8d50fcd7c/synth.wav",
        "f719db71d7724657945f96e117a872b498f88b75287b58f1a2affffba58f86a8",
    ),
}
VALIDATION_RECORDINGS = {
    "band": (
        "librosa/data/450cdd8a002c98e7bdbfebb309fc1ed024001f77/audio/"
        "Kevin_MacLeod_-_Vibe_Ace.hq.ogg",
        "73d6443ef90a7c022f164e5aa90e56c2291585930b39b1656d0765abbc1f1779",
    ),
    "guitar chord": (
        f"{_SONIC_PI}/guit_em9.flac",
        "e6dbbdc5aef03fada9cbd84d9ef000472c6954db9badcf5721969c515d46c2f1",
    ),
    "percussion": (
        f"{_SONIC_PI}/loop_safari.flac",
        "4e952f7548c42b70c6a80c87d93b4f5bad0068020d7b5b28998558a9857687c4",
    ),
}


def split_tasks(split: Split) -> list[str]:
    """Return the names of the tasks that `split` has."""
    effects = {name: task for name, task in TASKS.items() if isinstance(task, EffectTask)}
    return [*TASKS] if split == "test" else [n for n in effects if effects[n].language == ENGLISH]


def task_ratings(name: str) -> pd.DataFrame:
    """Return the ratings of the rated task `name`, as a `RatedSet` holds them."""
    if not isinstance(task := TASKS.get(name), RatedTask):
        raise InputError(f"The suite has no rated task '{name}'. Upgrade timbre-reproduce.")
    return task.ratings()


def split_settings(name: str, split: Split) -> list[WordSetting]:
    """Return the words of the effect task `name` that are in `split`, in alphabetical order."""
    task = TASKS[name]
    assert isinstance(task, EffectTask)
    return [
        WordSetting(task.effect, word, tuple(values))
        for word, values in sorted(task.vocabulary().items())
        if split in (word_splits(word) if task.language == ENGLISH else ["test"])
    ]


def word_splits(word: str) -> list[Split]:
    """Return the splits that have the English `word`. Those of "validation" are in "train" too.

    It is in "test" if one of its families is that of a word of the paper. Otherwise the lowest
    first byte of its families' SHA-256 decides.
    """
    families = word_families(word)
    lowest = min(sha256(family.encode()).digest()[0] for family in families)
    if lowest < TEST_BYTE_LIMIT or _paper_families().intersection(families):
        return ["test"]
    return ["train", "validation"] if lowest < VALIDATION_BYTE_LIMIT else ["train"]


@cache
def _paper_families() -> set[str]:
    return {family for each in paper_settings() for family in word_families(each.word)}


def word_facts(name: str) -> pd.DataFrame:
    """Return `listeners`, the `kind` of sound and the WordSetting `heard` for each word of a task.

    There is no row unless `name` is an effect task.
    """
    rows = {}
    if isinstance(task := TASKS.get(name), EffectTask):
        listeners = task.listeners()
        for word, values in task.vocabulary().items():
            heard = WordSetting(task.effect, word, tuple(values))
            rows[word] = (
                listeners.get(word, np.nan),
                EFFECTS[task.effect].kind(heard.values),
                heard,
            )
    return pd.DataFrame(list(rows.values()), list(rows), ["listeners", "kind", "heard"])


def twin_similarities() -> pd.DataFrame:
    """Return how alike Spanish and English listeners' curves are, for the EQ words that both have.

    Both axes are the English words. A value is the dot product of the gains in dB, less their mean,
    of the row's English curve and the curve of the column's Spanish twin.
    """
    lines = (DATA / "spanish_twins.txt").read_text(encoding="utf-8").splitlines()
    twins = [line.split() for line in lines if not line.startswith("#")]
    spanish, english = (load_vocabulary(language)["eq"] for language in (SPANISH, ENGLISH))
    gains = np.array(
        [[band_gains_db(english[en], 1), band_gains_db(spanish[es], 1)] for es, en in twins]
    )
    gains -= gains.mean(axis=-1, keepdims=True)
    words = [en for _, en in twins]
    return pd.DataFrame(gains[:, 0] @ gains[:, 1].T, words, words)


def split_sources(split: Split) -> list[AudioFile]:
    """Return the recordings of `split`, downloading what is not cached. The splits share none."""
    if split == "test":
        return load_sources("recordings")
    recordings = TRAINING_RECORDINGS if split == "train" else VALIDATION_RECORDINGS
    local = fetch_all(dict(recordings.values()))
    more = [AudioFile(name, local[path], sha) for name, (path, sha) in recordings.items()]
    if split == "validation":
        return more
    bundled = [replace(each, name=f"bundled {each.name}") for each in load_sources("bundled")]
    return [*bundled, *more]


@cache
def training_examples() -> frozenset[str]:
    """Return the `example_id` of each recording of the train split. Nothing is downloaded."""
    bundled = (source.sha256 for source in load_sources("bundled"))
    downloaded = (sha for _, sha in TRAINING_RECORDINGS.values())
    return frozenset(example_id([sha]) for sha in (*bundled, *downloaded))
