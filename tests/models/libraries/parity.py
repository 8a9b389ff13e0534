"""Sounds on which an adapter is held to its library, and how close it must come."""

import os
from contextlib import contextmanager
from unittest import mock

import numpy as np
import soundfile

from reproduce.io.audio import Audio
from reproduce.models.libraries.runtime import torch_threads
from tests.probes import assert_unchanged

# Relative error. Far stricter than a cosine of 0.99999, since random weights barely discriminate.
SAME = 2e-5
DIFFERENT = 1e-3


def error(found, expected):
    assert found.shape == expected.shape
    return (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()


@contextmanager
def cores(count):
    """As on a machine with this many, whatever this one has."""
    with mock.patch.dict(os.environ, REPRODUCE_WORKERS=str(count)), torch_threads(count):
        yield


def sweep(seconds, rate, channels=1):
    """Differs from moment to moment and from channel to channel."""
    time_s = np.arange(round(seconds * rate)) / rate
    tones = [np.sin(2 * np.pi * 110 * 3**n * time_s * (1 + time_s)) for n in range(channels)]
    noise = np.random.default_rng(0).normal(size=(channels, len(time_s))) * time_s / 200
    return Audio((0.4 * np.array(tones) + noise).astype(np.float32), rate)


def saved(audio, folder, subtype="FLOAT"):
    path = folder / f"{subtype}.wav"
    soundfile.write(path, audio.samples.T, audio.sample_rate, subtype)
    return path


def probe(encoder):
    """A few numbers for each of an encoder's calls, which depend on its whole vector."""
    rows = [*encoder.embed_audio(sweep(1.3, encoder.sample_rate).samples)]
    if hasattr(encoder, "embed_recordings"):
        # Long, stereo, at another rate and over full scale: all that `paper` treats in its own way.
        loud = Audio(3 * sweep(11, 44_100, 2).samples, 44_100)
        rows += [*encoder.embed_recordings([loud], [5])]
    rows = np.array([*rows, *encoder.embed_text(["warm", "A bright, thin sound!"])], float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    directions = np.cos(np.arange(rows.shape[1])[:, None] ** 2 / np.arange(11, 27, 2))
    return np.hstack([rows / lengths @ directions, np.log(lengths)])


def assert_as_stored(name, revision, values):
    assert_unchanged(name, revision, values, tolerance=SAME)
