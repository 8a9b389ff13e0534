"""How models and runs are named and coloured, alike in every table and figure."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from reproduce.models.catalog import CATALOG
from reproduce.terms import BASELINE, Tables


class Look(NamedTuple):
    """A model's colour, as "#RRGGBB", and its Matplotlib marker."""

    colour: str
    marker: str


LOOKS = {name: Look(entry.colour, entry.marker) for name, entry in CATALOG.items()}
LOOKS[BASELINE] = Look("#000000", "X")
# The rest of Okabe and Ito's colour-blind-safe palette, then three of Paul Tol's muted colours.
SPARE_COLOURS = ("#D55E00", "#56B4E9", "#332288", "#999933", "#882255")
SPARE_MARKERS = "vP<*>h"  # six against five colours: 30 pairs before one repeats


def model_name(model: str) -> str:
    """Return the name that readers see: "LAION-CLAP" for "laion-clap". A user's own is kept."""
    return CATALOG[model].label if model in CATALOG else model


def models_in(tables: Tables) -> set[str]:
    """Return every name in the `model` column of any of `tables`."""
    return {model for table in tables.values() if "model" in table for model in table["model"]}


def model_looks(models: Iterable[str]) -> dict[str, Look]:
    """Return a look for each of `models`, in drawing order. Built-in models always keep theirs."""
    present = set(models)
    spare = map(Look, cycle(SPARE_COLOURS), cycle(SPARE_MARKERS))
    built_in = {model: look for model, look in LOOKS.items() if model in present}
    return built_in | dict(zip(sorted(present - set(LOOKS)), spare, strict=False))


def drawing_order(models: Iterable[str]) -> list[str]:
    """Return each of `models` once: the built-in ones first, then the others by name."""
    return list(model_looks(models))


def run_label(origin: str, protocol: str) -> str:
    """Return whose scores they are, such as "Fresh run, paper protocol"."""
    return "The authors' scores" if origin == "published" else f"Fresh run, {protocol} protocol"
