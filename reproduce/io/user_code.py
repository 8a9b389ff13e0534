"""Load a user's function, named as `file.py:function` or `module:function`, and seed it."""

import os
import pickle
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from reproduce.errors import InputError
from reproduce.io.files import digest, typed_path

_FILE_FUNCTION = re.compile(r"(?<=\.py):\w+(?==|\Z)")
_MODULE_FUNCTION = re.compile(r"[\w.-]+:\w+(?==)")


class _Imports:
    """The modules that a user's code has imported from its own `folder`, from now on."""

    latest: "_Imports | None" = None

    def __init__(self, folder: Path) -> None:
        self.folder, self._since_ns, self._before = folder, time.time_ns(), set(sys.modules)

    def files(self) -> dict[str, Path]:
        """Return each module's file, by the module's name."""
        found = {}
        for name, module in list(sys.modules.items()):
            top = name.partition(".")[0]
            file = top not in self._before and getattr(module, "__dict__", {}).get("__file__")
            homes = (self.folder / top, self.folder / f"{top}.py")
            if file and any(map(Path(file).is_relative_to, homes)):
                found[name] = Path(file)
        return found

    def are_edited(self) -> bool:
        """Return whether any of the files has changed or gone since it could have been imported."""
        files = self.files().values()
        return any(not file.exists() or file.stat().st_mtime_ns > self._since_ns for file in files)


def load_function(spec: str) -> tuple[Callable[..., Any], Path | None]:
    """Run the file or module of `spec`, and return its function, and its file if it has one.

    Raises InputError if the file, module or function is missing. An error in the user's own code
    is passed on.
    """
    target, _, name = spec.rpartition(":")
    module = _run_file(target) if names_a_file(spec) else _import(target)
    if not callable(function := getattr(module, name, None)):
        raise InputError(f"{target} has no function '{name}'. Check the name after ':'.")
    file = getattr(module, "__file__", None)
    return function, Path(file) if file else None


def names_a_file(spec: str) -> bool:
    """Return whether `spec` has the form `file.py:function`."""
    return spec.rpartition(":")[0].endswith(".py")


def split_argument(spec: str, folder: Path = Path()) -> tuple[str, str | None]:
    """Split `file.py:function=ARG` or `module:function=ARG` into the function's spec and ARG.

    ARG is None if there is none. Both a path and ARG may hold ":" and "=", so where `spec` can be
    read in two ways, a file that exists wins. A relative one is looked for in `folder`.

    >>> split_argument("lr=3/mine.py:load=C:/epoch=3.ckpt")
    ('lr=3/mine.py:load', 'C:/epoch=3.ckpt')
    """
    files = list(_FILE_FUNCTION.finditer(spec))
    # Unlike pathlib, os.path does not raise on text that is too long to be a path.
    real = [m for m in files if os.path.isfile(folder / typed_path(spec[: m.start()]))]  # noqa: PTH113
    found = next(filter(None, [*real, _MODULE_FUNCTION.match(spec), *files]), None)
    if not found or found.end() == len(spec):
        return spec, None
    return spec[: found.end()], spec[found.end() + 1 :]


def _import(name: str) -> ModuleType:
    _import_from(Path.cwd())
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module '{name}'. Check the name.") from error
        raise


def _run_file(typed: str) -> ModuleType:
    path = typed_path(typed).resolve()
    if not path.is_file():
        raise InputError(f"There is no file at '{typed}'. Check the path.")
    _import_from(path.parent)
    # From the source, so that no bytecode is left beside it or taken for the edited file.
    module = ModuleType(f"_factory_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _import_from(folder: Path) -> None:
    """Let the user's code import the modules in `folder`, as they are now."""
    sys.path[:] = [os.fspath(folder), *(each for each in sys.path if each != os.fspath(folder))]
    latest = _Imports.latest
    if latest and latest.folder == folder and not latest.are_edited():
        return
    # Or Python would serve the old module, or another folder's module of the same name.
    for name in latest.files() if latest else ():
        del sys.modules[name]
    _Imports.latest = _Imports(folder)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch (if imported) within the block.

    Their states are restored afterwards, so that a caller's training is not disturbed.
    """
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            restore.enter_context(torch.random.fork_rng(devices=gpus))
            torch.default_generator.manual_seed(seed)
            if torch.backends.mps.is_available():
                restore.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield


def random_state() -> object:
    """Return a value that changes whenever a number is drawn from a generator that we seed."""
    torch = sys.modules.get("torch")
    of_torch = torch and torch.get_rng_state().numpy().tobytes()
    return random.getstate(), pickle.dumps(np.random.get_state()), of_torch
