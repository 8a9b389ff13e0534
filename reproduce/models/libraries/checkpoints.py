"""Getting a checkpoint's tensors into a network: all of them, or none."""

import inspect
import logging
import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import safetensors.torch
import torch

from reproduce.errors import UnavailableError, first_line
from reproduce.io.user_code import seeded
from reproduce.models.weights import ModelFiles

# Training code saves its scores as NumPy scalars, under the module names of NumPy 1 or 2.
_SCALAR = np.float64(0).__reduce__()[0]
_SAFE_GLOBALS: list[Any] = [
    (_SCALAR, "numpy.core.multiarray.scalar"),
    (_SCALAR, "numpy._core.multiarray.scalar"),
    np.dtype,
    *(type(np.dtype(kind)) for kind in ("f2", "f4", "f8", "i4", "i8", "?")),
]
# Constants that a network computes for itself, and a counter that only training reads.
_NO_EFFECT = re.compile(
    r"\.(position_ids|attn\.bias|attn\.masked_bias|attn_mask|relative_position_index"
    r"|num_batches_tracked)$"
)
# What DDP, torch.compile, FSDP and activation checkpointing put into a name, at any depth.
_WRAPPERS = re.compile(r"(?<![^.])(module|_orig_mod|_(fsdp|checkpoint)_wrapped_module)\.")
# Where training code keeps the main weights, when it also saves a copy such as a moving average.
_USUAL_KEYS = ("state_dict", "model", "model_state_dict")


def read_checkpoint(files: ModelFiles, landmark: str) -> dict[str, Any]:
    """Return the checkpoint's tensors, named as in the network that has a tensor `landmark`."""
    return network_state(read_file(files.checkpoint, files.pinned), landmark, files.checkpoint.name)


def read_file(path: Path, pinned: bool = False) -> dict[str, Any]:
    """Return what a safetensors file or a pickle holds. Tensors are mapped from it, not copied.

    Unless its hash is `pinned`, a pickle is read with `weights_only`. That refuses other objects,
    but before torch 2.10 a crafted file can still run code (CVE-2026-24747), so a caller must
    pass only a pickle that the user chose or trusts.
    """
    with refused_on_error(f"{path.name} is not a checkpoint", "Copy or save it again."):
        if path.suffix == ".safetensors":
            return dict(safetensors.torch.load_file(path))
        options: dict[str, Any] = {"map_location": "cpu", "mmap": zipfile.is_zipfile(path)}
        try:
            with torch.serialization.safe_globals(_SAFE_GLOBALS):
                return dict(torch.load(path, weights_only=True, **options))
        except pickle.UnpicklingError as error:
            if not pinned:
                raise UnavailableError(
                    f"{path.name} is damaged or holds more than weights, so it was not loaded.\n"
                    "Save the state dict alone: torch.save(model.state_dict(), path)."
                ) from error
            return dict(torch.load(path, weights_only=False, **options))


def load_weights(module: torch.nn.Module, state: Mapping[str, Any], files: ModelFiles) -> None:
    """Put `state` in place of the module's tensors, in float32, and switch to evaluation.

    Raise UnavailableError if a tensor is missing or misshapen, or an unpinned file has extra ones.
    """
    own = module.state_dict()
    problems = {
        "lacks": [key for key in own if key not in state and not _NO_EFFECT.search(key)],
        "has the wrong shape for": [
            key for key in own if key in state and getattr(state[key], "shape", 0) != own[key].shape
        ],
        # Extras in a user's file suggest a larger network, which must not run cut short.
        "has no place for": [
            key for key in state if not (key in own or files.pinned or _NO_EFFECT.search(key))
        ],
    }
    for problem, keys in problems.items():
        if keys:
            raise UnavailableError(
                f"{files.checkpoint.name} {problem} {len(keys)} tensor(s), such as {keys[0]}.\n"
                "Use a complete checkpoint of this model's architecture."
            )
    whole = {key: state.get(key, tensor).to(tensor.dtype) for key, tensor in own.items()}
    module.load_state_dict(whole, assign=True)
    module.eval().requires_grad_(False)


