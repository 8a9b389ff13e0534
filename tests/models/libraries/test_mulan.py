"""MuQ-MuLan against its own library, narrowed and with random weights."""

import gc
import random
import time
import warnings
import weakref

import librosa
import numpy as np
import pytest
import soundfile
import torch

from reproduce.embedding.clip import as_heard, encoder_inputs
from reproduce.embedding.embedder import Embedder
from reproduce.errors import UnavailableError
from reproduce.io.audio import Audio
from reproduce.io.user_code import seeded
from reproduce.models.libraries import mulan_fast
from tests.models.libraries.parity import cores
from tests.standins import mulan

RATE = 24_000
ROUNDING = 3e-6  # relative; far tighter than the cosine of 0.99999 that parity asks for
SEPARATE, OVERLAPPING = "fast path, separate windows", "fast path, overlapping windows"


@pytest.fixture(scope="module")
def files(standin):
    return standin("muq-mulan")


@pytest.fixture(scope="module")
def encoder(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return mulan.vendor(files.checkpoint, files.folders)


@pytest.fixture
def wav(tmp_path):
    def write(audio, subtype="FLOAT"):
        soundfile.write(tmp_path / "clip.wav", audio.samples.T, audio.sample_rate, subtype)
        return tmp_path / "clip.wav"

    return write


def sound(duration_s, rate=RATE, channels=1, noise=0.02):
    """A rising tone, so that no two moments are alike."""
    time_s = np.arange(round(duration_s * rate)) / rate
    tone = 0.3 * np.sin(2 * np.pi * (200 + 100 * time_s) * time_s) * np.cos(time_s)
    hiss = noise * np.random.default_rng(0).standard_normal((channels, len(time_s)))
    return Audio((tone + hiss).astype(np.float32), rate)


def error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("duration_s", "rate", "channels", "route"),
    [
        (11, 44_100, 2, OVERLAPPING),
        (10.04, RATE, 1, OVERLAPPING),
        (19.4, RATE, 1, OVERLAPPING),
        (19.44, RATE, 1, SEPARATE),
        (10, 44_100, 2, SEPARATE),
        (11.01, 48_000, 1, SEPARATE),
        (23, 16_000, 2, SEPARATE),
        (7, 22_050, 1, SEPARATE),
        (1.237, 44_100, 2, SEPARATE),
        (0.03, RATE, 1, SEPARATE),
    ],
)
def test_audio_equals_the_library(encoder, vendor, wav, duration_s, rate, channels, route):
    audio = sound(duration_s, rate, channels)
    expected = vendor.audio(wav(audio))
    assert error(encoder.embed_recordings([audio], [1]), expected) < ROUNDING
    assert error(encoder.embed_file(wav(audio), 2), expected) < ROUNDING
    assert encoder.notes[route] == "used"


@pytest.mark.parametrize("onednn", [False, True])
def test_either_route_for_linear_layers_equals_the_library(encoder, wav, monkeypatch, onednn):
    monkeypatch.setattr(
        mulan_fast, "PREFERS_ONEDNN", onednn and torch.backends.mkldnn.is_available()
    )
    audio = sound(3)
    assert (
        error(encoder.embed_recordings([audio], [0]), encoder.embed_file(wav(audio), 0)) < ROUNDING
    )
    assert encoder.notes[SEPARATE] == "used"


def test_stacked_clips_keep_their_own_windows(encoder, monkeypatch):
    clips = [sound(duration_s).samples[0] for duration_s in (41, 7, 2)]
    expected = encoder.embed_audio(clips)
    monkeypatch.setattr(encoder, "stacks", True)
    assert error(encoder.embed_audio(clips), expected) < ROUNDING


def test_workers_with_unequal_clips_do_not_mix_up_their_positions(encoder, monkeypatch):
    clips = [sound(duration_s).samples[0] for duration_s in (1, 1, 1, 1, 2, 0.5)]
    expected, real = encoder.embed_audio(clips), torch.einsum

    def slow_einsum(*arguments):  # it runs between the two updates of their cache
        time.sleep(0.05)
        return real(*arguments)

    monkeypatch.setattr(torch, "einsum", slow_einsum)
    with cores(4):
        assert error(encoder.embed_audio(clips), expected) < ROUNDING


def test_text_equals_the_library(encoder, vendor):
    texts = ["warm", "Warm", "!", "", "a harmonious sound"]
    found = encoder.embed_text(texts)
    assert error(found, vendor.text(texts)) < ROUNDING
    assert error(found[0], found[1]) > 1e-2


def test_text_depends_on_its_batch_only_under_paper(files, vendor, tmp_path):
    texts = ["warm", "a long and rather harmonious sound"]
    alone, beside = vendor.text(texts[:1])[0], vendor.text(texts)[0]
    assert error(beside, alone) > 1e-2
    embedder = Embedder(files.model, tmp_path, seed=0)
    assert error(embedder.texts(texts, "paper")[0], beside) < ROUNDING
    assert error(embedder.texts(texts, "controlled")[0], alone) < ROUNDING


def test_a_text_too_long_for_the_library_is_cut(encoder, vendor):
    with pytest.raises((IndexError, RuntimeError)):
        vendor.text(["warm " * 600])
    assert error(encoder.embed_text(["warm " * 600]), vendor.text(["warm " * 510])) < ROUNDING


