"""Checks and arithmetic on what an encoder returns."""

import numpy as np
from numpy.typing import ArrayLike

from reproduce.embedding.cache import Vector
from reproduce.errors import UnavailableError


def checked(output: ArrayLike, count: int, method: str) -> Vector:
    """Return what the encoder's `method` gave for `count` inputs, as (count, dimensions) floats.

    Raises UnavailableError on another shape, a value that is not finite, or a zero vector.
    """
    vectors = np.asarray(output, dtype=np.float64)
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise UnavailableError(
            f"{method} returned the wrong shape, {vectors.shape}, for {count} input(s). "
            f"It must return ({count}, dimensions)."
        )
    if not np.isfinite(vectors).all():
        raise UnavailableError(f"{method} returned NaN or infinite values. Check the weights.")
    if not vectors.any(axis=1).all():
        remedy = " If it lacks some words, give it covers(word)." * (method == "embed_text")
        raise UnavailableError(f"{method} returned a zero vector, which has no cosine.{remedy}")
    return vectors


def unit(vectors: Vector) -> Vector:
    """Return `vectors`, of shape (..., dimensions), each scaled to length 1."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def is_collapsed(vectors: Vector) -> bool:
    """Return whether two or more unit `vectors`, one in each row, are all one, up to rounding."""
    return len(vectors) > 1 and np.linalg.norm(vectors - vectors[0], axis=1).max() < 1e-5


def cosines(audio: Vector, texts: Vector) -> Vector:
    """Return (texts,): the cosine of one unit vector `audio` with each unit row of `texts`."""
    if len(audio) != texts.shape[1]:
        raise UnavailableError(
            f"Audio vectors have {len(audio)} dimensions and text vectors {texts.shape[1]}. "
            "They must share one space."
        )
    # A matrix product would round by position in the batch.
    return np.asarray((texts * audio).sum(axis=1))


def cosine(audio: Vector, text: Vector) -> float:
    """Return the cosine of two unit vectors, rounded exactly as `cosines` rounds it."""
    return float(cosines(audio, text[None])[0])
