"""One source through many settings, sharing the work that they have in common."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dsp.signals import Samples, checked_audio
from reproduce.effects.registry import EFFECTS
from reproduce.effects.words import WordSetting
from reproduce.io.audio import Audio

F = TypeVar("F", np.float32, np.float64)


class Renderer:
    """Applies any setting to a mono or stereo `source`, fastest with its strengths together."""

    def __init__(self, source: Audio) -> None:
        samples = np.atleast_2d(checked_audio(source.samples, max_channels=2))
        self._apply = {
            name: effect.renderer(samples, source.sample_rate) for name, effect in EFFECTS.items()
        }

    def render(self, setting: WordSetting, strength: float) -> Samples:
        """Return a new (2, frames) array, not clipped. A mono result feeds both channels."""
        return as_stereo(self.apply(setting, strength))

    def apply(self, setting: WordSetting, strength: float) -> Samples:
        """Return what `render` does, but as (1, frames) if the result is mono."""
        return self._apply[setting.effect](setting.values, strength)


def as_stereo(samples: NDArray[F]) -> NDArray[F]:
    """Return (1 or 2, frames) `samples` as (2, frames)."""
    return samples if len(samples) == 2 else np.repeat(samples, 2, axis=0)
