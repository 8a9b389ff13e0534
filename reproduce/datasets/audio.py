"""Audio files and their decoded samples."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Audio:
    samples: NDArray[np.float32]  # (channels, frames)
    sample_rate: int


@dataclass(frozen=True)
class AudioFile:
    name: str
    path: Path
    sha256: str
    start_s: float = 0.0
