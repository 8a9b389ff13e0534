"""The steps before the score tables: gather a study's stimuli, and score a model on them."""

from collections.abc import Callable, Sequence

import pandas as pd

from reproduce.embedding.embedder import Embedder
from reproduce.experiments.base import Stimuli
from reproduce.experiments.registry import find_experiment
from reproduce.results.record import FreshRun, RunRecord
from reproduce.results.scores import join_scores
from reproduce.study.schema import Study
from reproduce.terms import ON_TRAINING_WORDS, Scores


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
    trained_on = set(model.tuning.file.record.words if model.tuning else ())
    with record.noting_failure(model.name):
        for protocol, stimuli in work:
            seen = sorted(trained_on.intersection(stimuli.effect_words))
            # The name is the one label that reaches every table and figure.
            name = model.name + ON_TRAINING_WORDS * bool(seen)
            scores = stimuli.score(embedder, protocol)
            parts.append(
                {key: _renamed(rows, name) for key, rows in scores.items()} if seen else scores
            )
            record.models[name] = facts
            run = FreshRun(
                experiment=stimuli.experiment,
                protocol=protocol,
                model=name,
                dataset=stimuli.name,
                stimuli=stimuli.id,
                weights=model.weights,
                crop_seed=embedder.seed if protocol == "paper" and model.crops_at_random else None,
                not_covered=[word for word in stimuli.words if not model.covers(word)],
                training_words=seen,
                axes_not_covered=[
                    "-".join(ends) for ends in study.axes if not all(map(model.covers, ends))
                ],
            )
            record.fresh.append(run)
    if parts and model.vectors is None:
        say(f"  {model.name}: {embedder.cache_summary()}")
    notes = embedder.close()
    record.device = notes.get("device", record.device)
    facts.update(notes)
    return join_scores(parts)


def _renamed(scores: pd.DataFrame, model: str) -> pd.DataFrame:
    is_compact = scores["model"].dtype == "category"
    return scores.assign(model=model).astype({"model": "category"} if is_compact else {})
