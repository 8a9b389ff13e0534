"""MS-CLAP, version 2023, through msclap."""

import random
from typing import Any
from unittest import mock

import numpy as np
import torch

from reproduce.io.audio import Audio
from reproduce.models.catalog import GPT2
from reproduce.models.libraries import checkpoints
from reproduce.models.libraries.htsat import HtsatEncoder
from reproduce.models.libraries.runtime import Array, CatalogEncoder
from reproduce.models.weights import ModelFiles

SAMPLE_RATE = 44_100
WINDOW_FRAMES = 7 * SAMPLE_RATE


def load(files: ModelFiles, device: str) -> CatalogEncoder:
    """Return MS-CLAP with the weights in `files`, on the torch device `device`."""
    state = checkpoints.read_checkpoint(files, "audio_encoder.base.htsat.bn0.weight")
    wrapper = _build(files)
    checkpoints.load_weights(wrapper.clap, state, files)
    wrapper.clap.to(device)
    # The library can move its input only to the first CUDA device.
    wrapper.clap.audio_encoder.register_forward_pre_hook(lambda _, args: args[0].to(device))
    clap = wrapper.clap
    return MicrosoftEncoder(wrapper, device, clap.audio_encoder, clap.caption_encoder.base)


class MicrosoftEncoder(HtsatEncoder):
    """The library's `CLAP` as an encoder. A clip is cut or repeated to 7 s."""

    sample_rate = SAMPLE_RATE
    variant = "2023"

    def _prepare(self, clip: Array) -> torch.Tensor:
        # np.resize repeats a short clip, as the library does.
        return torch.from_numpy(np.resize(clip, WINDOW_FRAMES))

    def _prepare_recording(self, audio: Audio, crop_seed: int) -> torch.Tensor:
        from torchaudio.transforms import Resample

        channels = Resample(audio.sample_rate, SAMPLE_RATE)(torch.tensor(audio.samples))
        # The library never mixes channels: it plays them one after another.
        samples = channels.reshape(-1).numpy()
        spare_frames = len(samples) - WINDOW_FRAMES
        start = random.Random(crop_seed).randrange(spare_frames) if spare_frames > 0 else 0
        return self._prepare(samples[start : start + WINDOW_FRAMES])

    def _audio_vectors(self, audio: Any, inputs: list[torch.Tensor]) -> torch.Tensor:
        return audio(torch.stack(inputs))[0]

    def _file_vector(self, path: str) -> torch.Tensor:
        return self._network.get_audio_embeddings([path])

    def _text_vectors(self, texts: list[str]) -> torch.Tensor:
        return torch.cat([self._embed_one_text(text) for text in texts])

    def _embed_one_text(self, text: str) -> torch.Tensor:
        """Embed `text` by the library's call, or directly if it holds a "!" or is very long.

        The library pads with "!" and finds the end token by counting all others, so a real "!"
        misleads it. A very long text would run out of positions.
        """
        encoder = self._network.clap.caption_encoder
        tokens = self._network.preprocess_text([text])
        ids = tokens["input_ids"][tokens["attention_mask"].bool()]
        if "!" not in text and len(ids) <= self._network.args.text_len:
            return encoder({key: value.to(self._device) for key, value in tokens.items()})
        ids = torch.cat([ids[:-1][: encoder.base.config.n_positions - 1], ids[-1:]])
        return encoder.projection(encoder.base(ids[None].to(self._device))[0][:, -1])


@checkpoints.quiet_construction()
def _build(files: ModelFiles) -> Any:
    """Build the library's model without downloading, unpickling or initialising weights."""
    # Importing the library would turn transformers' log down.
    with mock.patch("transformers.logging.set_verbosity_error"):
        from msclap import CLAP
    with (
        checkpoints.untrained_backbone(files.folders[GPT2], "AutoModel", "AutoTokenizer"),
        mock.patch("msclap.models.htsat.trunc_normal_"),
        mock.patch.object(torch, "load", return_value={"model": {}}),
    ):
        return CLAP(files.checkpoint, version=MicrosoftEncoder.variant)
