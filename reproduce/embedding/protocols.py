"""How a clip reaches an encoder under each protocol."""

import math

import numpy as np
from numpy.typing import NDArray

import dsp
from reproduce.io.audio import Audio, resample
from reproduce.terms import Protocol

TARGET_LUFS = -23.0
# Of all between a decoded file and a unit vector: loudness, resampling, windows, their mean and
# seeds. See "Revisions" in docs/development.md.
PROTOCOL_REVISION = "9e9b2ae42f8bc5626bdaf2ebe73284f1ab02f5d58ed58f47052dedba600c8d4e"


def encoder_inputs(
    samples: NDArray[np.float32], sample_rate: int, window_s: float | None
) -> list[NDArray[np.float32]]:
    """Return what `as_heard` gave as windows, whose embeddings are to be averaged.

    Without `window_s` it stays whole.
    """
    return [samples] if window_s is None else windows(samples, round(window_s * sample_rate))


def as_heard(audio: Audio, protocol: Protocol, sample_rate: int) -> NDArray[np.float32]:
    """Return `audio` as (frames,) at `sample_rate` Hz, and under `controlled` at TARGET_LUFS."""
    mono = audio.samples if len(audio.samples) == 1 else audio.samples.mean(axis=0, keepdims=True)
    if protocol == "controlled":
        mono = dsp.match_loudness(mono, audio.sample_rate, TARGET_LUFS).astype(np.float32)
    return np.asarray(resample(Audio(mono, audio.sample_rate), sample_rate).samples[0])


def windows(samples: NDArray[np.float32], window_frames: int) -> list[NDArray[np.float32]]:
    """Return the fewest evenly spaced windows that cover mono `samples`, or all of a short one."""
    spare_frames = max(0, len(samples) - window_frames)
    count = 1 + math.ceil(spare_frames / window_frames)
    starts = np.linspace(0, spare_frames, count).round().astype(int)
    return [samples[start : start + window_frames] for start in starts]
