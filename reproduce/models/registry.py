"""From a model's name to the model."""

from collections.abc import Callable

from reproduce.errors import InputError
from reproduce.models import acoustic
from reproduce.models.base import Model


def _acoustic() -> Model:
    return Model(
        name="acoustic",
        load=acoustic.AcousticEncoder,
        fingerprint=acoustic.AcousticEncoder().fingerprint,
        covers=acoustic.covers,
    )


MODELS: dict[str, Callable[[], Model]] = {"acoustic": _acoustic}


def find_model(spec: str) -> Model:
    if spec not in MODELS:
        raise InputError(f"Unknown model '{spec}'. Choose from: {', '.join(MODELS)}.")
    return MODELS[spec]()
