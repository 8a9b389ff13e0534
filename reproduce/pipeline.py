"""A whole run: inputs to scores to a result folder."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reproduce import results
from reproduce.datasets.published import published_scores, published_tables
from reproduce.embedding.embedder import Embedder, Track, no_progress
from reproduce.files import cache_folder, write_json
from reproduce.metrics.flat import flat_metrics
from reproduce.metrics.tables import compute_tables
from reproduce.models.registry import find_models
from reproduce.record import Record
from reproduce.report.figures import write_figures
from reproduce.report.tables import write_tables
from reproduce.scores import Scores
from reproduce.scoring import gather, score_model
from reproduce.study import Experiment, Study


@dataclass(frozen=True)
class Outcome:
    record: Record
    scores: Scores
    tables: dict[str, pd.DataFrame]


def score(
    study: Study, experiments: tuple[Experiment, ...], track: Track = no_progress
) -> tuple[Record, Scores]:
    """Fresh scores for a study whose defaults are filled in."""
    record = Record(study=study.model_dump(mode="json"), seed=study.seed)
    models = find_models(study.models or (), study.device)
    inputs = gather(study, experiments, record)
    folder = cache_folder() / "embeddings"
    return record, Scores.join(
        score_model(
            Embedder(model, folder, study.seed, track), inputs, study.protocols or (), record
        )
        for model in models
    )


def analyse(record: Record, fresh: Scores) -> Outcome:
    if not record.published:
        return Outcome(record, fresh, compute_tables(fresh))
    scores = Scores.join([published_scores(), fresh])
    return Outcome(record, scores, compute_tables(scores, published_tables()))


def write(outcome: Outcome, out: Path) -> Path:
    """Return the folder that was written: `out`, unless that would lose earlier results."""
    folder = results.destination(out, outcome.record)
    with results.replacing(folder, outcome.record) as scratch:
        outcome.scores.write(scratch / "scores")
        write_tables(outcome.tables, scratch / "tables")
        write_figures(outcome.scores, outcome.tables, scratch / "figures")
        write_json(scratch / "metrics.json", flat_metrics(outcome.tables))
    return folder
