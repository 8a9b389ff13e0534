"""LAION-CLAP through laion-clap: HTSAT-tiny or HTSAT-base, with or without fusion."""

import logging
import sys
import threading
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from reproduce.errors import UnavailableError
from reproduce.io.audio import Audio
from reproduce.io.user_code import seeded
from reproduce.models.catalog import ROBERTA
from reproduce.models.libraries import checkpoints
from reproduce.models.libraries.htsat import HtsatEncoder
from reproduce.models.libraries.runtime import Array, CatalogEncoder
from reproduce.models.weights import ModelFiles

SAMPLE_RATE = 48_000
WINDOW_FRAMES = 10 * SAMPLE_RATE
PATCH_EMBEDDING = "audio_branch.patch_embed.proj.weight"
FUSION_LAYER = "audio_branch.patch_embed.mel_conv2d.weight"
SIZE_BY_WIDTH = {(96,): "HTSAT-tiny", (128,): "HTSAT-base"}
_CROPPING = threading.Lock()  # the library draws its crops from NumPy's global generator


def load(files: ModelFiles, device: str) -> CatalogEncoder:
    """Return LAION-CLAP with the weights in `files`, on the torch device `device`.

    The checkpoint's tensors decide between HTSAT-tiny and HTSAT-base, and whether fusion is on.
    """
    state = checkpoints.read_checkpoint(files, PATCH_EMBEDDING)
    size = SIZE_BY_WIDTH.get(tuple(getattr(state.get(PATCH_EMBEDDING), "shape", ()))[:1])
    if not size:
        raise UnavailableError(
            f"{files.checkpoint.name} lacks the audio network of HTSAT-tiny or HTSAT-base.\n"
            "Use a checkpoint of one of those two, as the laion-clap library saves it."
        )
    clap = _build(size, FUSION_LAYER in state, files.folders[ROBERTA])
    checkpoints.load_weights(clap.model, state, files)
    return LaionEncoder(clap.to(device), device, size)


class LaionEncoder(HtsatEncoder):
    """The library's `CLAP_Module` as an encoder. `embed_audio` refuses a clip of over 10 s."""

    sample_rate = SAMPLE_RATE

    def __init__(self, clap: Any, device: str, size: str) -> None:
        super().__init__(clap, device, clap.model, clap.model.text_branch)
        self.variant = f"{size} with fusion" if clap.enable_fusion else size
        self._library = import_module("laion_clap.hook")

    def _prepare(self, clip: Array) -> Any:
        if len(clip) > WINDOW_FRAMES:
            raise ValueError("a clip of over 10 s would be cropped at random")
        return self._features(clip)

    def _prepare_recording(self, audio: Audio, crop_seed: int) -> Any:
        pcm = self._library.float32_to_int16(self._librosa_mono(audio))
        with _CROPPING, seeded(crop_seed):
            return self._features(self._library.int16_to_float32(pcm))

    def _features(self, clip: Array) -> Any:
        """Return the network's input for one clip, as `get_audio_embedding_from_data` makes it."""
        return self._library.get_audio_features(
            {},
            torch.tensor(clip, dtype=torch.float32),
            WINDOW_FRAMES,
            data_truncating="fusion" if self._network.enable_fusion else "rand_trunc",
            data_filling="repeatpad",
            audio_cfg=self._network.model_cfg["audio_cfg"],
        )

    def _audio_vectors(self, audio: Any, inputs: list[Any]) -> torch.Tensor:
        return audio.get_audio_embedding(inputs)

    def _text_vectors(self, texts: list[str]) -> torch.Tensor:
        return self._network.get_text_embedding(texts, use_tensor=True)

    def _file_vector(self, path: str) -> torch.Tensor:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # see `_embed_batch`
            return self._network.get_audio_embedding_from_filelist([path], use_tensor=True)

    def _embed_batch(self, *arguments: Any) -> Array:
        with warnings.catch_warnings():
            # Fusion passes torchaudio this argument, which has no effect, for every clip.
            warnings.filterwarnings("ignore", "Argument 'onesided' has been deprecated")
            return super()._embed_batch(*arguments)


@checkpoints.quiet_construction()
def _build(size: str, fusion: bool, roberta: Path) -> Any:
    """Build the library's model without downloading or initialising weights."""
    # Importing the library would download three tokenizers and extend sys.path.
    with (
        mock.patch("transformers.PreTrainedTokenizerBase.from_pretrained", return_value=None),
        mock.patch.object(sys, "path", list(sys.path)),
    ):
        from laion_clap import CLAP_Module
    with (
        checkpoints.untrained_backbone(roberta, "RobertaModel", "RobertaTokenizer"),
        mock.patch("clap_module.htsat.trunc_normal_"),
        # Its call of logging.info would give the root logger a handler.
        mock.patch("clap_module.factory.logging", logging.getLogger("laion_clap")),
    ):
        return CLAP_Module(enable_fusion=fusion, device="cpu", amodel=size)
