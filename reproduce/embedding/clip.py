"""A clip: audio that gets one embedding, and how it reaches an encoder under each protocol."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import dsp
from reproduce.io.audio import (
    Audio,
    AudioFile,
    checked_track,
    decoder_revision,
    read_audio,
    resample,
)
from reproduce.io.files import digest
from reproduce.terms import Protocol

USUAL_S = 11.0  # no clip of an effect is longer
TARGET_LUFS = -23.0
# Stands for all between a decoded file and a unit vector: loudness, resampling, windows, their mean
# and seeds. See "Revisions" in docs/development.md.
PROTOCOL_REVISION = "9e9b2ae42f8bc5626bdaf2ebe73284f1ab02f5d58ed58f47052dedba600c8d4e"


@dataclass(frozen=True)
class Clip:
    """Audio that is rendered only if its embedding is missing.

    It is identified by its recipe, as its samples differ between processors in their last bits.
    """

    recipe: str  # hash of the source file, settings and strength; also seeds a random crop
    render: Callable[[], Audio]  # thread-safe, unless `revision` is None
    revision: str | None = ""  # of the code that renders it; None for a user's code
    duration_s: float = USUAL_S  # about; fewer long ones are prepared at once

    def crop_seed(self, run_seed: int) -> int:
        """Return the seed of this clip's random crop in a run with `run_seed`."""
        return int(digest(run_seed, self.recipe)[:8], 16)


def file_clip(file: AudioFile) -> Clip:
    """Return the whole of `file`, as it is, as a clip."""
    render, duration_s = partial(read_audio, file), checked_track(file.path, file.sha256).duration_s
    return Clip(digest("file", file.sha256), render, decoder_revision(file), duration_s)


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
