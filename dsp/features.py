"""Timbre features of a whole mono clip.

Each is a ratio of energy-weighted sums. There is no threshold or peak picking, so a rounding error
cannot make a value jump. Silence around a sound does not count, and only `level` depends on gain.
"""

from functools import lru_cache

import numpy as np
import scipy  # loads its modules on first use
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.floating]

SAMPLE_RATE = 44_100
FRAME, HOP = 2048, 512
FREQUENCIES_HZ = np.arange(2, FRAME // 2 + 1) * SAMPLE_RATE / FRAME  # bins 0 and 1 hold any DC
BANDS_HZ = {"bass": 0, "body": 200, "mid": 600, "presence": 2000, "air": 6000}  # lower edges
FLATNESS_EDGES_HZ = (0, 500, 1000, 2000, 4000, 8000)
FLOOR = 1e-5  # -50 dB from the clip's own power, above the noise of 16-bit rounding
TINY = 1e-12  # keeps silence finite
ENVELOPE_RATE = 1225  # in Hz; it divides the sample rate
STEP = SAMPLE_RATE // ENVELOPE_RATE  # audio samples for each sample of an envelope


def timbre_features(audio: Floats) -> dict[str, float]:
    """Return 13 features, by name, of a mono (frames,) clip at 44.1 kHz.

    docs/methods.md defines each, with its unit. Any other shape, or NaN, raises ValueError.
    """
    if audio.ndim != 1 or not np.isfinite(audio).all():
        raise ValueError("Timbre features need a mono clip of finite samples.")
    peak = float(np.abs(audio).max(initial=TINY))
    steps = scipy.fft.next_fast_len((audio.size + 4 * FRAME) // STEP + 1)
    padded = np.zeros(steps * STEP, np.float32)
    padded[2 * FRAME : 2 * FRAME + audio.size] = audio / peak
    spectrum, flatness_db = _short_time_spectra(padded)
    features = {
        **_spectral_shape(spectrum),
        "flatness": flatness_db,
        **_band_modulation(padded),
        **_dynamics(padded, peak),
    }
    return {name: float(value) for name, value in features.items()}


def _decibels(power: float) -> float:
    return float(10 * np.log10(power))


def _dot(a: Floats, b: Floats) -> float:
    """Return `a @ b` without BLAS, whose threads take longer to wake than all the features."""
    return float((a * b).sum())


def _short_time_spectra(audio: Floats) -> tuple[Floats, float]:
    """Return the long-term power spectrum, summing to 1, and the mean flatness in dB."""
    frames = sliding_window_view(audio, FRAME)[::HOP]
    window = np.hanning(FRAME + 1)[:-1].astype(np.float32)
    edges = np.searchsorted(FREQUENCIES_HZ, FLATNESS_EDGES_HZ)
    starts, widths = edges[:-1], np.diff(edges)
    spectrum = np.full(FREQUENCIES_HZ.size, TINY)
    flatness, weight = 0.0, TINY
    for first in range(0, len(frames), 64):  # in blocks, to stay in the processor's cache
        power = np.abs(scipy.fft.rfft(frames[first : first + 64] * window)[:, 2:]) ** 2
        spectrum += power.sum(axis=0)
        # Within bands, or flatness would only measure the spectrum's tilt.
        power = power[:, : edges[-1]]
        power = power + FLOOR * power.mean(axis=1, keepdims=True) + np.float32(TINY)
        mean = np.add.reduceat(power, starts, axis=1) / widths
        mean_log = np.add.reduceat(np.log(power), starts, axis=1) / widths
        amplitude = np.sqrt(mean * widths)
        flatness += (amplitude * np.exp(mean_log) / mean).sum()
        weight += amplitude.sum()
    return spectrum / spectrum.sum(), _decibels(flatness / weight + FLOOR)


def _spectral_shape(spectrum: Floats) -> dict[str, float]:
    """Return the centroid and spread in octaves, and each band's share of the power in dB."""
    octaves = np.log2(FREQUENCIES_HZ)
    shares = np.add.reduceat(spectrum, np.searchsorted(FREQUENCIES_HZ, list(BANDS_HZ.values())))
    return {
        "centroid": np.log2(np.average(FREQUENCIES_HZ, weights=spectrum) / 1000),
        "spread": np.sqrt(spectrum @ (octaves - spectrum @ octaves) ** 2),
        **{name: _decibels(share + FLOOR) for name, share in zip(BANDS_HZ, shares, strict=True)},
    }


def _band_modulation(audio: Floats) -> dict[str, float]:
    """Return the shares in dB of the band envelopes' energy near 70 Hz and near 6 Hz."""
    steps = audio.size // STEP
    half = round(300 * audio.size / SAMPLE_RATE)  # bands are 600 Hz wide and overlap by half
    spectrum = np.concatenate([np.zeros(half, np.complex64), _lowest_bins(audio, 21 * half)])
    taper = np.sin(np.pi * np.arange(2 * half) / (2 * half)).astype(np.float32)
    bands = sliding_window_view(spectrum, 2 * half)[::half] * taper
    envelopes = np.abs(scipy.fft.ifft(bands, steps))
    energy = (np.abs(scipy.fft.rfft(envelopes)) ** 2).sum(axis=0, dtype=np.float64)
    total = energy[0] / 2 + energy[1:].sum() + TINY  # 0 Hz has no mirror image, so it counts half
    rates_hz = scipy.fft.rfftfreq(steps, 1 / ENVELOPE_RATE)[1:]

    def share_db(centre_hz: float, width_octaves: float) -> float:
        weights = np.exp(-0.5 * (np.log2(rates_hz / centre_hz) / width_octaves) ** 2)
        return _decibels(_dot(weights, energy[1:]) / total + 10 * FLOOR)

    return {"roughness": share_db(70, 0.7), "modulation": share_db(6, 1.0)}


def _lowest_bins(audio: Floats, count: int) -> NDArray[np.complex64]:
    """Return `rfft(audio)[:count]`, for `count` up to a quarter of a length that 4 divides.

    It combines the FFTs of four interleaved quarters of the audio, which SciPy runs side by side.
    With one long `rfft`, `timbre_features` takes a fifth longer and its last digits change.
    """
    size = audio.size // 4
    halves = scipy.fft.rfft(audio.reshape(size, 4).T)
    mirrored = halves[:, size - halves.shape[1] : size - count : -1].conj()
    parts = np.hstack([halves[:, :count], mirrored])
    # In place, or NumPy may swap the factors to reuse one's memory, and round differently.
    parts *= _twiddles(audio.size, count)
    return np.asarray(parts.sum(axis=0))


@lru_cache(maxsize=2)
def _twiddles(size: int, count: int) -> NDArray[np.complex64]:
    turns = np.outer(range(4), np.arange(count)) / size
    return np.asarray(np.exp(-2j * np.pi * turns), np.complex64)


def _dynamics(audio: Floats, peak: float) -> dict[str, float]:
    """Return the attack, sustain and level of `audio`, which has been divided by `peak`."""
    steps = audio.reshape(-1, STEP)
    power = np.einsum("ij,ij->i", steps, steps).astype(np.float64) / STEP
    power = scipy.ndimage.gaussian_filter1d(power, 0.006 * ENVELOPE_RATE, mode="constant")
    amplitude = np.sqrt(power)
    rise = np.maximum(np.diff(amplitude), 0)
    # For a linear ramp this ratio is the ramp's length.
    attack_steps = (_dot(rise, amplitude[1:] + amplitude[:-1]) + TINY) / (_dot(rise, rise) + TINY)
    lag = ENVELOPE_RATE // 4
    return {
        "attack": np.log2(ENVELOPE_RATE / attack_steps),
        "sustain": _dot(amplitude[lag:], amplitude[:-lag]) / (power.sum() + TINY),
        "level": _decibels(peak**2 * _dot(power, power) / (power.sum() + TINY) + TINY),
    }
