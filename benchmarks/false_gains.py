"""How often `reproduce tune` reports a gain from a text model that knows nothing of the words."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import unit
from reproduce.io.files import cache_folder
from reproduce.models.registry import find_model
from reproduce.terms import BASELINE
from reproduce.tuning.fitting import train_examples
from reproduce.tuning.validation import cross_validate

TRIALS, FEATURES = 100, 768


def main() -> None:
    """Tune `acoustic`'s audio vectors on random meanings TRIALS times, and print the outcome."""
    examples = train_examples(
        Embedder(find_model(BASELINE), cache_folder() / "embeddings", 0), None
    )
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
        with threadpool_limits(1):
            mean = cross_validate(blind)[1].iloc[-1]
        gains.append(mean["gain"])
        claimed += mean["low"] > 0
    print(f"tune reported a gain for {claimed} of {TRIALS} random text models.")
    print(f"Their gains have mean {np.mean(gains):.3f} and standard deviation {np.std(gains):.3f}.")


if __name__ == "__main__":
    main()
