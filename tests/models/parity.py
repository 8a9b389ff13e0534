"""Sounds on which an adapter is held to its library, and how close it must come."""

import numpy as np
import soundfile

from reproduce.datasets.audio import Audio

# Relative error. Far stricter than a cosine of 0.99999, since random weights barely discriminate.
SAME = 2e-5
DIFFERENT = 1e-3


def error(found, expected):
    assert found.shape == expected.shape
    return (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()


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
