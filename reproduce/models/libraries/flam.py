"""OpenFLAM, v1-base, through openflam."""

import sys
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

import torch

from reproduce.models.catalog import ROBERTA
from reproduce.models.libraries import checkpoints
from reproduce.models.libraries.htsat import HtsatEncoder
from reproduce.models.libraries.runtime import Array, CatalogEncoder
from reproduce.models.weights import ModelFiles

SAMPLE_RATE = 48_000
WINDOW_FRAMES = 10 * SAMPLE_RATE


def load(files: ModelFiles, device: str) -> CatalogEncoder:
    """Return OpenFLAM with the weights in `files`, on the torch device `device`."""
    state = checkpoints.read_checkpoint(files, "audio_branch.bn0.weight")
    wrapper = _build(files.folders[ROBERTA])
    checkpoints.load_weights(wrapper.model, state, files)
    wrapper.to(device).eval()
    return FlamEncoder(wrapper, device, wrapper, wrapper.model.text_branch)


class FlamEncoder(HtsatEncoder):
    """The library's `OpenFLAM` as an encoder. A clip is cut or zero-padded to 10 s."""

    sample_rate = SAMPLE_RATE
    variant = "v1-base"

    def _prepare(self, clip: Array) -> torch.Tensor:
        # Unpadded, a short clip's spectrogram would be stretched in time.
        window = torch.zeros(WINDOW_FRAMES)
        window[: len(clip)] = torch.from_numpy(clip[:WINDOW_FRAMES].copy())
        return window

    def _audio_vectors(self, audio: Any, inputs: list[torch.Tensor]) -> torch.Tensor:
        # Move the input here: the library's own copy is asynchronous, which is unsafe on MPS.
        return audio.get_global_audio_features(torch.stack(inputs).to(self._device))

    def _text_vectors(self, texts: list[str]) -> torch.Tensor:
        return self._network.get_text_features(texts)

    def _file_vector(self, path: str) -> torch.Tensor:
        """Read the file as the paper's authors do, since the library reads no files."""
        import librosa

        samples, _ = librosa.load(path, sr=SAMPLE_RATE, mono=True)
        window = torch.tensor(librosa.util.fix_length(samples, size=WINDOW_FRAMES))
        return self._by_library([window])


@checkpoints.quiet_construction()
def _build(roberta: Path) -> Any:
    """Build the library's model without downloading, unpickling or initialising weights."""
    hook, htsat = _import_library()
    # Only the training losses use Fabric, and a real one probes for GPUs, SLURM and MPI.
    lightning = SimpleNamespace(Fabric=lambda: SimpleNamespace(global_rank=0, world_size=1))
    with (
        checkpoints.untrained_backbone(roberta, "RobertaModel", "RobertaTokenizer"),
        mock.patch.object(htsat, "trunc_normal_"),
        mock.patch.multiple(hook, L=lightning, hf_hub_download=lambda **kwargs: None),
        mock.patch.object(hook.OpenFLAM, "load_ckpt"),
    ):
        return hook.OpenFLAM(model_name=FlamEncoder.variant)


@cache
def _import_library() -> tuple[Any, Any]:
    """Import and return openflam's `hook` and `htsat` modules.

    openflam imports its own code as `module`, so any other of that name is set aside meanwhile.
    """
    folder = Path(str(metadata.distribution("openflam").locate_file("openflam")))
    package = ModuleType("module")
    package.__path__ = [str(folder / "module")]
    search_path, displaced = sys.path.copy(), _pop_modules("module")
    sys.modules["module"] = package
    try:
        return import_module("openflam.hook"), import_module("module.htsat")
    finally:
        _pop_modules("module")
        sys.modules.update(displaced)
        sys.path[:] = search_path


def _pop_modules(package: str) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
    return {name: sys.modules.pop(name) for name in names}
