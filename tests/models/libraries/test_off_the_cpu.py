"""The code that a GPU runs, without one.

A network goes to torch's `meta` device. Its tensors are fake there: they have a shape and a device,
but no values. An operation on tensors of two devices then raises, as on a GPU.
"""

from contextlib import contextmanager
from functools import cache
from unittest import mock

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._pytree import tree_leaves

from reproduce.models import hub_clap, registry, text_models
from reproduce.models.catalog import CATALOG
from reproduce.models.own import own_model
from tests.models.libraries.parity import saved, sweep
from tests.standins.sentences import write_sentences
from tests.standins.transformers_clap import write_clap

DEVICE = torch.device("meta")
WIDTHS = {"laion-clap": 512, "ms-clap": 1024, "muq-mulan": 512, "openflam": 512, "hf": 32}
TEXTS = ["warm", "A bright, thin sound!"]  # MS-CLAP takes another path for a "!"
MIXED = "two different devices"


class FakeOffTheCpu(FakeTensorMode):
    """Leaves work on the CPU real, since adapters read the values of their tokens and samples."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        for each in tree_leaves((args, kwargs)):
            if isinstance(each, FakeTensor) or getattr(each, "device", each) == DEVICE:
                return super().__torch_dispatch__(func, types, args, kwargs)
        return func(*args, **kwargs)


def zeros_like(tensor):
    if tensor.device == DEVICE:
        raise TypeError("NumPy can read a tensor only on the CPU")
    return np.zeros(tensor.shape, np.float32)


@contextmanager
def as_on_a_gpu():
    # Unless it is being compiled, transformers reads an attention mask to see if it can be dropped.
    compiling = "transformers.{}.is_torchdynamo_compiling"
    with (
        mock.patch(compiling.format("modeling_attn_mask_utils"), return_value=True),
        mock.patch(compiling.format("masking_utils"), return_value=True),
        mock.patch.object(FakeTensor, "numpy", zeros_like),
        FakeOffTheCpu(allow_non_fake_inputs=True),
    ):
        yield


def choosing_the_device(module):
    return mock.patch.object(module, "resolve_device", return_value=str(DEVICE))


@pytest.fixture(scope="module")
def on_device(standin, tmp_path_factory):
    """`on_device("ms-clap")` is that encoder, put on DEVICE by its own `load`."""

    def load(name):
        with choosing_the_device(registry), choosing_the_device(hub_clap):
            if name in CATALOG:
                return standin(name).load()
            folder = write_clap(tmp_path_factory.mktemp(name))
            return registry.find_model(f"hf:{folder}", "cpu").load()

    return cache(load)


def network(encoder):
    return getattr(encoder._network, "clap", encoder._network)  # MS-CLAP's wrapper is no module


def embed_audio(encoder):
    """Embed two clips, whose windows in MuQ-MuLan differ in length."""
    with as_on_a_gpu():
        return encoder.embed_audio([sweep(s, encoder.sample_rate).samples[0] for s in (1, 6)])


@pytest.mark.parametrize("name", [*CATALOG, "hf"])
def test_clips_and_texts_reach_the_device_and_their_vectors_come_back(on_device, name):
    encoder = on_device(name)
    # Two libraries move the input to their weights, so a network left on the CPU would still run.
    assert {weight.device for weight in network(encoder).parameters()} == {DEVICE}
    assert embed_audio(encoder).shape == (2, WIDTHS[name])
    with as_on_a_gpu():
        assert encoder.embed_text(TEXTS).shape == (2, WIDTHS[name])
    assert {note for key, note in encoder.notes.items() if "fast path" in key} <= {"not used"}


@pytest.mark.parametrize("name", CATALOG)
def test_so_do_recordings_and_files(on_device, name, tmp_path):
    encoder, long = on_device(name), sweep(11, 44_100, 2)
    with as_on_a_gpu():
        assert encoder.embed_recordings([long, long], [5, 6]).shape == (2, WIDTHS[name])
        assert encoder.embed_file(saved(long, tmp_path), 5).shape == (1, WIDTHS[name])


def test_so_do_a_text_models_texts(tmp_path):
    write_sentences(tmp_path)
    with choosing_the_device(text_models):
        embed = text_models.find_text_model(str(tmp_path), "cpu").load()
    with as_on_a_gpu():
        assert embed(TEXTS).shape == (2, 16)


def test_a_users_vectors_are_fetched_from_their_device():
    class Mine(torch.nn.Linear):
        sample_rate = 8_000

        def embed_audio(self, clips):
            return self(torch.tensor([[clip.min(), clip.max()] for clip in clips]).to(DEVICE))

    assert embed_audio(own_model(Mine(2, 3, device=DEVICE), "mine").load()).shape == (2, 3)


def audio_layers(encoder, kind):
    layers = network(encoder).named_modules()
    return [layer for name, layer in layers if "audio" in name and isinstance(layer, kind)]


@pytest.mark.parametrize("name", [*CATALOG, "hf"])
def test_an_input_left_on_the_cpu_is_caught(on_device, name, request):
    encoder = on_device(name)
    for layer in audio_layers(encoder, torch.nn.Conv1d | torch.nn.Conv2d):
        hook = layer.register_forward_pre_hook(lambda _, inputs: inputs[0].cpu())
        request.addfinalizer(hook.remove)
    with pytest.raises(RuntimeError, match=MIXED):
        embed_audio(encoder)


@pytest.mark.parametrize("name", [*CATALOG, "hf"])
def test_a_buffer_left_on_the_cpu_is_caught(on_device, name, monkeypatch):
    encoder = on_device(name)
    norm = audio_layers(encoder, torch.nn.BatchNorm2d)[0]
    monkeypatch.setattr(norm, "running_mean", torch.zeros(norm.num_features))
    with pytest.raises(RuntimeError, match=MIXED):
        embed_audio(encoder)
