"""The encoders and Python calls that `harness` and `commands` time."""

import sys
import time
import zlib
from collections.abc import Sequence
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import reproduce
from reproduce.models.acoustic import AcousticEncoder
from reproduce.run import pipeline

DIMENSIONS = 32


class Free:
    """An encoder that costs next to nothing, with other weights for each `seed`."""

    sample_rate = 16_000

    def __init__(self, seed: str = "0") -> None:
        self._seed = int(seed)
        self._weights = np.random.default_rng(self._seed).normal(size=DIMENSIONS)

    def embed_audio(self, clips: Sequence[np.ndarray]) -> Any:
        starts = (clip[: 400 * DIMENSIONS].reshape(DIMENSIONS, -1) for clip in clips)
        return [self._weights * (0.01 + np.abs(start).mean(axis=1)) for start in starts]

    def embed_text(self, texts: Sequence[str]) -> Any:
        seeds = ([self._seed, zlib.crc32(text.encode())] for text in texts)
        return [np.random.default_rng(seed).normal(size=DIMENSIONS) for seed in seeds]


class Accelerated(Free):
    """Waits as an accelerator would: 20 ms for a call, and 1 ms for each clip in it."""

    batch_size = 16

    def embed_audio(self, clips: Sequence[np.ndarray]) -> Any:
        time.sleep(0.02 + 0.001 * len(clips))
        return super().embed_audio(clips)


def epochs(function: str) -> None:
    """Print the seconds of two calls of `function`, with new weights for the second."""
    for seed in "01":
        start_s = time.perf_counter()
        getattr(reproduce, function)(Free(seed))
        print(time.perf_counter() - start_s)


def statistics(models: str) -> None:
    """Print the seconds from the scores of so many `models` to their result folder."""
    score, random, times_s = pipeline.score, np.random.default_rng(0), []

    def varied(table: pd.DataFrame) -> pd.DataFrame:
        rows = pd.concat([table.assign(model=f"m{n}") for n in range(int(models))])
        rows["similarity"] += random.normal(0, 0.01, len(rows))
        return rows.astype({"model": "category" if table["model"].dtype == "category" else str})

    def score_many(*arguments: Any, **options: Any) -> Any:
        record, scores, tasks = score(*arguments, **options)
        many = {name: varied(table).reset_index(drop=True) for name, table in scores.items()}
        times_s.append(time.perf_counter())
        return record, many, tasks

    with mock.patch.object(pipeline, "score", score_many):
        reproduce.evaluate(AcousticEncoder(), out=f"models-{models}", quick=False)
    print(time.perf_counter() - times_s[0])


if __name__ == "__main__":
    {"epochs": epochs, "statistics": statistics}[sys.argv[1]](sys.argv[2])
