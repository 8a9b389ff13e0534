"""What all of `dsp` shares: checks of audio, its loudness (ITU-R BS.1770), and 16-bit storage."""

import math

import numpy as np
import scipy  # loads its modules on first use
from numpy.typing import ArrayLike, NDArray

Samples = NDArray[np.float64]

MAX_SAMPLE_RATE = 768_000

BLOCK_S, HOP = 0.4, 0.25  # the hop is a share of the block
ABSOLUTE_GATE_LUFS, RELATIVE_GATE_DB, OFFSET_DB = -70.0, -10.0, -0.691
CHANNEL_WEIGHTS = np.array([1, 1, 1, 1.41, 1.41])
METERING_RMS_DB = -23.0
MAX_CHANNELS = 5
MIN_SAMPLE_RATE = 4000  # the meter's 1.5 kHz shelf must lie below Nyquist


def checked_audio(audio: ArrayLike, max_channels: int) -> Samples:
    """Return `audio` as float64 in the same shape, without copying it if it already is.

    Raise ValueError unless it is finite, and (frames,) or (1 to `max_channels`, frames).
    """
    samples = np.asarray(audio, dtype=np.float64)
    if not (samples.ndim == 1 or (samples.ndim == 2 and 1 <= len(samples) <= max_channels)):
        raise ValueError(
            f"Audio must be (frames,) or (channels, frames) with 1 to {max_channels} channels, "
            f"not {samples.shape}. Transpose it if it is (frames, channels)."
        )
    if not np.isfinite(samples).all():
        raise ValueError("Audio holds NaN or infinite samples. Replace or remove them.")
    return samples


def checked_rate(sample_rate: int, lowest: int = 1) -> int:
    """Return `sample_rate` as an int. Raise ValueError unless whole, `lowest` to 768,000 Hz."""
    if not (lowest <= sample_rate <= MAX_SAMPLE_RATE and sample_rate == int(sample_rate)):
        raise ValueError(
            f"The sample rate must be a whole number from {lowest} to {MAX_SAMPLE_RATE} Hz, "
            f"not {sample_rate}."
        )
    return int(sample_rate)


def loudness_lufs(audio: ArrayLike, sample_rate: int) -> float:
    """Return the integrated loudness of audio, by ITU-R BS.1770.

    Parameters
    ----------
    audio : array_like, shape (frames,) or (channels, frames)
        Finite samples with full scale at 1, in up to 5 channels, of any length.
    sample_rate : int
        In Hz, from 4,000 to 768,000.

    Returns
    -------
    float
        The loudness in LUFS, or minus infinity for silence.

    Raises
    ------
    ValueError
        If `audio` has the wrong shape or is not finite, or `sample_rate` is out of range.

    Notes
    -----
    The standard ignores blocks below -70 LUFS. Here that gate follows the audio's RMS level,
    so a gain of x dB always adds x to the result, however quiet it is.

    Examples
    --------
    >>> import numpy as np
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(48_000) / 48_000)
    >>> round(loudness_lufs(tone, 48_000)), round(loudness_lufs(tone / 10, 48_000))
    (-3, -23)
    """
    channels = np.atleast_2d(checked_audio(audio, MAX_CHANNELS))
    rate, frames = checked_rate(sample_rate, MIN_SAMPLE_RATE), channels.shape[1]
    power = float(np.einsum("ij,ij", channels, channels)) / max(frames, 1)
    if power == 0:
        return -math.inf
    # A clip shorter than one block is padded to it, and its energy divided by its own length.
    padding = max(0, math.ceil(BLOCK_S * rate) - frames)
    dilution_db = 10 * math.log10((frames + padding) / frames)
    powers = _block_powers(np.pad(channels, ((0, 0), (0, padding))) if padding else channels, rate)
    silence_lufs = ABSOLUTE_GATE_LUFS - METERING_RMS_DB + 10 * math.log10(power)
    powers = powers[powers >= 10 ** ((silence_lufs - OFFSET_DB) / 10)]
    if not len(powers):
        return -math.inf
    powers = powers[powers > powers.mean() * 10 ** (RELATIVE_GATE_DB / 10)]
    return OFFSET_DB + 10 * math.log10(powers.mean()) + dilution_db


