"""Embeddings on disk, one file for each, so that a killed run loses at most one batch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from reproduce.io.files import atomic_path

Vector = NDArray[np.float64]


class CacheEntry(NamedTuple):
    """What is stored under one key."""

    vector: Vector  # (dimensions,) for a clip, (texts, dimensions) for a batch of texts
    stamp: str  # shared by entries from one state of an encoder; see recall.py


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
        """Yield True once no other run is computing `key`, or False after `wait_s` seconds.

        A killed run's claim ends with it. A claim only saves work: if two runs compute one entry,
        each writes it whole.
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
