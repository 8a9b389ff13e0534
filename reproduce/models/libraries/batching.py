"""How an adapter runs a batch: in one pass on a GPU, and a clip to each worker on the CPU."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from reproduce.io.randomness import seeded
from reproduce.io.threads import MAX_WORKERS, worker_count
from reproduce.models.libraries.runtime import Array, exact_inference, to_array

T = TypeVar("T")


class BatchedEncoder:
    """The base of an adapter that runs on the torch device `device` and has a `batch_size`."""

    takes_unequal_lengths = True  # so a batch need not end where the length changes
    clips_per_pass = 16  # on a GPU
    most_workers = MAX_WORKERS  # each holds a clip's activations, so this bounds the memory

    def __init__(self, device: str) -> None:
        self._device = device
        self.stacks = device != "cpu"

    @property
    def batch_size(self) -> int:
        """Return the number of clips that keeps the device busy."""
        return self.clips_per_pass if self.stacks else self._workers()[0]

    def _workers(self) -> tuple[int, int]:
        """Return how many workers to run, and the threads of each: one, until cores outnumber."""
        cores = int(torch.get_num_threads())  # which follows OMP_NUM_THREADS
        threads = math.ceil(cores / min(worker_count(), self.most_workers))
        return cores // threads, threads

    def _embed_batch(
        self,
        forward: Callable[[list[T]], torch.Tensor],
        prepare: Callable[..., T],
        *columns: Sequence[Any],
    ) -> Array:
        """Return `forward(list(map(prepare, *columns)))`. Both must be safe to run on threads."""
        rows = list(zip(*columns, strict=True))

        def embed_one(*row: Any) -> Array:
            return to_array(forward([prepare(*row)]))

        # Seeded, since some networks draw numbers that only their training uses.
        with exact_inference(), seeded(0):
            if self.stacks:
                return to_array(forward(_on_workers(prepare, rows, *self._workers())))
            return np.concatenate(_on_workers(embed_one, rows, *self._workers()))


def _on_workers(
    function: Callable[..., T], rows: list[tuple[Any, ...]], workers: int, threads: int
) -> list[T]:
    """Return `function(*row)` for each row. An error or Ctrl-C ends the workers at once."""
    stop = threading.Event()

    def work(row: tuple[Any, ...]) -> T:
        torch.set_num_threads(threads)  # this setting and the two modes belong to a thread
        with torch.no_grad(), _Until(stop):
            return function(*row)

    # A lone clip gets no more threads than the others, as their number can change its last bits.
    with torch_threads(threads):
        if min(workers, len(rows)) <= 1:
            return [function(*row) for row in rows]
        with ThreadPoolExecutor(workers) as pool:
            try:
                return list(pool.map(work, rows))
            finally:
                stop.set()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give each of torch's operations `count` threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class _Until(TorchFunctionMode):  # type: ignore[misc]
    """Interrupts its thread at the first torch call after `stop` is set."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__()
        self._stop = stop

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self._stop.is_set():
            raise KeyboardInterrupt
        return func(*args, **(kwargs or {}))
