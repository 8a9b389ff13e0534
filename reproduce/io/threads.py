"""Run work on several cores. NumPy, SciPy and the codecs release the GIL, so threads suffice."""

import os
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from threading import Lock
from typing import TypeVar

import numpy as np

from reproduce.errors import InputError

MAX_WORKERS = 8  # each holds tens of megabytes, and more would wait for the GIL
K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
R = TypeVar("R")


def worker_count() -> int:
    """Return REPRODUCE_WORKERS if it is set, or else the usable cores, up to MAX_WORKERS."""
    if chosen := os.environ.get("REPRODUCE_WORKERS", "").strip():
        if not chosen.isdecimal() or int(chosen) < 1:
            raise InputError(f"REPRODUCE_WORKERS must be a whole number from 1, not '{chosen}'.")
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS)


def prefetch_map(
    work: Callable[[T], R],
    items: Iterable[T],
    spare: int = 0,
    size: Callable[[T], float] = lambda item: 1,
) -> Generator[tuple[T, R], None, None]:
    """Yield each of `items` with `work(item)`, in order, while threads work on the next ones.

    To bound memory, the `size`s of the pending items add up to at most two for each thread, plus
    `spare`. `items` is read on the caller's thread. Close the iterator to stop the work.
    """
    _reuse_freed_memory()
    workers = worker_count()
    pool, queue = ThreadPoolExecutor(workers), deque[tuple[T, Callable[[], R]]]()

    def oldest() -> tuple[T, R]:
        item, result = queue.popleft()
        return item, result()

    try:
        for item in items:
            while queue and size(item) + sum(size(each) for each, _ in queue) > 2 * workers + spare:
                yield oldest()
            try:
                queue.append((item, pool.submit(work, item).result))
            except RuntimeError:  # Python starts no thread once its main thread has ended
                queue.append((item, partial(work, item)))
        while queue:
            yield oldest()
    finally:
        pool.shutdown(cancel_futures=True)


def _reuse_freed_memory() -> None:
    # Freeing one large block makes glibc keep smaller ones for reuse. Otherwise each clip's arrays
    # would be new pages from the system, which triples the page faults of a suite run.
    np.empty(30 * 2**20, np.uint8)


def locked_lru_cache(function: Callable[[K], R], size: int) -> Callable[[K], R]:
    """Return `function` with its last `size` results cached.

    Unlike with `lru_cache`, a thread waits for a result that another thread is computing.
    """

    @lru_cache(size)
    def slot(key: K) -> tuple[Lock, list[R]]:
        return Lock(), []

    def call(key: K) -> R:
        lock, result = slot(key)
        with lock:
            if not result:
                result.append(function(key))
        return result[0]

    return call
