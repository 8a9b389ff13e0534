"""LAION-CLAP with seeded random weights, and the library used in its own way."""

import io
from contextlib import redirect_stdout
from unittest import mock

import numpy as np
import soundfile
import torch
from transformers import BartTokenizer, BertTokenizer, RobertaConfig, RobertaModel, RobertaTokenizer
from transformers.modeling_utils import no_init_weights

from reproduce.models.catalog import ROBERTA

POSITION_IDS = "module.text_branch.embeddings.position_ids"


def construct(folders, network, fusion):
    """Only the downloads are replaced."""
    tokenizer = RobertaTokenizer.from_pretrained(folders[ROBERTA])
    config = RobertaConfig.from_pretrained(folders[ROBERTA])
    with (
        mock.patch.object(BartTokenizer, "from_pretrained", return_value=None),
        mock.patch.object(BertTokenizer, "from_pretrained", return_value=None),
        mock.patch.object(RobertaTokenizer, "from_pretrained", return_value=tokenizer),
        mock.patch.object(RobertaModel, "from_pretrained", return_value=RobertaModel(config)),
    ):
        from laion_clap import CLAP_Module

        return CLAP_Module(enable_fusion=fusion, device="cpu", amodel=network)


def write(checkpoint, folders, network="HTSAT-tiny", fusion=False):
    """As distributed training saved it, under a transformers older than 4.31."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = construct(folders, network, fusion).model
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.running_mean.normal_(0, 0.3)
                layer.running_var.uniform_(0.5, 1.5)
        model.audio_branch.bn0.running_mean.uniform_(-30, -10)  # decibels
        model.audio_branch.bn0.running_var.uniform_(200, 400)
    state = {f"module.{key}": tensor for key, tensor in model.state_dict().items()}
    state[POSITION_IDS] = torch.arange(514)[None]
    optimizer = {"state": {}, "param_groups": [{"lr": np.float64(1e-4), "params": []}]}
    torch.save(
        {"epoch": 1, "name": "stand-in", "state_dict": state, "optimizer": optimizer}, checkpoint
    )


class Vendor:
    def __init__(self, clap):
        self.clap = clap

    def audio(self, path, seed=0):
        np.random.seed(seed)
        with torch.no_grad():
            return self.clap.get_audio_embedding_from_filelist(x=[str(path)], use_tensor=False)

    def unrounded_audio(self, path, seed=0):
        """For a file at 48 kHz. The call for files would round it to 16 bits."""
        samples = torch.from_numpy(soundfile.read(path, dtype="float32")[0])
        with torch.no_grad():
            return self.clap.get_audio_embedding_from_data(samples[None], use_tensor=True).numpy()

    def text(self, texts):
        with torch.no_grad():
            return self.clap.get_text_embedding(list(texts), use_tensor=False)


def vendor(checkpoint, folders, network="HTSAT-tiny", fusion=False):
    with no_init_weights():  # the checkpoint replaces them
        clap = construct(folders, network, fusion)
    with redirect_stdout(io.StringIO()):
        clap.load_ckpt(str(checkpoint), verbose=False)
    return Vendor(clap)
