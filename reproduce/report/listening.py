"""What an effect looks and sounds like: its curve, and short MP3 excerpts."""

import io
from collections.abc import Sequence

import numpy as np
from scipy import signal

import dsp
from dsp.equalizer import band_gains_db, peaking_sections
from dsp.signals import Samples
from reproduce.datasets.audio import Audio, AudioFile
from reproduce.datasets.words import Word
from reproduce.experiments.rendering import Renderer
from reproduce.experiments.stimuli import DURATION_S, SAMPLE_RATE, excerpt

DRY = "dry"
PLAYED_S = 2.5
TAIL_S = 1.0  # of silence, in which a reverb can ring
FADE_S = 0.03
LOUDNESS_LUFS = -20.0
MAX_PEAK = 0.7  # decoding an MP3 overshoots the peaks that went in
DECAY_S = 3.0
DECAY_STEP_S = 0.05
FLOOR_DB = -60.0


def excerpts(source: AudioFile, words: Sequence[Word]) -> dict[str, bytes]:
    """MP3 files by setting id, and DRY: at full strength, and all equally loud."""
    dry = _liveliest(source)
    renderer = Renderer(Audio(dry.astype(np.float32), SAMPLE_RATE))
    settings = {word.setting_id: word for word in words}
    clips = {DRY: dry[[0, -1]]} | {key: renderer.render(w, 1.0) for key, w in settings.items()}
    for key, clip in clips.items():
        clips[key] = dsp.match_loudness(_faded(clip), SAMPLE_RATE, LOUDNESS_LUFS)
    # One gain for all, so that making room for a peak keeps them equally loud.
    peak = max(MAX_PEAK, *(float(np.abs(clip).max()) for clip in clips.values()))
    return {key: _mp3(clip * (MAX_PEAK / peak)) for key, clip in clips.items()}


def _liveliest(source: AudioFile) -> Samples:
    """The PLAYED_S with the most energy, within the part that models hear."""
    samples = excerpt(source, min(DURATION_S.values())).samples.astype(np.float64)
    frames = round(PLAYED_S * SAMPLE_RATE)
    energy = np.cumsum(np.square(samples).sum(axis=0))
    start = int(np.argmax(energy[frames:] - energy[:-frames]))
    played = _faded(samples[:, start : start + frames])
    return np.pad(played, ((0, 0), (0, round(TAIL_S * SAMPLE_RATE))))


def _faded(clip: Samples) -> Samples:
    frame = np.arange(clip.shape[1])
    return np.asarray(clip * np.minimum(1, np.minimum(frame, frame[::-1]) / (FADE_S * SAMPLE_RATE)))


def _mp3(clip: Samples) -> bytes:
    import soundfile

    file = io.BytesIO()
    soundfile.write(
        file, clip.T, SAMPLE_RATE, format="MP3", bitrate_mode="VARIABLE", compression_level=0.4
    )
    return file.getvalue()


def eq_response(word: Word) -> tuple[Samples, Samples]:
    """Frequencies in Hz, and the gain in dB of all the filters together at full strength."""
    hertz = np.geomspace(20, 20_000, 160)
    sections = peaking_sections(band_gains_db(word.settings, 1.0), SAMPLE_RATE)
    if not len(sections):
        return hertz, np.zeros(len(hertz))
    _, response = signal.freqz_sos(sections, hertz, fs=SAMPLE_RATE)
    return hertz, 20 * np.log10(np.abs(response))


def reverb_decay(word: Word) -> tuple[Samples, Samples]:
    """Seconds after a click, and the level of its reverb in dB below the loudest moment."""
    click = np.zeros(round(DECAY_S * SAMPLE_RATE))
    click[0] = 1
    wet = dsp.reverberate(click, SAMPLE_RATE, dsp.ReverbSettings(*word.settings), 1.0)
    energy = np.square(wet).sum(axis=0).reshape(-1, round(DECAY_STEP_S * SAMPLE_RATE)).sum(axis=1)
    level_db = 10 * np.log10(np.maximum(energy / energy.max(), 10 ** (FLOOR_DB / 10)))
    return np.arange(len(energy), dtype=np.float64) * DECAY_STEP_S, level_db
