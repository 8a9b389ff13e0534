"""The faster HTSAT equals each library's own, which stays as it is."""

import copy

import numpy as np
import pytest
import torch

from reproduce.models.libraries import htsat
from reproduce.models.libraries.runtime import TOLERANCE
from tests.models.libraries.parity import SAME, error, saved, sweep

NAMES = ["laion-clap", "ms-clap", "openflam"]


def network(encoder):
    return next(each for each in encoder._audio.modules() if hasattr(each, "spectrogram_extractor"))


def by_library(encoder, clips):
    with torch.no_grad():
        return np.concatenate([encoder._by_library([encoder._prepare(clip)]) for clip in clips])


@pytest.fixture
def fresh(standin):
    """MS-CLAP with a fast path that is not yet built or checked."""
    loaded = standin("ms-clap").encoder
    return type(loaded)(loaded._network, "cpu", loaded._audio, torch.nn.Identity())


@pytest.mark.parametrize("name", NAMES)
def test_it_is_used_and_agrees_on_sounds_with_empty_bands(standin, name):
    encoder = standin(name).encoder
    time_s = np.arange(encoder.sample_rate) / encoder.sample_rate
    clips = np.array([0.1 * np.sin(2 * np.pi * 440 * time_s), time_s == 0.5], np.float32)
    # The library's convolution leaves its rounding errors in a pure tone's empty bands.
    assert error(encoder.embed_audio(clips), by_library(encoder, clips)) < TOLERANCE
    assert encoder.notes["fast path"] == "used"


@pytest.mark.parametrize("name", NAMES)
def test_a_fused_block_equals_the_librarys_with_large_weights(standin, name):
    # The stand-ins' biases are too small to show a fault in them.
    blocks = [copy.deepcopy(each) for each in network(standin(name).encoder).layers[1].blocks]
    assert [block.shift_size for block in blocks] == [0, 4]
    random = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for block in blocks:
            for weight in block.parameters():
                weight.normal_(0, 0.1 if weight.shape[-1] >= block.dim else 2, generator=random)
            tokens = torch.randn(1, 1024, block.dim, generator=random)
            expected = block(tokens)[0][0].numpy()
            assert error(htsat._fused_block(block)(tokens)[0].numpy(), expected) < SAME


def test_a_checkpoint_saved_in_half_precision_keeps_its_own_spectrogram(fresh, monkeypatch):
    stft = network(fresh).spectrogram_extractor.stft
    assert htsat._is_fourier(stft)
    for layer in (stft.conv_real, stft.conv_imag):
        monkeypatch.setattr(layer.weight, "data", layer.weight.half().float())
    clips = sweep(1, fresh.sample_rate).samples
    assert error(fresh.embed_audio(clips), by_library(fresh, clips)) < SAME
    assert fresh.notes["fast path"] == "used"


@pytest.mark.parametrize("name", NAMES)
def test_the_call_that_check_compares_with_has_no_fast_path(standin, name, monkeypatch, tmp_path):
    encoder = standin(name).encoder
    monkeypatch.setattr(encoder, "_fast", None)
    monkeypatch.setattr(htsat.functional, "scaled_dot_product_attention", None)
    monkeypatch.setattr(torch, "stft", None)
    assert np.isfinite(encoder.embed_file(saved(sweep(1, 48_000), tmp_path), 0)).all()


def test_a_faulty_fast_path_is_dropped(fresh, standin, monkeypatch):
    audio = sweep(1, fresh.sample_rate)
    expected = standin("ms-clap").encoder.embed_audio(audio.samples)
    monkeypatch.setattr(htsat, "_fused_block", lambda block: lambda tokens: tokens)
    assert error(fresh.embed_audio(audio.samples), expected) < SAME
    assert fresh.notes["fast path"] == "failed its check"


def test_texts_lose_only_the_padding_that_all_of_them_have():
    mask = torch.tensor([[1, 1, 0, 0, 0], [1, 1, 1, 0, 0]])
    _, kept = htsat._without_padding(None, (), {"input_ids": 7 * mask, "attention_mask": mask})
    assert kept["input_ids"].tolist() == [[7, 7, 0], [7, 7, 7]]
    assert kept["attention_mask"].tolist() == [[1, 1, 0], [1, 1, 1]]
