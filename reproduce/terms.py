"""Names that all parts share: fixed lists and key columns. docs/development.md has a glossary."""

import re
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

VERSION = "0.3.0.dev0"

# How a clip reaches a model. Under `paper`, as the authors did it, it is 16-bit stereo at its own
# level, and may be cropped at random. Under `controlled` it is mono, equally loud, and whole.
Protocol = Literal["paper", "controlled"]
PROTOCOLS: tuple[Protocol, ...] = ("paper", "controlled")

# What the paper studied. A default run takes these, whatever else is registered.
PAPER_EXPERIMENTS = ("instruments", "effects")
PAPER_EFFECTS = ("eq", "reverb")
PAPER_MODELS = ("laion-clap", "ms-clap", "muq-mulan", "openflam")
BASELINE = "acoustic"
ON_TRAINING_WORDS = " (on training words)"  # ends a tuned model's name where it is scored on any
ON_TRAINING_SOUNDS = " (on training sounds)"  # likewise, where the words are new to it
ON_SUITE_RATINGS = "on ratings of Semantic FM"  # as `trained` in run.json, it rules out a rank

# The tasks that each version of the suite runs by default, and averages as OVERALL. Stored scores
# name their version, so never edit one: add another.
SUITES = {"1": ("eq", "reverb", "semantic-fm")}
# A version also pins the words, prompts, sources and formula, so two are never compared.
# tests/experiments/test_suite.py fails if they change under the same version.
SUITE_VERSION = "1"
Split = Literal["test", "validation", "train"]  # of the suite
SPLITS: tuple[Split, ...] = ("test", "validation", "train")
CHANCE = 0.5  # of pairing accuracy
OVERALL = "overall"  # the task that is the mean of the others
TWINS = "eq-twins"  # in a leaderboard's yardsticks: the words of eq that have a Spanish twin

Scores = dict[str, "pd.DataFrame"]  # similarities, by their file's name; none is empty
Tables = dict[str, "pd.DataFrame"]  # statistics, likewise

# The columns that tell rows apart. A word's column is `descriptor`. A row's `origin` is
# "published" if it comes from the authors' scores, and "fresh" if it comes from a run.
RUN_KEYS = ["origin", "protocol"]
MODEL_KEYS = [*RUN_KEYS, "model"]
DATASET_KEYS = [*RUN_KEYS, "dataset", "model"]
TRAJECTORY_KEYS = [*MODEL_KEYS, "effect", "source", "descriptor"]
RATING_KEYS = ["dataset", "descriptor", "sound", "reference", "listener"]

# In our CSV files any other column holds numbers. Without this, sound "007" would be read as 7.
TEXT_COLUMNS = frozenset(
    {*TRAJECTORY_KEYS, *RATING_KEYS, "models", "setting", "group"}
    | {"table", "row", "metric", "stimuli", "weights", "printed", "instrument"}
    | {"kind", "variant", "analysis", "unit", "other", "note"}
    | {"claim", "verdict", "rule", "evidence"}
    | {"task", "clip", "split", "version", "part"}
)


def unflagged(model: str) -> str:
    """Return the name `model` as it is on words and sounds that it was not trained on."""
    return model.removesuffix(ON_TRAINING_WORDS).removesuffix(ON_TRAINING_SOUNDS)


def word_families(word: str) -> list[str]:
    """Return the first three letters of each part of `word`, so that warm goes with warmth.

    A part is a run of the letters a-z. A word with none is a family of its own.
    """
    return [run[:3] for run in re.findall("[a-z]+", word.lower())] or [word]
