"""Downloading what a run would need, ahead of it."""

from collections.abc import Callable, Sequence
from functools import partial

from reproduce.datasets.registry import load_dataset
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import split_sources
from reproduce.effects.words import load_vocabulary
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model
from reproduce.models.spec import parse_spec
from reproduce.models.weights import has_models_extra, model_files, require_library
from reproduce.terms import PAPER_MODELS


def fetch_steps(
    models: Sequence[str], datasets: Sequence[str], sources: str | None
) -> dict[str, Callable[[], object]]:
    """Return a named step for each thing given; with none given, for all this install can use.

    The steps come in the order of need, so that a rate limit hits the optional data first.
    """
    optional: dict[str, Callable[[], object]] = {}
    if not (models or datasets or sources):
        full = has_models_extra()
        models = PAPER_MODELS if full else ()
        datasets = ["ccmusic", "semantic-fm"] if full else ["semantic-fm"]
        sources = "recordings"
        optional["the SocialFX vocabulary"] = load_vocabulary
        optional["the suite's training recordings"] = partial(split_sources, "train")
    steps: dict[str, Callable[[], object]] = {}
    if sources:
        steps[sources] = partial(load_sources, sources)
    steps |= {spec: partial(fetch_model, spec) for spec in models}
    steps |= {spec: partial(load_dataset, spec) for spec in datasets}
    return steps | optional


def fetch_model(spec: str) -> None:
    """Download and verify the files of the model that `spec` names, as `--model` takes it."""
    parsed = parse_spec(spec)
    if entry := CATALOG.get(parsed.name):
        checkpoint = parsed.checkpoint()
        require_library(entry)
        model_files(entry, checkpoint)
    elif parsed.kind == "vectors":
        find_model(spec)  # nothing to download, but this checks the file
    else:
        model = find_model(spec, "cpu")
        model.load()
        if model.tuning and model.tuning.text_model:
            model.tuning.text_model.load()
