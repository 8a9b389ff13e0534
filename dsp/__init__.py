"""Audio effects and measures. Arrays in, arrays out."""

from dsp.equalizer import equalize
from dsp.reverb import ReverbSettings, reverberate
from dsp.signals import loudness_lufs, match_loudness, to_pcm16

__all__ = [
    "ReverbSettings",
    "equalize",
    "loudness_lufs",
    "match_loudness",
    "reverberate",
    "to_pcm16",
]
