"""Download the weights and data that a run needs, so that it can later run offline."""

from collections.abc import Callable, Sequence
from functools import partial

from reproduce.datasets import load_dataset
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import split_sources
from reproduce.effects.words import load_vocabulary
from reproduce.models import has_encoder
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import checkpoint_file, find_model
from reproduce.models.weights import has_models_extra, model_files, require_library
from reproduce.terms import PAPER_MODELS


def fetch_steps(
    models: Sequence[str], datasets: Sequence[str], sources: str | None
) -> dict[str, Callable[[], object]]:
    """Return a function that downloads each model, data set or set of sources, by its name.

    If none is given, the steps cover all that this install can use. Optional data comes last, so
    that a server's rate limit cannot keep a run from what it needs.
    """
    optional: dict[str, Callable[[], object]] = {}
    if not (models or datasets or sources):
        full = has_models_extra()
        models = PAPER_MODELS if full else ()
        datasets = ["ccmusic", "semantic-fm"] if full else ["semantic-fm"]
        sources = "recordings"
        optional["the SocialFX vocabulary"] = load_vocabulary
        optional["the suite's training recordings"] = partial(split_sources, "train")
        optional["its validation recordings"] = partial(split_sources, "validation")
    steps: dict[str, Callable[[], object]] = {}
    if sources:
        steps[sources] = partial(load_sources, sources)
    steps |= {spec: partial(fetch_model, spec) for spec in models}
    steps |= {spec: partial(load_dataset, spec) for spec in datasets}
    return steps | optional


def fetch_model(spec: str) -> None:
    """Download and verify the files of the model that `spec` names, as `--model` takes it."""
    name, equals, path = spec.partition("=")
    if entry := CATALOG.get(name):  # its files are known, so there is no need to load it
        checkpoint = checkpoint_file(path) if equals else None
        require_library(entry)
        model_files(entry, checkpoint)
        return
    model = find_model(spec, "cpu")
    if has_encoder(spec):
        model.load()
    if model.tuning and model.tuning.text_model:
        model.tuning.text_model.load()
