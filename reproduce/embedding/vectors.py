"""Checks and arithmetic on what an encoder returns."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from reproduce.embedding.cache import Vector
from reproduce.errors import UnavailableError

# Between two unit vectors of one input. Rounding to bfloat16 moves one by about 0.002.
REPEAT_TOLERANCE = 0.01


def checked(output: ArrayLike, count: int, method: str) -> Vector:
    """Return a copy of what the encoder's `method` gave for `count` inputs: (count, dimensions).

    Raises UnavailableError on another shape, a value that is not finite, or a zero vector.
    """
    # A copy, since the encoder may refill its array in the next call.
    vectors = np.asarray(output, dtype=np.float64).copy()
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise UnavailableError(
            f"{method} returned the wrong shape, {vectors.shape}, for {count} input(s). "
            f"It must return ({count}, dimensions)."
        )
    if not np.isfinite(vectors).all():
        raise UnavailableError(f"{method} returned NaN or infinite values. Check the weights.")
    if not vectors.any(axis=1).all():
        remedy = " If it lacks some words, give it covers(word)." if method == "embed_text" else ""
        raise UnavailableError(f"{method} returned a zero vector, which has no cosine.{remedy}")
    return vectors


def require_repeatable(embed: Callable[[], Vector], method: str) -> None:
    """Raise UnavailableError unless `embed`, which calls `method`, repeats its unit vector."""
    embed()  # the first call may load a network, which is then put in evaluation mode
    if (moved := np.linalg.norm(embed() - embed())) > REPEAT_TOLERANCE:
        raise UnavailableError(
            f"It is not repeatable: {method} gave two vectors for one input, {moved:.2g} apart.\n"
            "Turn off its dropout and random crops, or seed them in each call."
        )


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
    # In a matrix product, a result's last bits would depend on its place in the matrix.
    return np.asarray((texts * audio).sum(axis=1))
