"""A user's encoder: handed over by a training loop, or made by `file.py:factory[=ARG]`."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reproduce.errors import InputError, UnavailableError, describe_with_location
from reproduce.io.files import digest
from reproduce.io.paths import shareable_name, without_folders
from reproduce.io.user_code import EvaluationMode, load_function, names_a_file, torch_modules
from reproduce.models import split_prefix
from reproduce.models.base import Model, failing_model
from reproduce.models.catalog import CATALOG
from reproduce.terms import BASELINE

# Stands for what `_Adapter` does around a user's encoder. See "Revisions" in docs/development.md.
OWN_REVISION = "6066257d71075c3b09e29ac9e5a666606ad8c7bdc7f460fcc843593c4b799a46"
RATE_LIMITS_HZ = (4_000, 384_000)
WINDOW_LIMITS_S = (0.01, 600)
RESERVED_NAMES = (*CATALOG, BASELINE)
_METHODS = "An encoder has sample_rate, embed_audio(clips) and embed_text(texts)."


def own_model(encoder: Any, default_name: str, code_sha256: str = "") -> Model:
    """Return a user's `encoder` as a model, or raise InputError if it is not a valid `Encoder`.

    `default_name` is used if it has no `name`. `code_sha256`, the hash of the code that made it,
    becomes part of its fingerprint. Without a `fingerprint` attribute, nothing is cached.
    """
    _validate(encoder, default_name)
    audio_only = not callable(getattr(encoder, "embed_text", None))
    name = str(getattr(encoder, "name", None) or default_name)
    window_s = getattr(encoder, "window_s", None)
    window_s = None if window_s is None else float(window_s)
    adapter, given = _Adapter(encoder, window_s), getattr(encoder, "fingerprint", None)
    fingerprint = None
    if given := given() if callable(given) else given:
        # A fingerprint such as "v1" is easily left unchanged, so hash the code and tensors too.
        identity = (name, type(encoder).__qualname__, adapter.sample_rate, code_sha256)
        fingerprint = digest(str(given), identity, _tensors_sha256(encoder), OWN_REVISION)
    # The name or fingerprint may be a checkpoint's path, whose folders must stay out of results.
    label, weights = _without_folders(name), str(given or "")
    return Model(
        name=f"{label}@own" if label in RESERVED_NAMES else label,
        load=lambda: adapter,
        fingerprint=fingerprint,
        needs_cache_check=True,
        weights=weights if _without_folders(weights) == weights else digest(weights),
        window_s=window_s,
        crops_at_random=True,  # unknown, so assume that it does
        text_depends_on_batch=True,  # likewise
        covers=(lambda word: False) if audio_only else partial(_covers, encoder),
        audio_only=audio_only,
    )


def with_text(model: Model) -> Model:
    """Return `model`, or raise InputError if it is audio-only, and so cannot be scored."""
    if model.audio_only:
        raise InputError(
            f"{model.name} has no embed_text(). {_METHODS}\n"
            "For an audio-only one, use `reproduce tune` with --text-model or --dataset."
        )
    return model


def _without_folders(text: str) -> str:
    is_url = re.match(r"\w+://", text) and not split_prefix(text)[0]
    return without_folders(text, [] if is_url else [text])


def _covers(encoder: Any, word: str) -> bool:
    covers = getattr(encoder, "covers", None)
    try:
        return bool(covers(word)) if callable(covers) else True
    except (Exception, SystemExit) as error:
        cause = describe_with_location(error)
        raise UnavailableError(f"covers({word!r}) failed with {cause}") from error


def _validate(encoder: Any, name: str) -> None:
    if isinstance(encoder, type):
        raise InputError(f"{encoder.__name__} is a class. Give an instance: {encoder.__name__}().")
    if not callable(getattr(encoder, "embed_audio", None)):
        kind = type(encoder).__name__
        raise InputError(f"{name} is no encoder: a {kind} has no embed_audio().\n{_METHODS}")
    for attribute, (low, high) in (("sample_rate", RATE_LIMITS_HZ), ("window_s", WINDOW_LIMITS_S)):
        value = getattr(encoder, attribute, None)
        if value is None and attribute == "window_s":
            continue
        if not (isinstance(value, Real) and low <= float(value) <= high):
            has = f"no {attribute}" if value is None else f"{attribute} {value!r}"
            raise InputError(f"{name} has {has}. It must be a number from {low} to {high}.")
    batch_size = getattr(encoder, "batch_size", None)
    if batch_size is not None and not (isinstance(batch_size, Integral) and int(batch_size) >= 1):
        raise InputError(f"{name} has batch_size {batch_size!r}. It must be a whole number from 1.")


def _networks(encoder: Any) -> list[Any]:
    """Return the torch modules among the encoder and its attributes."""
    return torch_modules([encoder, *getattr(encoder, "__dict__", {}).values()])


def _tensors_sha256(encoder: Any) -> str:
    sha256 = hashlib.sha256()
    for network in _networks(encoder):
        for tensor in (*network.parameters(), *network.buffers()):
            flat = tensor.detach().cpu().contiguous().reshape(-1)
            sha256.update(flat.view(sys.modules["torch"].uint8).numpy())
    return sha256.hexdigest()


class _Adapter:
    """Wraps a user's encoder: pads short clips to its window, and turns tensors into arrays."""

    def __init__(self, encoder: Any, window_s: float | None) -> None:
        self._encoder, self.sample_rate = encoder, int(encoder.sample_rate)
        self.batch_size = int(getattr(encoder, "batch_size", None) or 1)
        self._window_frames = round((window_s or 0) * self.sample_rate)
        self._mode = EvaluationMode()

    def embed_audio(self, clips: Sequence[NDArray[np.float32]]) -> Any:
        whole = [np.pad(clip, (0, max(0, self._window_frames - len(clip)))) for clip in clips]
        return self._call(self._encoder.embed_audio, whole)

    def embed_text(self, texts: Sequence[str]) -> Any:
        return self._call(self._encoder.embed_text, list(texts))

    def _call(self, method: Any, inputs: list[Any]) -> Any:
        return _without_torch(self._mode.call(method, inputs, _networks(self._encoder)))

    def restore(self) -> None:
        """Put the user's networks back in the mode that they had before the first call."""
        self._mode.restore()


