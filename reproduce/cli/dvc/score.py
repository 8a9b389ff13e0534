"""One model on one experiment. A model that fails does not fail the stage: the report must run."""

import json
from typing import Any

from reproduce.cli.dvc import layout
from reproduce.io.files import write_json


def follow_plan(stage: str, experiment: str) -> None:
    """Score the models in the plan of `stage` and `experiment`, if it has any."""
    plan = json.loads(layout.plan_file(stage, experiment).read_bytes())
    layout.make_output(layout.EMBEDDINGS / stage / experiment)
    settled = not plan or _score(stage, experiment, plan["study"])
    # The next plan takes this number, so a higher one makes DVC run the stage again.
    attempt = plan.get("attempt", 0) + (0 if settled else 1)
    write_json(layout.attempt_file(stage, experiment), attempt)


def _score(stage: str, experiment: str, choices: dict[str, Any]) -> bool:
    """Return whether the scores can stand: nothing failed, and any change would be noticed."""
    from reproduce.cli import terminal
    from reproduce.embedding.embedder import Embedder
    from reproduce.models.registry import each_model
    from reproduce.results.record import RunRecord
    from reproduce.results.scores import write_scores
    from reproduce.run.pipeline import gather, score_model
    from reproduce.study.reading import make_study

    study, shared, settled = make_study(options=choices), RunRecord(), True
    gathered = gather(study, (experiment,), shared)
    models = each_model(study.models or (), study.device)
    for index in range(len(study.models or ())):
        model, record = next(models), RunRecord(not_run=list(shared.not_run))
        with terminal.progress() as track:
            embedder = Embedder(model, layout.EMBEDDINGS / stage / experiment, study.seed, track)
            scores = score_model(embedder, gathered, study, record, terminal.say)
        folder = layout.model_folder(stage, experiment, index)
        write_scores(scores, folder)
        write_json(folder / "run.json", record.model_dump(mode="json", exclude={"packages"}))
        settled &= bool(model.fingerprint) and not record.not_run
        del model, embedder  # or this checkpoint would stay in memory while the next one loads
    return settled and not any(stimuli.id_may_lag for stimuli in gathered)
