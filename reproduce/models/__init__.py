"""The models under test, and the kinds of spec that name them.

A *spec* is what a user types after --model. `registry.find_model` turns one into a `base.Model`.
`reproduce --help` imports this module, so it must import nothing slow.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from reproduce.models.catalog import CATALOG


class Kind(NamedTuple):
    """A kind of model whose spec is a prefix and then some text, as in `hf:REPO`."""

    form: str  # how help and errors show the text after the prefix
    # "module:function" within this package, imported on first use. It takes the text after the
    # prefix and a device, and returns the `Model` or raises InputError.
    finder: str
    # Whether that text is a path, given where it would lead from a study file's folder.
    is_path: Callable[[Path], bool] = lambda path: True
    has_encoder: bool = True  # if not, its `Model.vectors` can be scored on the suite alone


TUNED = "tuned:"  # also starts a tuned model's name in every table
KINDS = {
    "hf:": Kind("REPO", "hub_clap:hub_clap_model", is_path=Path.is_dir),
    "mteb:": Kind("NAME", "mteb_model:mteb_model", is_path=lambda path: False),
    TUNED: Kind("FILE", finder=""),  # it wraps a model of another kind, so the registry builds it
    "vectors:": Kind("FILE.npz (suite only)", "vectors_file:vectors_model", has_encoder=False),
}


def spec_forms() -> str:
    """Return a phrase that lists every form of spec besides a built-in model's name."""
    prefixed = ", ".join(prefix + kind.form for prefix, kind in KINDS.items())
    return f"NAME=CHECKPOINT, {prefixed} or file.py:factory[=ARG]"


def split_prefix(spec: str) -> tuple[str, str]:
    """Return the prefix of `spec` and the rest. A prefix is a key of KINDS, "NAME=" or "".

    >>> split_prefix("hf:laion/clap"), split_prefix("ms-clap=a.pt"), split_prefix("mine.py:load")
    (('hf:', 'laion/clap'), ('ms-clap=', 'a.pt'), ('', 'mine.py:load'))
    """
    prefixes = [*KINDS, *(f"{name}=" for name in CATALOG)]
    prefix = next(filter(spec.startswith, prefixes), "")
    return prefix, spec.removeprefix(prefix)


def is_factory(spec: str) -> bool:
    """Return whether `spec` names a user's function, as `file.py:factory` or `module:factory`."""
    return not split_prefix(spec)[0] and bool(spec.rpartition(":")[0])


def has_encoder(spec: str) -> bool:
    """Return whether the model of `spec` can embed new clips, unlike a file of vectors."""
    prefix, _ = split_prefix(spec)
    return prefix not in KINDS or KINDS[prefix].has_encoder


def is_tuned(name: str) -> bool:
    """Return whether `name`, a spec or a model's name in tables, is a tuned model's."""
    return name.startswith(TUNED)


def tuned_spec(file: str | Path, base: str | None = None) -> str:
    """Return the spec of the tuned `file`, naming the spec of its `base` if that is given."""
    return f"{TUNED}{file}={base}" if base else f"{TUNED}{file}"