def _without_torch(output: Any) -> Any:
    if isinstance(output, list | tuple):
        return [_without_torch(row) for row in output]
    return output.detach().cpu().double().numpy() if hasattr(output, "detach") else output


class Factory:
    """The function that `spec` names, as file.py:NAME or module:NAME. Its file is run at once.

    A missing file, module or function raises InputError. An error in the user's own code does not
    raise: it gives models that fail when they are loaded.
    """

    def __init__(self, spec: str) -> None:
        self._spec = spec
        self._function: Callable[..., Any] | None = None
        try:
            self._function, file = load_function(spec)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            self._fault = describe_with_location(error)
            return
        # Hashed by lines, as Git may convert line endings.
        self._code = digest([line.hex() for line in file.read_bytes().splitlines()]) if file else ""

    def check(self, argument: str | None) -> None:
        """Raise InputError if the function cannot be called with `argument`, or None for none."""
        if self._function is None:
            return
        try:
            # A decorator may supply arguments of its own, so go by the outermost function.
            inspect.signature(self._function, follow_wrapped=False).bind(*_arguments(argument))
        except TypeError as error:
            given = "no argument" if argument is None else f"the argument '{argument}'"
            raise InputError(
                f"{self._spec} cannot be called with {given}: {error}.\n"
                f"A factory gets nothing, or the text ARG if you give {self._spec}=ARG."
            ) from error
        except ValueError:  # compiled code may have no signature; calling it will tell
            pass

    def model(self, argument: str | None, stem_is_shared: bool = False) -> Model:
        """Call the function, with `argument` unless that is None, and return its encoder's model.

        `stem_is_shared` says that another checkpoint's argument has the same `argument_stem`.
        Raises InputError as `check` does, or if what it returns is no encoder.
        """
        self.check(argument)
        if self._function is None:
            return self._failed(argument, self._fault)
        name = default_name(self._spec, None)
        try:
            encoder = self._function(*_arguments(argument))
            if argument is None:
                return own_model(encoder, name, self._code)
            model = own_model(encoder, name, digest(self._code, argument))
            name = _checkpoint_name(encoder, name, argument, stem_is_shared)
            provenance = {"argument": shareable_name(argument, digest(argument))}
            return replace(model, name=name, provenance=provenance)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            return self._failed(argument, describe_with_location(error))

    def _failed(self, argument: str | None, cause: str) -> Model:
        error = UnavailableError(f"The factory failed with {cause}")
        return failing_model(default_name(self._spec, argument), error)


def default_name(spec: str, argument: str | None) -> str:
    """Return the name of a model from the factory `spec` whose encoder has no `name`."""
    target, _, function = spec.rpartition(":")
    name = f"{Path(target).stem if names_a_file(spec) else target}:{function}"
    return name if argument is None else f"{name}={shareable_name(argument, digest(argument))}"


def argument_stem(argument: str) -> str:
    """Return the last part of `argument`, taken as a path, without its suffix."""
    # A suffix starts with a letter, so that "0.5" is its own stem.
    return re.sub(r"\.[A-Za-z]\w*$", "", re.split(r"[/\\]", argument.rstrip("/\\"))[-1])


def _checkpoint_name(encoder: Any, default: str, argument: str, stem_is_shared: bool) -> str:
    """Return NAME=ARG, or NAME alone if the factory set a name that identifies the checkpoint."""
    own, sha256 = getattr(encoder, "name", None), digest(argument)
    name = shareable_name(str(own or default), sha256)
    stem = "" if stem_is_shared else argument_stem(argument)
    set_by_factory = own and own != getattr(type(encoder), "name", None)
    if set_by_factory and stem and stem in name and name not in RESERVED_NAMES:
        return name
    return f"{name}={shareable_name(argument, sha256)}"


def _arguments(argument: str | None) -> list[str]:
    return [] if argument is None else [argument]
