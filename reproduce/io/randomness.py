"""Seeds for an encoder that draws random numbers."""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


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
