"""MuQ-MuLan, through the `muq` library."""

import json
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any
from unittest import mock

import librosa
import numpy as np
import torch

from reproduce.io.audio import Audio
from reproduce.io.user_code import seeded
from reproduce.models.base import LibraryEncoder
from reproduce.models.catalog import MULAN, MUQ, XLM_ROBERTA
from reproduce.models.libraries.checkpoints import load_weights, read_checkpoint
from reproduce.models.libraries.mulan_fast import FastAudio
from reproduce.models.libraries.runtime import (
    Array,
    BatchedEncoder,
    FastPath,
    exact_inference,
    librosa_mono,
    quiet_construction,
    to_array,
)
from reproduce.models.weights import ModelFiles

# The library repeats a short clip once, and its STFT needs over 1,024 samples to reflect.
SHORTEST_SAMPLES = 513
# Inference never runs these, and the names of their weight-normed tensors vary with torch.
UNUSED = ("mulan.audio.model.model.rvq", "mulan.audio.model.model.conformer.pos_conv_embed")


def load(files: ModelFiles, device: str) -> LibraryEncoder:
    """Return MuQ-MuLan with the weights in `files`, on the torch device `device`."""
    with quiet_construction():
        network = _build(files)
    for name in UNUSED:
        parent, _, child = name.rpartition(".")
        setattr(network.get_submodule(parent), child, None)
    _map_weights(network, files)
    # It caches its result for the last length, which two workers could mix up.
    if positions := network.mulan.audio.model.model.conformer.embed_positions:
        positions.forward = partial(_holding, threading.Lock(), positions.forward)
    return MulanEncoder(network.to(device), device, files)


def _holding(lock: threading.Lock, function: Callable[..., Any], *args: Any) -> Any:
    with lock:
        return function(*args)


def _map_weights(network: Any, files: ModelFiles) -> None:
    # The library's class is itself a wrapper, which a training script may have left out.
    inner = read_checkpoint(files, "audio_to_latents.weight")
    state = {f"mulan.{key}": tensor for key, tensor in inner.items()}
    unused = tuple(f"{name}." for name in UNUSED)
    load_weights(network, {k: v for k, v in state.items() if not k.startswith(unused)}, files)


def _build(files: ModelFiles) -> Any:
    from muq import MuQ, MuQConfig, MuQMuLan
    from transformers import AutoTokenizer, XLMRobertaConfig, XLMRobertaModel
    from transformers.modeling_utils import no_init_weights

    def config(folder: Path) -> Any:
        return json.loads((folder / "config.json").read_bytes())

    # Like the hub's loader, ignore settings that this version of the library does not know.
    known = {field.name for field in fields(MuQConfig)}
    audio_config = {k: v for k, v in config(files.folders[MUQ]).items() if k in known}
    text_config = XLMRobertaConfig.from_dict(config(files.folders[XLM_ROBERTA]))
    with no_init_weights():
        audio, text = MuQ(MuQConfig(**audio_config)), XLMRobertaModel(text_config)
        with (
            mock.patch.object(MuQ, "from_pretrained", return_value=audio),
            mock.patch.object(XLMRobertaModel, "from_pretrained", return_value=text),
        ):
            network = MuQMuLan(config(files.folders[MULAN]))
    # The library fails on a text with more tokens than positions, of which two are reserved.
    network.mulan.text._tokenizer = partial(
        AutoTokenizer.from_pretrained(files.folders[XLM_ROBERTA], local_files_only=True),
        truncation=True,
        max_length=text_config.max_position_embeddings - 2,
    )
    return network


class MulanEncoder(BatchedEncoder):
    """MuQ-MuLan as a `LibraryEncoder`. On the CPU, audio takes the fast paths of `FastAudio`."""

    clips_per_pass = 8
    most_workers = 2  # with its weights, a run is then close to 4 GB

    def __init__(self, network: Any, device: str, files: ModelFiles) -> None:
        super().__init__(device)
        self.sample_rate = int(network.sr)
        self._network, self._files = network, files
        self._resident_side: str | None = None
        self._fast = FastAudio(network)
        self._routes = {
            "separate windows": FastPath(self._fast.separate_windows, network),
            "overlapping windows": FastPath(self._fast.overlapping_windows, network),
        }

    @property
    def notes(self) -> dict[str, str]:
        """Return the device, and whether each fast path was used, for run.json."""
        states = {None: "not used", True: "used", False: "failed its check"}
        routes = {f"fast path, {name}": states[path.agrees] for name, path in self._routes.items()}
        return {"device": self._device, **routes}

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips, each averaged over 10 s windows."""
        self._turn_to("audio")
        return self._embed_batch(self._forward, self._wavs, clips)

    def embed_recordings(self, recordings: Sequence[Audio], crop_seeds: Sequence[int]) -> Array:
        """Return (recordings, dimensions): what `embed_file` gives for a file of each."""
        self._turn_to("audio")
        return self._embed_batch(
            self._forward, lambda each: self._wavs(librosa_mono(each, self.sample_rate)), recordings
        )

    def embed_file(self, path: Path, crop_seed: int) -> Array:
        """Return the whole file's (1, dimensions) vector, without any fast path."""
        self._turn_to("audio")
        samples, _ = librosa.load(path, sr=self.sample_rate, mono=True)
        with exact_inference(), seeded(crop_seed):
            return to_array(self._network(wavs=torch.tensor(samples[None], device=self._device)))

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors. Each depends on the other texts of the batch."""
        self._turn_to("text")
        with exact_inference():
            return to_array(self._network(texts=list(texts)))

    def _wavs(self, clip: Array) -> torch.Tensor:
        samples = np.tile(clip, math.ceil(SHORTEST_SAMPLES / len(clip)))
        return torch.tensor(samples[None], dtype=torch.float32)

    def _forward(self, clips: list[torch.Tensor]) -> torch.Tensor:
        if self.stacks:
            return self._stacked(clips)
        [wavs] = clips
        overlaps = self._fast.can_overlap(wavs.shape[1])
        return self._routes["overlapping windows" if overlaps else "separate windows"](wavs)

    def _stacked(self, clips: list[torch.Tensor]) -> torch.Tensor:
        """Embed the clips' windows together, which the library would do one after another."""
        windows = [self._network._get_all_clips(wavs[0]) for wavs in clips]
        # A clip of under 5 s has a shorter window. Long clips take more passes, not more memory.
        alike = (torch.cat(list(run)) for _, run in groupby(windows, lambda each: each.shape[1]))
        passes = (part.to(self._device) for each in alike for part in each.split(2 * len(clips)))
        latents = torch.cat(list(map(self._network.mulan.get_audio_latents, passes)))
        return torch.stack([each.mean(dim=0) for each in latents.split(list(map(len, windows)))])

    def _turn_to(self, side: str) -> None:
        """Free the weights that the other side has read, by mapping the checkpoint again."""
        if self._resident_side not in (None, side) and self._device == "cpu":
            _map_weights(self._network, self._files)
        self._resident_side = side
