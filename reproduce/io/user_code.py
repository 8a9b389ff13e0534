"""Load a user's code, and run it without disturbing their random state or their networks.

Torch is never imported here. It is used only if the user's code has imported it.
"""

import inspect
import os
import pickle
import random
import re
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from reproduce.errors import InputError
from reproduce.io.files import digest, typed_path

_FILE_FUNCTION = re.compile(r"(?<=\.py):\w+(?==|\Z)")
_MODULE_FUNCTION = re.compile(r"[\w.-]+:\w+(?==)")


def load_function(spec: str) -> tuple[Callable[..., Any], Path | None]:
    """Return the function of `file.py:function` or `module:function`, and its file if it has one.

    This runs the file or imports the module. Raises InputError if that or the function is missing.
    An error in the user's own code is passed on.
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
    # Not imported, since that would leave bytecode beside the file, and could miss an edit.
    module = ModuleType(f"_factory_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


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


def _import_from(folder: Path) -> None:
    """Let the user's code import the modules in `folder`, as they are now."""
    sys.path[:] = [os.fspath(folder), *(each for each in sys.path if each != os.fspath(folder))]
    latest = _Imports.latest
    if latest and latest.folder == folder and not latest.are_edited():
        return
    # Otherwise Python would reuse the unedited module, or another folder's of the same name.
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


class EvaluationMode:
    """Keeps a user's torch modules in evaluation mode, from their first `call` until `restore`.

    In training mode, dropout would add noise and batch norm would learn from our clips. Modules
    are not switched back between calls, as a layer that merges weights in `eval()` would round
    them every time.
    """

    def __init__(self) -> None:
        self._was_training: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()

    def call(self, method: Callable[[Any], Any], inputs: Any, networks: Sequence[Any]) -> Any:
        """Return `method(inputs)`, computed without gradients.

        It switches `networks`, the modules that `method` names, and any that run on this thread.
        """
        if not (torch := sys.modules.get("torch")):
            return method(inputs)
        thread, our_frame = threading.get_ident(), sys._getframe()

        def before_forward(module: Any, arguments: object) -> None:
            if threading.get_ident() != thread:
                return
            if module in self._was_training and not module.training:
                return
            # A parent's method such as `encode` runs no hook, so look for the parent on the stack.
            frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
            for frame in reversed(frames[: frames.index(our_frame)]):
                self._switch(frame.f_locals.values())

        self._switch(networks)
        with suppress(TypeError, ValueError):  # `method` is not a plain function
            named = inspect.getclosurevars(method)
            self._switch([*named.nonlocals.values(), *named.globals.values()])
        with ExitStack() as stack:
            stack.enter_context(torch.no_grad())
            # Autocast caches the weights that it casts; ours would block the user's gradients.
            torch.clear_autocast_cache()
            stack.callback(torch.clear_autocast_cache)
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                # Compiled code would be compiled again for our hook, in every call.
                stack.enter_context(torch.compiler.set_stance("force_eager"))
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", ".*when there are global hooks")
            stack.enter_context(
                torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
            )
            return method(inputs)

    def restore(self) -> None:
        """Put each module back in its earlier mode, through its own `train`."""
        for network in list(self._was_training):
            for module in network.modules():  # parents first, as `train` also sets their children
                training = self._was_training.get(module, module.training)
                if module.training != training:
                    _set_mode(module, training)
        self._was_training.clear()

    def _switch(self, candidates: Iterable[object]) -> None:
        for network in torch_modules(list(candidates)):
            if network.training or network not in self._was_training:
                for module in network.modules():
                    self._was_training.setdefault(module, module.training)
                _set_mode(network, False)


def torch_modules(candidates: Sequence[object]) -> list[Any]:
    """Return those of `candidates` that are torch modules, without importing torch."""
    torch = sys.modules.get("torch")
    return [each for each in candidates if torch and isinstance(each, torch.nn.Module)]


@contextmanager
def without_autocast() -> Iterator[None]:
    """Turn off any autocast of the caller's. Torch must have been imported."""
    autocast = sys.modules["torch"].autocast
    with autocast("cpu", enabled=False), autocast("cuda", enabled=False):
        yield


def _set_mode(module: Any, training: bool) -> None:
    # Autocast would round the weights that a layer merges. An exported network has only one mode.
    with without_autocast(), suppress(NotImplementedError):
        module.train(training)
