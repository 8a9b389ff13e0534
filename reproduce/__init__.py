"""Do language-audio embeddings hear timbre as people do?"""

from typing import TYPE_CHECKING, Any

from reproduce.terms import VERSION

if TYPE_CHECKING:
    from reproduce.models.base import Encoder
    from reproduce.run.api import evaluate, evaluate_suite, load_tuned

__all__ = ["Encoder", "evaluate", "evaluate_suite", "load_tuned"]
__version__ = VERSION


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help is instant.
    if name in __all__:
        from reproduce.run import api

        return getattr(api, name)
    raise AttributeError(f"module 'reproduce' has no attribute '{name}'")
