"""Inspect an audio file without decoding it: its codec, its length, and whether it is complete."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from reproduce.errors import InputError

if TYPE_CHECKING:
    from av.container import InputContainer

# FFmpeg goes by a file's content, and would follow a playlist to other files or to the network.
FORMATS = "wav,w64,aiff,caf,au,flac,ogg,mp3,mp4,aac,matroska,asf,avi,wv,ape,nistsphere,voc,ircam"
# Programs that write to a pipe cannot know the size, and declare about 2 or 4 GiB.
PLACEHOLDER_BYTES = 0x7F000000
LONGEST_OGG_PAGE_BYTES = 65_307


@dataclass(frozen=True)
class AudioTrack:
    """What the decoder needs to know about a file's first audio track."""

    codec: str
    duration_s: float  # by its packets, whatever the header says
    header_has_length: bool  # False if it gives none, or less than there is
    is_rifx: bool  # a big-endian WAV
    vorbis_frames: int | None  # of a plain Ogg Vorbis file, which FFmpeg trims wrongly if short


@contextmanager
def open_container(path: Path) -> Iterator["InputContainer"]:
    """Open the file at `path` and yield its PyAV container. FFmpeg's errors become InputError."""
    import av

    if not path.is_file():
        raise InputError(f"There is no audio file at {path}. Check the path.")
    try:
        with av.open(
            f"file:{path}",  # or a colon in the name would choose a protocol
            "r",
            # FFmpeg would search a whole 16-bit WAV for a hidden codec, which takes 20 ms.
            container_options={"format_whitelist": FORMATS, "max_probe_packets": "1"},
            metadata_errors="replace",
        ) as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(
            f"Cannot decode {path} ({error.strerror}): it is truncated, damaged, unfinished or no "
            "audio that we read.\nCopy it again, or export it as WAV or FLAC."
        ) from error


def is_mute_video(path: Path) -> bool:
    """Return whether `path` is a readable video that has no audio track."""
    with suppress(InputError), open_container(path) as container:
        return bool(container.streams.video) and not container.streams.audio
    return False


@lru_cache(maxsize=4096)
def checked_track(path: Path, sha256: str) -> AudioTrack:
    """Describe the first audio track at `path`. Raise InputError if it is absent or truncated.

    Answers are remembered; the file's `sha256` is there only so that a changed file is read again.
    """
    with open_container(path) as container:
        if not container.streams.audio:
            raise InputError(f"{path} has no audio track. Check the file.")
        stream, kind = container.streams.audio[0], container.format.name
        # An MP3 that declares its length also declares the encoder's delay.
        guessed = kind == "aac" or (kind == "mp3" and not stream.start_time)
        declared_s = ((container.duration or 0) - max(0, container.start_time or 0)) / 1e6
        if stream.duration and stream.time_base:
            declared_s = float(stream.duration * stream.time_base)
        codec = stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"
        if kind == "caf" and codec.startswith("pcm"):
            declared_s = stream.frames / stream.sample_rate
        from_zero = (kind, codec, stream.start_time) == ("ogg", "vorbis", 0)
        frames = stream.duration if from_zero else None
        spans_s = _spans_s(container)
        duration_s = spans_s.get(stream.index, 0.0)
        # Matroska declares only the length of its longest track.
        present_s = duration_s if stream.duration else max(spans_s.values(), default=0)
    has_length = not guessed and not (kind == "ogg" and duration_s > declared_s + 0.1)
    with path.open("rb") as file:
        is_rifx = file.peek(4).startswith(b"RIFX")
        declared_s = max(declared_s, present_s / _wave_share_present(file, path.stat().st_size))
        unfinished = kind == "ogg" and not _ogg_ends(file, path.stat().st_size)
    # Uncompressed files often end a few bytes early. Compressed ones count in whole packets.
    slack_s = min(max(0.005, declared_s / 100), 0.1) if codec.startswith("pcm") else 0.1
    if unfinished or (not guessed and present_s < declared_s - slack_s):
        padded = ", or padded with what is not audio" if kind == "mp3" else ""
        raise InputError(
            f"{path} is truncated, to {duration_s:.2f} s{padded}. Copy or export it again."
        )
    return AudioTrack(codec, duration_s, has_length, is_rifx, frames if has_length else None)


def _spans_s(container: "InputContainer") -> dict[int, float]:
    """Return {track's index: seconds from its first packet to the end of its last}."""
    starts: dict[int, float] = {}
    ends: dict[int, float] = {}
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            index, tick_s = packet.stream_index, float(packet.time_base)
            start_s = packet.pts * tick_s
            if container.format.name == "ogg" and start_s < ends.get(index, start_s) - 1:
                starts[index] -= ends.pop(index)  # the next link of a chain counts from 0 again
            starts.setdefault(index, start_s)
            ticks = packet.duration or 0
            ticks -= 2**32 * (ticks >= 2**31)  # a short Ogg's last one is negative, and wraps
            ends[index] = max(ends.get(index, 0), start_s + ticks * tick_s)
    return {index: end - starts[index] for index, end in ends.items()}


def _wave_share_present(file: BinaryIO, size_bytes: int) -> float:
    """Return the share, up to 1, of a WAV or Wave64 file's declared bytes that it really has."""
    header = file.read(24)  # FFmpeg would take a truncated file for a short one
    if header[:4] == b"riff":
        return min(1.0, size_bytes / max(1, int.from_bytes(header[16:], "little")))
    position = 12
    while header[:4] in (b"RIFF", b"RIFX") and position + 8 < size_bytes:
        file.seek(position)
        name, length = struct.unpack("<4sI" if header[:4] == b"RIFF" else ">4sI", file.read(8))
        position += 8
        if name == b"data" and 0 < length < PLACEHOLDER_BYTES:
            return min(1.0, (size_bytes - position) / int(length))
        position += length + length % 2
    return 1.0


def _ogg_ends(file: BinaryIO, size_bytes: int) -> bool:
    """Return whether the last Ogg page is complete and flagged as the end of its stream."""
    file.seek(max(0, size_bytes - 2 * LONGEST_OGG_PAGE_BYTES))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return False
    segments = page[27 : 27 + page[26]]
    return bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(segments)
