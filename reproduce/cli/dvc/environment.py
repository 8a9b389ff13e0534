"""The stage that always runs: it fetches the data, and writes a plan for each scoring stage.

A plan holds all that DVC cannot see, such as a checkpoint's hash, and nothing about this machine.
A scoring stage is repeated when its plan changes.
"""

import json
import uuid
from functools import partial
from typing import Any

import numpy as np

from reproduce.cli import dvc
from reproduce.cli.summary import show_plan
from reproduce.cli.terminal import say
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import PAPER_PROMPT, fill_prompt, paper_settings
from reproduce.embedding.tuned import embedder_for
from reproduce.errors import UnavailableError
from reproduce.experiments import all_experiments
from reproduce.experiments.clips import SourceClips
from reproduce.io.files import digest, write_json
from reproduce.models.base import Model
from reproduce.models.registry import each_model
from reproduce.models.weights import has_models_extra
from reproduce.results.record import RunRecord
from reproduce.run.pipeline import gather, prepare_folder
from reproduce.study import Study
from reproduce.study.reading import make_study
from reproduce.terms import PAPER_EXPERIMENTS, PAPER_MODELS


def write_plans() -> None:
    """Check and fetch what params.yaml names, and write work/plans."""
    asked = make_study(dvc.PARAMS)
    study = _with_defaults(asked)
    specs = study.models or ()
    experiments = study.with_suite(PAPER_EXPERIMENTS)
    prepare_folder(dvc.RESULTS)
    show_plan(study, experiments, dvc.RESULTS)
    models = each_model(specs, study.device)
    record = RunRecord(published=True, study=study.model_dump(mode="json"), seed=study.seed)
    record.default_models = asked.models is None
    tasks = gather(study, experiments, record, say)
    words = {word for each in tasks for word in each.texts.values()}.union(*study.axes)
    templates = {PAPER_PROMPT, "{word}", study.prompt, study.rating_prompt, *study.templates}
    prompts = [
        (word, fill_prompt(each, word)) for word in sorted(words) for each in sorted(templates)
    ]
    identities = dict(zip(specs, map(partial(_identity, prompts), models), strict=True))
    dvc.make_output(dvc.DATA)
    # Leave out what just failed, so that no stage waits for it again.
    datasets = [*dict.fromkeys(task.spec for task in tasks if task.spec)]
    fetched = {"datasets": datasets, "sources": study.sources if record.sources else None}
    if has_models_extra():
        kept = {k: v for k, v in fetched.items() if getattr(asked, k) is None and v is not None}
        write_json(dvc.KEPT_DEFAULTS, kept)

    write_json(dvc.RECORD, record.model_dump(mode="json"))
    write_json(dvc.FETCHED, fetched)
    for experiment in dvc.STAGED:
        for stage, own_specs in dvc.share_out(specs, experiment).items():
            plan, stimuli = {}, {s.name: s.id for s in tasks if s.experiment == experiment}
            if own_specs and stimuli:
                plan = {
                    "study": _read_by(experiment, record.study | fetched | {"models": own_specs}),
                    "models": [identities[spec] for spec in own_specs],
                    "stimuli": stimuli,
                    "attempt": _attempt(stage, experiment),
                }
            write_json(dvc.plan_file(stage, experiment), plan)


def _with_defaults(asked: Study) -> Study:
    """Fill in the defaults. A base install reuses those of an install with the models extra."""
    study = asked.with_defaults(PAPER_EXPERIMENTS)
    if has_models_extra() or not dvc.KEPT_DEFAULTS.exists():
        return study
    embedded = [name for name in PAPER_MODELS if any((dvc.EMBEDDINGS / name).rglob("*.npz"))]
    kept = json.loads(dvc.KEPT_DEFAULTS.read_bytes())
    kept["models"] = [*(study.models or ()), *embedded]
    open_choices = {key: value for key, value in kept.items() if getattr(asked, key) is None}
    return make_study(options=study.model_dump() | open_choices)


def _identity(prompts: list[tuple[str, str]], model: Model) -> dict[str, Any]:
    # The provenance has the hash of a file of vectors, or of a tuned one.
    hashed = ("vectors", "tuning")
    facts = {k: v for k, v in vars(model).items() if not (callable(v) or k in hashed)}
    if model.tuning and model.tuning.text_model:
        facts["text_model"] = model.tuning.text_model.fingerprint
    return facts | ({"probe": _probe(model, prompts)} if model.needs_cache_check else {})


def _probe(model: Model, prompts: list[tuple[str, str]]) -> str:
    """Return a hash that changes with a user's encoder: of one clip, and every (word, text)."""
    if not model.fingerprint:  # it is scored on every run anyway
        return ""
    embedder = embedder_for(model, dvc.PROBES, seed=0)
    clip = SourceClips(load_sources("bundled")[0], "controlled").clip(paper_settings()[0], 0)
    try:
        [audio] = embedder.audio([clip], "controlled", "").values()  # steady, as it is cached
        known = {text: word for word, text in prompts if model.covers(word)}
        texts = embedder.texts([*known], "controlled", [*known.values()]) if known else ()
        return digest(audio.tolist(), np.round(texts, 4).tolist())
    except UnavailableError:
        return uuid.uuid4().hex  # so that its stages run, and find out


def _read_by(experiment: str, study: dict[str, Any]) -> dict[str, Any]:
    others = (each for name, each in all_experiments().items() if name != experiment)
    unread = {"play", *(key for other in others for key in other.study_keys)}
    return {key: value for key, value in study.items() if key not in unread}


def _attempt(stage: str, experiment: str) -> int:
    path = dvc.attempt_file(stage, experiment)
    return int(path.read_bytes()) if path.exists() else 0
