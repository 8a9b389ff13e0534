"""The recordings that Experiment 2 applies its effects to."""

from reproduce.datasets.audio import AudioFile, audio_file
from reproduce.datasets.downloads import fetch_all
from reproduce.errors import InputError
from reproduce.files import DATA

RECORDINGS_START_S = 0.2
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


def load_sources(name: str) -> list[AudioFile]:
    if name == "bundled":
        return [audio_file(DATA / "sources" / f"{role}.flac", role) for role in RECORDINGS]
    if name == "recordings":
        local = fetch_all(dict(RECORDINGS.values()))
        return [
            AudioFile(role, local[path], sha256, RECORDINGS_START_S)
            for role, (path, sha256) in RECORDINGS.items()
        ]
    raise InputError(f"Unknown sources {name!r}. Choose bundled or recordings.")
