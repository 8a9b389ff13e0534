"""Finding the model that a user names after --model."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path

from reproduce.errors import InputError, UnavailableError
from reproduce.io.files import digest, file_sha256
from reproduce.io.user_code import split_argument
from reproduce.models import acoustic
from reproduce.models.base import Encoder, Model, failing_model
from reproduce.models.catalog import CATALOG
from reproduce.models.devices import check_device, resolve_device
from reproduce.models.hub_clap import hub_clap_model
from reproduce.models.mteb_model import mteb_model
from reproduce.models.own import Factory, argument_stem, default_name, with_text
from reproduce.models.spec import FORMS, parse_spec
from reproduce.models.tuned import TunedSpec
from reproduce.models.vectors_file import reported_model
from reproduce.models.weights import model_files, require_library
from reproduce.terms import BASELINE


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
        has_file_call=True,
        crops_at_random=entry.crops_at_random,
        text_depends_on_batch=entry.text_depends_on_batch,
        provenance={"sha256": sha256, "licence": entry.licence, **origin, **support},
    )


MODELS: dict[str, Callable[[str], Model]] = {
    BASELINE: _acoustic,
    **{name: partial(_library_model, name) for name in CATALOG},
}


def find_model(spec: str, device: str = "auto") -> Model:
    """Return the model that `spec` names, as --model takes it, to be loaded on `device`."""
    base, finish = _unwrapped(spec, device)
    return finish(find_base(base, device))


def _unwrapped(spec: str, device: str) -> tuple[str, Callable[[Model], Model]]:
    """Return the spec of the untuned model in `spec`, and what makes that the model of `spec`."""
    if (parsed := parse_spec(spec)).kind != "tuned":
        return spec, with_text
    tuned = TunedSpec(parsed.rest)
    return tuned.base, partial(tuned.model, device=device)


def find_base(spec: str, device: str) -> Model:
    """Return what `find_model` does for a `spec` that is not a tuned one, even if audio-only."""
    if spec in MODELS:
        return MODELS[spec](device)
    parsed = parse_spec(spec)
    if parsed.kind == "checkpoint":
        return _library_model(parsed.name, device, parsed.checkpoint())
    if parsed.kind == "hub":
        return hub_clap_model(parsed.rest, device)
    if parsed.kind == "mteb":
        return mteb_model(parsed.rest, device)
    if parsed.kind == "vectors":
        return reported_model(parsed.rest)
    if parsed.kind == "factory":
        function, argument = split_argument(spec)
        return Factory(function).model(argument)
    raise InputError(f"Unknown model '{spec}'. Choose from {', '.join(MODELS)},\nor give {FORMS}.")


def reported_models(specs: Sequence[str]) -> Iterator[Model]:
    """Yield the model of each of `specs` that is a file of vectors."""
    return (find_model(spec) for spec in specs if parse_spec(spec).kind == "vectors")


def each_model(specs: Sequence[str], device: str) -> Iterator[Model]:
    """Return an iterator over the model of each spec, in order, which keeps none that it gave.

    This call raises InputError for an unusable `device`, a bad spec or a repeated name. But if any
    factory has an argument, each factory is called only at its turn, so finish with one model and
    drop it before asking for the next. A bad encoder then gives a model that fails when loaded,
    and a name that is taken gets a suffix.
    """
    check_device(device)
    bases, finishes = {}, {}
    for spec in specs:
        bases[spec], finishes[spec] = _unwrapped(spec, device)
    calls = {s: split_argument(base) for s, base in bases.items() if _is_factory(base)}
    # One without an argument must wait too, as it may share its network with one that has.
    waiting = calls if any(argument is not None for _, argument in calls.values()) else {}
    factory = lru_cache(maxsize=1)(Factory)  # one file runs once for all its checkpoints
    for function, argument in waiting.values():
        factory(function).check(argument)
    _refuse_repeats([spec for spec in specs if spec in waiting])
    ready = [finishes[s](find_base(bases[s], device)) for s in specs if s not in waiting]
    names = [model.name for model in ready]
    _refuse_repeats(names)

    stems = [argument_stem(argument or "") for _, argument in set(waiting.values())]

    def make(spec: str) -> Model:
        gc.collect()  # the network before this one may hold reference cycles
        function, argument = waiting[spec]
        stem_is_shared = stems.count(argument_stem(argument or "")) > 1
        try:
            model = finishes[spec](factory(function).model(argument, stem_is_shared))
        except InputError as error:
            failed = failing_model(default_name(function, argument), UnavailableError(str(error)))
            model = finishes[spec](failed)
        if model.name in names:
            model = replace(model, name=f"{model.name}@{digest(spec)[:8]}")
        names.append(model.name)
        return model

    return (make(spec) if spec in waiting else ready.pop(0) for spec in specs)


def _is_factory(spec: str) -> bool:
    return spec not in MODELS and parse_spec(spec).kind == "factory"


def _refuse_repeats(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two models are named '{name}'. Give each once, with its own `name`.")
