"""Embeddings on disk, one file for each, so that a killed run loses at most one."""

from pathlib import Path

import numpy as np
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

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.npz"
