"""`reproduce fetch` and `reproduce models`: what a run would download, and what is here."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from reproduce.datasets.registry import load_dataset
from reproduce.datasets.sources import load_sources
from reproduce.datasets.vocabulary import load_vocabulary
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model, split_checkpoint
from reproduce.models.weights import is_cached, model_files, require_library
from reproduce.study import has_models_extra


def downloads(
    models: Sequence[str], datasets: Sequence[str], sources: str | None
) -> dict[str, Callable[[], object]]:
    """A step for each thing named; with nothing named, for all that this install can use."""
    steps: dict[str, Callable[[], object]] = {}
    if not (models or datasets or sources):
        full = has_models_extra()
        models = list(CATALOG) if full else []
        datasets = ["ccmusic", "semantic-fm"] if full else ["semantic-fm"]
        sources = "recordings"
        steps["the SocialFX vocabulary"] = load_vocabulary
    steps |= {spec: partial(fetch_model, spec) for spec in models}
    steps |= {spec: partial(load_dataset, spec) for spec in datasets}
    return steps | ({sources: partial(load_sources, sources)} if sources else {})


def fetch_model(spec: str) -> None:
    name, checkpoint = split_checkpoint(spec)
    if name in CATALOG:
        require_library(CATALOG[name])
        model_files(CATALOG[name], checkpoint)
    else:
        find_model(spec, "cpu").load()


def model_list() -> pd.DataFrame:
    rows = [("acoustic", "none", "MIT", "built in")]
    for entry in CATALOG.values():
        licence = entry.licence + (", non-commercial" if entry.non_commercial else "")
        state = "cached" if is_cached(entry) else "not cached"
        state = state if has_models_extra() else "needs the models extra"
        rows.append((entry.name, f"{entry.size_gb:.2f} GB", licence, state))
    return pd.DataFrame(rows, columns=["Model", "Download", "Licence", "State"])
