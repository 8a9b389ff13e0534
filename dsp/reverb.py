"""Audealize's reverberator, with the delay arithmetic of the browser that runs it."""

import math
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import scipy  # loads its modules on first use
from numpy.typing import ArrayLike

from dsp.signals import Samples, checked_audio, checked_rate

QUANTUM_FRAMES = 128  # Web Audio's block size. Each trip round a feedback loop is this much longer
PRIME_RATE_HZ = 48_000  # delays are primes at this rate, whatever the audio's
MIN_DELAY_S = 3 / PRIME_RATE_HZ  # Audealize's prime search breaks down below 3
MAX_DELAY_S = 1.0  # the length of the browser's delay line
COMB_RATIOS = tuple((15 - i) / 15 for i in range(6))
ALLPASS_DELAY_S = 0.016
ALLPASS_GAIN = 0.1
CLEAN_DELAY_S = 0.01
LOWPASS_Q = 10 ** (1 / 20)  # Web Audio reads a low-pass Q of 1 as decibels
WET_GAIN = 0.4
OUTPUT_GAIN = 0.45


@dataclass(frozen=True)
class ReverbSettings:
    """The five values that describe a room to `reverberate`: Audealize's d, g, m, f and E.

    Parameters
    ----------
    delay_s : float
        The delay of the longest of six comb filters, in seconds: over 0.00009375, at most 1.
    feedback : float
        The feedback gain of that filter: at least 0 and under 1. More gives a longer tail.
    spread_s : float
        The left all-pass delay minus the right, in seconds: between -0.031875 and 0.031875.
    cutoff_hz : float
        The cutoff of the low-pass filter on the reverberation, in Hz: over 0. The filter is
        skipped from half the sample rate upwards.
    gain : float
        The weight of the reverberation against the clean sound: at least 0.

    Raises
    ------
    ValueError
        If a value is not finite, or is out of range.

    Examples
    --------
    >>> ReverbSettings(delay_s=0.07, feedback=0.9, spread_s=0.001, cutoff_hz=1750, gain=0.2).gain
    0.2
    >>> ReverbSettings(delay_s=0.07, feedback=1.5, spread_s=0.001, cutoff_hz=1750, gain=0.2)
    Traceback (most recent call last):
    ValueError: feedback must be at least 0 and under 1, not 1.5.
    """

    delay_s: float
    feedback: float
    spread_s: float
    cutoff_hz: float
    gain: float

    def __post_init__(self) -> None:
        if not all(math.isfinite(value) for value in astuple(self)):
            raise ValueError(f"Reverb settings must be finite numbers, not {astuple(self)}.")
        shortest_s = MIN_DELAY_S / COMB_RATIOS[-1]
        if not shortest_s < self.delay_s <= MAX_DELAY_S:
            raise ValueError(
                f"delay_s must be over {shortest_s:g} and at most {MAX_DELAY_S:g}, "
                f"not {self.delay_s}."
            )
        if not 0 <= self.feedback < 1:
            raise ValueError(f"feedback must be at least 0 and under 1, not {self.feedback}.")
        widest_s = 2 * (ALLPASS_DELAY_S - MIN_DELAY_S)
        if abs(self.spread_s) >= widest_s:
            raise ValueError(f"spread_s must be within +-{widest_s:g}, not {self.spread_s}.")
        if self.cutoff_hz <= 0:
            raise ValueError(f"cutoff_hz must be over 0, not {self.cutoff_hz}.")
        if self.gain < 0:
            raise ValueError(f"gain must be at least 0, not {self.gain}.")


def reverberate(
    audio: ArrayLike, sample_rate: int, settings: ReverbSettings, mix: float
) -> Samples:
    """Add Audealize's reverberation to mono or stereo audio.

    Parameters
    ----------
    audio : array_like, shape (frames,) or (channels, frames)
        Finite samples, in 1 or 2 channels. Pad the end with zeros to keep the tail.
    sample_rate : int
        In Hz, from 1 to 768,000.
    settings : ReverbSettings
        The room.
    mix : float
        An equal-power crossfade from the input, at 0, to the reverberated sound, at 1.

    Returns
    -------
    ndarray of float64, shape (2, frames)
        Stereo audio, which is not clipped. It is scaled by 0.45, as in Audealize, so even at
        mix 0 it is 6.9 dB below the input.

    Raises
    ------
    ValueError
        If an argument has the wrong shape, is not finite, or is out of range.

    Examples
    --------
    A click still sounds half a second later:

    >>> import numpy as np
    >>> click = np.zeros(44_100)
    >>> click[0] = 1
    >>> room = ReverbSettings(delay_s=0.07, feedback=0.9, spread_s=0.001, cutoff_hz=1750, gain=0.2)
    >>> distant = reverberate(click, 44_100, room, mix=0.6)
    >>> distant.shape, bool(np.abs(distant[:, 22_050:]).max() > 1e-3)
    ((2, 44100), True)
    """
    return crossfade(audio, wet_signal(audio, sample_rate, settings), mix)


