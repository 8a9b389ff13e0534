"""Do language-audio embeddings hear timbre as people do?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reproduce.terms import VERSION

if TYPE_CHECKING:
    from reproduce.metrics.pairing import pairing_accuracy
    from reproduce.models.base import Encoder
    from reproduce.run.api import evaluate, evaluate_suite, load_tuned

__all__ = ["Encoder", "evaluate", "evaluate_suite", "load_tuned", "pairing_accuracy"]
__version__ = VERSION


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help is instant.
    if name not in __all__:
        raise AttributeError(f"module 'reproduce' has no attribute '{name}'")
    module = "metrics.pairing" if name == "pairing_accuracy" else "run.api"
    return getattr(import_module(f"reproduce.{module}"), name)
