"""A whole run: `score` each model on the study's tasks, `analyse` the scores, `write` a folder."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reproduce.checks.golden import printed_matches
from reproduce.datasets.published import published_scores, published_tables
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import training_examples
from reproduce.embedding.batching import KEPT
from reproduce.embedding.embedder import Embedder, Track, no_progress
from reproduce.embedding.tuned import embedder_for
from reproduce.experiments import all_experiments, all_specs, find_experiment
from reproduce.experiments.base import Task
from reproduce.io.files import cache_folder, digest, write_json
from reproduce.metrics.claims import claims
from reproduce.metrics.groups import where
from reproduce.metrics.tables import (
    STEP,
    TableSpec,
    compute_tables,
    headline_numbers,
    result_tables,
)
from reproduce.models.base import Model
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import each_model, refuse_vector_files
from reproduce.models.weights import is_cached
from reproduce.report.answer import Matched
from reproduce.report.page import write_page
from reproduce.report.tables import write_tables
from reproduce.results.folder import check_writable, write_run
from reproduce.results.record import FreshRun, NotRun, RunRecord
from reproduce.results.scores import fresh_scores, join_scores, write_scores
from reproduce.study import Study
from reproduce.terms import ON_TRAINING_SOUNDS, ON_TRAINING_WORDS, Scores, Tables

Say = Callable[[str], None]


@dataclass(frozen=True)
class AnalysedRun:
    """All that a result folder is written from."""

    record: RunRecord
    scores: Scores
    tables: Tables  # with the steps on the way to them
    tasks: Sequence[Task]
    matched: Matched | None  # None without the authors' scores


def plan_line(title: str, text: str) -> str:
    """Return one line of a run's plan, with `text` aligned beside its `title`."""
    return f"  {title:<13} {text}"


def score(
    study: Study,
    experiments: Sequence[str],
    track: Track = no_progress,
    models: list[Model] | None = None,
    say: Say = lambda line: None,
) -> tuple[RunRecord, Scores, list[Task]]:
    """Score `models`, or else the study's, and return the record, fresh scores and tasks.

    The study's defaults must be filled in. `track` shows progress, and `say` is given lines about
    the inputs and the cache.
    """
    record = RunRecord(study=study.as_recorded(experiments), seed=study.seed)
    tasks = gather(study, experiments, record, say)
    keep_clips = bool(models) or len(study.models or ()) > 1
    each = models or each_model(study.models or (), study.device)
    cache, parts = cache_folder() / "embeddings", []
    for part, scores in score_each(each, tasks, study, cache, track, say, keep_clips):
        record.add(part)
        parts.append(scores)
    if not tasks:  # no model was loaded, so none has said what it lacks
        record.not_run += [
            NotRun(what=name, why="Its weights are not downloaded. Run `reproduce fetch`.")
            for name in study.models or ()
            if name in CATALOG and not is_cached(CATALOG[name])
        ]
    if not models:  # Python callers evaluate again, so only their clips are kept
        KEPT.clear()
    return record, join_scores(parts), tasks


def gather(
    study: Study, experiments: Sequence[str], record: RunRecord, say: Say = lambda line: None
) -> list[Task]:
    """Return the tasks of the named `experiments`, by protocol, and note them in `record`.

    All inputs but the models are read or downloaded here, so that a bad one stops a run at once.
    `say` is given their lines for the plan.
    """
    chosen = [find_experiment(name) for name in experiments]
    if not all(each.takes_vector_files for each in chosen):
        refuse_vector_files(study.models or ())
    tasks: list[Task] = []
    # In reverse, so that Experiment 2's few downloads come before a data set's, which may be
    # rate-limited.
    for each in reversed(chosen):
        tasks = each.tasks(study, record, lambda *line: say(plan_line(*line))) + tasks
    return sorted(tasks, key=lambda task: task.protocol != (study.protocols or [""])[0])


def score_each(
    models: Iterable[Model],
    tasks: Sequence[Task],
    study: Study,
    cache: Path,
    track: Track,
    say: Say,
    keep_clips: bool = False,
) -> Iterator[tuple[RunRecord, Scores]]:
    """Yield the record and scores of each of `models`, with embeddings cached in `cache`.

    A model that fails keeps the tasks that it finished. `keep_clips` holds rendered clips in memory
    for the next model.
    """
    job = digest([(task.id, task.protocol) for task in tasks]) if keep_clips else ""
    for model in models:
        yield score_one(embedder_for(model, cache, study.seed, track, job), tasks, study, say)
        del model  # or this checkpoint would stay in memory while the next one loads
        if len(study.models or ()) > 1:
            gc.collect()  # networks hold reference cycles, even half-built ones


def score_one(
    embedder: Embedder, tasks: Sequence[Task], study: Study, say: Say
) -> tuple[RunRecord, Scores]:
    """Return the record and scores of `embedder`'s model on `tasks`, and free the model."""
    model, record, parts = embedder.model, RunRecord(packages={}), []
    try:
        with record.noting_failure(model.name):
            for task in tasks:
                experiment, run = find_experiment(task.experiment), _fresh_run(model, task, study)
                scores = experiment.score(task, embedder, study)
                labels = {"protocol": run.protocol, "model": run.model}
                parts.append(fresh_scores(scores, experiment.score_columns, **labels))
                record.fresh.append(run)
    finally:  # after Ctrl-C too, a user's networks go back to training
        notes = embedder.close()
    if parts and model.vectors is None:
        say(f"  {model.name}: {embedder.cache_summary()}")
    facts = {**model.provenance, "fingerprint": model.fingerprint or "", **notes}
    record.models = {run.model: facts for run in record.fresh}
    return record, join_scores(parts)