def load_transformer(kind: Any, config: Any, files: Sequence[Path], unused: str) -> Any:
    """Return a float32 network of transformers' class `kind`, with the tensors in `files`.

    Raises ValueError if a weight is missing, unless its name starts with `unused`. transformers is
    given no folder, so it opens no file and applies no adapter of its own accord.
    """
    if not files:
        raise ValueError("it has no model.safetensors")
    state = {key: tensor for path in files for key, tensor in read_file(path).items()}
    with quiet_construction():
        network, report = kind.from_pretrained(
            None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True
        )
    if any("lora_" in name for name in report["unexpected_keys"]):
        raise ValueError("its weights hold a LoRA adapter that is not merged")
    # transformers would fill these with random numbers. Other buffers are constants.
    parameters = dict(network.named_parameters())
    learned = [name for name in report["missing_keys"] if name in parameters or ".running_" in name]
    if missing := sorted(name for name in learned if not name.startswith(unused)):
        raise ValueError(f"its weights lack {len(missing)} tensor(s), such as {missing[0]}")
    return network


def declared(kind: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return only the `settings` that transformers' class `kind` names as its arguments.

    transformers makes an attribute of any other, and some of those, such as
    `_attn_implementation_internal`, name code for it to download and run.
    """
    names = inspect.signature(kind).parameters
    return {key: value for key, value in settings.items() if key in names}


@contextmanager
def quiet_construction() -> Iterator[None]:
    """Hide warnings while a network is built, then restore the warning filters and random state."""
    with warnings.catch_warnings(action="ignore"), seeded(0):
        yield


@contextmanager
def untrained_backbone(folder: Path, model_class: str, tokenizer_class: str) -> Iterator[Any]:
    """Let a library build its network without downloading or initialising any weights.

    Within the block, `from_pretrained` of the two named classes of transformers gives an untrained
    text network and its tokenizer. Both come from the files in `folder`, and are also yielded.
    Import the library first, or it could keep torch's initialisers in their disabled form.
    """
    import transformers
    from transformers.modeling_utils import no_init_weights

    models, tokenizers = getattr(transformers, model_class), getattr(transformers, tokenizer_class)
    config = transformers.AutoConfig.from_pretrained(folder)
    tokenizer = tokenizers.from_pretrained(folder, local_files_only=True)
    with no_init_weights():
        backbone = transformers.MODEL_MAPPING[type(config)](config)
        with (
            mock.patch.object(models, "from_pretrained", return_value=backbone),
            mock.patch.object(tokenizers, "from_pretrained", return_value=tokenizer),
        ):
            yield backbone, tokenizer


@contextmanager
def refused_on_error(problem: str, advice: str) -> Iterator[None]:
    """Turn any error into an UnavailableError that quotes it, as a bad file can fail in any way."""
    try:
        yield
    except UnavailableError:
        raise
    except Exception as error:
        cause = first_line(error).removeprefix("ValueError: ")
        raise UnavailableError(f"{problem} ({cause}).\n{advice}") from error


def network_state(checkpoint: Mapping[Any, Any], landmark: str, file: str) -> dict[str, Any]:
    """Return the tensors of the network that has one named `landmark`, under its own names.

    A wrapper's prefix is whatever stands before `landmark`, and is removed. If no tensor has that
    name, the result is empty. `file` names the checkpoint in messages.
    """
    found = [
        (place, key, state)
        for place, state in _dictionaries(checkpoint)
        for key in state
        if f".{_unwrapped(key)}".endswith(f".{landmark}")
    ]
    found = [each for each in found if each[0] in _USUAL_KEYS] or found
    if len(found) > 1:
        first, second = (f"{place}/{key}".strip("/") for place, key, _ in found[:2])
        raise UnavailableError(
            f"{file} holds {len(found)} networks, with {first} and {second}.\n"
            "Save the state dict of the one to run."
        )
    if not found:
        return {}
    [(_, key, state)] = found
    prefix = _unwrapped(key).removesuffix(landmark)
    named = {_unwrapped(key): value for key, value in state.items()}
    if outside := [key for key in named if not key.startswith(prefix)]:
        logging.getLogger(__name__).warning(
            f"{file}: {len(outside)} tensor(s) outside '{prefix}' are not run ({outside[0]})."
        )
    return {key.removeprefix(prefix): named[key] for key in named if key.startswith(prefix)}


def _dictionaries(
    saved: Mapping[Any, Any], place: str = ""
) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    yield place, saved
    for key, value in saved.items():
        if isinstance(value, Mapping):
            yield from _dictionaries(value, f"{place}/{key}".strip("/"))


def _unwrapped(key: object) -> str:
    return _WRAPPERS.sub("", str(key))
