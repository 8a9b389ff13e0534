"""OpenFLAM against openflam, on random weights."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from reproduce.datasets.audio import Audio, audio_file, read_audio
from reproduce.errors import UnavailableError
from tests.standins import flam

# Relative error. Far stricter than a cosine of 0.99999, since random weights barely discriminate.
SAME = 2e-5
DIFFERENT = 1e-3


@pytest.fixture(scope="module")
def files(standin):
    return standin("openflam")


@pytest.fixture(scope="module")
def encoder(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return flam.vendor(files.checkpoint, files.folders)


def error(found, expected):
    assert found.shape == expected.shape
    return (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()


def sweep(seconds, rate, channels=1):
    """Differs from moment to moment and from channel to channel."""
    time_s = np.arange(round(seconds * rate)) / rate
    tones = [np.sin(2 * np.pi * 110 * 3**n * time_s * (1 + time_s)) for n in range(channels)]
    noise = np.random.default_rng(0).normal(size=(channels, len(time_s))) * time_s / 200
    return Audio((0.4 * np.array(tones) + noise).astype(np.float32), rate)


def saved(audio, folder, subtype="FLOAT"):
    path = folder / f"{subtype}.wav"
    soundfile.write(path, audio.samples.T, audio.sample_rate, subtype)
    return path


@pytest.mark.parametrize(
    ("seconds", "rate", "channels", "subtype"),
    [
        (11, 44_100, 2, "FLOAT"),
        (10, 44_100, 1, "PCM_16"),
        (1.3, 22_050, 2, "PCM_24"),
        (12.5, 48_000, 1, "PCM_16"),
        (4, 96_000, 2, "FLOAT"),
    ],
)
def test_recordings_equal_the_librarys(encoder, vendor, tmp_path, seconds, rate, channels, subtype):
    path = saved(sweep(seconds, rate, channels), tmp_path, subtype)
    expected = vendor.audio(path, seed=5)
    assert error(encoder.embed_recording(read_audio(audio_file(path, "")), 5), expected) < SAME
    assert error(encoder.embed_file(path, 5), expected) < SAME


def test_texts_equal_the_librarys_and_keep_case_and_spaces(encoder, vendor):
    texts = ["warm", "Warm", " warm", "a bright, thin sound", "明亮", ""]
    found = encoder.embed_text(texts)
    assert found.dtype == np.float32
    assert error(found, vendor.text(texts)) < SAME
    assert error(encoder.embed_text(["warm"]), found[:1]) < SAME
    assert min(error(found[[n]], found[:1]) for n in (1, 2)) > DIFFERENT


def test_level_reaches_the_network_unclipped_and_unquantised(encoder):
    clip = sweep(10, encoder.sample_rate).samples[0]
    for first, second in [
        (clip, clip / 2),
        (clip * 8, (clip * 8).clip(-1, 1)),
        (clip / 1e5, clip * 0),
    ]:
        found = encoder.embed_audio([first, second])
        assert error(found[:1], found[1:]) > DIFFERENT


def test_short_and_silent_clips_are_finite_in_any_batch(encoder):
    short, silent = sweep(0.01, encoder.sample_rate).samples[0], np.zeros(9000, np.float32)
    found = encoder.embed_audio([short, silent])
    assert found.dtype == np.float32
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found[1:], encoder.embed_audio([silent]))


def test_loading_is_silent_and_leaves_the_process_as_it_was(files, tmp_path):
    (tmp_path / "module.py").write_text("MINE = True")
    script = """
import gc, pickle, random, sys, warnings, weakref
import module, numpy, torch, transformers
from reproduce.models.registry import find_model

def state():
    generators = random.getstate(), numpy.random.get_state(), torch.get_rng_state().tolist()
    functions = torch.load, torch.nn.init.normal_, transformers.AutoTokenizer.from_pretrained
    settings = list(warnings.filters), transformers.logging.get_verbosity(), list(sys.path)
    return pickle.dumps(generators), functions, settings, sys.modules["module"]

state()  # transformers imports lazily
before = state()
encoder = find_model(sys.argv[1], "cpu").load()
encoder.embed_audio([numpy.ones(9000, "float32")])
encoder.embed_text(["warm " * 2000])
assert state() == before
wrapper = weakref.ref(encoder._wrapper)
del encoder
gc.collect()
assert wrapper() is None
"""
    offline = {"HF_HUB_CACHE": str(files.hub), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script, f"{files.name}={files.checkpoint}"],
        env={**os.environ, **offline, "PYTHONPATH": str(Path(__file__).parents[2])},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_long_recording_is_its_first_ten_seconds_whatever_the_seed(encoder, vendor):
    audio = sweep(11, 48_000)
    with pytest.raises(AssertionError, match="wav size"):
        vendor.wrapper.get_global_audio_features(torch.tensor(audio.samples))
    expected = encoder.embed_audio([audio.samples[0, :480_000]])
    for seed in (1, 2):
        np.testing.assert_array_equal(encoder.embed_recording(audio, seed), expected)


def test_stereo_is_mixed_where_the_library_sees_two_clips(encoder, vendor):
    audio = sweep(1, 48_000, channels=2)
    assert len(vendor.wrapper.get_global_audio_features(torch.tensor(audio.samples))) == 2
    expected = encoder.embed_audio([audio.samples.mean(axis=0)])
    np.testing.assert_array_equal(encoder.embed_recording(audio, 0), expected)


def test_a_short_clip_is_padded_not_stretched(encoder, vendor, tmp_path):
    audio = sweep(5, 48_000)
    found = encoder.embed_audio([audio.samples[0]])
    stretched = vendor.wrapper.get_global_audio_features(torch.tensor(audio.samples)).numpy()
    assert error(found, stretched) > DIFFERENT
    assert error(found, vendor.audio(saved(audio, tmp_path))) < SAME


def test_flat_float64_samples_are_accepted(encoder, vendor):
    samples = sweep(1, 48_000).samples
    for refused in (samples[0], samples.astype(np.float64)):
        with pytest.raises((IndexError, RuntimeError)):
            vendor.wrapper.get_global_audio_features(torch.tensor(refused))
    np.testing.assert_array_equal(*encoder.embed_audio([samples[0].astype(np.float64), samples[0]]))


def test_long_texts_and_punctuation_equal_the_librarys(encoder, vendor):
    texts = ["very " * 600, "!", "warm"]
    assert error(encoder.embed_text(texts), vendor.text(texts)) < SAME


def test_missing_parameters_are_refused(files, tmp_path):
    torch.save({"logit_scale_a": torch.tensor(1.0)}, tmp_path / "partial.pth")
    with pytest.raises(UnavailableError, match="lacks"):
        files.load(tmp_path / "partial.pth")
