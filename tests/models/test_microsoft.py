"""MS-CLAP against msclap, on random weights."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from reproduce.datasets.audio import Audio, audio_file, read_audio
from reproduce.errors import InputError, UnavailableError
from tests.standins import microsoft

# Relative error. Far stricter than a cosine of 0.99999, since random weights barely discriminate.
SAME = 2e-5
DIFFERENT = 1e-3


@pytest.fixture(scope="module")
def files(standin):
    return standin("ms-clap")


@pytest.fixture(scope="module")
def encoder(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return microsoft.vendor(files.checkpoint, files.folders)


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
        (7, 44_100, 1, "PCM_16"),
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
    clip = sweep(1, encoder.sample_rate).samples[0]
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


def test_the_seed_alone_chooses_the_crop(encoder, vendor, tmp_path):
    audio = sweep(11, 44_100)
    assert error(*(vendor.audio(saved(audio, tmp_path), seed) for seed in (1, 2))) > DIFFERENT
    np.testing.assert_array_equal(*(encoder.embed_recording(audio, 1) for _ in range(2)))


def test_stereo_is_left_then_right_and_short_clips_repeat(encoder, vendor, tmp_path):
    audio = sweep(1.5, 44_100, channels=2)
    expected = vendor.audio(saved(audio, tmp_path))
    assert error(encoder.embed_audio([np.concatenate(audio.samples)]), expected) < SAME
    assert error(encoder.embed_audio([audio.samples.mean(axis=0)]), expected) > DIFFERENT


def test_nan_passes_through_the_library_but_not_our_reader(vendor, tmp_path):
    audio = sweep(1, 44_100)
    audio.samples[0, 100] = np.nan
    path = saved(audio, tmp_path)
    assert np.isnan(vendor.audio(path)).all()
    with pytest.raises(InputError, match="not finite"):
        read_audio(audio_file(path, ""))


def test_a_word_is_not_taken_letter_by_letter(encoder, vendor):
    assert vendor.text("warm").shape == (4, 1024)
    assert encoder.embed_text(["warm"]).shape == (1, 1024)


def test_exclamation_marks_do_not_hide_the_last_words(encoder, vendor):
    texts = ["so!!! warm", "so!!! cold"]
    assert error(*vendor.text(texts)[:, None]) < SAME
    found = encoder.embed_text(texts)
    assert error(*found[:, None]) > DIFFERENT
    tokens = vendor.wrapper.preprocess_text(texts[:1])
    network = vendor.wrapper.clap.caption_encoder
    at_end = tokens["input_ids"] == vendor.wrapper.tokenizer.eos_token_id
    with torch.no_grad():
        expected = network.projection(network.base(**tokens)[0][at_end]).numpy()
    assert error(found[:1], expected) < SAME


def test_a_long_text_can_share_a_batch(encoder, vendor):
    texts = ["warm", "very " * 100 + "warm"]
    with pytest.raises(RuntimeError, match="equal size"):
        vendor.text(texts)
    expected = np.concatenate([vendor.text([text]) for text in texts])
    assert error(encoder.embed_text(texts), expected) < SAME


def test_a_bare_state_dict_loads(files, encoder, large_files):
    torch.save(torch.load(files.checkpoint, mmap=True)["model"], large_files / "bare.pth")
    found = files.load(large_files / "bare.pth").embed_text(["warm"])
    np.testing.assert_array_equal(found, encoder.embed_text(["warm"]))


def test_missing_parameters_are_refused_where_the_library_runs_on(files, tmp_path):
    path = tmp_path / "partial.pth"
    torch.save({"model": {"logit_scale": torch.tensor(1.0)}}, path)
    assert microsoft.vendor(path, files.folders).text(["warm"]).shape == (1, 1024)
    with pytest.raises(UnavailableError, match="lacks"):
        files.load(path)
