"""A whole run: `score`, then `analyse`, then `write`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reproduce.datasets.published import published_scores, published_tables
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import training_hashes
from reproduce.embedding.batching import KEPT
from reproduce.embedding.embedder import Embedder, Track, no_progress
from reproduce.experiments.base import Stimuli
from reproduce.experiments.registry import EXPERIMENTS, find_experiment
from reproduce.io.files import cache_folder, write_json
from reproduce.metrics.claims import claims
from reproduce.metrics.flat import flat_metrics
from reproduce.metrics.groups import published_first, where
from reproduce.models.base import Model
from reproduce.models.registry import each_model, reported_models
from reproduce.models.vectors_file import suite_only_error
from reproduce.report.figures import FIGURES
from reproduce.report.figures.aside import figures_aside
from reproduce.report.page.writing import write_page
from reproduce.report.tables import TITLES, write_tables
from reproduce.results.folder import check_writable, write_run
from reproduce.results.record import FreshRun, NotRun, RunRecord
from reproduce.results.scores import join_scores, score_file, write_scores
from reproduce.study.schema import SUITE_KEYS, Study
from reproduce.terms import ON_TRAINING_SOUNDS, ON_TRAINING_WORDS, Protocol, Scores, Tables

WHY_UNDEFINED = {  # by the table that holds an experiment's correlations
    "descriptors": ("Experiment 1", "the sounds have equal ratings, or equal similarities."),
    "trajectories": (
        "Experiment 2",
        "no effect changes a similarity with its strength.\n"
        "If yours changes only the level, which `controlled` cancels, add --protocol paper.",
    ),
}


@dataclass(frozen=True)
class AnalysedRun:
    """All that a result folder is written from."""

    record: RunRecord
    scores: Scores
    tables: Tables
    gathered: Sequence[Stimuli]


def prepare_folder(out: Path) -> None:
    """Raise InputError now if a run could not be written to `out` after its work."""
    check_writable(out, output_names())


def output_names() -> list[str]:
    """Return every file that a run can write, besides run.json, by its path in the folder."""
    experiments = [find_experiment(name) for name in EXPERIMENTS]
    return [
        *("report.html", "metrics.json", "tables/claims.csv"),
        *(f"scores/{score_file(name)}" for each in experiments for name in each.score_columns),
        *(f"tables/{name}.csv" for each in experiments for name in each.table_names),
        *(f"tables/{name}.{kind}" for name in TITLES for kind in ("md", "tex")),
        *(f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")),
    ]


def score(
    study: Study,
    experiments: Sequence[str],
    track: Track = no_progress,
    models: list[Model] | None = None,
    say: Callable[[str], None] = lambda line: None,
) -> tuple[RunRecord, Scores, list[Stimuli]]:
    """Score `models`, or else the study's, and return the record, fresh scores and stimuli.

    The study's defaults must be filled in. `track` shows progress, and `say` is given lines about
    the inputs and the cache.
    """
    is_suite = tuple(experiments) == ("suite",)
    if not is_suite and (reported := next(reported_models(study.models or ()), None)):
        raise suite_only_error(reported.name)  # before any other model's work
    read = SUITE_KEYS if is_suite else None
    record = RunRecord(study=study.model_dump(mode="json", include=read), seed=study.seed)
    gathered = gather(study, experiments, record, say)  # first, as a factory loads at once
    parts, keep_clips = [], bool(models) or len(study.models or ()) > 1
    for model in models or each_model(study.models or (), study.device):
        embedder = Embedder(model, cache_folder() / "embeddings", study.seed, track, keep_clips)
        parts.append(score_model(embedder, gathered, study, record, say))
        del model, embedder  # or this checkpoint would stay in memory while the next one loads
    if not models:  # only a caller that brings its own comes back with more
        KEPT.next_model(keep=False)
    return record, join_scores(parts), gathered


def summarise(scores: Scores, published: Tables | None = None) -> Tables:
    """Return each experiment's main tables, from `scores` and any tables of the authors'."""
    return _merged([find_experiment(e).summarise(scores, published or {}) for e in EXPERIMENTS])


def examine(scores: Scores, tables: Tables) -> Tables:
    """Return the intervals and controls for `scores`, whose main `tables` `summarise` gave."""
    return _merged([find_experiment(name).examine(scores, tables) for name in EXPERIMENTS])


def analyse(record: RunRecord, fresh: Scores, gathered: Sequence[Stimuli] = ()) -> AnalysedRun:
    """Return the run that `score` gave with every table, and the authors' if the record says so.

    A model whose correlations are all undefined is added to the record as a failure.
    """
    scores = join_scores([published_scores(), fresh]) if record.published else fresh
    tables = summarise(scores, published_tables() if record.published else None)
    tables |= examine(scores, tables)
    if tables.keys() - {"suite"}:  # the suite tests no claim of the paper
        tables["claims"] = claims(tables)
    record.not_run += _undefined(tables)
    return AnalysedRun(record, scores, tables, gathered)


def _undefined(tables: Tables) -> list[NotRun]:
    """Return a failure for each model that has no correlation at all in an experiment."""
    return [
        NotRun(what=f"{title} for {model}", why=f"Every correlation is undefined: {cause}")
        for name, (title, cause) in WHY_UNDEFINED.items()
        if name in tables
        for model, rows in where(tables[name], origin="fresh").groupby("model")
        if rows["pearson"].isna().all()
    ]


def write(run: AnalysedRun, out: Path) -> list[str]:
    """Write the result folder `out`. Return lines that say what became of the run before."""
    settings = [setting for stimuli in run.gathered for setting in stimuli.settings]
    # A page gets shared, so it holds a bundled source unless the study names another.
    played = [stimuli.played for stimuli in run.gathered if stimuli.played]

    def fill(folder: Path) -> None:
        if not run.tables:  # run.json still tells that the latest run failed
            return
        with figures_aside(run.scores, run.tables, folder / "figures") as finish_figures:
            write_scores(run.scores, folder / "scores")
            write_tables(run.tables, folder / "tables")
            source = (played or load_sources("bundled"))[0]
            write_page(folder, run.record, run.scores, run.tables, settings, source, finish_figures)
        write_json(folder / "metrics.json", flat_metrics(run.tables))

    return write_run(out, run.record, fill)


def _merged(parts: Sequence[Tables]) -> Tables:
    merged: Tables = {}
    for name, table in (item for part in parts for item in part.items() if not item[1].empty):
        if name in merged:  # both of the paper's experiments have rows in crop_noise
            table = published_first(pd.concat([merged[name], table]), by_model=True)
        merged[name] = table
    return merged


def gather(
    study: Study,
    experiments: Sequence[str],
    record: RunRecord,
    say: Callable[[str], None] = lambda line: None,
) -> list[Stimuli]:
    """Return the stimuli of the named `experiments`, in their order, and note them in `record`.

    All but the models is read or downloaded here, so that bad input stops a run at once.
    `say` is given their lines for the plan.
    """
    # Last first: Experiment 2's three recordings must not wait for a data set's rate limit.
    found = [find_experiment(name).gather(study, record) for name in reversed(experiments)]
    gathered = [stimuli for each in reversed(found) for stimuli in each]
    for stimuli in gathered:
        for line in stimuli.notes:
            say(line)
    return gathered


def score_model(
    embedder: Embedder,
    gathered: Sequence[Stimuli],
    study: Study,
    record: RunRecord,
    say: Callable[[str], None],
) -> Scores:
    """Return one model's scores, and add it to `record`. One that fails keeps finished parts."""
    model, parts = embedder.model, []
    work = [(p, each) for p in study.protocols or () for each in gathered if not each.protocols]
    work += [(protocol, each) for each in gathered for protocol in each.protocols]
    facts = {**model.provenance, "fingerprint": model.fingerprint or ""}
    try:
        with record.noting_failure(model.name):
            for protocol, stimuli in work:
                run = _fresh_run(embedder, stimuli, protocol, study)
                scores = stimuli.score(embedder, protocol)
                if run.model != model.name:
                    scores = {key: _renamed(rows, run.model) for key, rows in scores.items()}
                parts.append(scores)
                record.models[run.model] = facts
                record.fresh.append(run)
    finally:  # after Ctrl-C too, a user's networks go back to training
        notes = embedder.close()
    if parts and model.vectors is None:
        say(f"  {model.name}: {embedder.cache_summary()}")
    record.device = notes.get("device", record.device)
    facts.update(notes)
    return join_scores(parts)


