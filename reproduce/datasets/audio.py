"""Audio files and their decoded samples."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reproduce.errors import InputError
from reproduce.files import file_sha256

# libsndfile opens a cut file as if it were a short one, and says so only in its log.
SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)\)", re.M)
CUT_OGG = "lacks an end-of-stream bit"
# Programs that write to a pipe cannot know the size, and declare about 2 or 4 GiB.
PLACEHOLDER_BYTES = 0x7F000000
# For files that are read to their end.
MAX_DURATION_S = 600
MAX_SAMPLES = 250_000_000  # over all channels: 1 GB decoded


@dataclass(frozen=True)
class Audio:
    samples: NDArray[np.float32]  # (channels, frames)
    sample_rate: int


@dataclass(frozen=True)
class AudioFile:
    name: str
    path: Path
    sha256: str
    start_s: float = 0.0


def audio_file(path: Path, name: str, start_s: float = 0.0) -> AudioFile:
    try:
        return AudioFile(name, path, file_sha256(path), start_s)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_audio(file: AudioFile, duration_s: float | None = None) -> Audio:
    """Decode from `file.start_s`, for `duration_s` or to the end, whichever comes first."""
    import soundfile

    path = file.path
    if not path.is_file():
        raise InputError(f"There is no audio file at {path}. Check the path.")
    truncated = InputError(f"{path} is truncated. Copy or export it again.")
    try:
        with soundfile.SoundFile(path) as sound:
            if _log_shows_cut(sound.extra_info):
                raise truncated
            rate = int(sound.samplerate)
            start = round(file.start_s * rate)
            frames = sound.frames - start
            if frames <= 0:
                where = f" after {file.start_s:g} s" if start else ""
                raise InputError(f"{path} is empty{where}. Use a longer recording.")
            if duration_s is not None:
                frames = min(frames, round(duration_s * rate))
            elif frames > MAX_DURATION_S * rate or frames * sound.channels > MAX_SAMPLES:
                raise InputError(
                    f"{path} is over the limit of {MAX_DURATION_S // 60} minutes or "
                    f"{MAX_SAMPLES // 10**6} million samples. Use an excerpt."
                )
            sound.seek(start)
            samples = sound.read(frames, dtype="float32", always_2d=True)
            # An MP3 file's length can be an estimate.
            if len(samples) < frames * (0.99 if sound.format == "MP3" else 1):
                raise truncated
    except (soundfile.SoundFileError, TypeError) as error:  # TypeError: a headerless .raw file
        raise InputError(
            f"Cannot decode {path}: it is empty, truncated or not in a format that we read.\n"
            "Export it again as WAV, FLAC, AIFF, Ogg or MP3."
        ) from error
    if not np.isfinite(samples).all():
        raise InputError(f"{path} holds samples that are not finite. Export it again.")
    if (samples == samples[:1]).all():  # a constant offset is silence too
        raise InputError(f"{path} is silent in the part that is used. Trim or replace it.")
    return Audio(np.ascontiguousarray(samples.T), rate)


def resample(audio: Audio, sample_rate: int) -> Audio:
    """soxr at high quality, to exactly round(frames * new rate / old rate) frames."""
    if sample_rate == audio.sample_rate:
        return audio
    import soxr

    frames = round(audio.samples.shape[1] * sample_rate / audio.sample_rate)
    samples = soxr.resample(audio.samples.T, audio.sample_rate, sample_rate, quality="HQ").T
    exact = np.zeros((len(samples), frames), np.float32)
    exact[:, : samples.shape[1]] = samples[:, :frames]
    return Audio(exact, sample_rate)


def _log_shows_cut(log: str) -> bool:
    # One byte less is only a missing pad byte.
    return CUT_OGG in log or any(
        int(present) + 1 < int(declared) < PLACEHOLDER_BYTES
        for declared, present in SHORT_CHUNK.findall(log)
    )
