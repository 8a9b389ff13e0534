"""MuQ-MuLan, through the `muq` library."""

import math
import threading
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from itertools import groupby
from typing import Any
from unittest import mock

import librosa
import numpy as np
import torch

from reproduce.models.catalog import MULAN, MUQ, XLM_ROBERTA
from reproduce.models.hub_files import CONFIG, read_settings
from reproduce.models.libraries import checkpoints
from reproduce.models.libraries.mulan_fast import FastAudio
from reproduce.models.libraries.runtime import Array, CatalogEncoder, FastPath
from reproduce.models.weights import ModelFiles

# The library repeats a short clip once, and its STFT needs over 1,024 samples to reflect.
SHORTEST_SAMPLES = 513
# Inference never runs these, and the names of their weight-normed tensors vary with torch.
UNUSED = ("audio.model.model.rvq.", "audio.model.model.conformer.pos_conv_embed.")


def load(files: ModelFiles, device: str) -> CatalogEncoder:
    """Return MuQ-MuLan with the weights in `files`, on the torch device `device`."""
    network = _build(files)
    muq = network.mulan.audio.model.model
    muq.rvq = muq.conformer.pos_conv_embed = None  # see UNUSED
    _load_weights(network, files)
    # This layer caches its result for the last length, which two workers could mix up.
    if positions := muq.conformer.embed_positions:
        positions.forward = partial(_with_lock, threading.Lock(), positions.forward)
    return MulanEncoder(network.to(device), device, files)


class MulanEncoder(CatalogEncoder):
    """The library's `MuQMuLan` as an encoder. On the CPU, audio takes the paths of `FastAudio`.

    A clip's vector is the mean over its 10 s windows. A text's depends on the others of its batch.
    """

    clips_per_pass = 8
    max_workers = 2  # with its weights, a run is then close to 4 GB

    def __init__(self, network: Any, device: str, files: ModelFiles) -> None:
        super().__init__(network, device)
        self.sample_rate = int(network.sr)
        self._files = files
        self._side_in_memory: str | None = None
        self._fast = FastAudio(network)
        self._paths = {
            "separate windows": FastPath(self._fast.separate_windows, network),
            "overlapping windows": FastPath(self._fast.overlapping_windows, network),
        }

    @property
    def notes(self) -> dict[str, str]:
        """Return the device, and whether each fast path was used, for run.json."""
        paths = {f"fast path, {name}": path.note for name, path in self._paths.items()}
        return {"device": self._device, **paths}

    def _prepare(self, clip: Array) -> torch.Tensor:
        samples = np.tile(clip, math.ceil(SHORTEST_SAMPLES / len(clip)))
        return torch.tensor(samples[None], dtype=torch.float32)

    def _forward(self, inputs: list[torch.Tensor]) -> torch.Tensor:
        if self.stacks:
            return self._stacked(inputs)
        [wavs] = inputs
        overlaps = self._fast.can_overlap(wavs.shape[1])
        return self._paths["overlapping windows" if overlaps else "separate windows"](wavs)

    def _stacked(self, clips: list[torch.Tensor]) -> torch.Tensor:
        """Embed the clips' windows together, which the library would do one after another."""
        windows = [self._network._get_all_clips(wavs[0]) for wavs in clips]
        # A clip of under 5 s has a shorter window. Long clips take more passes, not more memory.
        alike = (torch.cat(list(run)) for _, run in groupby(windows, lambda each: each.shape[1]))
        passes = (part.to(self._device) for each in alike for part in each.split(2 * len(clips)))
        latents = torch.cat(list(map(self._network.mulan.get_audio_latents, passes)))
        return torch.stack([each.mean(dim=0) for each in latents.split(list(map(len, windows)))])

    def _text_vectors(self, texts: list[str]) -> torch.Tensor:
        self._keep_in_memory("text")
        return self._network(texts=texts)

    def _file_vector(self, path: str) -> torch.Tensor:
        self._keep_in_memory("audio")
        samples, _ = librosa.load(path, sr=self.sample_rate, mono=True)
        return self._network(wavs=torch.tensor(samples[None], device=self._device))

    def _embed_batch(self, *arguments: Any) -> Array:
        self._keep_in_memory("audio")
        return super()._embed_batch(*arguments)

    def _keep_in_memory(self, side: str) -> None:
        """Free the weights that the other side has read, by memory-mapping the checkpoint again."""
        if self._side_in_memory not in (None, side) and self._device == "cpu":
            _load_weights(self._network, self._files)
        self._side_in_memory = side


@checkpoints.quiet_construction()
def _build(files: ModelFiles) -> Any:
    """Build the library's model without downloading or initialising weights."""
    from muq import MuQ, MuQConfig, MuQMuLan

    # Like the hub's loader, ignore settings that this version of the library does not know.
    known = {field.name for field in fields(MuQConfig)}
    settings = {k: v for k, v in read_settings(files.folders[MUQ] / CONFIG).items() if k in known}
    folder = files.folders[XLM_ROBERTA]
    with (
        checkpoints.untrained_backbone(folder, "XLMRobertaModel", "AutoTokenizer") as text_side,
        mock.patch.object(MuQ, "from_pretrained", return_value=MuQ(MuQConfig(**settings))),
    ):
        network = MuQMuLan(read_settings(files.folders[MULAN] / CONFIG))
    backbone, tokenizer = text_side
    # The library fails on a text with more tokens than positions, of which two are reserved.
    max_tokens = backbone.config.max_position_embeddings - 2
    network.mulan.text._tokenizer = partial(tokenizer, truncation=True, max_length=max_tokens)
    return network


def _load_weights(network: Any, files: ModelFiles) -> None:
    # The library's class is itself a wrapper, which a training script may have left out.
    inner = checkpoints.read_checkpoint(files, "audio_to_latents.weight")
    state = {f"mulan.{key}": tensor for key, tensor in inner.items() if not key.startswith(UNUSED)}
    checkpoints.load_weights(network, state, files)


def _with_lock(lock: threading.Lock, function: Callable[..., Any], *args: Any) -> Any:
    with lock:
        return function(*args)
