"""Random weights in the format of OpenFLAM's checkpoint, and openflam loading them its own way."""

import warnings
from unittest import mock

import librosa
import torch
from transformers import AutoConfig, AutoModel, RobertaModel, RobertaTokenizer
from transformers.modeling_utils import no_init_weights

from reproduce.io.user_code import seeded
from reproduce.models.catalog import ROBERTA

RATE = 48_000


def write(checkpoint, folders):
    with seeded(1), mock.patch.object(_hook().OpenFLAM, "load_ckpt"):
        state = _wrapper(checkpoint, folders).model.state_dict()
        state["audio_branch.bn0.running_mean"].uniform_(-30, -10)
        state["audio_branch.bn0.running_var"].uniform_(200, 500)
    torch.save(state, checkpoint)


def vendor(checkpoint, folders):
    with seeded(2), no_init_weights():  # the checkpoint replaces them
        return Vendor(_wrapper(checkpoint, folders))


class Vendor:
    def __init__(self, wrapper):
        self.wrapper = wrapper

    def audio(self, path, seed=0):
        samples = torch.tensor(librosa.load(path, sr=RATE)[0])
        window = torch.nn.functional.pad(samples, (0, 10 * RATE - len(samples)))  # pads or cuts
        return self.wrapper.get_global_audio_features(window[None]).numpy()

    def text(self, texts):
        return self.wrapper.get_text_features(texts).numpy()


def _hook():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from openflam import hook
    return hook


def _wrapper(checkpoint, folders):
    hook = _hook()
    backbone = AutoModel.from_config(AutoConfig.from_pretrained(folders[ROBERTA]))
    tokenizer = RobertaTokenizer.from_pretrained(folders[ROBERTA])
    with (
        mock.patch.object(RobertaModel, "from_pretrained", return_value=backbone),
        mock.patch.object(RobertaTokenizer, "from_pretrained", return_value=tokenizer),
        mock.patch.object(hook, "hf_hub_download", return_value=checkpoint),
    ):
        return hook.OpenFLAM(model_name="v1-base")
