"""Our time for Experiment 2, beside that of a plain loop and of the encoder alone."""

import time
from collections.abc import Sequence
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import soundfile
import soxr

import dsp
import reproduce
from benchmarks.subjects import Accelerated, Free
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import PAPER_PROMPT, fill_prompt, paper_settings
from reproduce.embedding.batching import KEPT
from reproduce.embedding.clip import TARGET_LUFS
from reproduce.embedding.vectors import unit
from reproduce.models.acoustic import AcousticEncoder

STRENGTHS = (0.2, 0.4, 0.6, 0.8, 1.0)
KEYS = ["source", "effect", "descriptor"]
MAX_DIFFERENCE = 1e-5  # in a final delta


class Clocked:
    """An `encoder` that adds up the seconds spent in its `embed_audio`."""

    def __init__(self, encoder: Any) -> None:
        self._encoder, self.seconds = encoder, 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._encoder, name)

    def embed_audio(self, clips: Sequence[np.ndarray]) -> Any:
        start_s = time.perf_counter()
        vectors = self._encoder.embed_audio(clips)
        self.seconds += time.perf_counter() - start_s
        return vectors


def plain_loop(encoder: Any) -> "pd.Series[float]":
    """Return each trajectory's final delta, from `dsp`'s public calls and one clip at a time."""

    def embed(audio: np.ndarray, rate: int) -> np.ndarray:
        mono = dsp.match_loudness(audio.mean(axis=0), rate, TARGET_LUFS).astype(np.float32)
        clip = soxr.resample(mono, rate, encoder.sample_rate)
        return unit(np.array(encoder.embed_audio([clip])[0], float))

    deltas = {}
    for source in load_sources("bundled"):
        frames, rate = soundfile.read(source.path, always_2d=True)
        audio = frames[: 10 * rate].T
        dry = embed(audio, rate)
        for each in paper_settings():
            if each.effect == "eq":
                apply = partial(dsp.equalize, audio, rate, each.values)
            else:
                apply = partial(dsp.reverberate, audio, rate, dsp.ReverbSettings(*each.values))
            heard = [embed(apply(strength), rate) for strength in STRENGTHS]
            text = unit(np.array(encoder.embed_text([fill_prompt(PAPER_PROMPT, each.word)])[0]))
            deltas[source.name, each.effect, each.word] = (heard[-1] - dry) @ text
    return pd.Series(deltas)


def compare(name: str, encoder: Any) -> None:
    """Print the time of `evaluate` as ratios. Exit unless the plain loop gives its results."""
    KEPT.clear()
    clocked: Any = Clocked(encoder)
    start_s = time.perf_counter()
    tables = reproduce.evaluate(clocked, quick=False, templates=[], axes=[])
    ours_s, start_s = time.perf_counter() - start_s, time.perf_counter()
    plain = plain_loop(encoder)
    plain_s = time.perf_counter() - start_s
    ours = tables["trajectories"].set_index(KEYS)["final_delta"]
    if not np.allclose(ours[plain.index], plain, rtol=0, atol=MAX_DIFFERENCE):
        raise SystemExit(f"{name}: the results differ.")
    print(
        f"{name}: ours {ours_s:.1f} s, plain loop {plain_s:.1f} s, {plain_s / ours_s:.1f}x; "
        f"the encoder alone {clocked.seconds:.1f} s, {clocked.seconds / ours_s:.0%} of ours",
        flush=True,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as cache, mock.patch.dict("os.environ", REPRODUCE_CACHE=cache):
        reproduce.evaluate(Free(), words=["warm"])  # so that no timing includes the imports
        compare("an encoder that costs nothing", Free())
        compare("an encoder that waits as a GPU would", Accelerated())
        compare("acoustic", AcousticEncoder())
