"""The type of an audio array, and the checks of audio and sample rates that `dsp` makes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Samples = NDArray[np.float64]

MAX_SAMPLE_RATE = 768_000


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
