"""How often `reproduce tune` reports a gain where there is nothing to learn."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from reproduce.datasets import load_dataset
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import unit
from reproduce.io.files import cache_folder
from reproduce.models.registry import find_model
from reproduce.terms import BASELINE
from reproduce.tuning.fitting import train_examples
from reproduce.tuning.rated_examples import (
    FEWEST_EXAMPLES,
    RatedExamples,
    rated_examples,
)
from reproduce.tuning.ratings import learn_ratings
from reproduce.tuning.validation import cross_validate

TRIALS, FEATURES = 100, 768


class Design(NamedTuple):
    """A rated set to cut from Semantic FM."""

    examples: int
    words: int
    listeners: int = 0  # each rates other examples; 0 for none named
    tagged: float = 0  # the share of ones, if the ratings are tags
    by_habit: bool = False  # each listener has sounds of one kind, and gives them all one rating
    has_text: bool = True  # False for an audio-only encoder


DESIGNS = (
    *(
        Design(364, 27, listeners=40),
        Design(100, 3, listeners=10),
        Design(120, 1, listeners=10, by_habit=True),
    ),
    *(Design(61, 16), Design(FEWEST_EXAMPLES, 1), Design(FEWEST_EXAMPLES, 1, has_text=False)),
    *(Design(100, 1, tagged=0.05, has_text=False), Design(300, 5, tagged=0.1)),
)


def shuffled(whole: RatedExamples, design: Design, seed: int) -> RatedExamples:
    """Return some of `whole`'s sounds, each with the ratings of another."""
    random = np.random.default_rng(seed)
    sounds, rated = (random.permutation(len(whole.ids))[: design.examples] for _ in range(2))
    words = random.permutation(len(whole.words))[: design.words]
    ratings = whole.ratings[np.ix_(rated, words)]
    groups = np.arange(design.examples) % (design.listeners or design.examples)
    if design.by_habit:
        groups = whole.audio[sounds, 0].argsort().argsort() * design.listeners // design.examples
        ratings = ratings[groups]
    if design.tagged:
        ranks = ratings.argsort(axis=0).argsort(axis=0)
        ratings = (ranks < design.tagged * len(ratings)).astype(float)
    return replace(
        whole,
        words=[whole.words[word] for word in words],
        own=whole.own[words] * design.has_text,
        features=whole.features[words],
        audio=whole.audio[sounds],
        ratings=ratings,
        ids=[whole.ids[sound] for sound in sounds],
        groups=groups,
    )


def on_ratings(embedder: Embedder) -> None:
    """Tune on shuffled ratings TRIALS times for each of DESIGNS, and print the outcome."""
    rated = load_dataset("semantic-fm")
    whole = rated_examples(rated, embedder, None)
    for design in DESIGNS:
        tables = (learn_ratings(shuffled(whole, design, seed))[2] for seed in range(TRIALS))
        claimed = sum(table["low"].iloc[-1] > 0 for table in tables)
        print(f"tune reported a gain for {claimed} of {TRIALS} shuffles: {design}", flush=True)


def on_effects(embedder: Embedder) -> None:
    """Tune `acoustic`'s audio vectors on random meanings TRIALS times, and print the outcome."""
    examples = train_examples(embedder, None)
    words = sorted({word for each in examples.values() for word in each.words})
    gains, claimed = [], 0
    for seed in range(TRIALS):
        # A few directions hold most of the variance, as in a sentence encoder.
        noise = np.random.default_rng(seed).normal(size=(len(words), FEATURES))
        meanings = unit(noise / np.sqrt(np.arange(1, FEATURES + 1)))
        blind = {
            name: replace(e, own=e.own * 0, features=meanings[np.searchsorted(words, e.words)])
            for name, e in examples.items()
        }
        mean = cross_validate(blind)[1].iloc[-1]
        gains.append(mean["gain"])
        claimed += mean["low"] > 0
    print(f"tune reported a gain for {claimed} of {TRIALS} random text models.")
    print(f"Their gains have mean {np.mean(gains):.3f} and standard deviation {np.std(gains):.3f}.")


if __name__ == "__main__":
    baseline = Embedder(find_model(BASELINE), cache_folder() / "embeddings", 0)
    with threadpool_limits(1):
        on_ratings(baseline)
        on_effects(baseline)
