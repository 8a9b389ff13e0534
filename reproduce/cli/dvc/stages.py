"""The stages that follow a plan: the scores, the numbers that DVC shows, and the result folder."""

import json
from itertools import product
from typing import Any
from urllib.parse import quote

from reproduce.cli import dvc, terminal
from reproduce.cli.summary import show_run
from reproduce.datasets.published import published_scores, published_tables
from reproduce.io.files import write_json
from reproduce.metrics.effects import deltas
from reproduce.metrics.tables import headline_numbers
from reproduce.models.registry import each_model
from reproduce.results.record import RunRecord, read_record
from reproduce.results.scores import join_scores, read_scores, write_scores
from reproduce.run import pipeline
from reproduce.study.reading import make_study
from reproduce.terms import MODEL_KEYS, PAPER_EXPERIMENTS, Scores

# The columns of `dvc metrics show`. Each has a table, a column there, and a query for its rows.
HEADLINES = {
    "mean_r": ("table1", "mean_pearson", "mean_pearson.notna()"),
    "pairing": ("pairing", "accuracy", "accuracy.notna() and effect == 'all'"),
    "r_{dataset}": ("descriptor_summary", "mean_pearson", "mean_pearson.notna()"),
    "suite": ("suite", "accuracy", "accuracy.notna() and task == 'overall'"),
}


def write_stage(stage: str, experiment: str, choices: dict[str, Any]) -> bool:
    """Score the models of the study `choices` on `experiment`, into the folders of `stage`.

    Returns whether the scores can stand: nothing failed, and any change would be noticed. A model
    that fails does not fail the stage, as the report must still run.
    """
    study, inputs = make_study(options=choices), RunRecord()
    tasks = pipeline.gather(study, (experiment,), inputs)
    # A user's effect can change under the same task id.
    settled = all(clip.revision is not None for task in tasks for clip in task.clips.values())
    models = each_model(study.models or (), study.device)
    cache = dvc.EMBEDDINGS / stage / experiment
    with terminal.progress() as track:
        scored = pipeline.score_each(models, tasks, study, cache, track, terminal.say)
        for index, (record, scores) in enumerate(scored):
            record.add(inputs)
            folder = dvc.model_folder(stage, experiment, index)
            write_scores(scores, folder, pipeline.score_files())
            write_json(folder / "run.json", record.model_dump(mode="json"))
            settled &= not record.not_run and all(f["fingerprint"] for f in record.models.values())
    return settled


def write_metrics() -> None:
    """Write the headline numbers and mean trajectories of the stages' scores, for DVC to show."""
    scores = join_scores([published_scores(), _joined()[1]])
    tables = pipeline.main_tables(scores, published_tables())
    write_json(dvc.METRICS / "metrics.json", headline_numbers(pipeline.table_specs(), tables))
    write_json(dvc.METRICS / "trajectories.json", _trajectories(scores))
    # DVC prints a row for each file and a column for each key, so each model gets a file.
    # It prints five decimals, and would list a change in any later one as a difference of 0.0.
    files: dict[str, dict[str, float]] = {}
    for heading, (name, column, query) in HEADLINES.items():
        if name in tables:
            for row in tables[name].query(query).to_dict("records"):
                file = f"{row['origin']}/{row['protocol']}/{quote(row['model'], safe=' @()=')}.json"
                files.setdefault(file, {})[heading.format_map(row)] = round(row[column], 5)
    for file, numbers in files.items():
        write_json(dvc.WORK / "headline" / file, numbers)


def write_report() -> int:
    """Write the result folder, and return the exit status: 1 if anything is missing."""
    record, fresh = _joined()
    # For the page's players. What failed before is not waited for again.
    fetched = json.loads(dvc.FETCHED.read_bytes())
    study = make_study(options=record.study | fetched)
    tasks = pipeline.gather(study, PAPER_EXPERIMENTS, RunRecord())
    analysed = pipeline.analyse(record, fresh, tasks)
    show_run(analysed, dvc.RESULTS, pipeline.write(analysed, dvc.RESULTS), "dvc repro")
    return int(bool(record.not_run) or not record.fresh)


def _joined() -> tuple[RunRecord, Scores]:
    """Return the stages' records and scores as one, in the order of `reproduce all`."""
    record = RunRecord.model_validate_json(dvc.RECORD.read_bytes())
    specs = tuple(record.study["models"])
    folders = {
        (spec, experiment): dvc.model_folder(stage, experiment, index)
        for experiment in dvc.STAGED
        for stage, own_specs in dvc.share_out(specs, experiment).items()
        for index, spec in enumerate(own_specs)
    }
    parts = []
    for folder in map(folders.__getitem__, product(specs, dvc.STAGED)):
        if part := read_record(folder):
            record.add(part)
            parts.append(read_scores(folder))
    return record, join_scores(parts)


def _trajectories(scores: Scores) -> list[dict[Any, Any]]:
    """The change in similarity since strength 0, averaged over words and sources."""
    changes = deltas(scores["effects"]).rename(columns={"delta": "change"})
    means = changes.groupby([*MODEL_KEYS, "effect", "strength"])["change"].mean().reset_index()
    return means.to_dict("records")
