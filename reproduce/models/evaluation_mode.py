"""Run a user's torch networks in evaluation mode, and leave them as they were.

In training mode, dropout would add noise and batch norm would learn from our clips.
"""

import inspect
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary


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


class EvaluationMode:
    """Switches every torch module that `call` meets, until `restore`.

    They are switched once and not for each call, since a layer that merges weights in `eval()`
    rounds them every time.
    """

    def __init__(self) -> None:
        self._was_training: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()

    def call(self, method: Callable[[Any], Any], inputs: Any, networks: Sequence[Any]) -> Any:
        """Return `method(inputs)`, computed without gradients.

        It meets `networks`, the modules that `method` names, and those that run on this thread.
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
        with suppress(TypeError, ValueError):  # it is no plain function
            named = inspect.getclosurevars(method)
            self._switch([*named.nonlocals.values(), *named.globals.values()])
        with ExitStack() as stack:
            stack.enter_context(torch.no_grad())
            # Autocast keeps the weights that it casts, and those from no_grad pass no gradient.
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


def _set_mode(module: Any, training: bool) -> None:
    # Autocast would round the weights that a layer merges. An exported network has only one mode.
    with without_autocast(), suppress(NotImplementedError):
        module.train(training)
