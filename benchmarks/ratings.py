"""What `reproduce tune --dataset` gains on Semantic FM, on listeners that it never saw.

    python -m benchmarks.ratings [MODEL [TEXT_MODEL]]

Each split writes half of the listeners to a table, and tunes on that table alone. The first has
every second listener, the half on which the method was designed. The others are random.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from reproduce import load_tuned
from reproduce.datasets import load_dataset
from reproduce.datasets.rated_set import RatedSet
from reproduce.embedding.clip import file_clip
from reproduce.embedding.embedder import Embedder, no_progress
from reproduce.io.files import cache_folder
from reproduce.models.registry import find_base
from reproduce.terms import BASELINE
from reproduce.tuning import tune_model

SPLITS = 20


def write_table(rated: RatedSet, rows: pd.DataFrame, path: Path) -> None:
    """Write `rows` of the ratings as a user's long table."""
    paths = {name: str(file.path) for name, file in rated.files.items()}
    table = rows.assign(file=rows["sound"].map(paths), reference=rows["reference"].map(paths))
    table = table.rename(columns={"descriptor": "word"})
    table[["file", "reference", "listener", "word", "rating"]].to_csv(path, index=False)


def mean_r(rows: pd.DataFrame, audio: dict[str, np.ndarray], texts: dict[str, np.ndarray]) -> float:
    """Return the mean over words of r between rating and similarity, sound minus reference."""
    each = []
    for word, own in rows.groupby("descriptor"):
        changes = [audio[a] - audio[b] for a, b in zip(own["sound"], own["reference"], strict=True)]
        each.append(np.corrcoef(own["rating"], changes @ texts[str(word)])[0, 1])
    return float(np.mean(each))


def main(spec: str = BASELINE, text_model: str | None = None) -> None:
    """Print mean r on the other half before and after tuning, and what `tune` had predicted."""
    rated = load_dataset("semantic-fm")
    ratings, words = rated.ratings, list(rated.words)
    embedder = Embedder(find_base(spec, "cpu"), cache_folder() / "embeddings", 0)
    clips = {name: file_clip(file) for name, file in rated.files.items()}
    heard = embedder.audio(clips.values(), "controlled", "")
    audio = {name: heard[clip.recipe] for name, clip in clips.items()}
    untuned = {}
    if not embedder.model.audio_only:
        untuned = dict(zip(words, embedder.texts(words, "controlled"), strict=True))
    listeners = ratings["listener"].unique()
    shuffled = (np.random.default_rng(seed).permutation(listeners) for seed in range(SPLITS))
    halves = [sorted(listeners)[::2], *(list(each[: len(each) // 2]) for each in shuffled)]
    found = []
    with TemporaryDirectory() as folder:
        table, file = Path(folder, "half.csv"), Path(folder, "tuned.npz")
        for half in halves:
            is_learned = ratings["listener"].isin(half)
            write_table(rated, ratings[is_learned], table)
            tuning = tune_model(
                spec, text_model, file, "cpu", no_progress, load_dataset(str(table))
            )
            tuned = dict(zip(words, load_tuned(file, base=spec)(words), strict=True))
            before = mean_r(ratings[~is_learned], audio, untuned) if untuned else 0.0
            after = mean_r(ratings[~is_learned], audio, tuned)
            found.append([before, after, after - before, tuning.learned.gains["gain"].iloc[-1]])
    results = pd.DataFrame(found, columns=["before", "after", "gain", "predicted gain"])
    summary = results[1:].agg(["mean", "min", "max"])
    summary.loc["first split"] = results.iloc[0]
    print(f"{spec}, text model {text_model}, over {SPLITS} random splits:")
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
