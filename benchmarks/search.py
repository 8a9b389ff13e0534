"""How well examples/rank_sounds.py finds treated sounds, untuned and after each kind of tuning.

    python -m benchmarks.search [TEXT_MODEL]

Each excerpt is saved as it is, and under seven treatments. A clip's tag is the word for its
treatment; a language model chose those words. Both kinds of tuning hear only the recordings of the
train split, and the search is among the others.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import butter, sosfilt

import dsp
from benchmarks.timing import CHECKOUT
from reproduce.datasets import load_dataset
from reproduce.datasets.suite import split_sources
from reproduce.effects.base import EXCERPT_RATE_HZ, excerpt
from reproduce.embedding.embedder import no_progress
from reproduce.io.audio import AudioFile
from reproduce.terms import BASELINE
from reproduce.tuning import tune_model

rank = run_path(str(CHECKOUT / "examples/rank_sounds.py"))["rank"]
EXCERPTS, EXCERPT_S = 3, 2  # of each recording
HALL = dsp.ReverbSettings(0.05, 0.85, 0.005, 6000, 1.5)


def filtered(
    samples: np.ndarray, kind: Literal["lowpass", "highpass"], cutoff_hz: float
) -> np.ndarray:
    return np.asarray(
        sosfilt(butter(2, cutoff_hz, kind, fs=EXCERPT_RATE_HZ, output="sos"), samples)
    )


TREATMENTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "dry": lambda x: x,
    "bright": lambda x: x + 4 * filtered(x, "highpass", 3000),
    "muffled": lambda x: filtered(x, "lowpass", 600),
    "boomy": lambda x: x + 4 * filtered(x, "lowpass", 200),
    "tinny": lambda x: filtered(x, "highpass", 1200),
    "distorted": lambda x: np.tanh(3 * x / x.std()),
    "noisy": lambda x: x + 0.2 * x.std() * np.random.default_rng(0).normal(size=len(x)),
    "reverberant": lambda x: dsp.reverberate(x, EXCERPT_RATE_HZ, HALL, 1).mean(axis=0),
}
WORDS = list(TREATMENTS)[1:]


def write_library(folder: Path, recordings: list[AudioFile]) -> Path:
    """Write the clips of `recordings` into `folder`, and return the table of their tags."""
    folder.mkdir()
    rows = []
    for number, recording in enumerate(recordings):
        mono = excerpt(recording, EXCERPTS * EXCERPT_S).samples.mean(axis=0, dtype=float)
        for part, dry in enumerate(np.array_split(mono, EXCERPTS)):
            for tag, treat in TREATMENTS.items():
                name, clip = f"{tag}-{number}-{part}.wav", treat(dry)
                soundfile.write(folder / name, clip / np.abs(clip).max() / 2, EXCERPT_RATE_HZ)
                tags = {word: int(word == tag) for word in WORDS}
                rows.append({"file": name, "listener": recording.name, **tags})
    pd.DataFrame(rows).to_csv(folder / "tags.csv", index=False)
    return folder / "tags.csv"


def precision(folder: Path, word: str, tuned_file: str | None) -> float:
    """Return the share of right clips among the first k, where k clips have the tag `word`."""
    is_right = [path.name.startswith(word) for _, path in rank(str(folder), word, tuned_file)]
    return float(np.mean(is_right[: sum(is_right)]))


def main(folder: Path, text_model: str | None = None) -> None:
    """Print each word's precision on the held-out recordings."""
    tags = load_dataset(str(write_library(folder / "tagged", split_sources("train"))))
    write_library(folder / "new", [*split_sources("validation"), *split_sources("test")])
    files: dict[str, str | None] = {"untuned": None}
    for kind, dataset in (("effects", None), ("tags", tags)):
        files[kind] = str(folder / f"{kind}.npz")
        tune_model(BASELINE, text_model, folder / f"{kind}.npz", "cpu", no_progress, dataset)
    found = {k: [precision(folder / "new", w, file) for w in WORDS] for k, file in files.items()}
    table = pd.DataFrame(found, WORDS)
    table.loc["mean"] = table.mean()
    print(f"Precision, where chance is {1 / len(TREATMENTS)}:\n{table.round(3).to_string()}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
