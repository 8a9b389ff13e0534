"""Which processor runs a model."""

from reproduce.errors import InputError
from reproduce.models.weights import INSTALL


def resolve_device(name: str) -> str:
    """`auto` prefers CUDA, then MPS. Any other name must be available."""
    if name == "cpu":
        return name
    try:
        import torch
    except ImportError as error:
        raise InputError(f"The device '{name}' needs torch. {INSTALL}") from error
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    chosen = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in available:
        raise InputError(
            f"The device '{name}' is not available here. Choose from: auto, {', '.join(available)}."
        )
    return chosen
