"""Apply words' settings to audio: to an excerpt for a model, or to a whole file for a listener."""

import math
from pathlib import Path
from typing import TypeVar

import numpy as np
import soundfile
from numpy.typing import NDArray

from dsp.signals import Samples, checked_audio
from reproduce.effects.registry import EFFECTS
from reproduce.effects.words import WordSetting
from reproduce.errors import InputError
from reproduce.io.audio import Audio, audio_file, read_audio
from reproduce.io.files import atomic_path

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


FORMATS = {
    ".wav": ("WAV", "FLOAT"),
    ".flac": ("FLAC", "PCM_24"),
    ".aiff": ("AIFF", "PCM_24"),
    ".aif": ("AIFF", "PCM_24"),
    ".ogg": ("OGG", "VORBIS"),
    ".mp3": ("MP3", "MPEG_LAYER_III"),
}
TURNED_DOWN_PEAK = 10 ** (-1 / 20)
BLOCK_FRAMES = 1 << 15  # libsndfile's Vorbis encoder overflows the stack on one long write


def render_file(source: Path, target: Path, setting: WordSetting, strength: float) -> list[str]:
    """Write the audio file `source` to `target`, under `setting` at `strength` (0 to 1).

    Returns lines for the listener. On InputError, an existing `target` stays as it was.
    """
    if not 0 <= strength <= 1:
        raise InputError(f"The strength must be from 0 to 1, not {strength:g}.")
    if target.suffix.lower() not in FORMATS or target.is_dir():
        raise InputError(f"Cannot write {target}. Name a file ending in {', '.join(FORMATS)}.")
    file = audio_file(source, source.name)
    # Resolved, because new/../in.wav does not exist until its folder has been made.
    if target.resolve().exists() and target.resolve().samefile(source):
        raise InputError(f"{target} is the input file. Choose another name for the output.")
    audio = read_audio(file)
    try:
        samples, notes = _apply(audio, setting, strength)
    except ValueError as error:
        raise InputError(f"Cannot render {source}. {error}") from error
    gain = _write(target, samples, audio.sample_rate)
    if gain < 1:
        notes.append(f"Turned down by {-20 * math.log10(gain):.1f} dB, so that it does not clip.")
    return notes


def _apply(audio: Audio, setting: WordSetting, strength: float) -> tuple[Samples, list[str]]:
    effect, rate = EFFECTS[setting.effect], audio.sample_rate
    samples, notes = audio.samples.astype(np.float64), []
    if not strength:  # as in Experiment 2: the source, not the reverb's attenuated dry path
        return samples, []
    if len(samples) > effect.max_channels:
        most = effect.max_channels
        notes.append(f"Mixed {len(samples)} channels to mono first: the effect takes up to {most}.")
        samples = samples.mean(axis=0, keepdims=True)
    if tail_s := effect.tail_s(setting.values, rate):
        notes.append(f"Added {tail_s:.1f} s for the {effect.label}'s tail.")
        samples = np.pad(samples, ((0, 0), (0, round(tail_s * rate))))
    return effect.renderer(samples, rate)(setting.values, strength), notes


def _write(target: Path, samples: Samples, sample_rate: int) -> float:
    """Return the gain that kept the file within full scale."""
    kind, subtype = FORMATS[target.suffix.lower()]
    channels, frames = samples.shape
    peak = float(np.abs(samples).max())
    gain = TURNED_DOWN_PEAK / peak if peak > 1 else 1.0
    refusal = InputError(
        f"{kind} cannot hold {channels} channel(s) at {sample_rate} Hz. Write a .wav file."
    )
    if kind == "OGG" and sample_rate > 192_000:  # the encoder crashes rather than refuse
        raise refusal
    with atomic_path(target) as scratch:
        scratch.touch()  # libsndfile would not say why a folder cannot be written
        while True:
            try:
                sound = soundfile.SoundFile(
                    scratch, "w", sample_rate, channels, subtype, None, kind
                )
            except soundfile.SoundFileError as error:
                raise refusal from error
            try:
                with sound:
                    for start in range(0, frames, BLOCK_FRAMES):
                        sound.write(gain * samples[:, start : start + BLOCK_FRAMES].T)
                # A lossy codec can overshoot, and only decoding tells by how much.
                written = soundfile.read(scratch, dtype="float32")[0]
            except (soundfile.SoundFileError, AssertionError):  # soundfile asserts a full write
                written = np.zeros(0)
            if len(written) < frames:
                raise InputError(f"Could not write all of {target}. Check the free space.")
            peak = float(np.abs(written).max())
            if peak <= 1:
                return gain
            gain *= TURNED_DOWN_PEAK / peak
