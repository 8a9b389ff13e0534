"""What each setting sounds like, as short MP3 files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress

import av
import numpy as np

import dsp
from dsp.signals import Samples
from reproduce.effects.base import EXCERPT_RATE_HZ, EXCERPT_S, excerpt
from reproduce.effects.rendering import Renderer
from reproduce.effects.words import WordSetting
from reproduce.errors import InputError
from reproduce.io.audio import Audio, AudioFile
from reproduce.io.threads import prefetch_map

DRY = "dry"
PLAYED_S = 2.5
TAIL_S = 1.0  # of silence, in which a reverb can ring
FADE_S = 0.03
LOUDNESS_LUFS = -20.0
MAX_PEAK = 0.7  # decoding an MP3 overshoots the peaks that went in
MP3_QUALITY = 4  # LAME's -V: from 0, the best, to 9
FFMPEG_QUALITY_STEP = 118  # FF_QP2LAMBDA


def mp3_clips(source: AudioFile, settings: Sequence[WordSetting]) -> dict[str, bytes]:
    """Return a short MP3 of `source` under each setting, by setting id, and unprocessed as DRY.

    Effects are at full strength, and all clips are equally loud. One that fails is left out.
    """
    rendered = _rendered(_liveliest(source), settings)
    clips = {key: clip for (key, _), clip in prefetch_map(_levelled, rendered)}
    # One gain for all, so that making room for a peak keeps them equally loud.
    peak = max(MAX_PEAK, *(float(np.abs(clip).max()) for clip in clips.values()))
    return dict(prefetch_map(lambda key: _mp3(clips[key] * (MAX_PEAK / peak)), clips))


def _rendered(dry: Samples, settings: Sequence[WordSetting]) -> Iterator[tuple[str, Samples]]:
    yield DRY, dry[[0, -1]]
    renderer = Renderer(Audio(dry.astype(np.float32), EXCERPT_RATE_HZ))
    for key, setting in {setting.setting_id: setting for setting in settings}.items():
        with suppress(InputError):  # a user's effect may fail here alone, which must not lose a run
            yield key, renderer.render(setting, 1.0)


def _levelled(named: tuple[str, Samples]) -> Samples:
    return dsp.match_loudness(_faded(named[1]), EXCERPT_RATE_HZ, LOUDNESS_LUFS)


def _liveliest(source: AudioFile) -> Samples:
    """Return the PLAYED_S seconds with most energy in the part that models hear, then silence."""
    samples = excerpt(source, min(EXCERPT_S.values())).samples.astype(np.float64)
    frames = round(PLAYED_S * EXCERPT_RATE_HZ)
    energy = np.cumsum(np.square(samples).sum(axis=0))
    start = int(np.argmax(energy[frames:] - energy[:-frames]))
    played = _faded(samples[:, start : start + frames])
    return np.pad(played, ((0, 0), (0, round(TAIL_S * EXCERPT_RATE_HZ))))


def _faded(clip: Samples) -> Samples:
    frame = np.arange(clip.shape[1])
    return np.asarray(
        clip * np.minimum(1, np.minimum(frame, frame[::-1]) / (FADE_S * EXCERPT_RATE_HZ))
    )


def _mp3(clip: Samples) -> bytes:
    # PyAV's build of LAME is over twice as fast as soundfile's.
    frame = av.AudioFrame.from_ndarray(np.array(clip, "f4", order="C"), "fltp", "stereo")
    frame.sample_rate = EXCERPT_RATE_HZ
    options = {"flags": "+qscale", "global_quality": str(MP3_QUALITY * FFMPEG_QUALITY_STEP)}
    file = io.BytesIO()
    with av.open(file, "w", "mp3", container_options={"id3v2_version": "0"}) as container:
        stream = container.add_stream("libmp3lame", EXCERPT_RATE_HZ, options, layout="stereo")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
