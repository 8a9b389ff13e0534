"""MS-CLAP, version 2023, through msclap."""

import random
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

from reproduce.io.audio import Audio
from reproduce.io.user_code import seeded
from reproduce.models.base import LibraryEncoder
from reproduce.models.catalog import GPT2
from reproduce.models.libraries.checkpoints import load_weights, read_checkpoint
from reproduce.models.libraries.runtime import (
    Array,
    BatchedEncoder,
    exact_inference,
    quiet_construction,
    to_array,
)
from reproduce.models.weights import ModelFiles


class MicrosoftEncoder(BatchedEncoder):
    """MS-CLAP as a `LibraryEncoder`, around the library's `CLAP` object."""

    def __init__(self, wrapper: Any, device: str) -> None:
        super().__init__(device)
        self._wrapper = wrapper
        self.sample_rate: int = wrapper.args.sampling_rate
        self._window_frames: int = wrapper.args.duration * self.sample_rate
        self.notes = {"device": device, "variant": "2023"}

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips, each cut or repeated to 7 s."""
        return self._embed_batch(self._forward, self._window, clips)

    def embed_recordings(self, recordings: Sequence[Audio], crop_seeds: Sequence[int]) -> Array:
        """Return (recordings, dimensions): what `embed_file` gives for a file of each."""
        return self._embed_batch(self._forward, self._crop, recordings, crop_seeds)

    def embed_file(self, path: Path, crop_seed: int) -> Array:
        """Return the file's (1, dimensions) vector. `crop_seed` picks 7 s of a longer one."""
        with seeded(crop_seed), exact_inference():
            return to_array(self._wrapper.get_audio_embeddings([str(path)]))

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors, embedding each text on its own."""
        with exact_inference():
            return to_array(torch.cat([self._embed_one_text(text) for text in texts]))

    def _window(self, clip: Array) -> torch.Tensor:
        # np.resize repeats a short clip, as the library does.
        return torch.from_numpy(np.resize(clip, self._window_frames))

    def _crop(self, audio: Audio, crop_seed: int) -> torch.Tensor:
        from torchaudio.transforms import Resample

        channels = Resample(audio.sample_rate, self.sample_rate)(torch.tensor(audio.samples))
        # The library never mixes channels: it plays them one after another.
        samples = channels.reshape(-1).numpy()
        spare_frames = len(samples) - self._window_frames
        start = random.Random(crop_seed).randrange(spare_frames) if spare_frames > 0 else 0
        return self._window(samples[start : start + self._window_frames])

    def _forward(self, windows: list[torch.Tensor]) -> torch.Tensor:
        return self._wrapper.clap.audio_encoder(torch.stack(windows))[0]

    def _embed_one_text(self, text: str) -> torch.Tensor:
        """Embed `text` by the library's call, or directly if it holds a "!" or is very long.

        The library pads with "!" and finds the end token by counting all others, so a real "!"
        misleads it. A very long text would run out of positions.
        """
        network = self._wrapper.clap.caption_encoder
        tokens = self._wrapper.preprocess_text([text])
        ids = tokens["input_ids"][tokens["attention_mask"].bool()]
        if "!" not in text and len(ids) <= self._wrapper.args.text_len:
            return network({key: value.to(self._device) for key, value in tokens.items()})
        ids = torch.cat([ids[:-1][: network.base.config.n_positions - 1], ids[-1:]])
        return network.projection(network.base(ids[None].to(self._device))[0][:, -1])


def load(files: ModelFiles, device: str) -> LibraryEncoder:
    """Return MS-CLAP with the weights in `files`, on the torch device `device`."""
    state = read_checkpoint(files, "audio_encoder.base.htsat.bn0.weight")
    with quiet_construction():
        wrapper = _unloaded_wrapper(files)
    load_weights(wrapper.clap, state, files)
    wrapper.clap.to(device)
    # The library can move its input only to the first CUDA device.
    wrapper.clap.audio_encoder.register_forward_pre_hook(lambda _, args: args[0].to(device))
    return MicrosoftEncoder(wrapper, device)


def _unloaded_wrapper(files: ModelFiles) -> Any:
    """Build the library's model without downloading, unpickling or initialising weights."""
    from transformers import AutoModel, AutoTokenizer, GPT2Config, GPT2Model, logging
    from transformers.modeling_utils import no_init_weights

    verbosity = logging.get_verbosity()
    msclap = import_module("msclap")  # turns transformers' log down, and all warnings off
    logging.set_verbosity(verbosity)
    config = GPT2Config.from_pretrained(files.folders[GPT2])
    tokenizer = AutoTokenizer.from_pretrained(files.folders[GPT2])
    with (
        no_init_weights(),
        mock.patch("msclap.models.htsat.trunc_normal_"),
        mock.patch.object(AutoModel, "from_pretrained", return_value=GPT2Model(config)),
        mock.patch.object(AutoTokenizer, "from_pretrained", return_value=tokenizer),
        mock.patch.object(torch, "load", return_value={"model": {}}),
    ):
        return msclap.CLAP(files.checkpoint, version="2023")