def test_paper_wraps_the_second_window_around(encoder):
    audio = sound(11)
    mono = audio.samples[0]
    windows = [mono[: 10 * RATE], np.concatenate([mono[10 * RATE :], mono[: 9 * RATE]])]
    expected = encoder.embed_audio(windows).mean(axis=0, keepdims=True)
    assert error(encoder.embed_recordings([audio], [0]), expected) < ROUNDING


def test_the_sample_that_librosa_adds_reaches_only_paper(encoder, vendor, wav):
    audio = sound(10, 44_100)
    samples, _ = librosa.load(wav(audio), sr=RATE)
    assert len(samples) == 10 * RATE + 1
    two_windows = vendor.audio(wav(audio))
    assert error(encoder.embed_recordings([audio], [0]), two_windows) < ROUNDING
    assert error(encoder.embed_audio([samples[:-1]]), two_windows) > 10 * ROUNDING
    assert [
        len(part) for part in encoder_inputs(as_heard(audio, "controlled", RATE), RATE, 10)
    ] == [10 * RATE]


def test_level_and_bit_depth_are_left_as_they_are(encoder, vendor, wav):
    clean = sound(2, noise=0)
    expected = vendor.audio(wav(clean))
    assert error(vendor.audio(wav(clean, "PCM_16")), expected) > 1e-3
    assert error(encoder.embed_audio(clean.samples), expected) < ROUNDING
    over = Audio(8 * clean.samples, RATE)
    assert error(vendor.audio(wav(over)), expected) > 1e-3
    assert error(encoder.embed_audio(over.samples), vendor.audio(wav(over))) < ROUNDING


def test_clips_too_short_for_the_library_are_repeated(encoder, vendor, wav):
    audio = sound(0.01)
    with pytest.raises(RuntimeError):
        vendor.audio(wav(audio))
    expected = vendor.audio(wav(Audio(np.tile(audio.samples, 3), RATE)))
    assert error(encoder.embed_audio(audio.samples), expected) < ROUNDING
    assert np.isfinite(encoder.embed_audio([np.zeros(1, "f4"), np.zeros(RATE, "f4")])).all()


def test_results_do_not_depend_on_which_clip_was_checked(files):
    clips = [sound(duration_s) for duration_s in (11, 12, 3, 10)]
    one, other = files.load(), files.load()
    forwards = [one.embed_recordings([clip], [0]) for clip in clips]
    backwards = [other.embed_recordings([clip], [0]) for clip in clips[::-1]]
    np.testing.assert_array_equal(forwards, backwards[::-1])
    assert error(forwards[0], forwards[2]) > 1e-2


@pytest.mark.parametrize("fault", ["disagrees", "raises"])
def test_a_faulty_fast_path_is_dropped(files, vendor, wav, monkeypatch, fault):
    convolution = mulan_fast.convolution

    def faulty(conv, norm):
        right = convolution(conv, norm)
        return lambda x: 1.01 * right(x) if fault == "disagrees" else right(x[0])

    monkeypatch.setattr(mulan_fast, "convolution", faulty)
    encoder = files.load()
    for audio in (sound(11), sound(11, noise=0.1), sound(3), sound(3, noise=0.1)):
        assert error(encoder.embed_recordings([audio], [0]), vendor.audio(wav(audio))) < ROUNDING
    assert encoder.notes[OVERLAPPING] == encoder.notes[SEPARATE] == "failed its check"


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (64, 101)])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("channels", [1, 5])
def test_winograd_equals_convolution_and_batch_norm(shape, stride, channels):
    with seeded(0), torch.no_grad():
        conv = torch.nn.Conv2d(channels, 6, 3, stride, padding=1)
        norm = torch.nn.BatchNorm2d(6).eval()
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            tensor.uniform_(0.5, 1.5)
        x = torch.randn(*shape, channels)
        expected = norm(conv(x.permute(2, 0, 1)[None]))[0].permute(1, 2, 0)
        assert error(mulan_fast.convolution(conv, norm)(x), expected) < ROUNDING


def test_a_checkpoint_that_the_library_loads_in_part_is_refused(files, large_files):
    state = torch.load(files.checkpoint)
    del state["mulan.audio.proj.weight"]
    torch.save(state, large_files / "partial.bin")
    loaded = mulan.vendor(large_files / "partial.bin", files.folders).model
    assert torch.equal(loaded.mulan.audio.proj.bias, state["mulan.audio.proj.bias"])
    with pytest.raises(UnavailableError, match=r"lacks 1 tensor.*mulan\.audio\.proj\.weight"):
        files.load(large_files / "partial.bin")


def test_either_naming_of_weight_normed_tensors_loads(files, encoder, vendor, large_files):
    assert set(vendor.model.state_dict()) != set(torch.load(files.checkpoint))
    torch.save(vendor.model.state_dict(), large_files / "own.bin")
    clips = sound(1).samples
    found = files.load(large_files / "own.bin").embed_audio(clips)
    assert error(found, encoder.embed_audio(clips)) < ROUNDING


def test_loading_and_embedding_leave_no_trace(files, capfd):
    def state():
        return random.getstate(), torch.get_rng_state().tolist(), list(warnings.filters)

    files.encoder.embed_recordings([sound(1, 16_000)], [0])  # librosa imports lazily
    before = state()
    encoder = files.load()
    encoder.embed_recordings([sound(11)], [0])
    encoder.embed_text(["warm"])
    assert state() == before
    assert capfd.readouterr() == ("", "")
    network = weakref.ref(encoder._network)
    assert not any(module.training for module in network().modules())
    del encoder
    gc.collect()
    assert network() is None
