"""The form that every rated data set takes as the input of Experiment 1."""

from dataclasses import dataclass, field

import pandas as pd

from reproduce.io.audio import AudioFile
from reproduce.io.files import digest

LABELS = ["sound", "group", "reference", "listener"]


@dataclass(frozen=True)
class RatedSet:
    """Sounds and their ratings. `files` holds the audio by each sound's name.

    `ratings` has a row for each rating, with the columns LABELS, `descriptor` and `rating`. `sound`
    and `reference` are keys of `files`. A label that does not apply is "", and `group` is "all"
    where there are no groups. With a reference, a rating says how much better the word fits the
    sound than the reference.
    """

    name: str
    files: dict[str, AudioFile]
    ratings: pd.DataFrame
    words: tuple[str, ...]  # in the order in which they are embedded
    provenance: dict[str, str]  # where it came from, its revision and licence; for run.json
    # For the plan: each word's range and count, as the user's table had them.
    ranges: dict[str, str] = field(default_factory=dict)


def content_sha256(files: dict[str, AudioFile], ratings: pd.DataFrame) -> str:
    """Return one hash of a `RatedSet`'s `files` (their names and bytes) and its `ratings`."""
    hashes = {sound: file.sha256 for sound, file in files.items()}
    return digest(hashes, ratings.to_numpy().tolist())
