"""Parsing a spec: the text that a user types after --model."""

from pathlib import Path
from typing import Literal, NamedTuple

from reproduce.errors import InputError
from reproduce.io.files import typed_path
from reproduce.models.catalog import CATALOG

FORMS = "NAME=CHECKPOINT, hf:REPO, mteb:NAME, vectors:FILE.npz or file.py:factory[=ARG]"


class ModelSpec(NamedTuple):
    """A parsed spec. `prefix + rest` is the text that the user typed."""

    kind: Literal["name", "checkpoint", "hub", "mteb", "vectors", "factory"]
    prefix: str  # "NAME=" for a checkpoint, "hf:", "mteb:", "vectors:", or else ""
    rest: str

    @property
    def name(self) -> str:
        """Return NAME for the specs NAME and NAME=CHECKPOINT, and "" for any other."""
        return {"name": self.rest, "checkpoint": self.prefix[:-1]}.get(self.kind, "")

    def checkpoint(self) -> Path | None:
        """Return the file after NAME=, or None for another kind. A missing one is InputError."""
        if self.kind != "checkpoint":
            return None
        if not (path := typed_path(self.rest)).is_file():
            raise InputError(f"There is no checkpoint file at '{self.rest}'. Check the path.")
        return path


def parse_spec(text: str) -> ModelSpec:
    """Return the kind of the spec `text`, and its parts. `FORMS` lists those besides a name."""
    name, equals, path = text.partition("=")
    if equals and name in CATALOG:
        return ModelSpec("checkpoint", f"{name}=", path)
    if text.startswith("hf:"):
        return ModelSpec("hub", "hf:", text.removeprefix("hf:"))
    if text.startswith("mteb:"):
        return ModelSpec("mteb", "mteb:", text.removeprefix("mteb:"))
    if text.startswith("vectors:"):
        return ModelSpec("vectors", "vectors:", text.removeprefix("vectors:"))
    return ModelSpec("factory" if text.rpartition(":")[0] else "name", "", text)
