"""Decode, check and resample audio files."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dsp.signals import MIN_SAMPLE_RATE
from reproduce.errors import InputError
from reproduce.io.containers import AudioTrack, describe_track, open_container, packets
from reproduce.io.files import file_sha256
from reproduce.io.threads import prefetch_map

if TYPE_CHECKING:
    from av import AudioFrame

MAX_DURATION_S = 600
MAX_SAMPLES = 250_000_000  # over all channels: 1 GB decoded
BLOCK_S = 0.05  # levels are measured in blocks of this length
SILENCE_DBFS = -80.0  # 16-bit dither is at about -96
CANCELLED_DB = -20.0  # power of the channels' sum over the sum of their powers; 0 if unrelated
MAX_KEPT_BYTES = 400 * 10**6  # of decoded samples that `check_sounds` keeps in memory
MIN_SHARE_OF_STATED = 0.9  # a file with less of the length that it states counts as truncated
BLOCK_FRAMES = 2**16  # converted at once, as a call for each small packet would take longer
DECODER_REVISION = "2"  # see `decoder_revision`, and "Revisions" in docs/development.md


@dataclass(frozen=True)
class Audio:
    """Decoded audio: float32 samples with full scale at 1, and their rate in Hz."""

    samples: NDArray[np.float32]  # (channels, frames)
    sample_rate: int


@dataclass(frozen=True)
class AudioFile:
    """A file to decode: its name in results, the hash of its bytes, and where to start reading."""

    name: str
    path: Path
    sha256: str
    start_s: float = 0.0
    decoded: Audio | None = field(default=None, compare=False, repr=False)  # see `check_sounds`


def audio_file(path: Path, name: str, start_s: float = 0.0) -> AudioFile:
    """Hash the file at `path` and return it as `name`, to be read from `start_s` seconds.

    Nothing is decoded. Raises InputError if the file cannot be read.
    """
    try:
        return AudioFile(name, path, file_sha256(path), start_s)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_audio(file: AudioFile, duration_s: float | None = None) -> Audio:
    """Decode `file` from its `start_s`, for `duration_s` seconds or to its end if that is sooner.

    The file's rate and channels are kept. Raises InputError if it is truncated or damaged, or if
    the part to read is too long, empty or constant.
    """
    if file.decoded and not duration_s:
        return replace(file.decoded, samples=file.decoded.samples.copy())
    path, blocks, position, rate = file.path, [], 0, 0
    for block, rate in decoded_blocks(file):
        start = round(file.start_s * rate) - position
        stop = start + round(duration_s * rate) if duration_s else block.shape[1]
        if start < block.shape[1]:
            blocks.append(block[:, max(0, start) : stop])
        position += block.shape[1]
        if duration_s and stop <= block.shape[1]:
            break
        frames = position - file.start_s * rate
        if round(frames / rate) > MAX_DURATION_S or frames * len(block) > MAX_SAMPLES:
            raise InputError(
                f"{path} is over the limit of {MAX_DURATION_S // 60} minutes or "
                f"{MAX_SAMPLES // 10**6} million samples. Use an excerpt."
            )
    if not blocks:
        where = f" after {file.start_s:g} s" if file.start_s else ""
        raise InputError(f"{path} is empty{where}. Use a longer recording.")
    samples = np.ascontiguousarray(np.concatenate(blocks, axis=1))
    if not np.isfinite(samples).all():
        raise InputError(f"{path} holds samples that are not finite. Export it again.")
    if (samples == samples[:, :1]).all():  # a constant offset is silence too
        raise InputError(f"{path} is silent in the part that is used. Trim or replace it.")
    return Audio(samples, rate)


def check_sounds(files: Iterable[AudioFile]) -> Iterator[AudioFile | InputError]:
    """Decode whole `files` on all cores. Yield each in order, or the error that refuses it.

    Those that fit in MAX_KEPT_BYTES keep their samples, so that `read_audio` need not decode again.
    """

    def check(file: AudioFile) -> Audio | InputError:
        try:
            audio = read_audio(file)
            if audio.sample_rate < MIN_SAMPLE_RATE:
                raise InputError(f"{file.path} is sampled below {MIN_SAMPLE_RATE} Hz. Resample it.")
            require_sound(audio, file.path)
        except InputError as error:
            return error
        return audio

    size_bytes = 0
    # Each megabyte counts as one more file, so that few long files are decoded at once.
    for file, found in prefetch_map(
        check, files, size=lambda file: 1 + file.path.stat().st_size / 10**6
    ):
        if isinstance(found, InputError):
            yield found
        else:
            size_bytes += found.samples.nbytes
            yield replace(file, decoded=found) if size_bytes <= MAX_KEPT_BYTES else file


@lru_cache(maxsize=4096)
def checked_track(path: Path, sha256: str) -> AudioTrack:
    """Describe the first audio track at `path`. Raise InputError if absent or truncated.

    The result is cached. `sha256` only serves as part of the key, so a changed file is read again.
    """
    track = describe_track(path)
    actual_s, least_s = track.duration_s, MIN_SHARE_OF_STATED * track.stated_s
    if actual_s < least_s:  # not every packet knows its length, so count the samples
        actual_s = sum(frame.samples / frame.sample_rate for frame in _frames(path, track))
    # A FLAC that was trimmed without re-encoding still states its old length. If it is truncated
    # instead, its last packet fails, and `_frames` has raised.
    if track.is_broken or (actual_s < least_s and track.container != "flac"):
        raise InputError(
            f"{path} is truncated or damaged: only {actual_s:.2f} s remain. "
            "Copy or export it again."
        )
    return track


def decoded_blocks(file: AudioFile) -> Iterator[tuple[NDArray[np.float32], int]]:
    """Yield (samples, rate in Hz) for each piece of the file, ignoring its `start_s`.

    The samples are float32, shaped (channels, frames), from the first audio track.
    """
    track = checked_track(file.path, file.sha256)
    frames, left = _frames(file.path, track), track.vorbis_frames or sys.maxsize
    if track.vorbis_frames:
        frames = islice(frames, 1, None)  # the first only primes the decoder
    for frame in _as_floats(frames):
        block = np.asarray(frame.to_ndarray(), "f4").reshape(-1, frame.layout.nb_channels).T
        if left > 0:
            yield block[:, :left], frame.sample_rate
        left -= block.shape[1]


def _frames(path: Path, track: AudioTrack) -> Iterator["AudioFrame"]:
    """Yield what FFmpeg decodes. Raise InputError at a packet that fails, except in an MP3."""
    import av

    with open_container(path) as container:
        stream = container.streams.audio[0]
        if stream.codec_context:
            untrimmed = {"flags2": "+skip_manual"} if track.vorbis_frames else {}
            stream.codec_context.options = {"err_detect": "crccheck+explode", **untrimmed}
        decode = stream.decode
        if track.is_rifx and track.codec.endswith("le"):  # FFmpeg takes RIFX for little-endian
            swapped = av.CodecContext.create(track.codec[:-2] + "be", "r")
            assert isinstance(swapped, av.AudioCodecContext)
            swapped.sample_rate, swapped.layout = stream.sample_rate, stream.layout
            decode = swapped.decode
        rest = packets(container, stream)
        for number, packet in enumerate(rest):
            try:
                yield from decode(packet)
            except av.FFmpegError as error:
                if track.container == "mp3":  # tags, pictures and padding lie among its frames
                    continue
                # A bad first or last packet is common, but is the only sign of a truncated FLAC.
                is_inside = number and any(each and each.size for each in rest)
                if track.container == "flac" or is_inside:
                    raise InputError(
                        f"{path} is damaged or truncated. Copy or export it again."
                    ) from error


def _as_floats(frames: Iterable["AudioFrame"]) -> Iterator["AudioFrame"]:
    """Yield `frames` joined into blocks of interleaved floats, at the first's rate and channels."""
    import av

    target = None  # the parts of a joined file can differ in both
    for (layout, rate, _), alike in groupby(frames, attrgetter("layout", "rate", "format.name")):
        target = target or (layout, rate)
        queue, converter = av.AudioFifo(), av.AudioResampler("flt", *target)
        for frame in alike:
            frame.pts = None  # the queue would otherwise refuse gaps in the timestamps
            queue.write(frame)
            if queue.samples >= BLOCK_FRAMES:
                yield from converter.resample(queue.read())
        if queue.samples:
            yield from converter.resample(queue.read())
        yield from converter.resample(None)


