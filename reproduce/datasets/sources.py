"""Load the sources, the recordings that effects are applied to, and find where each one starts."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy  # loads its modules on first use
from numpy.typing import NDArray

from reproduce.effects.base import EXCERPT_S
from reproduce.errors import InputError
from reproduce.io.audio import (
    BLOCK_S,
    SILENCE_DBFS,
    AudioFile,
    audio_file,
    decoded_blocks,
    in_blocks,
    is_mute_video,
    levels_dbfs,
    read_audio,
    require_sound,
)
from reproduce.io.downloads import fetch_all
from reproduce.io.files import DATA, typed_path

BUILT_IN_SOURCES = ("bundled", "recordings")
AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd"),
    *(".flac", ".wv", ".ape", ".ogg", ".oga", ".opus", ".mp3", ".mp2", ".aac", ".m4a", ".m4b"),
    *(".wma", ".mka", ".weba", ".webm", ".mp4", ".mov", ".mkv", ".3gp"),
}
MAX_FILES_SHOWN = 10
RECORDINGS_START_S = 0.2
# Each recording's `<owner>/<repo>/<commit>/<path>` and SHA-256.
RECORDINGS = {
    "guitar": (
        "pdx-cs-sound/wavs/1029944e52e46a804a648b841a1102f8d50fcd7c/gc.wav",
        "88638e63464f47b57ab3af6f54f105302e122eac484892872ea6f32fb81f1c99",
    ),
    "piano": (
        "ChrisJan00/voiceover/75867205c051bb507abec781e793ed7911f4f282/qml/voiceover/goldberg.ogg",
        "65f28dc1ad0a33a55a192679ba855070d91ccfdbd13c9c21c0a212f4a23e374f",
    ),
    "ensemble": (
        "librosa/data/450cdd8a002c98e7bdbfebb309fc1ed024001f77/audio/"
        "Hungarian_Dance_number_5_-_Allegro_in_F_sharp_minor_(string_orchestra).hq.ogg",
        "8e93ff0182a93168b15346c497b164cb49d2a97bf1e987a1149ea579e914532e",
    ),
}

Starts = float | Mapping[str, float] | None  # in seconds: for all sources, or by name

# docs/data.md explains these under "Where a source starts".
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


def load_sources(
    name: str,
    durations_s: Sequence[float] = tuple(EXCERPT_S.values()),
    start_s: Starts = None,
    skipped: list[str] | None = None,
) -> list[AudioFile]:
    """Return the sources of `name`, which is one of BUILT_IN_SOURCES or else a folder's path.

    `start_s` is where to start, in seconds: one number, or {source name: number}. Without it, a
    folder's file starts at its first real sound. Names of files that are not audio are appended to
    `skipped`. Raises InputError if an excerpt of any of `durations_s` is silent or unreadable.
    """
    built_in = name in BUILT_IN_SOURCES
    skipped = [] if skipped is None else skipped
    sources = _built_in(name) if built_in else _list_folder(name, skipped)
    if isinstance(start_s, Mapping):
        starts = {source_named(sources, key, "start_s"): value for key, value in start_s.items()}
    else:
        starts = {} if start_s is None else dict.fromkeys(sources, start_s)
    if built_in and not starts:
        return sources
    ready, problems = [], []
    for source in sources:
        try:
            if source not in starts:
                starts[source] = source.start_s if built_in else first_sound_s(source)
            ready.append(replace(source, start_s=starts[source]))
            for duration_s in durations_s:
                require_sound(read_audio(ready[-1], duration_s), source.path)
        except InputError as error:
            problems.append(" ".join(str(error).splitlines()))
    if problems:
        heading = f"{len(problems)} of the {len(sources)} sources cannot be used:"
        raise InputError("\n  ".join([heading, *problems]))
    return ready


def _built_in(name: str) -> list[AudioFile]:
    if name == "bundled":
        return [audio_file(DATA / "sources" / f"{role}.flac", role) for role in RECORDINGS]
    local = fetch_all(dict(RECORDINGS.values()))
    return [
        AudioFile(role, local[path], sha256, RECORDINGS_START_S)
        for role, (path, sha256) in RECORDINGS.items()
    ]


def sources_label(name: str) -> str:
    """Return what results call the sources `name`: a built-in name, or "<folder's name>/"."""
    return name if name in BUILT_IN_SOURCES else f"{_portable(typed_path(name).resolve().name)}/"


def source_named(sources: Sequence[AudioFile], name: str, key: str) -> AudioFile:
    """Return the one of `sources` called `name`, which may include the file's suffix.

    Raises InputError if there is none, citing `key`: the study key where the name was typed.
    """
    typed = _portable(name).replace("\\", "/")
    for source in sources:
        if typed in (source.name, source.name + source.path.suffix):
            return source
    names = ", ".join(source.name for source in sources[:MAX_FILES_SHOWN])
    raise InputError(f"`{key}` names '{name}', which is no source. The sources include {names}.")


def _list_folder(name: str, skipped: list[str]) -> list[AudioFile]:
    folder = typed_path(name)
    if not (name and folder.is_dir()):
        raise InputError(
            f"Unknown sources '{name}'. Choose bundled, recordings, or a folder that exists."
        )
    paths = []
    for path in _walk(folder, frozenset()):
        if _is_source(path):
            paths.append(path.relative_to(folder))
        else:
            skipped.append(_portable(path.relative_to(folder).as_posix()))
    if not paths:
        found = f", only {', '.join(skipped[:MAX_FILES_SHOWN])}" if skipped else ""
        raise InputError(f"{folder} holds no audio file{found}. Check the path.")
    files = map(audio_file, (folder / path for path in paths), _names(paths))
    return sorted(files, key=lambda source: source.name)


def _walk(folder: Path, parents: frozenset[Path]) -> Iterator[Path]:
    """Yield every file below `folder`. A hidden folder is yielded itself, and not entered."""
    if folder.resolve() in parents:  # a symbolic link to a parent folder
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}. Check its access.") from error
    for path in paths:
        if path.is_dir() and not path.name.startswith("."):
            yield from _walk(path, parents | {folder.resolve()})
        else:
            yield path


def _is_source(path: Path) -> bool:
    named_as_audio = not path.name.startswith(".") and path.suffix.lower() in AUDIO_SUFFIXES
    return named_as_audio and not is_mute_video(path)


def _names(paths: Sequence[Path]) -> list[str]:
    """Return a name for each path: the path without its suffix, or with it if two would clash."""
    pairs = [(_portable(p.with_suffix("").as_posix()), _portable(p.as_posix())) for p in paths]
    uses = Counter(name for pair in pairs for name in pair)
    if twins := [name for name, count in Counter(full for _, full in pairs).items() if count > 1]:
        raise InputError(f"Two sources are named '{twins[0]}'. Rename one.")
    return [short if uses[short] == 1 else full for short, full in pairs]


def _portable(name: str) -> str:
    """Return a file name as valid Unicode in NFC form. macOS stores accents decomposed."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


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
