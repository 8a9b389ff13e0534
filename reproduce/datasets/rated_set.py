"""The form that every rated data set takes as the input of Experiment 1."""

from collections.abc import Iterable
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
    # Who rated what, where `ratings` are means: (sound, reference, listener), all by name.
    raters: frozenset[tuple[str, str, str]] = frozenset()

    def example_ids(self) -> dict[tuple[str, str], str]:
        """Return the `example_id` of each rated (sound, reference). The reference may be ""."""
        pairs = self.ratings[["sound", "reference"]].drop_duplicates().to_numpy()
        return {
            (sound, reference): example_id(self.files[n].sha256 for n in (sound, reference) if n)
            for sound, reference in pairs
        }


def example_id(sha256s: Iterable[str]) -> str:
    """Return the hash of an example, from those of its files: a sound and any reference.

    Their names and order do not count. Tuned files hold these hashes, so never change the rule.
    """
    return digest("example", sorted(sha256s))[:16]


def named_examples(files: Iterable[AudioFile], rated: RatedSet | None = None) -> dict[str, str]:
    """Return {`example_id`: a name} for each of `files` alone, and each comparison in `rated`."""
    pairs = rated.example_ids() if rated else {}
    named = {key: " against ".join(filter(None, pair)) for pair, key in pairs.items()}
    return {example_id([file.sha256]): file.name for file in files} | named


def content_sha256(files: dict[str, AudioFile], ratings: pd.DataFrame) -> str:
    """Return one hash of a `RatedSet`'s `files` (their names and bytes) and its `ratings`."""
    hashes = {sound: file.sha256 for sound, file in files.items()}
    return digest(hashes, ratings.to_numpy().tolist())