def decoder_revision(file: AudioFile) -> str:
    """Return the decoder's part of the cache key for `file`: "" or DECODER_REVISION.

    It is "" where libsndfile, the decoder of release 0.1.0, read the same samples, so that those
    embeddings stay valid. libsndfile read only a part of MP3 and Ogg files whose header lacks their
    length, and decoded Opus at another rate.
    """
    track = checked_track(file.path, file.sha256)
    same = track.codec.startswith(("pcm", "flac", "vorbis", "mp3"))
    return "" if same and track.header_has_length else DECODER_REVISION


def content_id(file: AudioFile) -> str:
    """Return a text that identifies the file's samples: its SHA-256 plus `decoder_revision`."""
    return file.sha256 + decoder_revision(file)


def require_sound(audio: Audio, path: Path) -> None:
    """Raise InputError, naming `path`, if `audio` is silent or its channels cancel in mono."""
    samples = audio.samples - audio.samples.mean(axis=1, keepdims=True)
    power = np.square(samples).sum(axis=0).mean(dtype=float)
    if np.square(samples.sum(axis=0)).mean(dtype=float) < power * 10 ** (CANCELLED_DB / 10):
        raise InputError(f"The channels of {path} cancel in mono, or nearly. Keep only one.")
    if levels_dbfs(in_blocks(samples.mean(axis=0), audio.sample_rate)).max() < SILENCE_DBFS:
        raise InputError(f"{path} is silent: it stays below {SILENCE_DBFS:g} dBFS. Replace it.")


def in_blocks(mono: NDArray[np.float32], sample_rate: int) -> NDArray[np.float32]:
    """Cut `mono` samples into blocks of BLOCK_S seconds, and return them as (blocks, frames).

    A partial last block is dropped, unless it is the only one.
    """
    frames = max(1, min(len(mono), round(BLOCK_S * sample_rate)))
    return mono[: len(mono) // frames * frames].reshape(-1, frames)


def levels_dbfs(blocks: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the RMS level in dBFS of each row of (blocks, frames), ignoring a constant offset."""
    return np.asarray(10 * np.log10(blocks.var(axis=1, dtype=float) + 1e-20))


def resample(audio: Audio, sample_rate: int) -> Audio:
    """Return `audio` at `sample_rate` Hz, with exactly round(frames * new rate / old rate) frames.

    Uses soxr at high quality.
    """
    if sample_rate == audio.sample_rate:
        return audio
    import soxr

    frames = round(audio.samples.shape[1] * sample_rate / audio.sample_rate)
    samples = soxr.resample(audio.samples.T, audio.sample_rate, sample_rate, quality="HQ").T
    exact = np.zeros((len(samples), frames), np.float32)
    exact[:, : samples.shape[1]] = samples[:, :frames]
    return Audio(exact, sample_rate)
