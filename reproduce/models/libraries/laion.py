"""LAION-CLAP through laion-clap: HTSAT-tiny or HTSAT-base, with or without fusion."""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from reproduce.errors import UnavailableError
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
)
from reproduce.models.weights import ModelFiles

SAMPLE_RATE = 48_000
WINDOW_FRAMES = 10 * SAMPLE_RATE
PATCH_EMBEDDING = "audio_branch.patch_embed.proj.weight"
FUSION_LAYER = "audio_branch.patch_embed.mel_conv2d.weight"
NETWORK_BY_WIDTH = {(96,): "HTSAT-tiny", (128,): "HTSAT-base"}
_CROPPING = threading.Lock()  # the library draws its crops from NumPy's global generator


class LaionEncoder(BatchedEncoder):
    """LAION-CLAP as a `LibraryEncoder`, around the library's `CLAP_Module`."""

    sample_rate = SAMPLE_RATE

    def __init__(self, clap: Any, notes: dict[str, str]) -> None:
        super().__init__(notes["device"])
        self._clap, self.notes = clap, notes
        self._library = import_module("laion_clap.hook")

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono 48 kHz clips. Over 10 s is a ValueError."""
        if any(len(clip) > WINDOW_FRAMES for clip in clips):
            raise ValueError("a clip of over 10 s would be cropped at random")
        with _audio_inference():
            return self._embed_batch(self._clap.model.get_audio_embedding, self._features, clips)

    def embed_recordings(self, recordings: Sequence[Audio], crop_seeds: Sequence[int]) -> Array:
        """Return (recordings, dimensions): what `embed_file` gives for a file of each."""
        forward = self._clap.model.get_audio_embedding
        with _audio_inference():
            return self._embed_batch(forward, self._cropped_features, recordings, crop_seeds)

    def embed_file(self, path: Path, crop_seed: int) -> Array:
        """Return the file's (1, dimensions) vector. `crop_seed` seeds the crop of one over 10 s."""
        with _audio_inference(), seeded(crop_seed):
            return np.asarray(self._clap.get_audio_embedding_from_filelist([str(path)]), np.float32)

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors."""
        with exact_inference():
            return np.asarray(self._clap.get_text_embedding(list(texts)), np.float32)

    def _features(self, clip: Array) -> Any:
        """Return the network's input for one clip, as `get_audio_embedding_from_data` makes it."""
        return self._library.get_audio_features(
            {},
            torch.tensor(clip, dtype=torch.float32),
            WINDOW_FRAMES,
            data_truncating="fusion" if self._clap.enable_fusion else "rand_trunc",
            data_filling="repeatpad",
            audio_cfg=self._clap.model_cfg["audio_cfg"],
        )

    def _cropped_features(self, audio: Audio, crop_seed: int) -> Any:
        pcm = self._library.float32_to_int16(librosa_mono(audio, SAMPLE_RATE))
        with _CROPPING, seeded(crop_seed):
            return self._features(self._library.int16_to_float32(pcm))


def load(files: ModelFiles, device: str) -> LibraryEncoder:
    """Return LAION-CLAP with the weights in `files`, on the torch device `device`.

    The checkpoint's tensors decide between HTSAT-tiny and HTSAT-base, and whether fusion is on.
    """
    state = read_checkpoint(files, PATCH_EMBEDDING)
    network, fusion = _network(state, files), FUSION_LAYER in state
    with quiet_construction():
        clap = _build(network, fusion, files.folders[ROBERTA])
    load_weights(clap.model, state, files)
    variant = f"{network} with fusion" if fusion else network
    return LaionEncoder(clap.to(device), {"device": device, "variant": variant})


@contextmanager
def _audio_inference() -> Iterator[None]:
    with exact_inference(), warnings.catch_warnings():
        # Fusion passes torchaudio this argument, which has no effect, for every clip.
        warnings.filterwarnings("ignore", "Argument 'onesided' has been deprecated")
        yield


def _network(state: Mapping[str, Any], files: ModelFiles) -> str:
    width = tuple(getattr(state.get(PATCH_EMBEDDING), "shape", ()))[:1]
    if width not in NETWORK_BY_WIDTH:
        raise UnavailableError(
            f"{files.checkpoint.name} lacks the audio network of HTSAT-tiny or HTSAT-base.\n"
            "Use a checkpoint of one of those two, as the laion-clap library saves it."
        )
    return NETWORK_BY_WIDTH[width]


def _build(network: str, fusion: bool, roberta: Path) -> Any:
    """Build the library's model without downloading or initialising weights."""
    from transformers.modeling_utils import no_init_weights

    library = _import_library()
    with (
        no_init_weights(),
        patch("clap_module.htsat.trunc_normal_"),
        offline_roberta(roberta),
        # Its call of logging.info would give the root logger a handler.
        patch("clap_module.factory.logging", logging.getLogger("laion_clap")),
    ):
        return library.CLAP_Module(enable_fusion=fusion, device="cpu", amodel=network)


def _import_library() -> ModuleType:
    """Import laion_clap without letting it download three tokenizers or extend sys.path."""
    from transformers import BartTokenizer, BertTokenizer, RobertaTokenizer

    with (
        patch.object(BartTokenizer, "from_pretrained", return_value=None),
        patch.object(BertTokenizer, "from_pretrained", return_value=None),
        patch.object(RobertaTokenizer, "from_pretrained", return_value=None),
        patch.object(sys, "path", list(sys.path)),
    ):
        return import_module("laion_clap")
