"""A random-weight MuQ-MuLan. Its configurations are reconstructions, for tests alone."""

import json
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import librosa
import torch
from huggingface_hub import hub_mixin
from huggingface_hub.errors import EntryNotFoundError
from muq import MuQ, MuQMuLan
from transformers import AutoTokenizer, Wav2Vec2ConformerConfig, XLMRobertaConfig, XLMRobertaModel

from reproduce.io.user_code import seeded
from reproduce.models.catalog import MULAN, MUQ, XLM_ROBERTA
from reproduce.models.weights import download


def configs(full_size):
    width, text_width = (1024, 768) if full_size else (64, 32)
    conformer = Wav2Vec2ConformerConfig(
        num_attention_heads=16 if full_size else 4,
        intermediate_size=4 * width,
        hidden_act="swish",
        position_embeddings_type="rotary",
        conv_depthwise_kernel_size=31,
    )
    muq = {
        "codebook_size": 8192,
        "conv_dim": 512 if full_size else 16,
        "encoder_dim": width,
        "encoder_depth": 12 if full_size else 2,
        "use_rvq_target": True,
        "stat": {"melspec_2048_mean": 6.7684, "melspec_2048_std": 18.4179},  # MusicFM's
        "w2v2_config": conformer.to_dict(),
        "unknown_setting": None,  # the hub's loader ignores such keys
    }
    head = {"dim": text_width, "heads": 8, "dim_head": 64, "ff_mult": 4}
    mulan = {
        "mulan": {"sr": 24000, "clip_secs": 10, "dim_latent": 512, "rank_contrast": True},
        "audio_model": {"name": MUQ.repo, "model_dim": width, "use_layer_idx": -1},
        "text_model": {"name": "xlm-roberta-base", "model_dim": None, "use_layer_idx": -1},
        "audio_transformer": {**head, "tf_depth": 0},
        "text_transformer": {**head, "tf_depth": 8 if full_size else 2, "max_seq_len": 1024},
    }
    if full_size:
        return {MULAN: mulan, MUQ: muq}
    text = json.loads((download(XLM_ROBERTA) / "config.json").read_bytes())
    text.update(
        hidden_size=text_width, intermediate_size=64, num_attention_heads=2, num_hidden_layers=2
    )
    return {MULAN: mulan, MUQ: muq, XLM_ROBERTA: text}


@contextmanager
def _local_hub(checkpoint, folders):
    """The library's downloads come from these files, and its backbones start out random."""

    def hub_file(repo_id, filename, **_):
        if filename == "config.json":
            return str(folders[{MULAN.repo: MULAN, MUQ.repo: MUQ}[repo_id]] / filename)
        if filename == "pytorch_model.bin":
            return str(checkpoint)
        raise EntryNotFoundError(filename)

    def text_backbone(*_, **__):
        return XLMRobertaModel(XLMRobertaConfig.from_pretrained(folders[XLM_ROBERTA]))

    with (
        mock.patch.object(hub_mixin, "hf_hub_download", hub_file),
        mock.patch.object(MuQ, "_from_pretrained", lambda config, **_: MuQ(config)),
        mock.patch.object(XLMRobertaModel, "from_pretrained", text_backbone),
        warnings.catch_warnings(),
        seeded(0),
    ):
        warnings.simplefilter("ignore", FutureWarning)
        yield


def write(checkpoint: Path, folders):
    with _local_hub(checkpoint, folders), torch.no_grad():
        network = MuQMuLan(json.loads((folders[MULAN] / "config.json").read_bytes()))
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                module.running_mean.normal_(0, 0.1)
                module.running_var.uniform_(0.2, 0.6)
                module.weight.uniform_(0.7, 1.3)
                module.bias.normal_(0, 0.1)
    # Under the names that older versions of torch give to weight-normed tensors.
    state = {
        key.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): tensor
        for key, tensor in network.state_dict().items()
    }
    torch.save(state, checkpoint)


class Vendor:
    """The library as the authors call it."""

    def __init__(self, checkpoint, folders):
        with _local_hub(checkpoint, folders):
            self.model = MuQMuLan.from_pretrained(MULAN.repo).eval()
        self.model.mulan.text._tokenizer = AutoTokenizer.from_pretrained(folders[XLM_ROBERTA])

    def audio(self, path, seed=0):
        samples, _ = librosa.load(path, sr=24000, mono=True)
        with torch.no_grad(), seeded(seed):
            return self.model(wavs=torch.tensor(samples)[None]).numpy()

    def text(self, texts):
        with torch.no_grad():
            return self.model(texts=texts).numpy()


def vendor(checkpoint, folders):
    return Vendor(checkpoint, folders)
