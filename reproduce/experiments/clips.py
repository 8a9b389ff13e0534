"""The clips of Experiment 2 and the suite: an excerpt of a source, under an effect."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dsp
from dsp.signals import Samples
from reproduce.effects import EFFECTS
from reproduce.effects.base import EXCERPT_RATE_HZ, EXCERPT_REVISION, EXCERPT_S, excerpt
from reproduce.effects.rendering import Renderer, as_stereo
from reproduce.effects.words import WordSetting
from reproduce.embedding.clip import Clip
from reproduce.embedding.vectors import unit
from reproduce.errors import InputError
from reproduce.io.audio import Audio, AudioFile, decoder_revision
from reproduce.io.files import digest
from reproduce.io.threads import locked_lru_cache
from reproduce.terms import Protocol

FULL_GAIN_DB = -15.0  # of the level control at strength 1: about the most that a reverb takes away
QUICK_FRAMES = 4096  # most clips show that they are not silent within these
SAME_WAVEFORM = 3e-4  # a relative difference of -70 dB; 16 bits round music at about -80 dB
LEVEL_REVISION = "0938fe2b17737b0d89ea73b16b834e5f59f18690942ea5144852ecdcc46339db"


class SourceClips:
    """One source under every effect. Nothing is decoded until a clip is rendered."""

    def __init__(self, source: AudioFile, protocol: Protocol) -> None:
        self._source, self._protocol = source, protocol
        self._decoder = decoder_revision(source)

    def clip(self, setting: WordSetting, strength: float) -> Clip:
        """Return the source under `setting` at `strength`. At 0 it is untouched."""
        change = (setting.effect, setting.identity, strength) if strength else None
        recipe = digest("effect", self._source.sha256, self._source.start_s, change)
        own = EFFECTS[setting.effect].revision if strength else ""
        revision = None if own is None else own + EXCERPT_REVISION + self._decoder
        return Clip(recipe, partial(self._render, setting, strength), revision)

    def _render(self, setting: WordSetting, strength: float) -> Audio:
        samples: NDArray[Any]
        if strength:
            samples = self._wet(setting, strength)
        else:
            samples = _dry((self._source, self._protocol)).samples[[0, -1]]  # mono becomes stereo
        if self._protocol == "paper":
            samples = as_stereo(dsp.to_pcm16(samples))
        return Audio(np.asarray(samples, dtype=np.float32), EXCERPT_RATE_HZ)

    def _wet(self, setting: WordSetting, strength: float) -> Samples:
        where = f"'{setting.word}' on {self._source.name}, at strength {strength:g}"
        # `controlled` mixes to mono afterwards, so a linear effect can take the mix: half the work.
        in_mono = self._protocol == "controlled" and EFFECTS[setting.effect].is_linear
        try:
            samples = _renderer((self._source, self._protocol, in_mono)).apply(setting, strength)
        except InputError as error:
            raise InputError(f"{error}\nThat was for {where}.") from error
        if not any(np.ptp(samples[:, :frames].sum(axis=0)) for frames in (QUICK_FRAMES, None)):
            raise InputError(f"The clip for {where}, is silent in mono. Weaken the effect.")
        if self._protocol == "controlled" and EFFECTS[setting.effect].revision is None:
            dry = _dry((self._source, self._protocol)).samples
            if _differ_only_in_level(samples.mean(axis=0), dry.mean(axis=0, dtype=float)):
                # Loudness matching would leave only rounding errors, which a model can magnify.
                return dry.astype(float)
        return samples


def _differ_only_in_level(first: Samples, second: Samples) -> bool:
    return bool(np.linalg.norm(unit(first) - unit(second)) < SAME_WAVEFORM)


def _new_renderer(key: tuple[AudioFile, Protocol, bool]) -> Renderer:
    source, protocol, in_mono = key
    dry = _dry((source, protocol))
    return Renderer(Audio(dry.samples.mean(axis=0)[None], dry.sample_rate) if in_mono else dry)


# Sources are embedded one after another, so the latest two are enough.
_dry: Callable[[tuple[AudioFile, Protocol]], Audio]
_dry = locked_lru_cache(lambda key: excerpt(key[0], EXCERPT_S[key[1]]), size=2)
_renderer = locked_lru_cache(_new_renderer, size=2)


def quieter(source: Clip, strength: float) -> Clip:
    """Return the level control's clip: `source` turned down by `strength` x FULL_GAIN_DB."""

    def render() -> Audio:
        audio = source.render()
        gain = 10 ** (FULL_GAIN_DB * strength / 20)
        return Audio(dsp.to_pcm16(audio.samples * gain), audio.sample_rate)

    if not strength:
        return source
    revision = digest(source.revision, LEVEL_REVISION)
    return Clip(digest("gain", source.recipe, FULL_GAIN_DB * strength), render, revision)
