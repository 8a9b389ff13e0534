"""How models and runs are named and coloured, alike in every table and figure."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import NamedTuple

import pandas as pd

from reproduce.report.lettering import drawable

MODEL_NAMES = {
    "laion-clap": "LAION-CLAP",
    "ms-clap": "MS-CLAP",
    "muq-mulan": "MuQ-MuLan",
    "openflam": "OpenFLAM",
}


class Look(NamedTuple):
    colour: str
    marker: str


# Okabe and Ito's colour-blind-safe palette, then three of Paul Tol's muted colours.
LOOKS = {
    "laion-clap": Look("#0072B2", "o"),
    "ms-clap": Look("#E69F00", "s"),
    "muq-mulan": Look("#009E73", "^"),
    "openflam": Look("#CC79A7", "D"),
    "acoustic": Look("#000000", "X"),
}
SPARE_COLOURS = ("#D55E00", "#56B4E9", "#332288", "#999933", "#882255")
SPARE_MARKERS = "vP<*>h"  # six against five colours: 30 pairs before one repeats


def model_name(model: str) -> str:
    return MODEL_NAMES.get(model, model)


def models_in(tables: Mapping[str, pd.DataFrame]) -> set[str]:
    return {model for table in tables.values() if "model" in table for model in table["model"]}


def model_looks(models: Iterable[str]) -> dict[str, Look]:
    """A colour and marker for each model, in drawing order. Built-in models always keep theirs."""
    present = set(models)
    spare = map(Look, cycle(SPARE_COLOURS), cycle(SPARE_MARKERS))
    built_in = {model: look for model, look in LOOKS.items() if model in present}
    return built_in | dict(zip(sorted(present - set(LOOKS)), spare, strict=False))


def run_label(origin: str, protocol: str, dataset: str = "") -> str:
    who = "Published by the authors" if origin == "published" else "Fresh run"
    return f"{who}, {protocol} protocol" + (f", {dataset}" if dataset else "")


def short(name: str) -> str:
    """A name for a figure. A long one loses its middle: checkpoints tend to differ at the end."""
    name = drawable(name)
    return name if len(name) <= 32 else f"{name[:14]}…{name[-17:]}"
