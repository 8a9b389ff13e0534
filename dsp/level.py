"""Loudness (ITU-R BS.1770) and 16-bit storage."""

import math

import numpy as np
import pyloudnorm
from numpy.typing import ArrayLike, NDArray

from dsp.signals import Samples, checked_audio, checked_rate

BLOCK_S = 0.4
METERING_RMS_DB = -23.0
MAX_CHANNELS = 5
MIN_SAMPLE_RATE = 4000  # the meter's 1.5 kHz shelf must lie below Nyquist


def loudness_lufs(audio: ArrayLike, sample_rate: int) -> float:
    """Integrated loudness; minus infinity for silence.

    The clip is metered at a fixed RMS level and the gain taken off again. The standard's -70 LUFS
    gate thus follows the clip, and a gain of x dB always adds x to the result.
    """
    channels = np.atleast_2d(checked_audio(audio, MAX_CHANNELS))
    rate, frames = checked_rate(sample_rate, MIN_SAMPLE_RATE), channels.shape[1]
    power = float(np.square(channels).sum()) / max(frames, 1)
    if power == 0:
        return -math.inf
    gain_db = METERING_RMS_DB - 10 * math.log10(power)
    # A clip shorter than one block is padded to it, and its energy divided by its own length.
    padding = max(0, math.ceil(BLOCK_S * rate) - frames)
    dilution_db = 10 * math.log10((frames + padding) / frames)
    metered = np.pad(channels * 10 ** (gain_db / 20), ((0, 0), (0, padding)))
    meter = pyloudnorm.Meter(rate, block_size=BLOCK_S)
    return float(meter.integrated_loudness(metered.T)) - gain_db + dilution_db


def match_loudness(audio: ArrayLike, sample_rate: int, target_lufs: float) -> Samples:
    """Scale audio to a loudness, without clipping or limiting. Silence is returned unchanged."""
    if not math.isfinite(target_lufs):
        raise ValueError(f"The target loudness must be a finite number, not {target_lufs}.")
    samples = np.asarray(audio, dtype=np.float64)
    measured_lufs = loudness_lufs(samples, sample_rate)
    gain_db = target_lufs - measured_lufs if math.isfinite(measured_lufs) else 0.0
    return samples * math.pow(10, gain_db / 20)


def to_pcm16(audio: ArrayLike) -> NDArray[np.float32]:
    """What a reader gets back from a 16-bit WAV file written the way Recorder.js writes one."""
    # The browser holds float32 samples and scales them in float64.
    scaled = np.clip(np.asarray(audio, dtype=np.float32), -1, 1).astype(np.float64)
    if np.isnan(scaled).any():
        raise ValueError("Audio holds NaN samples. Replace or remove them.")
    scaled *= 32767.0 + (scaled < 0)
    return scaled.astype(np.int16).astype(np.float32) / np.float32(32768)
