"""Do the suite's intervals and gate keep their promises? Every figure for them in the docs.

Each model here has `acoustic`'s vectors of the real audio, and other vectors for its texts.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from reproduce.checks.comparison import compare_folders
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import split_settings
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import unit
from reproduce.experiments import all_gates
from reproduce.experiments.clips import SourceClips
from reproduce.experiments.suite_tables import EXPLANATION
from reproduce.io.files import cache_folder, digest
from reproduce.metrics.explanation import UNCLEAR
from reproduce.metrics.pairing import setting_pairing
from reproduce.metrics.tables import compute_tables
from reproduce.models import acoustic
from reproduce.models.registry import find_model
from reproduce.results.folder import write_run
from reproduce.results.record import RunRecord
from reproduce.results.scores import SAME_SCORE, write_scores
from reproduce.run import pipeline
from reproduce.run.pipeline import gather, score_one
from reproduce.study.reading import make_study
from reproduce.terms import BASELINE, PAPER_EFFECTS, Protocol, Scores

RANDOM_MODELS, TRIALS, EQUAL_PAIRS = 400, 20, 100
Change = Callable[[Vector, Vector], Vector]  # from a text's own vector and a random unit one
CHANGES: dict[str, Change] = {
    "own": lambda own, random: own,
    "random": lambda own, random: random,
    "half random": lambda own, random: random if own.any() and random[0] * random[1] > 0 else own,
    "noisy": lambda own, random: own + random,
}
_numbers = count()
_heard: dict[str, Vector] = {}  # as reading the cache for each model would be the slow part


class OtherTexts(Embedder):
    """`acoustic` with `change` applied to each text's vector, zero for a word that it lacks."""

    def __init__(self, change: Change) -> None:
        model = replace(find_model(BASELINE), covers=lambda word: bool(self._vector(word).any()))
        super().__init__(model, cache_folder() / "embeddings", seed=0)
        self._change, self._number = change, next(_numbers)

    def texts(
        self, texts: Sequence[str], protocol: Protocol, words: Sequence[str] | None = None
    ) -> Vector:
        return unit(np.array([self._vector(text) for text in texts]))

    def audio(
        self, clips: Iterable[Clip], protocol: Protocol, label: str, seed: int | None = None
    ) -> dict[str, Vector]:
        if new := [clip for clip in clips if clip.recipe not in _heard]:
            _heard.update(super().audio(new, protocol, label, seed))
        return _heard

    def _vector(self, text: str) -> Vector:
        word = text.removeprefix("a ").removeprefix("an ").removesuffix(" sound")
        draw = np.random.default_rng(int(digest(self._number, word), 16))
        random = unit(np.append(draw.normal(size=len(acoustic.SCALES)), 0))
        known = acoustic.covers(text)
        own = acoustic.AcousticEncoder().embed_text([text])[0] if known else 0 * random
        return self._change(own.astype(float), random)


class Bench:
    """Scores such models on one `experiment` under `controlled`, and writes them into `folder`."""

    def __init__(self, experiment: str, folder: Path) -> None:
        choices = {"sources": "recordings", "templates": [], "axes": []}
        study = make_study(options=None if experiment == "suite" else choices)
        self._study = study.with_defaults((experiment,))
        self._record, self._folder = RunRecord(), folder
        self._tasks = gather(self._study, [experiment], self._record)
        for failure in self._record.not_run:
            raise SystemExit(failure.why)

    def score(self, change: Change) -> tuple[RunRecord, Scores]:
        record, scores = score_one(OtherTexts(change), self._tasks, self._study, lambda line: None)
        whole = self._record.model_copy(deep=True)
        whole.add(record)
        return whole, scores

    def failures(self, base: str, new: str, trials: int) -> str:
        """Return how often `compare` fails between new models of these two CHANGES."""
        failed = sum(
            not compare_folders(all_gates(), self._write(base), self._write(new)).passed
            for _ in range(trials)
        )
        return f"{base} text against {new} text: failed {failed} of {trials}"

    def _write(self, name: str) -> Path:
        (record, scores), folder = self.score(CHANGES[name]), self._folder / str(next(_numbers))
        write_run(folder, record, lambda into: write_scores(scores, into / "scores"))
        return folder


