"""Random weights in the format of MS-CLAP's checkpoint, and msclap loading them its own way."""

import io
import warnings
from unittest import mock

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.modeling_utils import no_init_weights

from reproduce.io.user_code import seeded
from reproduce.models.catalog import GPT2


def write(checkpoint, folders):
    no_weights = io.BytesIO()
    torch.save({"model": {}}, no_weights)
    no_weights.seek(0)
    with seeded(1):
        state = _wrapper(no_weights, folders).clap.state_dict()
        state["audio_encoder.base.htsat.bn0.running_mean"].uniform_(-30, -10)
        state["audio_encoder.base.htsat.bn0.running_var"].uniform_(200, 500)
    layers = AutoConfig.from_pretrained(folders[GPT2]).n_layer
    for layer in range(layers):  # the masks that GPT-2 used to save
        prefix = f"caption_encoder.base.h.{layer}.attn"
        state[f"{prefix}.bias"] = torch.ones(1, 1, 1024, 1024).tril()
        state[f"{prefix}.masked_bias"] = torch.tensor(-1e4)
    torch.save({"model": state}, checkpoint)


def vendor(checkpoint, folders):
    with seeded(2), no_init_weights():  # the checkpoint replaces them
        return Vendor(_wrapper(checkpoint, folders))


class Vendor:
    def __init__(self, wrapper):
        self.wrapper = wrapper

    def audio(self, path, seed=0):
        with seeded(seed):
            return self.wrapper.get_audio_embeddings([str(path)]).numpy()

    def text(self, texts):
        return self.wrapper.get_text_embeddings(texts).numpy()


def _wrapper(checkpoint, folders):
    with warnings.catch_warnings():
        from msclap import CLAP

    backbone = AutoModel.from_config(AutoConfig.from_pretrained(folders[GPT2]))
    tokenizer = AutoTokenizer.from_pretrained(folders[GPT2])
    with (
        mock.patch.object(AutoModel, "from_pretrained", return_value=backbone),
        mock.patch.object(AutoTokenizer, "from_pretrained", return_value=tokenizer),
    ):
        return CLAP(model_fp=checkpoint, version="2023")
