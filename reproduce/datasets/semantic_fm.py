"""Semantic FM (Hayes and Saitis 2020): synthesiser tones, each rated against a reference tone."""

import pandas as pd

from reproduce.datasets.rated_set import LABELS, RatedSet
from reproduce.io.audio import AudioFile
from reproduce.io.downloads import fetch, fetch_all
from reproduce.io.files import DATA, digest

REPOSITORY = "ben-hayes/semantic-fm-dataset"
REVISION = "88784127fac73d1f5d99a486ba4041bc16fd5225"
_ROOT = f"{REPOSITORY}/{REVISION}"
RENAMED = {"synth_id": "sound", "reference_synth_id": "reference", "participant_id": "listener"}


def load_semantic_fm() -> RatedSet:
    """Return the 364 rated tones and the 9 that they started from, downloading what is not cached.

    Each rating is one listener's. Raises UnavailableError if a download fails.
    """
    hashes = semantic_fm_hashes()
    local, ratings = fetch_all(hashes, archive=_ROOT), semantic_fm_ratings()
    files = {}
    for sound in sorted({*ratings["sound"], *ratings["reference"]}):
        path = f"{_ROOT}/audio_short/{sound}.wav"
        files[sound] = AudioFile(sound, local[path], hashes[path])
    provenance = {
        "source": f"https://github.com/{REPOSITORY}",
        "revision": REVISION,
        "licence": "none stated",
        "sha256": digest(hashes),
    }
    return RatedSet(
        "semantic-fm", files, ratings, tuple(ratings["descriptor"].unique()), provenance
    )


def semantic_fm_ratings() -> pd.DataFrame:
    """Return the ratings alone, as a `RatedSet` holds them. They are one small download."""
    path = f"{_ROOT}/metadata.csv"
    table = pd.read_csv(fetch(path, semantic_fm_hashes()[path]), dtype=dict.fromkeys(RENAMED, str))
    columns = list(table.columns)
    words = columns[columns.index("bright") : columns.index("plucky") + 1]
    table = table[[*RENAMED, *words]].rename(columns=RENAMED).assign(group="all")
    # These rows describe the reference tones themselves; no listener rated them.
    table = table[table["reference"] != "default"]
    ratings = table.melt(LABELS, words, var_name="descriptor", value_name="rating")
    return ratings.astype({"rating": float})


def semantic_fm_hashes() -> dict[str, str]:
    """Return the SHA-256 of each of its files, by its path upstream. Nothing is downloaded."""
    lines = (DATA / "semantic_fm.sha256").read_text(encoding="utf-8").splitlines()
    return {f"{_ROOT}/{path}": sha256 for sha256, path in map(str.split, lines)}
