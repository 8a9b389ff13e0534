"""The suite as files, for a model in another environment or behind an API."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import wavfile

from reproduce.datasets.suite import word_splits
from reproduce.embedding.clip import Clip, as_heard
from reproduce.embedding.embedder import Track
from reproduce.embedding.tuned import embedder_for
from reproduce.errors import InputError
from reproduce.experiments import suite
from reproduce.experiments.base import Task
from reproduce.io.files import cache_folder
from reproduce.io.tabular import write_csv
from reproduce.io.threads import prefetch_map
from reproduce.models.registry import each_model, refuse_vector_files
from reproduce.results.folder import read_manifest, write_with_manifest
from reproduce.study import Study
from reproduce.terms import SUITE_VERSION

RATE_HZ = 44_100


def export_suite(study: Study, folder: Path, track: Track) -> list[str]:
    """Write the clips and texts of the study's split and tasks, and return what is in `folder`.

    The train split adds its word-to-clip pairs, and a model in the study adds its vectors. `track`
    shows progress.
    """
    listing = folder / "export.json"
    facts = {"version": SUITE_VERSION, "split": study.split, "tasks": ", ".join(study.suite_tasks)}
    earlier = read_manifest(listing)["facts"]
    if earlier and not facts.items() <= earlier.items():
        raise InputError(
            f"{folder} holds an export of another split, version or set of tasks. Choose another."
        )
    refuse_vector_files(study.models or ())
    if len(study.models or ()) > 1:
        raise InputError("An export holds the vectors of one model. Give --model only once.")
    task = suite.join_tasks([suite.load_task(name, study.split) for name in study.suite_tasks])
    model = next(each_model(study.models or (), study.device), None)
    clips = {suite.clip_id(recipe): clip for recipe, clip in task.clips.items()}
    texts = {suite.text_id(text): text for text in task.texts}
    # In the order of their ids, which tells nothing of which text goes with which clip.
    audio = {key: f"audio/{key}.wav" for key in sorted(clips)}
    tables = {
        "clips.csv": pd.DataFrame(audio.items(), columns=["id", "file"]),
        "texts.csv": pd.DataFrame(sorted(texts.items()), columns=["id", "text"]),
    }
    if study.split == "train":
        tables["pairs.csv"] = _pairs(task)

    def fill(scratch: Path) -> None:
        if model:
            embedder = embedder_for(model, cache_folder() / "embeddings", study.seed, track)
            heard, said = suite.embed_task(task, embedder)
            vectors = {key: heard[clips[key].recipe] for key in audio}
            vectors |= {key: said[texts[key]] for key in sorted(texts)}
            np.savez(scratch / "vectors.npz", **vectors)  # type: ignore[arg-type]
        (scratch / "audio").mkdir()

        def write(clip: Clip) -> None:
            samples = as_heard(clip.render(), suite.PROTOCOL, RATE_HZ)
            # As floats, since a clip at this loudness may peak above full scale.
            wavfile.write(scratch / audio[suite.clip_id(clip.recipe)], RATE_HZ, samples)

        with closing(prefetch_map(write, track(list(clips.values()), "Writing"))) as written:
            list(written)
        for name, table in tables.items():
            write_csv(table, scratch / name)

    names = list(tables)
    if model:
        names.append("vectors.npz")
        facts["vectors of"] = model.name
    write_with_manifest(listing, [*audio.values(), *names], earlier | facts, fill)
    return ["audio", *names, listing.name]


def _pairs(task: Task) -> pd.DataFrame:
    """Return the pairs to learn from. They lack the words of "validation", which stay unseen."""
    rows = suite.own_pairs(task).rename(columns={"descriptor": "word", "task": "effect"})
    rows = rows[["validation" not in word_splits(word) for word in rows["word"]]]
    ids = {"text_id": rows["text"].map(suite.text_id), "clip_id": rows["recipe"].map(suite.clip_id)}
    return rows.assign(**ids)[[*ids, "word", "effect", "source"]]
