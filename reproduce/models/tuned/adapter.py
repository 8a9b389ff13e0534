"""The text adapter: a linear map from what a text means to a direction among audio vectors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
MAX_ALPHA = 2.0  # so that a model's own text vector keeps a third of the weight


@dataclass(frozen=True)
class TextAdapter:
    """Moves a model's text vectors. Audio vectors never pass through it."""

    mean: Floats  # (features,), of the training words
    down: Floats  # (features, rank)
    up: Floats  # (rank, dimensions)
    alpha: float  # the weight of a full shift, against 1 for the model's own vector

    def shifts(self, features: Floats) -> Floats:
        """Return (texts, dimensions) directions, of length 1 at most, for (texts, features).

        A text whose features are all zero has none.
        """
        found = (features - self.mean) @ self.down @ self.up * features.any(axis=1, keepdims=True)
        return np.asarray(found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1))

    def apply(self, own: Floats, features: Floats) -> Floats:
        """Return the tuned vectors of texts with these `features`, and the unit vectors `own`."""
        return blend(own, self.shifts(features), self.alpha)


def blend(own: Floats, shifts: Floats, alpha: float) -> Floats:
    """Return the rows of `own + alpha * shifts` at unit length. A row of zeros stays so."""
    total = own + alpha * shifts
    length = np.linalg.norm(total, axis=1, keepdims=True)
    return np.asarray(total / np.where(length > 0, length, 1))
