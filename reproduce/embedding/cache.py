"""Embeddings on disk, one file for each, so that a killed run loses at most one batch.

A user's fingerprint can stay the same while the encoder changes, say in a module that it imports.
So each entry has a stamp, which is shared by all that one state of the encoder computed. A run
computes the first entry of each stamp again, and trusts the others only if that one agrees.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from reproduce.io.files import atomic_path, digest

Vector = NDArray[np.float64]
# Between unit vectors. Float32 rounding gives about 1e-6, and a typical effect about 1e-2.
TOLERANCE = 1e-4


class CacheEntry(NamedTuple):
    """What is stored under one key."""

    vector: Vector  # (dimensions,) for a clip, (texts, dimensions) for a batch of texts
    stamp: str  # shared by entries from one state of an encoder


class EmbeddingCache:
    """The embeddings in `folder`, which several runs may share."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> CacheEntry | None:
        """Return the entry stored under `key`, or None if it is absent or damaged."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as entry:
                return CacheEntry(
                    np.asarray(entry["vector"], np.float64), str(entry.get("stamp", ""))
                )
        except Exception:  # the archive has a checksum, and a damaged one can fail in any way
            return None

    def put(self, key: str, entry: CacheEntry) -> None:
        """Store `entry` under `key`, whole or not at all."""
        with atomic_path(self._path(key)) as scratch:
            np.savez(scratch, vector=entry.vector, stamp=entry.stamp)

    @contextmanager
    def claim(self, key: str, wait_s: float) -> Iterator[bool]:
        """Lock `key` for this process, and yield True; or yield False after `wait_s` seconds.

        The lock ends if the process is killed. It only saves work: if two processes compute one
        entry, each writes it whole.
        """
        path = self._path(key).with_suffix(".lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path)
        try:
            lock.acquire(timeout=wait_s)
        except Timeout:
            yield False
        except (OSError, NotImplementedError):  # another user's file, or a disk without locks
            yield True
        else:
            try:
                yield True
            finally:
                lock.release()
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.npz"


class ValidatedCache:
    """One model's cached audio or text vectors in one run. With `recheck`, stamps are checked."""

    def __init__(self, cache: EmbeddingCache, recheck: bool) -> None:
        self._cache, self._recheck = cache, recheck
        self._trusted: dict[str, bool] = {}  # by stamp
        self._reused: dict[str, int] = {}  # the number of vectors, by key
        self._computed: dict[str, int] = {}

    @property
    def counts(self) -> tuple[int, int]:
        """How many distinct vectors came from the cache, and how many were used in all."""
        reused = sum(n for key, n in self._reused.items() if key not in self._computed)
        return reused, reused + sum(self._computed.values())

    @property
    def found_stale(self) -> bool:
        """Whether the encoder now computes something other than what was cached."""
        return not all(self._trusted.values())

    def get(self, key: str, compute: Callable[[], Vector]) -> Vector | None:
        """Return the vector for `key`, or None if it must be computed. `compute` checks one."""
        entry = self._cache.get(key)
        if entry is None:
            return None
        if self._recheck and entry.stamp not in self._trusted:
            self._trusted[entry.stamp] = _agree(compute(), entry.vector)
        if not self._trusted.get(entry.stamp, True):
            return None
        self._reused[key] = len(np.atleast_2d(entry.vector))
        return entry.vector

    def put(self, key: str, vector: Vector) -> Vector:
        """Store a vector that was just computed, and return it."""
        stamp = next((stamp for stamp, trusted in self._trusted.items() if trusted), None)
        if stamp is None:
            stamp = digest(key, vector.tolist())[:16] if self._recheck else ""
            self._trusted[stamp] = True
        self._cache.put(key, CacheEntry(vector, stamp))
        self._computed[key] = len(np.atleast_2d(vector))
        return vector


def _agree(first: Vector, second: Vector) -> bool:
    if first.shape != second.shape:
        return False
    return bool(np.linalg.norm(first - second, axis=-1).max() <= TOLERANCE)