def _fresh_run(model: Model, task: Task, study: Study) -> FreshRun:
    words, sounds = [], []
    if model.tuning:
        tuned = model.tuning.file.record
        learned = tuned.ratings.examples if tuned.ratings else training_examples()
        words = sorted(task.effect_words().intersection(tuned.words))
        sounds = sorted(task.examples[key] for key in task.examples.keys() & learned)
    not_covered = [word for word in dict.fromkeys(task.texts.values()) if not model.covers(word)]
    unknown_axes = [ends for ends in study.axes if not all(map(model.covers, ends))]
    # The name is the one label that reaches every table and figure.
    mark = ON_TRAINING_WORDS if words else ON_TRAINING_SOUNDS if sounds else ""
    return FreshRun(
        experiment=task.experiment,
        protocol=task.protocol,
        model=model.name + mark,
        dataset=task.name,
        stimuli=task.id,
        weights=model.weights,
        crop_seed=study.seed if task.protocol == "paper" and model.crops_at_random else None,
        not_covered=not_covered,
        abstains=find_experiment(task.experiment).abstains,
        axes_not_covered=["-".join(ends) for ends in unknown_axes],
        training_words=words,
        training_sounds=sounds,
    )


def analyse(
    record: RunRecord, fresh: Scores, tasks: Sequence[Task] = (), only_main: bool = False
) -> AnalysedRun:
    """Return the run that `score` gave with every table, and the authors' if the record says so.

    A model whose correlations are all undefined is added to the record as a failure. With
    `only_main`, the run has just the `main_tables`, and cannot be written.
    """
    scores = join_scores([published_scores(), fresh]) if record.published else fresh
    compute = main_tables if only_main else all_tables
    tables = compute(scores, published_tables() if record.published else None)
    record.not_run += [
        NotRun(
            what=f"{experiment.title} for {model}",
            why=f"Every correlation is undefined: {spec.why_undefined}",
        )
        for experiment in all_experiments().values()
        for spec in experiment.tables
        if spec.why_undefined and spec.name in tables
        for model, rows in where(tables[spec.name], origin="fresh").groupby("model")
        if rows["pearson"].isna().all()
    ]
    matched = printed_matches(all_specs(), tables) if record.published else None
    return AnalysedRun(record, scores, tables, tasks, matched)


def table_specs(tables: Tables | None = None) -> list[TableSpec]:
    """Return the specs of every experiment, or of those whose first table is among `tables`."""
    specs = (experiment.tables for experiment in all_experiments().values())
    return [spec for each in specs if tables is None or each[0].name in tables for spec in each]


def all_tables(scores: Scores, published: Tables | None = None) -> Tables:
    """Return every table that `scores` allow, with the rows of any `published` tables."""
    tables = compute_tables(table_specs(), scores, published)
    verdicts = claims(result_tables(tables))
    return tables if verdicts.empty else tables | {"claims": verdicts}


def main_tables(scores: Scores, published: Tables | None = None) -> Tables:
    """Return `all_tables` without the intervals and controls, which take longer."""
    return compute_tables([spec for spec in table_specs() if spec.keys], scores, published)


def write(run: AnalysedRun, out: Path) -> list[str]:
    """Write the result folder `out`. Return lines that say what became of the run before."""
    settings = list(dict.fromkeys(setting for task in run.tasks for setting in task.settings))
    # A page gets shared, so it holds a bundled source unless the study names another.
    played = [task.played for task in run.tasks if task.played]
    specs = table_specs(run.tables)

    def fill(folder: Path) -> None:
        if not run.tables:  # run.json still tells that the latest run failed
            return
        write_scores(run.scores, folder / "scores", score_files())
        write_tables(specs, result_tables(run.tables), folder / "tables")
        source = (played or load_sources("bundled"))[0]
        write_page(folder, run.record, specs, run.tables, settings, source, run.matched)
        write_json(folder / "metrics.json", headline_numbers(specs, run.tables))

    return write_run(out, run.record, fill)


def score_files() -> dict[str, str]:
    """Return the name of each score table's file."""
    experiments = all_experiments().values()
    return {name: name + each.score_suffix for each in experiments for name in each.score_columns}


def output_names() -> list[str]:
    """Return every file that a run can write, besides run.json, by its path in the folder."""
    specs = [spec for spec in table_specs() if not spec.name.startswith(STEP)]
    figures = [spec.figure.name for spec in specs if spec.figure]
    return [
        *("report.html", "metrics.json", "tables/claims.csv"),
        *(f"scores/{file}" for file in score_files().values()),
        *(f"tables/{spec.name}.csv" for spec in specs),
        *(f"tables/{spec.name}.{kind}" for spec in specs if spec.title for kind in ("md", "tex")),
        *(f"figures/{name}.{kind}" for name in figures for kind in ("png", "pdf")),
    ]


def prepare_folder(out: Path) -> None:
    """Raise InputError now if a run could not be written to `out` after its work."""
    check_writable(out, output_names())
