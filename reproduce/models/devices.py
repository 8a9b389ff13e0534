"""Which processor runs a model."""

from reproduce.errors import InputError
from reproduce.models.weights import INSTALL


def resolve_device(name: str) -> str:
    """`auto` is CUDA or else the CPU, since OpenFLAM's own code avoids MPS."""
    if name == "cpu":
        return name
    try:
        import torch
    except ImportError as error:
        raise InputError(
            f"The device '{name}' needs torch, which `auto` does not. {INSTALL}"
        ) from error
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = [*filter(_computes, gpus), "cpu"]
    available += ["mps"] if torch.backends.mps.is_available() else []
    chosen = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in available:
        raise InputError(
            f"The device '{name}' is not available here. Choose from: auto, {', '.join(available)}."
        )
    return chosen


def _computes(device: str) -> bool:
    """A GPU is counted even where the driver, or this build of torch, cannot run it."""
    import torch

    try:
        return bool(torch.ones(1, device=device).add(1).item() == 2)
    except Exception:
        return False
