"""Prepared clips in memory, so that the next checkpoint or epoch need not render them again."""

from collections.abc import Callable, Hashable
from threading import Lock

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 400 * 10**6
Samples = NDArray[np.float32]


class KeptClips:
    """Holds up to MAX_BYTES of samples, for any thread.

    Every model goes through the clips in one order, so dropping the oldest would drop each just
    before its turn. A model's first clips stay instead, and push out only what it has not used.
    """

    def __init__(self) -> None:
        self._used: dict[Hashable, Samples] = {}  # by the present model
        self._earlier: dict[Hashable, Samples] = {}
        self._bytes, self._lock = 0, Lock()

    def next_model(self, keep: bool) -> None:
        """Begin a model's turn. Unless it is to `keep` clips, their memory is freed for it."""
        with self._lock:
            self._earlier = (self._earlier | self._used) if keep else {}
            self._used = {}
            self._bytes = sum(samples.nbytes for samples in self._earlier.values())

    def get(self, key: Hashable, prepare: Callable[[], Samples]) -> Samples:
        """Return what is kept under `key`, or else `prepare()`. Do not write into it."""
        with self._lock:
            if key in self._earlier:
                self._used[key] = self._earlier.pop(key)
            samples = self._used.get(key)
        if samples is None:
            samples = prepare()
            self._put(key, samples)
        return samples

    def _put(self, key: Hashable, samples: Samples) -> None:
        with self._lock:
            while self._earlier and self._bytes + samples.nbytes > MAX_BYTES:
                self._bytes -= self._earlier.popitem()[1].nbytes
            if self._bytes + samples.nbytes <= MAX_BYTES:
                self._used[key] = samples
                self._bytes += samples.nbytes


KEPT = KeptClips()
