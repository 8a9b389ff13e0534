"""What every adapter needs around a forward pass."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, ParamSpec

import torch

P = ParamSpec("P")
# Relative to the vector's length. Rounding gives about 1e-6, and a typical delta is 1e-2.
FAST_PATH_TOLERANCE = 1e-4


@contextmanager
def exact_inference() -> Iterator[None]:
    """No gradients, and full float32: TF32 would blur differences of 0.01."""
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with (
            torch.no_grad(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            yield
    finally:
        torch.set_float32_matmul_precision(precision)


class FastPath(Generic[P]):
    """Calls `fast` only if it agrees with the library's own `reference` on the first input."""

    def __init__(
        self, fast: Callable[P, torch.Tensor], reference: Callable[P, torch.Tensor]
    ) -> None:
        self._fast, self._reference = fast, reference
        self.agrees: bool | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> torch.Tensor:
        if self.agrees is not None:
            return (self._fast if self.agrees else self._reference)(*args, **kwargs)
        expected = self._reference(*args, **kwargs)
        try:
            found = self._fast(*args, **kwargs)
            error = (found - expected).norm() / expected.norm()
            self.agrees = found.shape == expected.shape and bool(error <= FAST_PATH_TOLERANCE)
        except Exception:  # the real network may differ from the one that we know
            self.agrees = False
        if self.agrees:
            return found
        logging.getLogger(__name__).warning("A fast path failed its check; using the library's.")
        return expected
