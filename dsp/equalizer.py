"""Audealize's equalizer: 40 peaking filters in series."""

import math
from functools import lru_cache

import numpy as np
import scipy  # loads its modules on first use
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from dsp.signals import Samples, checked_audio, checked_rate

BAND_CENTRES_HZ = (
    20, 50, 83, 120, 161, 208, 259, 318, 383, 455,
    537, 628, 729, 843, 971, 1114, 1273, 1452, 1652, 1875,
    2126, 2406, 2719, 3070, 3462, 3901, 4392, 4941, 5556, 6244,
    7014, 7875, 8839, 9917, 11124, 12474, 13984, 15675, 17566, 19682,
)  # fmt: skip
BAND_Q = 4.31
RANGE_DB = 5.0
MAX_AMOUNT = 10.0
MAX_CHANNELS = 32
TAIL_FLOOR = 1e-7  # -140 dB, about the resolution of float32
CACHED_RESPONSES, MAX_CACHED_TAPS = 192, 72_000  # impulse responses: 110 MB at most


def equalize(audio: ArrayLike, sample_rate: int, curve: ArrayLike, amount: float) -> Samples:
    """Filter audio with Audealize's 40-band equalizer.

    Parameters
    ----------
    audio : array_like, shape (frames,) or (channels, frames)
        Finite samples, in up to 32 channels.
    sample_rate : int
        In Hz, from 1 to 768,000. Bands at or above half of it are skipped.
    curve : array_like, shape (40,)
        A value for each band of `BAND_CENTRES_HZ`, from 20 Hz to 19,682 Hz, on any scale. The
        curve's range, widened to include zero, is mapped onto -5 to +5 dB.
    amount : float
        Multiplies the gains in dB, from -10 to 10. At 0 the audio is unchanged.

    Returns
    -------
    ndarray of float64
        The filtered audio, in the shape of `audio`. It is not clipped.

    Raises
    ------
    ValueError
        If an argument has the wrong shape, is not finite, or is out of range.

    Examples
    --------
    A rising curve makes a high tone louder and a low one quieter:

    >>> import numpy as np
    >>> tones = np.sin(2 * np.pi * np.outer([8000, 200], np.arange(44_100) / 44_100))
    >>> bright = equalize(tones, 44_100, curve=np.linspace(-1, 1, 40), amount=1)
    >>> (bright.std(axis=1) > tones.std(axis=1)).tolist()
    [True, False]
    """
    return Equalizer(audio, sample_rate).apply(curve, amount)


def band_gains_db(curve: ArrayLike, amount: float) -> NDArray[np.float64]:
    """Return the (40,) gains in dB for a curve and an amount, as `equalize` takes them.

    The curve's range, widened to include zero, is mapped onto +-5 dB and multiplied by `amount`.
    So a 0 in a curve need not mean 0 dB.
    """
    values = np.asarray(curve, dtype=np.float64)
    if values.shape != (len(BAND_CENTRES_HZ),) or not np.isfinite(values).all():
        raise ValueError(f"A curve must be {len(BAND_CENTRES_HZ)} finite numbers, one per band.")
    if not abs(amount) <= MAX_AMOUNT:
        raise ValueError(
            f"The amount must be from -{MAX_AMOUNT:g} to {MAX_AMOUNT:g}, not {amount}."
        )
    low, high = min(0.0, float(values.min())), max(0.0, float(values.max()))
    if low == high:
        return np.zeros_like(values)
    return RANGE_DB * amount * (2 * (values - low) / (high - low) - 1)


def peaking_sections(gains_db: NDArray[np.float64], sample_rate: int) -> NDArray[np.float64]:
    """Return the filters for (40,) `gains_db` as (bands, 6) sections for `scipy.signal.sosfilt`.

    Bands with no gain, and those at or above half of `sample_rate`, are left out.
    """
    centres_hz = np.array(BAND_CENTRES_HZ)
    active = (centres_hz < sample_rate / 2) & (gains_db != 0)
    height = 10 ** (gains_db[active] / 40)
    omega = 2 * np.pi * centres_hz[active] / sample_rate
    alpha = np.sin(omega) / (2 * BAND_Q)
    zeros, poles, middle = alpha * height, alpha / height, -2 * np.cos(omega)
    sections = np.column_stack([1 + zeros, middle, 1 - zeros, 1 + poles, middle, 1 - poles])
    sections /= sections[:, [3]]
    return sections


class Equalizer:
    """Applies many curves to the same audio, faster than `equalize`, by keeping its spectra.

    Several threads may use one at once.
    """

    def __init__(self, audio: ArrayLike, sample_rate: int) -> None:
        self._audio = checked_audio(audio, MAX_CHANNELS)
        self._sample_rate = checked_rate(sample_rate)
        self._spectra: dict[int, NDArray[np.complex128]] = {}  # for the latest number of taps

    def apply(self, curve: ArrayLike, amount: float) -> Samples:
        """Return the audio under a (40,) `curve` at `amount`, exactly as `equalize` does."""
        gains_db, frames = band_gains_db(curve, amount), self._audio.shape[-1]
        sections = peaking_sections(gains_db, self._sample_rate)
        if not len(sections) or not frames:
            return self._audio.copy()
        taps = min(frames, _ring_frames(sections, self._sample_rate))
        # Overlap-save convolution. Blocks of three times the response are faster than one long FFT.
        size = scipy.fft.next_fast_len(taps + min(frames, 2 * taps), real=True)
        if (spectra := self._spectra.get(taps)) is None:
            spectra = _block_spectra(self._audio, size, taps)
            self._spectra = {taps: spectra}
        response = _cached_response if taps <= MAX_CACHED_TAPS else _response
        impulse = response(sections.tobytes(), taps)
        blocks = scipy.fft.irfft(spectra * scipy.fft.rfft(impulse, size), size)[..., taps:]
        return np.asarray(blocks.reshape(*self._audio.shape[:-1], -1)[..., :frames])


def _block_spectra(audio: Samples, size: int, taps: int) -> NDArray[np.complex128]:
    """Return the spectra of blocks of `size` frames, which overlap by `taps` frames."""
    hop = size - taps
    padding = [(0, 0)] * (audio.ndim - 1) + [(taps, -audio.shape[-1] % hop)]
    return scipy.fft.rfft(sliding_window_view(np.pad(audio, padding), size, -1)[..., ::hop, :])


def _response(sections: bytes, taps: int) -> Samples:
    """Return the impulse response of `sections`, which are bytes so that they can be hashed."""
    impulse = scipy.signal.unit_impulse(taps)
    return scipy.signal.sosfilt(np.frombuffer(sections).reshape(-1, 6).copy(), impulse)


_cached_response = lru_cache(CACHED_RESPONSES)(_response)  # every source gets the same curves


def _ring_frames(sections: NDArray[np.float64], sample_rate: int) -> int:
    """Return the frames that the slowest pole takes to decay to TAIL_FLOOR."""
    a1, a2 = sections[:, 4], sections[:, 5]
    radius = np.abs((np.abs(a1) + np.sqrt(a1**2 - 4 * a2 + 0j)) / 2).max()
    ring_s = math.log(TAIL_FLOOR) / math.log(radius) / sample_rate
    # Rounded up to a multiple of 1.5 s, so that all words at amounts up to 1 share one FFT size.
    return math.ceil(math.ceil(ring_s / 1.5) * 1.5 * sample_rate)
