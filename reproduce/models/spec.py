"""Parsing a spec: the text that a user types after --model."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from reproduce.errors import InputError
from reproduce.io.files import located_path, typed_path
from reproduce.io.paths import split_tuned
from reproduce.io.user_code import names_a_file, split_argument
from reproduce.models.catalog import CATALOG

FORMS = "NAME=CHECKPOINT, hf:REPO, mteb:NAME, tuned:FILE, vectors:FILE.npz or file.py:factory[=ARG]"


class ModelSpec(NamedTuple):
    """A parsed spec. `prefix + rest` is the text that the user typed."""

    kind: Literal["name", "checkpoint", "hub", "mteb", "tuned", "vectors", "factory"]
    prefix: str  # "NAME=" for a checkpoint, one such as "hf:", or else ""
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
    if text.startswith("tuned:"):
        return ModelSpec("tuned", "tuned:", text.removeprefix("tuned:"))
    if text.startswith("vectors:"):
        return ModelSpec("vectors", "vectors:", text.removeprefix("vectors:"))
    return ModelSpec("factory" if text.rpartition(":")[0] else "name", "", text)


def located_spec(text: str, folder: Path) -> str:
    """Return the spec `text`, with its relative paths made to start from `folder`."""
    spec = parse_spec(text)
    if spec.kind == "tuned":
        file, base = split_tuned(spec.rest, folder)
        named = f"={located_spec(base, folder)}" if base else ""
        return spec.prefix + located_path(file, folder) + named
    if spec.kind == "factory":
        function, argument = split_argument(text, folder)
        function = located_path(function, folder) if names_a_file(function) else function
        return function if argument is None else f"{function}={_located_argument(argument, folder)}"
    is_folder = spec.kind == "hub" and (folder / spec.rest).is_dir()
    is_path = is_folder or spec.kind in ("checkpoint", "vectors")
    return spec.prefix + located_path(spec.rest, folder) if is_path else text


def _located_argument(argument: str, folder: Path) -> str:
    """A factory's argument is only text, unless it names a file or folder in `folder`."""
    # Unlike pathlib, os.path keeps the text as typed, and does not raise if it is too long.
    path = os.path.join(folder, argument)  # noqa: PTH118
    return path if argument and os.path.exists(path) else argument  # noqa: PTH110
