"""What a model is: an encoder, and what is known of it without loading it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Encoder(Protocol):
    """All that a model needs."""

    sample_rate: int

    def embed_audio(self, clips: Sequence[NDArray[np.float32]]) -> ArrayLike:
        """Mono clips at `sample_rate` to (clips, dimensions)."""

    def embed_text(self, texts: Sequence[str]) -> ArrayLike:
        """Texts to (texts, dimensions)."""


@dataclass(frozen=True)
class Model:
    """Enough to look embeddings up, so that a warm run never calls `load`."""

    name: str
    load: Callable[[], Encoder]
    fingerprint: str | None  # changes whenever an embedding could; None turns the cache off
    weights: str = ""  # a checkpoint's SHA-256, where there is one
    window_s: float | None = None  # None: the encoder takes a clip of any length
    crops_at_random: bool = False  # under `paper`, which makes the seed matter
    text_depends_on_batch: bool = False
    covers: Callable[[str], bool] = lambda word: True
    provenance: dict[str, str] = field(default_factory=dict)