def crossfade(audio: ArrayLike, wet: Samples, mix: float) -> Samples:
    """Return the (2, frames) equal-power mix of `audio` and its `wet_signal`, times OUTPUT_GAIN.

    `mix` runs from 0 (only `audio`) to 1 (only `wet`).
    """
    if not 0 <= mix <= 1:
        raise ValueError(f"The mix must be from 0 to 1, not {mix}.")
    # A sine for the dry side too: cos(pi / 2) is not exactly zero.
    dry_gain, wet_gain = (OUTPUT_GAIN * math.sin(x * math.pi / 2) for x in (1 - mix, mix))
    mixed = wet_gain * wet
    mixed += dry_gain * np.asarray(audio, dtype=np.float64)
    return mixed


def wet_signal(audio: ArrayLike, sample_rate: int, settings: ReverbSettings) -> Samples:
    """Return the (2, frames) reverberated sound alone, for arguments as `reverberate` takes them.

    This is the slow step. Compute it once, and `crossfade` it at each mix.
    """
    channels = np.atleast_2d(checked_audio(audio, max_channels=2))
    rate, frames = checked_rate(sample_rate), channels.shape[1]
    if not frames:
        return np.zeros((2, 0))

    def loop(x: Samples, delay_s: float, direct: float, feedback: float) -> Samples:
        return _loop(x, _delay(prime_delay_s(delay_s), rate, frames), direct, feedback)

    mono, combs = channels.mean(axis=0), np.zeros(frames)
    for ratio in COMB_RATIOS:
        combs += loop(mono, settings.delay_s * ratio, 0.0, settings.feedback**ratio)
    sides_s = (ALLPASS_DELAY_S + settings.spread_s / 2, ALLPASS_DELAY_S - settings.spread_s / 2)
    late = np.stack([loop(combs, side_s, -ALLPASS_GAIN, ALLPASS_GAIN) for side_s in sides_s])
    late = lowpass(late, rate, settings.cutoff_hz)

    clean_delay = _delay(CLEAN_DELAY_S, rate, frames)
    clean = np.stack([_loop(channel, clean_delay, 0.0, 0.0) for channel in channels])
    return blend(late, clean, settings.gain)


def blend(late: Samples, clean: Samples, gain: float) -> Samples:
    """Return the (2, frames) wet signal from the reverberation `late` and the delayed input.

    `late` is (2, frames) and `clean` is (1 or 2, frames). A higher `gain` favours `late`.
    """
    balance = 1 / (1 + gain)
    clean_gain = math.cos((1 - balance) * math.pi / 8)
    late_gain = math.cos(3 * balance * math.pi / 8)
    return WET_GAIN / (late_gain + clean_gain) * (late_gain * late + clean_gain * clean)


def prime_delay_s(delay_s: float) -> float:
    """Return `delay_s` rounded down to a prime number of frames at 48 kHz, in seconds."""
    frames = math.floor(PRIME_RATE_HZ * delay_s)
    while any(frames % factor == 0 for factor in range(2, math.isqrt(frames) + 1)):
        frames -= 1
    return frames / PRIME_RATE_HZ


class _Delay(NamedTuple):
    whole_frames: int
    fraction: Samples  # for each output frame, from 0 to 1 inclusive


def _delay(delay_s: float, sample_rate: int, frames: int) -> _Delay:
    """Return a delay as Chromium applies it: whole frames, and a fraction that jitters.

    Chromium reads its ring buffer at a float32 position. Rounding never carries that position past
    a whole frame, so only the fraction moves.
    """
    size = sample_rate + QUANTUM_FRAMES
    offset = np.float32(size) - np.float32(delay_s) * np.float32(sample_rate)
    write = np.arange(size, dtype=np.float32)
    read = (write + offset).astype(np.float64)
    whole = math.floor(size - float(offset))
    return _Delay(whole, np.resize(write - read + (size - whole), frames))


def _loop(x: Samples, delay: _Delay, direct: float, feedback: float) -> Samples:
    """Return y = direct * x + delayed(x + feedback * y), with y fed back one quantum late.

    No output returns sooner than one round trip, so a whole trip is computed at a time.
    """
    trip, lead = delay.whole_frames + QUANTUM_FRAMES, delay.whole_frames + 1
    # line[n + 1] and line[n] are the two frames that output n interpolates between.
    line = np.concatenate([np.zeros(lead), x, np.zeros(QUANTUM_FRAMES)])
    returns = line[lead + QUANTUM_FRAMES :]
    y = direct * x
    step = trip if feedback else len(x)
    for start in range(0, len(x), step):
        block = slice(start, min(start + step, len(x)))
        older, newer = line[block], line[1:][block]
        y[block] += newer + delay.fraction[block] * (older - newer)
        returns[block] += feedback * y[block]
    return y


def lowpass(x: Samples, sample_rate: int, cutoff_hz: float) -> Samples:
    """Return (..., frames) `x` through Web Audio's low-pass filter, or as it is from Nyquist up."""
    if cutoff_hz >= sample_rate / 2:
        return x
    omega = 2 * math.pi * cutoff_hz / sample_rate
    alpha, cosine = math.sin(omega) / (2 * LOWPASS_Q), math.cos(omega)
    b = (1 - cosine) * np.array([0.5, 1.0, 0.5])
    a = np.array([1 + alpha, -2 * cosine, 1 - alpha])
    return np.asarray(scipy.signal.lfilter(b, a, x), dtype=np.float64)
