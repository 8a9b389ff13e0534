"""Suite folders of made-up scores, whose truth is known."""

import numpy as np
import pandas as pd

from reproduce.io.files import digest
from reproduce.results.folder import write_run
from reproduce.results.record import FreshRun, RunRecord
from reproduce.results.scores import write_scores
from reproduce.run.pipeline import score_files
from reproduce.terms import SUITES
from tests import small_suite

WORDS = [first + second for first in "abcdefgh" for second in "abcde"]


def task_rows(task, skill, random):
    if task == "semantic-fm":
        rows = small_suite.ratings()
        rows = rows.groupby(["sound", "descriptor"], as_index=False)["rating"].mean()
        reference = rows[rows["sound"] == "2"].assign(sound="1", rating=0.001)
        rows = pd.concat([rows, reference]).rename(
            columns={"sound": "clip", "rating": "similarity"}
        )
        return rows.assign(task=task, setting="")
    rows = pd.DataFrame({"clip": WORDS}).merge(pd.DataFrame({"descriptor": WORDS}), how="cross")
    # Noise that belongs to a word, as a wrong text vector's does.
    noise = random.normal(size=(40, 8)) @ random.normal(size=(8, 40)) / 8**0.5
    similarity = (skill * np.eye(40) + noise).ravel()
    return rows.assign(task=task, setting=rows["descriptor"], similarity=similarity)


def write_suite(folder, models, tasks=SUITES["1"], version="1", split="test", facts=None):
    """`models` maps names to a skill, or to a skill by task. The folder's name seeds the noise."""
    record, parts = RunRecord(suite={"version": version, "split": split}), []
    for model, skill in models.items():
        random = np.random.default_rng(int(digest(folder.name, model), 16))
        for task in tasks:
            rows = task_rows(task, skill.get(task) if isinstance(skill, dict) else skill, random)
            parts.append(rows.assign(model=model))
        labels = {"experiment": "suite", "protocol": "controlled", "dataset": split, "weights": ""}
        record.fresh.append(
            FreshRun(
                model=model, stimuli=digest([*tasks]), crop_seed=None, not_covered=[], **labels
            )
        )
        record.models[model] = facts or {}
    scores = pd.concat(parts).assign(origin="fresh", protocol="controlled", **record.suite)
    write_run(
        folder, record, lambda into: write_scores({"suite": scores}, into / "scores", score_files())
    )
    return folder
