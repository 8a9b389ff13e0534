"""Embeddings on disk, one file for each, so that a killed run loses at most one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from reproduce.files import atomic_path

Vector = NDArray[np.float64]


class EmbeddingCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Vector | None:
        try:
            with self._path(key).open("rb") as file, np.load(file) as entry:
                return np.asarray(entry["vector"], dtype=np.float64)
        except Exception:
            # Absent or damaged (the archive has a checksum): either way it is computed again.
            return None

    def put(self, key: str, vector: Vector) -> None:
        with atomic_path(self._path(key)) as scratch:
            np.savez(scratch, vector=vector)

    @contextmanager
    def claim(self, key: str, wait_s: float) -> Iterator[bool]:
        """Whether no other run is computing `key`. A killed run's claim ends with it.

        A claim only saves work: if two runs compute one entry, each writes it whole.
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