def _block_powers(channels: Samples, rate: int) -> Samples:
    """Return the K-weighted power of each block, summed over the channels."""
    weighted = scipy.signal.sosfilt(_k_weighting(rate), channels)
    np.square(weighted, out=weighted)
    frames = channels.shape[1]
    # Rounded as pyloudnorm rounds them, which the tests compare with.
    offsets = np.arange(round((frames / rate - BLOCK_S) / (BLOCK_S * HOP)) + 1) * HOP
    edges = (BLOCK_S * np.column_stack([offsets, offsets + 1]) * rate).astype(int)
    edges = np.minimum(edges, frames)
    cuts = np.unique(edges[edges < frames])
    pieces = CHANNEL_WEIGHTS[: len(channels)] @ np.add.reduceat(weighted, cuts, axis=1)
    passed = np.append(0, np.cumsum(pieces))[np.searchsorted(cuts, edges)]
    return np.asarray((passed[:, 1] - passed[:, 0]) / (BLOCK_S * rate))


def _k_weighting(rate: int) -> Samples:
    """Return a shelf of +4 dB from 1.5 kHz and a high-pass at 38 Hz, as (2, 6) sections."""
    height, omega = 10 ** (4 / 40), 2 * math.pi * 1500 / rate
    up, down, cosine = height + 1, height - 1, math.cos(omega)
    width = math.sqrt(2 * height) * math.sin(omega)
    zeros = [up + down * cosine + width, -2 * (down + up * cosine), up + down * cosine - width]
    poles = [up - down * cosine + width, 2 * (down - up * cosine), up - down * cosine - width]
    alpha, cosine = math.sin(2 * math.pi * 38 / rate), math.cos(2 * math.pi * 38 / rate)
    high_pass = [*(1 + cosine) * np.array([0.5, -1, 0.5]), 1 + alpha, -2 * cosine, 1 - alpha]
    sections = np.array([[*height * np.array(zeros), *poles], high_pass])
    return np.asarray(sections / sections[:, [3]])


def match_loudness(audio: ArrayLike, sample_rate: int, target_lufs: float) -> Samples:
    """Scale audio to a given loudness.

    Parameters
    ----------
    audio : array_like, shape (frames,) or (channels, frames)
        Finite samples with full scale at 1, in up to 5 channels.
    sample_rate : int
        In Hz, from 4,000 to 768,000.
    target_lufs : float
        The loudness to reach, in LUFS, as `loudness_lufs` measures it.

    Returns
    -------
    ndarray of float64
        The scaled audio, in the shape of `audio`. It is not clipped, so samples can exceed 1.
        Silence is returned unchanged.

    Raises
    ------
    ValueError
        If an argument has the wrong shape, is not finite, or is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> tone = np.sin(2 * np.pi * 440 * np.arange(48_000) / 48_000)
    >>> round(loudness_lufs(match_loudness(tone, 48_000, target_lufs=-23), 48_000), 3)
    -23.0
    """
    if not math.isfinite(target_lufs):
        raise ValueError(f"The target loudness must be a finite number, not {target_lufs}.")
    samples = np.asarray(audio, dtype=np.float64)
    measured_lufs = loudness_lufs(samples, sample_rate)
    gain_db = target_lufs - measured_lufs if math.isfinite(measured_lufs) else 0.0
    return samples * math.pow(10, gain_db / 20)


def to_pcm16(audio: ArrayLike) -> NDArray[np.float32]:
    """Return audio as it would be after saving it as a 16-bit WAV file and reading it back.

    It follows Recorder.js, with which Audealize saves: samples are clipped, scaled by 32,767 if
    positive and 32,768 if negative, and rounded towards zero.

    Parameters
    ----------
    audio : array_like, any shape
        Samples with full scale at 1. Those beyond -1 and 1 are clipped.

    Returns
    -------
    ndarray of float32
        Multiples of 1 / 32,768, from -1 to just under 1, in the shape of `audio`.

    Raises
    ------
    ValueError
        If a sample is NaN.

    Examples
    --------
    >>> (to_pcm16([-2.0, 0.0, 0.5, 2.0]) * 32_768).tolist()
    [-32768.0, 0.0, 16383.0, 32767.0]
    """
    # The browser holds float32 samples and scales them in float64.
    clipped = np.clip(np.asarray(audio, dtype=np.float32), -1, 1)
    if np.isnan(clipped).any():
        raise ValueError("Audio holds NaN samples. Replace or remove them.")
    scaled = np.multiply(clipped, np.float32(32767) + (clipped < 0), dtype=np.float64)
    return np.divide(scaled.astype(np.int16), np.float32(32768), dtype=np.float32)
