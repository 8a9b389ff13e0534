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
    from reproduce.models.registry import each_model
    from reproduce.results.record import RunRecord
    from reproduce.results.scores import write_scores
    from reproduce.run.pipeline import gather, score_each, score_files
    from reproduce.study.reading import make_study

    study, inputs = make_study(options=choices), RunRecord()
    tasks = gather(study, (experiment,), inputs)
    # A user's effect can change under the same task id.
    settled = all(clip.revision is not None for task in tasks for clip in task.clips.values())
    models, cache = (
        each_model(study.models or (), study.device),
        layout.EMBEDDINGS / stage / experiment,
    )
    with terminal.progress() as track:
        scored = score_each(models, tasks, study, cache, track, terminal.say)
        for index, (record, scores) in enumerate(scored):
            record.add(inputs)
            folder = layout.model_folder(stage, experiment, index)
            write_scores(scores, folder, score_files())
            write_json(folder / "run.json", record.model_dump(mode="json"))
            settled &= not record.not_run and all(f["fingerprint"] for f in record.models.values())
    return settled
