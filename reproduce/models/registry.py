"""From a spec, which a user types after --model, to a model."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from reproduce.errors import InputError, UnavailableError
from reproduce.io.files import digest, file_sha256, located_path, typed_path
from reproduce.io.paths import split_after_file
from reproduce.io.user_code import names_a_file, split_argument
from reproduce.models import (
    KINDS,
    TUNED,
    acoustic,
    has_encoder,
    is_factory,
    spec_forms,
    split_prefix,
    tuned_spec,
)
from reproduce.models.base import Encoder, Model, failing_model
from reproduce.models.catalog import CATALOG
from reproduce.models.devices import check_device, resolve_device
from reproduce.models.own import Factory, argument_stem, default_name, with_text
from reproduce.models.tuned import TunedSpec
from reproduce.models.weights import model_files, require_library
from reproduce.terms import BASELINE


def find_model(spec: str, device: str = "auto") -> Model:
    """Return the model that `spec` names, to be loaded on `device`, or raise InputError."""
    base, finish = _unwrap(spec, device)
    return finish(find_base(base, device))


def find_base(spec: str, device: str) -> Model:
    """Return the model of a `spec` that is not a tuned one. It may be audio-only."""
    if spec in MODELS:
        return MODELS[spec](device)
    prefix, rest = split_prefix(spec)
    if prefix in KINDS:
        model: Model = resolve_name(f"reproduce.models.{KINDS[prefix].finder}")(rest, device)
        return model
    if prefix:
        return _library_model(prefix.removesuffix("="), device, checkpoint_file(rest))
    if is_factory(spec):
        function, argument = split_argument(spec)
        return Factory(function).model(argument)
    names = ", ".join(MODELS)
    raise InputError(f"Unknown model '{spec}'. Choose from {names},\nor give {spec_forms()}.")


def each_model(specs: Sequence[str], device: str) -> Iterator[Model]:
    """Return an iterator over the models of `specs`, in order.

    This call raises InputError for an unusable `device`, a bad spec or a repeated name. A factory
    loads its weights when it is called, so it is called only at its turn: drop each model before
    you ask for the next. If it returns no encoder, its model fails when loaded and the others can
    finish. If its model's name is taken, the name gets a suffix.
    """
    check_device(device)
    _refuse_repeats(specs)
    factory = lru_cache(maxsize=1)(Factory)  # so a file runs once for all its checkpoints
    found, calls = {}, {}
    for spec in specs:
        base, finish = _unwrap(spec, device)
        if is_factory(base) and base not in MODELS:
            function, argument = split_argument(base)
            factory(function).check(argument)
            calls[spec] = function, argument, finish
        else:
            found[spec] = finish(find_base(base, device))
    names = [model.name for model in found.values()]
    _refuse_repeats(names)
    checkpoints = {(function, argument or "") for function, argument, _ in calls.values()}
    stems = [argument_stem(argument) for _, argument in checkpoints]

    def call_factory(spec: str) -> Model:
        gc.collect()  # the network before this one may hold reference cycles
        function, argument, finish = calls[spec]
        stem_is_shared = stems.count(argument_stem(argument or "")) > 1
        try:
            model = finish(factory(function).model(argument, stem_is_shared))
        except InputError as error:
            if len(specs) == 1 and argument is None:  # not one of several models or checkpoints
                raise
            failure = UnavailableError(str(error))
            model = finish(failing_model(default_name(function, argument), failure))
        if model.name in names:
            model = replace(model, name=f"{model.name}@{digest(spec)[:8]}")
        names.append(model.name)
        return model

    return (call_factory(spec) if spec in calls else found.pop(spec) for spec in specs)


def refuse_vector_files(specs: Sequence[str]) -> None:
    """Raise InputError if one of `specs` is a file of vectors, and so cannot embed a new clip."""
    for spec in specs:
        if not has_encoder(spec):
            find_model(spec).load()  # which raises, with the reason


def located_spec(spec: str, folder: Path) -> str:
    """Return `spec`, with its relative paths made to start from `folder`."""
    prefix, rest = split_prefix(spec)
    if prefix == TUNED:
        file, base = split_after_file(rest, folder)
        return tuned_spec(located_path(file, folder), base and located_spec(base, folder))
    if is_factory(spec):
        function, argument = split_argument(spec, folder)
        function = located_path(function, folder) if names_a_file(function) else function
        return function if argument is None else f"{function}={_located_argument(argument, folder)}"
    is_path = KINDS[prefix].is_path(folder / rest) if prefix in KINDS else bool(prefix)
    return prefix + located_path(rest, folder) if is_path else spec


def checkpoint_file(typed: str) -> Path:
    """Return the file that is `typed` after "NAME=", or raise InputError if there is none."""
    if not (path := typed_path(typed)).is_file():
        raise InputError(f"There is no checkpoint file at '{typed}'. Check the path.")
    return path


def _unwrap(spec: str, device: str) -> tuple[str, Callable[[Model], Model]]:
    """Return the spec of the untuned base, and a function from its model to the model of `spec`."""
    prefix, rest = split_prefix(spec)
    if prefix != TUNED:
        return spec, with_text
    tuned = TunedSpec(rest, located_spec)
    return tuned.base, partial(tuned.model, device=device)


def _refuse_repeats(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two models are named '{name}'. Give each model once.")


def _located_argument(argument: str, folder: Path) -> str:
    """A factory's argument is only text, unless it names a file or folder in `folder`."""
    # Unlike pathlib, os.path keeps the text as typed, and does not raise if it is too long.
    path = os.path.join(folder, argument)  # noqa: PTH118
    return path if argument and os.path.exists(path) else argument  # noqa: PTH110


def _acoustic(device: str) -> Model:
    return Model(
        name=BASELINE,
        load=acoustic.AcousticEncoder,
        fingerprint=acoustic.ACOUSTIC_REVISION,
        covers=acoustic.covers,
    )


def _library_model(name: str, device: str, checkpoint: Path | None = None) -> Model:
    entry = CATALOG[name]
    sha256 = file_sha256(checkpoint) if checkpoint else entry.sha256
    pinned = sha256 == entry.sha256
    support = {files.repo: files.revision or "" for files in entry.support}
    origin = {entry.checkpoint.repo: entry.checkpoint.revision or "unknown"} if pinned else {}

    def load() -> Encoder:
        require_library(entry)
        if checkpoint and file_sha256(checkpoint) != sha256:
            raise InputError(f"{checkpoint} changed during the run. Run again on a copy of it.")
        files = model_files(entry, checkpoint)
        adapter = import_module(f"reproduce.models.libraries.{entry.adapter}")
        encoder: Encoder = adapter.load(files, resolve_device(device))
        return encoder

    return Model(
        # Only the pinned weights may go by the model's name.
        name=name if pinned else f"{name}@{sha256[:12]}",
        load=load,
        fingerprint=digest(sha256, support, entry.library_version, entry.revision),
        weights=sha256,
        window_s=entry.window_s,
        has_own_preprocessing=True,
        crops_at_random=entry.crops_at_random,
        text_depends_on_batch=entry.text_depends_on_batch,
        provenance={"sha256": sha256, "licence": entry.licence, **origin, **support},
    )


# The built-in models: each name's function takes a device.
MODELS: dict[str, Callable[[str], Model]] = {
    BASELINE: _acoustic,
    **{name: partial(_library_model, name) for name in CATALOG},
}
