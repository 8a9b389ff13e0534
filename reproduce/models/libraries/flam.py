"""OpenFLAM, v1-base, through openflam."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

import torch

from reproduce.io.audio import Audio
from reproduce.io.user_code import seeded
from reproduce.models.base import LibraryEncoder
from reproduce.models.catalog import ROBERTA
from reproduce.models.libraries.checkpoints import load_weights, read_checkpoint
from reproduce.models.libraries.runtime import (
    Array,
    BatchedEncoder,
    exact_inference,
    librosa_mono,
    offline_roberta,
    quiet_construction,
    to_array,
)
from reproduce.models.weights import ModelFiles


class FlamEncoder(BatchedEncoder):
    """OpenFLAM as a `LibraryEncoder`. The library reads no files, so we follow the authors."""

    def __init__(self, wrapper: Any, device: str) -> None:
        super().__init__(device)
        self._wrapper = wrapper
        self.sample_rate: int = wrapper.model.audio_cfg.sample_rate
        self._window_frames: int = wrapper.model.audio_cfg.clip_samples
        self.notes = {"device": device, "variant": "v1-base"}

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips, each cut or zero-padded to 10 s."""
        return self._embed_batch(self._forward, self._window, clips)

    def embed_recordings(self, recordings: Sequence[Audio], crop_seeds: Sequence[int]) -> Array:
        """Return (recordings, dimensions): what `embed_file` gives for a file of each."""
        return self._embed_batch(
            self._forward,
            lambda each: self._window(librosa_mono(each, self.sample_rate)),
            recordings,
        )

    def embed_file(self, path: Path, crop_seed: int) -> Array:
        """Return the (1, dimensions) vector of the file's first 10 s, in mono and zero-padded."""
        import librosa

        with exact_inference(), seeded(crop_seed):
            samples, _ = librosa.load(path, sr=self.sample_rate, mono=True)
            window = librosa.util.fix_length(samples, size=self._window_frames)
            return to_array(self._forward([torch.tensor(window)]))

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors."""
        with exact_inference():
            return to_array(self._wrapper.get_text_features(list(texts)))

    def _window(self, clip: Array) -> torch.Tensor:
        # Unpadded, a short clip's spectrogram would be stretched in time.
        window = torch.zeros(self._window_frames)
        window[: len(clip)] = torch.from_numpy(clip[: self._window_frames].copy())
        return window

    def _forward(self, windows: list[torch.Tensor]) -> torch.Tensor:
        # Move the input here: the library's own copy is asynchronous, which is unsafe on MPS.
        return self._wrapper.get_global_audio_features(torch.stack(windows).to(self._device))


def load(files: ModelFiles, device: str) -> LibraryEncoder:
    """Return OpenFLAM with the weights in `files`, on the torch device `device`."""
    state = read_checkpoint(files, "audio_branch.bn0.weight")
    with quiet_construction():
        wrapper = _unloaded_wrapper(files)
    load_weights(wrapper.model, state, files)
    return FlamEncoder(wrapper.to(device).eval(), device)


def _unloaded_wrapper(files: ModelFiles) -> Any:
    """Build the library's model without downloading, unpickling or initialising weights."""
    from transformers.modeling_utils import no_init_weights

    hook, htsat = _import_library()
    # Only the training losses use Fabric, and a real one probes for GPUs, SLURM and MPI.
    lightning = SimpleNamespace(Fabric=lambda: SimpleNamespace(global_rank=0, world_size=1))
    with (
        no_init_weights(),
        mock.patch.object(htsat, "trunc_normal_"),
        offline_roberta(files.folders[ROBERTA]),
        mock.patch.multiple(hook, L=lightning, hf_hub_download=lambda **kwargs: None),
        mock.patch.object(hook.OpenFLAM, "load_ckpt"),
    ):
        return hook.OpenFLAM(model_name="v1-base")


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
