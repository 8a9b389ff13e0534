"""Run a user's torch networks in evaluation mode, and leave them as they were.

In training mode, dropout would add noise and batch norm would learn from our clips.
"""

import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any
from weakref import WeakKeyDictionary


def torch_modules(candidates: Sequence[object]) -> list[Any]:
    """Return those of `candidates` that are torch modules, without importing torch."""
    torch = sys.modules.get("torch")
    return [each for each in candidates if torch and isinstance(each, torch.nn.Module)]


class EvaluationMode:
    """Switches `networks`, and any other module that runs within `call`, until `restore`.

    They are switched once and not for each call, since a layer that merges weights in `eval()`
    rounds them every time.
    """

    def __init__(self, networks: Sequence[Any]) -> None:
        self._networks = networks
        self._was_training: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()

    def call(self, method: Callable[[Any], Any], inputs: Any) -> Any:
        """Return `method(inputs)`, computed without gradients. Other threads are left alone."""
        if not (torch := sys.modules.get("torch")):
            return method(inputs)
        thread, our_frame = threading.get_ident(), sys._getframe()

        def before_forward(module: Any, arguments: object) -> None:
            if threading.get_ident() != thread or not module.training:
                return
            # A method such as `network.encode` runs no hook, so look for its `self` on the stack.
            frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
            callers = [frame.f_locals.get("self") for frame in frames[: frames.index(our_frame)]]
            self._switch([*torch_modules(callers[::-1]), module])

        self._switch(self._networks)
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
                    module.train(training)
        self._was_training.clear()

    def _switch(self, networks: Sequence[Any]) -> None:
        for network in networks:
            if network.training or network not in self._was_training:
                for module in network.modules():
                    self._was_training.setdefault(module, module.training)
                network.eval()
