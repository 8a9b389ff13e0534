"""Audio effects and measures. Arrays in, arrays out."""

from dsp.equalizer import equalize
from dsp.level import loudness_lufs, match_loudness, to_pcm16
from dsp.reverb import ReverbSettings, reverberate

__all__ = [
    "ReverbSettings",
    "equalize",
    "loudness_lufs",
    "match_loudness",
    "reverberate",
    "to_pcm16",
]
