"""Find where a recording's sound begins, after any silence, dither or hiss."""

from typing import Any

import numpy as np
import scipy  # loads its modules on first use
from numpy.typing import NDArray

from reproduce.io.audio import (
    BLOCK_S,
    SILENCE_DBFS,
    AudioFile,
    decoded_blocks,
    in_blocks,
    levels_dbfs,
)

# We chose these thresholds. docs/data.md has the behaviour, under "Where a source starts".
HISS_DBFS = (-45.0, -30.0)  # noise is hiss below the first, and sound above the second
HISS_BELOW_LOUDEST_DB = 20.0  # between those levels, hiss is this far below the loudest block
PITCH_RANGE_HZ = (40, 5000)
HUM_BELOW_HZ = 200
PITCH_DB = 20.0  # a partial stands this far above nearby bins; noise reaches about 15
NOTE_DB = 20.0  # and a note this far above the seconds around it, unlike steady hum
HIT_DB = 12.0  # a hit stands this far above the seconds around it
WINDOW_BLOCKS = round(2 / BLOCK_S) + 1  # two seconds
LOUD, FAINT = 2, 1  # the points that a block earns
LASTING = 6  # the points that a window needs to count as sound
LONE_GAP_BLOCKS = round(4 / BLOCK_S)  # a pause this long separates two sounds
LEAD_IN_S = 0.5  # a source that sounds within this time is used from its very start
OPENING_S, SEARCHED_S = 3, 300  # how much the shortcut reads, and how much the full search does


def first_sound_s(file: AudioFile) -> float:
    """Return the time in seconds at which `file` starts to sound; 0 if within LEAD_IN_S.

    Steady quiet sound counts only if the first SEARCHED_S seconds hold no other. Silence gives 0.
    """
    opening = _block_points(*_mono(file, OPENING_S), loudest_dbfs=0)
    # Shortcut: most files open with sound that counts however loud the rest may be.
    if _onset_s(opening, LASTING) == 0 and np.ptp(np.flatnonzero(opening)) >= WINDOW_BLOCKS:
        return 0.0
    mono, rate = _mono(file, SEARCHED_S)
    levels = levels_dbfs(in_blocks(mono, rate))
    points = _block_points(mono, rate, levels.max())
    # In order of preference: lasting sound; a click, in a file with a loud one; any quiet sound.
    onsets_s = (
        _onset_s(_without_lone_opening(points, levels), LASTING),
        _onset_s(points, FAINT) if LOUD in points else None,
        _onset_s(FAINT * (levels > SILENCE_DBFS), FAINT),
    )
    return next((onset_s for onset_s in onsets_s if onset_s is not None), 0.0)


def _mono(file: AudioFile, duration_s: float) -> tuple[NDArray[np.float32], int]:
    """Return (mono samples, sample rate) for the file's first `duration_s` seconds."""
    parts, frames, rate = [np.zeros(0, np.float32)], 0, 1
    for block, rate in decoded_blocks(file):
        parts.append(np.nan_to_num(block).mean(axis=0))
        frames += block.shape[1]
        if frames >= duration_s * rate:
            break
    if not frames:
        return np.zeros(1, np.float32), rate
    return np.concatenate(parts)[: round(duration_s * rate)], rate


def _block_points(
    mono: NDArray[np.float32], sample_rate: int, loudest_dbfs: float
) -> NDArray[np.int_]:
    """Return each block's points: LOUD if loud, FAINT if a quiet note or hit, else 0."""
    blocks = in_blocks(mono, sample_rate)
    levels = levels_dbfs(blocks)
    loud = levels > np.clip(loudest_dbfs - HISS_BELOW_LOUDEST_DB, *HISS_DBFS)
    hit = levels > scipy.ndimage.median_filter(levels, WINDOW_BLOCKS) + HIT_DB
    faint = (levels > SILENCE_DBFS) & (hit | _has_note(blocks, sample_rate))
    return np.select([loud, faint], [LOUD, FAINT])


def _has_note(blocks: NDArray[np.float32], sample_rate: int) -> NDArray[np.bool_]:
    """Return whether each block has a short-lived partial, or mostly partials above mains hum."""
    hertz = np.fft.rfftfreq(blocks.shape[1], 1 / sample_rate)
    heard = (hertz >= PITCH_RANGE_HZ[0]) & (hertz <= PITCH_RANGE_HZ[1])
    window = np.hanning(blocks.shape[1]).astype(np.float32)
    power = np.abs(np.fft.rfft(blocks * window)[:, heard]) ** 2
    partials = power > scipy.ndimage.median_filter(power, (1, 41)) * 10 ** (PITCH_DB / 10)
    passing = power > scipy.ndimage.median_filter(power, (WINDOW_BLOCKS, 1)) * 10 ** (NOTE_DB / 10)
    above_hum = (power * partials)[:, hertz[heard] >= HUM_BELOW_HZ].sum(axis=1)
    return np.asarray((partials & passing).any(axis=1) | (above_hum > power.sum(axis=1) / 2))


def _without_lone_opening(points: NDArray[np.int_], levels: NDArray[Any]) -> NDArray[np.int_]:
    """Return `points` without a short first sound, such as a beep, if a longer one follows."""
    sounding = np.flatnonzero(points)
    parts = np.split(sounding, np.flatnonzero(np.diff(sounding) > LONE_GAP_BLOCKS) + 1)
    match [part for part in parts if points[part].sum() >= LASTING]:
        case [first, second, *_] if np.ptp(first) < WINDOW_BLOCKS <= np.ptp(second):
            if levels[second].max() > HISS_DBFS[0]:
                return np.where(np.arange(len(points)) < second[0], 0, points)
    return points


def _onset_s(points: NDArray[np.int_], needed: int) -> float | None:
    """Return the time of the first sounding block whose next two seconds earn `needed` points."""
    ahead = np.convolve(points, np.ones(WINDOW_BLOCKS, int))[WINDOW_BLOCKS - 1 :]
    blocks = np.flatnonzero((points > 0) & (ahead >= needed))
    if not len(blocks):
        return None
    onset_s = round(float(blocks[0] * BLOCK_S), 2)
    return onset_s if onset_s > LEAD_IN_S else 0.0
