"""Choosing the device that runs a model, and explaining why a GPU cannot be used."""

import shutil
import sys
import warnings
from pathlib import Path

from reproduce.errors import InputError, first_line
from reproduce.models.weights import INSTALL

# NVIDIA's and AMD's drivers make these on Linux. torch calls the cards of both cuda:N.
DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/kfd"))


def resolve_device(name: str) -> str:
    """Return torch's name for the device `name`: auto, cpu, cuda, cuda:N or mps.

    `auto` is the first CUDA device that computes, or else the CPU, since OpenFLAM's own code
    avoids MPS. Any other device is probed alone, and raises InputError if it cannot be used.
    """
    return _choose(name)[0]


def check_device(name: str) -> None:
    """Raise InputError now if the device `name` is unusable. "auto" is always usable."""
    if name != "auto":
        resolve_device(name)


def describe_device(name: str) -> str:
    """Return a line for the plan: what `name` resolves to, and why any GPU was passed over.

    For example "cpu" or "cuda:0 (NVIDIA H100)". It raises as `resolve_device` does.
    """
    if name == "auto" and "torch" not in sys.modules and not _has_gpu_driver():
        return "cpu"  # a fully cached run need not spend seconds on importing torch
    device, remarks = _choose(name)
    if device.startswith("cuda"):
        remarks.insert(0, sys.modules["torch"].cuda.get_device_name(device))
    return f"{device} ({'; '.join(remarks)})" if remarks else device


def _choose(name: str) -> tuple[str, list[str]]:
    """Return the device, and a remark on each GPU that `auto` tried before it."""
    if name == "cpu":
        return name, []
    try:
        import torch
    except ImportError as error:
        if name == "auto":
            return "cpu", []
        message = f"The device '{name}' needs torch, which `auto` does not. {INSTALL}"
        raise InputError(message) from error
    # torch warns of every card, and we name the one at fault.
    with warnings.catch_warnings(action="ignore"):
        # With a driver but no device counted, list cuda:0 anyway: trying it reveals what is wrong.
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count() or _has_gpu_driver())]
        if name == "auto":
            return _first_that_computes(gpus)
        device = "cuda:0" if name == "cuda" else name
        if device == "mps":
            fault = None if torch.backends.mps.is_available() else "torch finds no Apple GPU"
        elif device in gpus:
            fault = _fault(device)
        else:
            fault = f"torch finds {', '.join(gpus) or 'no CUDA device'}"
    if fault:
        raise InputError(
            f"The device '{name}' is not available here: {fault}.\n"
            "Give --device auto or cpu, or see docs/models.md."
        )
    return device, []


def _first_that_computes(gpus: list[str]) -> tuple[str, list[str]]:
    remarks: list[str] = []
    for device in gpus:
        if not (fault := _fault(device)):
            return device, remarks
        remarks.append(f"{device} was passed over: {fault}; see docs/models.md")
    return "cpu", remarks


def _has_gpu_driver() -> bool:
    """Return whether a GPU's driver is installed. On Windows, nvidia-smi is the sign of one."""
    return any(map(Path.exists, DRIVER_FILES)) or bool(shutil.which("nvidia-smi"))


def _fault(device: str) -> str | None:
    """Try a small sum on the GPU `device`. Return why it failed, or None if it worked."""
    import torch

    try:
        return None if torch.ones(1, device=device).add(1).item() == 2 else "it computes wrongly"
    except Exception as error:  # torch raises several kinds
        build = f"built for CUDA {torch.version.cuda}"
        if not (torch.version.cuda or torch.version.hip):
            return "this torch is built without CUDA"
        if "driver on your system is too old" in str(error):
            return f"the NVIDIA driver is too old for this torch, which is {build}"
        if "no kernel image" in str(error):
            major, minor = torch.cuda.get_device_capability(device)
            return f"this torch is {build} and lacks sm_{major}{minor}"
        return first_line(error).rstrip(".")
