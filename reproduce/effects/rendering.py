"""Apply words' settings to audio: to an excerpt for a model, or to a whole file for a listener."""

import math
from pathlib import Path
from typing import TypeVar

import numpy as np
import soundfile
from numpy.typing import NDArray

from dsp.signals import Samples, checked_audio
from reproduce.effects import EFFECTS
from reproduce.effects.words import WordSetting
from reproduce.errors import InputError
from reproduce.io.audio import Audio, audio_file, read_audio
from reproduce.io.files import atomic_path

FORMATS = {  # suffix: libsndfile's format and subtype
    ".wav": ("WAV", "FLOAT"),
    ".flac": ("FLAC", "PCM_24"),
    ".aiff": ("AIFF", "PCM_24"),
    ".aif": ("AIFF", "PCM_24"),
    ".ogg": ("OGG", "VORBIS"),
    ".mp3": ("MP3", "MPEG_LAYER_III"),
}
TURNED_DOWN_PEAK = 10 ** (-1 / 20)  # -1 dBFS
BLOCK_FRAMES = 1 << 15  # libsndfile's Vorbis encoder overflows the stack on one long write
F = TypeVar("F", np.float32, np.float64)


class Renderer:
    """Applies any effect's settings to one mono or stereo `source`.

    It is fastest if all the strengths of one setting are rendered in a row.
    """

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


def render_file(source: Path, target: Path, setting: WordSetting, strength: float) -> list[str]:
    """Write the audio file `source` to `target`, under `setting` at `strength` (0 to 1).

    Returns notes for the user. On InputError, an existing `target` stays as it was.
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
    """Write `samples` to `target`, turned down if they would clip. Return the gain applied."""
    peak = float(np.abs(samples).max())
    gain = TURNED_DOWN_PEAK / peak if peak > 1 else 1.0
    with atomic_path(target) as scratch:
        scratch.touch()  # libsndfile would not say why a folder cannot be written
        while len(decoded := _encode(scratch, samples, sample_rate, gain)) >= samples.shape[1]:
            # A lossy codec can overshoot, and only decoding tells by how much.
            if (peak := float(np.abs(decoded).max())) <= 1:
                return gain
            gain *= TURNED_DOWN_PEAK / peak
        raise InputError(f"Could not write all of {target}. Check the free space.")


def _encode(path: Path, samples: Samples, sample_rate: int, gain: float) -> NDArray[np.float32]:
    """Write `samples` times `gain` to `path`, and return the frames that can be read back."""
    kind, subtype = FORMATS[path.suffix.lower()]
    channels, frames = samples.shape
    refusal = f"{kind} cannot hold {channels} channel(s) at {sample_rate} Hz. Write a .wav file."
    if kind == "OGG" and sample_rate > 192_000:  # the encoder crashes rather than refuse
        raise InputError(refusal)
    try:
        sound = soundfile.SoundFile(path, "w", sample_rate, channels, subtype, format=kind)
    except soundfile.SoundFileError as error:
        raise InputError(refusal) from error
    try:
        with sound:
            for start in range(0, frames, BLOCK_FRAMES):
                sound.write(gain * samples[:, start : start + BLOCK_FRAMES].T)
        return np.asarray(soundfile.read(path, dtype="float32")[0])
    except (soundfile.SoundFileError, AssertionError):  # soundfile asserts that it wrote all
        return np.zeros(0, np.float32)