def coverage(suite: Bench) -> pd.DataFrame:
    """Return, by task, the accuracy of random-text models and how many intervals hold 0.5."""
    tables = (pipeline.main_tables(suite.score(CHANGES["random"])[1]) for _ in range(RANDOM_MODELS))
    rows = pd.concat(each["suite"] for each in tables)
    rows["holds"] = (rows["low"] <= 0.5) & (rows["high"] >= 0.5)
    return rows.groupby("task", sort=False).agg(
        mean=("accuracy", "mean"), sd=("accuracy", "std"), coverage=("holds", "mean")
    )


def part_alarms(suite: Bench) -> str:
    """Return how many random-text models get a part that is called strong or weak."""
    runs = (suite.score(CHANGES["random"])[1] for _ in range(RANDOM_MODELS))
    tables = (compute_tables(EXPLANATION, scores, None)["suite_parts"] for scores in runs)
    return f"{sum((each['verdict'] != UNCLEAR).any() for each in tables)} of {RANDOM_MODELS}"


def rounding(suite: Bench) -> float:
    """Return the most that a value of `acoustic` moves when its similarities are jittered."""
    rows = suite.score(CHANGES["own"])[1]["suite"]
    clips, names = pd.factorize(rows["clip"])
    words = rows.groupby(["task", "descriptor"])["similarity"].transform("sum")
    # Words with one vector have one sum, and must stay tied, as they do on any processor.
    texts, vectors = pd.factorize(words)
    found = []
    for seed in range(TRIALS + 1):
        jitter = np.random.default_rng(seed).uniform(-1, 1, (len(names), len(vectors)))
        moved = rows["similarity"] + SAME_SCORE * jitter[clips, texts] * (words != 0) * bool(seed)
        table = pipeline.main_tables({"suite": rows.assign(similarity=moved)})["suite"]
        found.append(table[["accuracy", "low", "high"]].to_numpy())
    return float(np.abs(np.array(found) - found[0]).max())


def word_blind(effects: Bench, suite: Bench) -> str:
    """Return the scores of models with nearly one text vector, fitted on other words and audio."""
    embedder, changes = OtherTexts(CHANGES["own"]), []
    settings = [each for effect in PAPER_EFFECTS for each in split_settings(effect, "train")]
    for source in load_sources("bundled"):
        under = SourceClips(source, "controlled")
        clips = {each.setting_id: under.clip(each, 1) for each in settings}
        dry = under.clip(settings[0], 0)
        heard = embedder.audio([dry, *clips.values()], "controlled", "")
        changes += [unit(heard[clip.recipe] - heard[dry.recipe]) for clip in clips.values()]
    # The direction along which every effect moves a sound about equally.
    direction = unit(np.linalg.lstsq(np.array(changes), np.ones(len(changes)))[0].astype(float))

    def summarise(bench: Bench, table: str) -> pd.DataFrame:
        runs = (bench.score(lambda own, random: direction + random / 1000) for _ in range(TRIALS))
        return pd.concat(pipeline.main_tables(scores)[table] for _, scores in runs)

    r = summarise(effects, "table1")["mean_pearson"]
    overall = summarise(suite, "suite").query("task == 'overall'")["accuracy"]
    return ", ".join(
        f"{name} {each.mean():.3f} (SD {each.std():.3f})"
        for name, each in (("mean r", r), ("overall", overall))
    )


def spelling() -> str:
    """Return the accuracy on reverb of a word's length times its setting's feedback."""
    found = []
    for split in ("test", "train"):
        settings = split_settings("reverb", split)
        own, _ = pd.factorize(pd.Series([each.setting_id for each in settings]))
        feedback = list({each.setting_id: each.values[1] for each in settings}.values())
        words = [each.word for each in settings]
        draws = setting_pairing(np.outer(feedback, list(map(len, words))), own, words)
        found.append(f"{split} {draws.estimate[0]:.3f}")
    return ", ".join(found)


def main() -> None:
    with TemporaryDirectory() as folder:
        suite, effects = (Bench(name, Path(folder)) for name in ("suite", "effects"))
        print("One text vector for every word:", word_blind(effects, suite))
        print("Word length times feedback:", spelling())
        print(f"A change of {SAME_SCORE:g} in similarity moves a value by {rounding(suite):.1g}")
        print("Mean r's gate,", effects.failures("own", "random", TRIALS))
        for new in ("random", "half random"):
            print("The suite's gate,", suite.failures("own", new, TRIALS))
        for both in ("random", "noisy"):
            print("The suite's gate, equal models,", suite.failures(both, both, EQUAL_PAIRS))
        print(f"{RANDOM_MODELS} models with random text:", coverage(suite).round(3), sep="\n")
        print("Such models with a strong or weak part:", part_alarms(suite))


if __name__ == "__main__":
    main()
