"""Load the sources: the recordings that effects are applied to."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from reproduce.datasets.onset import first_sound_s
from reproduce.effects.base import EXCERPT_S
from reproduce.errors import InputError
from reproduce.io.audio import AudioFile, audio_file, read_audio, require_sound
from reproduce.io.containers import is_mute_video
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


def load_sources(
    name: str,
    durations_s: Sequence[float] = tuple(EXCERPT_S.values()),
    start_s: Starts = None,
    skipped: list[str] | None = None,
    most: float = float("inf"),
) -> list[AudioFile]:
    """Return the sources of `name`, which is one of BUILT_IN_SOURCES or else a folder's path.

    `start_s` is where to start, in seconds: one number, or {source name: number}. Without it, a
    folder's file starts at its first real sound. Names of files that are not audio are appended to
    `skipped`. Raises InputError if an excerpt of any of `durations_s` is silent or unreadable,
    or if there are more than `most` sources.
    """
    built_in = name in BUILT_IN_SOURCES
    skipped = [] if skipped is None else skipped
    sources = _built_in(name) if built_in else _list_folder(name, skipped)
    if len(sources) > most:
        raise InputError(f"{name} holds {len(sources)} sources. Use at most {most}.")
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
