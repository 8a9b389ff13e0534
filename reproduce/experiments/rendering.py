"""One source through many effect settings, sharing the work that they have in common."""

import numpy as np

from dsp.equalizer import Equalizer
from dsp.reverb import ReverbSettings, crossfade, wet_signal
from dsp.signals import Samples, checked_audio
from reproduce.datasets.audio import Audio
from reproduce.datasets.words import Word


class Renderer:
    """Gives what `dsp.equalize` and `dsp.reverberate` give, in any order of calls.

    It keeps the source's spectrum and the last wet signal only, so it is fastest when all the
    clips of a reverb setting are asked for together.
    """

    def __init__(self, source: Audio) -> None:
        self._samples = np.atleast_2d(checked_audio(source.samples, max_channels=2))
        self._sample_rate = source.sample_rate
        self._equalizer = Equalizer(self._samples, source.sample_rate)
        self._wet_settings: ReverbSettings | None = None
        self._wet = np.zeros((2, 0))

    def render(self, word: Word, strength: float) -> Samples:
        """A new (2, frames) array, not clipped. A mono source feeds both channels."""
        if word.effect == "eq":
            clip = self._equalizer.apply(word.settings, strength)
            return clip if len(clip) == 2 else np.repeat(clip, 2, axis=0)
        settings = ReverbSettings(*word.settings)
        if settings != self._wet_settings:
            self._wet = wet_signal(self._samples, self._sample_rate, settings)
            self._wet_settings = settings
        return crossfade(self._samples, self._wet, strength)
