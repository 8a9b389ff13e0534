"""MS-CLAP against msclap, on random weights."""

import numpy as np
import pytest
import torch

from reproduce.errors import InputError, UnavailableError
from reproduce.io.audio import audio_file, read_audio
from tests.models.libraries.parity import DIFFERENT, SAME, error, saved, sweep
from tests.standins import microsoft


@pytest.fixture(scope="module")
def files(standin):
    return standin("ms-clap")


@pytest.fixture(scope="module")
def encoder(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return files.vendor


def test_the_seed_alone_chooses_the_crop(encoder, vendor, tmp_path):
    audio = sweep(11, 44_100)
    assert error(*(vendor.audio(saved(audio, tmp_path), seed) for seed in (1, 2))) > DIFFERENT
    np.testing.assert_array_equal(*(encoder.embed_recordings([audio], [1]) for _ in range(2)))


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