def _fresh_run(embedder: Embedder, stimuli: Stimuli, protocol: Protocol, study: Study) -> FreshRun:
    model = embedder.model
    words, sounds = [], []
    if model.tuning:
        words = sorted(set(model.tuning.file.record.words).intersection(stimuli.effect_words))
        sounds = sorted(file.name for file in stimuli.files if file.sha256 in training_hashes())
    # The name is the one label that reaches every table and figure.
    mark = ON_TRAINING_WORDS if words else ON_TRAINING_SOUNDS if sounds else ""
    return FreshRun(
        experiment=stimuli.experiment,
        protocol=protocol,
        model=model.name + mark,
        dataset=stimuli.name,
        stimuli=stimuli.id,
        weights=model.weights,
        crop_seed=embedder.seed if protocol == "paper" and model.crops_at_random else None,
        not_covered=[word for word in stimuli.words if not model.covers(word)],
        training_words=words,
        training_sounds=sounds,
        axes_not_covered=[
            "-".join(ends) for ends in study.axes if not all(map(model.covers, ends))
        ],
    )


def _renamed(scores: pd.DataFrame, model: str) -> pd.DataFrame:
    is_compact = scores["model"].dtype == "category"
    return scores.assign(model=model).astype({"model": "category"} if is_compact else {})
