"""Open an audio file with FFmpeg, and read its stated and its actual length without decoding."""

import mmap
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproduce.errors import InputError

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer

# FFmpeg goes by a file's content, and would follow a playlist to other files or to the network.
FORMATS = "wav,w64,aiff,caf,au,flac,ogg,mp3,mp4,aac,matroska,asf,avi,wv,ape,nistsphere,voc,ircam"
# For these, FFmpeg reports a length that the file states. For the others it may estimate one.
STATED_LENGTH = ("au", "caf", "flac", "mov", "matroska", "wv", "ape", "nistsphere")
# Programs that write to a pipe cannot know the size, and state about 2 GiB or more.
PLACEHOLDER_BYTES = 0x7E000000
LONGEST_MP3_FRAME_BYTES = 1441
XING_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0.|VBRI.{10})(.{4})", re.DOTALL)
PADDING_S = 0.1  # the most that an encoder adds at either end


@dataclass
class AudioTrack:
    """What is known of a file's first audio track without decoding it."""

    container: str  # FFmpeg's name for the format
    codec: str
    duration_s: float  # approximate, from the packets or the file's size
    stated_s: float  # the exact length in its header, or 0 if there is none
    header_has_length: bool  # False if the header has no length, or only that of the first part
    is_broken: bool = False  # an Ogg that lacks a page, or a FLAC that has lost frames to damage
    is_rifx: bool = False  # a big-endian WAV
    vorbis_frames: int | None = None  # of a plain Ogg Vorbis file, which FFmpeg trims wrongly


@contextmanager
def open_container(path: Path) -> Iterator["InputContainer"]:
    """Open the file at `path` and yield its PyAV container. FFmpeg's errors become InputError."""
    import av

    if not path.is_file():
        raise InputError(f"There is no audio file at {path}. Check the path.")
    try:
        with av.open(
            f"file:{path}",  # a colon in the name would otherwise select a protocol
            "r",
            container_options={
                "format_whitelist": FORMATS,
                "max_probe_packets": "1",  # saves a 20 ms search for a codec hidden in a WAV
            },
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


def describe_track(path: Path) -> AudioTrack:
    """Describe the first audio track at `path`. Raise InputError if there is none."""
    with (
        open_container(path) as container,
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        if not container.streams.audio:
            raise InputError(f"{path} has no audio track. Check the file.")
        stream, kind = container.streams.audio[0], container.format.name.partition(",")[0]
        codec = stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"
        reported_s = ((container.duration or 0) - max(0, container.start_time or 0)) / 1e6
        if stream.duration and stream.time_base:
            reported_s = float(stream.duration * stream.time_base)
        if kind in ("wav", "w64", "aiff"):  # FFmpeg can report a truncated one as short
            actual_s = min(reported_s, len(content) * 8 / (stream.bit_rate or 1))
            stated_s, is_rifx = actual_s / _share_of_stated_bytes(content), content[:4] == b"RIFX"
            return AudioTrack(kind, codec, actual_s, stated_s, True, is_rifx=is_rifx)

        first, actual_s, sizes_bytes = _scan_packets(container)
        track = AudioTrack(kind, codec, actual_s, reported_s if kind in STATED_LENGTH else 0, True)
        if kind == "caf" and codec.startswith("pcm"):
            track.stated_s = stream.frames / stream.sample_rate
        elif kind == "flac" and actual_s < reported_s - 0.001:
            # FFmpeg hides damage in one packet, which is then larger than the header allows.
            largest_bytes = int.from_bytes((stream.codec_context.extradata or b"")[7:10], "big")
            track.is_broken = 0 < largest_bytes < max(sizes_bytes[:-1], default=0)
        elif kind == "aac":
            track.header_has_length = False
        elif kind == "mp3" and first:
            track.stated_s = _xing_frame_count(content, first) * _seconds(first, first.duration)
            is_joined = 0 < track.stated_s < actual_s - PADDING_S
            # An MP3 that states its length also states the encoder's delay.
            track.header_has_length = bool(stream.start_time) and not is_joined
        elif kind == "ogg":
            track.is_broken = not _ogg_ends(content)
            # A stream's first page after an ordinary page begins another link of a chain.
            is_chain = content.rfind(b"OggS\0\2") > content.find(b"OggS\0\0") > 0
            if is_chain or (first and _seconds(first, first.pts) < -PADDING_S):
                track.header_has_length = False
            elif (codec, stream.start_time) == ("vorbis", 0):
                track.vorbis_frames = stream.duration
        return track


def packets(container: "InputContainer", *streams: Any) -> Iterator["Packet[Any] | None"]:
    """Yield the packets of `streams`, or of all, until the file ends or a trailing tag begins."""
    import av

    try:
        yield from container.demux(*streams)
    except av.InvalidDataError:
        yield None  # in place of the empty packet, which makes a decoder give its last samples


def _scan_packets(container: "InputContainer") -> tuple["Packet[Any] | None", float, list[int]]:
    """Return the first packet, the length in seconds, and each packet's size in bytes."""
    stream, first, actual_s, sizes_bytes = container.streams.audio[0], None, 0.0, []
    for packet in packets(container, stream) if stream.duration else packets(container):
        if packet is not None and packet.size:
            first = first or packet
            sizes_bytes.append(packet.size)
            length_s = _seconds(packet, packet.duration)
            end_s = _seconds(packet, packet.pts) + length_s - _seconds(first, first.pts)
            # Matroska states only where its longest track ends, pauses included.
            actual_s = actual_s + length_s if stream.duration else max(actual_s, end_s)
    return first, actual_s, sizes_bytes


def _seconds(packet: "Packet[Any]", ticks: int | None) -> float:
    # The last packet of a short Ogg has a negative duration, which wraps round to a huge one.
    return ticks * float(packet.time_base or 0) if ticks and ticks < 2**31 else 0


def _xing_frame_count(content: mmap.mmap, first: "Packet[Any]") -> int:
    """Return the frame count in an MP3's Xing or VBRI header, before its `first` packet, or 0."""
    start = first.pos or 0
    found = XING_FRAME_COUNT.search(content[max(0, start - LONGEST_MP3_FRAME_BYTES) : start])
    return int.from_bytes(found[1], "big") if found else 0


def _share_of_stated_bytes(content: mmap.mmap) -> float:
    """Return the share, up to 1, of its stated audio bytes that a WAV or AIFF file holds."""
    kind, position, stated = content[:4], 12, 0
    if kind in (b"riff", b"RF64", b"BW64"):  # these state the whole file's size
        position = 16 if kind == b"riff" else 20
        stated = int.from_bytes(content[position : position + 8], "little")
    while kind in (b"RIFF", b"RIFX", b"FORM") and position + 8 < len(content):
        name, length = struct.unpack_from("<4sI" if kind == b"RIFF" else ">4sI", content, position)
        position += 8
        if name in (b"data", b"SSND"):
            stated = length
            break
        position += length + length % 2
    return min(1.0, (len(content) - position) / stated) if 0 < stated < PLACEHOLDER_BYTES else 1.0


def _ogg_ends(content: mmap.mmap) -> bool:
    """Return whether whole Ogg pages follow each other up to one that is flagged as the last."""
    position, is_last = content.find(b"OggS"), False
    while len(header := content[position : position + 27]) == 27 and header.startswith(b"OggS"):
        segments = content[position + 27 : position + 27 + header[26]]
        position, is_last = position + 27 + header[26] + sum(segments), bool(header[5] & 4)
    return is_last and position <= len(content)
