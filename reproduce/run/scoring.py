"""The steps before the score tables: gather a study's stimuli, and score a model on them."""

from collections.abc import Callable, Sequence

import pandas as pd

from reproduce.datasets.suite import training_hashes
from reproduce.embedding.embedder import Embedder
from reproduce.experiments.base import Stimuli
from reproduce.experiments.registry import find_experiment
from reproduce.results.record import FreshRun, RunRecord
from reproduce.results.scores import join_scores
from reproduce.study.schema import Study
from reproduce.terms import ON_TRAINING_SOUNDS, ON_TRAINING_WORDS, Protocol, Scores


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
