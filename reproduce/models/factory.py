"""`file.py:factory` and `module:factory`, each with or without `=ARG`: a user's function."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproduce.errors import InputError, UnavailableError, describe_with_location
from reproduce.io.files import digest
from reproduce.io.paths import shareable_name
from reproduce.io.user_code import load_function, names_a_file
from reproduce.models.base import Model, failing_model
from reproduce.models.own import RESERVED_NAMES, own_model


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
        # By lines, as Git may convert their ends.
        self._code = digest([line.hex() for line in file.read_bytes().splitlines()]) if file else ""

    def check(self, argument: str | None) -> None:
        """Raise InputError if the function cannot be called with `argument`, or None for none."""
        if self._function is None or _accepts(self._function, _arguments(argument)):
            return
        if argument is None and _accepts(self._function, [""]):
            raise InputError(f"{self._spec} needs an argument. Give it as {self._spec}=ARG.")
        if _accepts(self._function, []):
            raise InputError(
                f"{self._spec} takes no argument. Leave out '={argument}', or give the function "
                "one positional parameter."
            )
        raise InputError(
            f"{self._spec} needs more than a factory is given: nothing, or the text after '='.\n"
            "Give its other parameters defaults."
        )

    def model(self, argument: str | None, stem_is_shared: bool = False) -> Model:
        """Call the function, with `argument` unless that is None, and return its encoder's model.

        With `stem_is_shared`, the name holds the whole argument, whatever the encoder is called.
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
    own, sha256 = getattr(encoder, "name", None), digest(argument)
    name = shareable_name(str(own or default), sha256)
    stem = "" if stem_is_shared else argument_stem(argument)
    set_by_factory = own and own != getattr(type(encoder), "name", None)
    if set_by_factory and stem and stem in name and name not in RESERVED_NAMES:
        return name
    return f"{name}={shareable_name(argument, sha256)}"


def _arguments(argument: str | None) -> list[str]:
    return [] if argument is None else [argument]


def _accepts(function: Callable[..., Any], arguments: list[str]) -> bool:
    try:
        # A decorator may supply arguments of its own, so go by the outermost function.
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature; calling it will tell
        pass
    return True
