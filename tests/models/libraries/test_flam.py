"""OpenFLAM against openflam, on random weights."""

import numpy as np
import pytest
import torch

from reproduce.errors import UnavailableError
from tests.models.libraries.parity import DIFFERENT, SAME, error, saved, sweep


@pytest.fixture(scope="module")
def files(standin):
    return standin("openflam")


@pytest.fixture(scope="module")
def encoder(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return files.vendor


def test_a_long_recording_is_its_first_ten_seconds(encoder, vendor):
    audio = sweep(11, 48_000)
    with pytest.raises(AssertionError, match="wav size"):
        vendor.wrapper.get_global_audio_features(torch.tensor(audio.samples))
    expected = encoder.embed_audio([audio.samples[0, :480_000]])
    np.testing.assert_array_equal(encoder.embed_recordings([audio], [1]), expected)


def test_stereo_is_mixed_where_the_library_sees_two_clips(encoder, vendor):
    audio = sweep(1, 48_000, channels=2)
    assert len(vendor.wrapper.get_global_audio_features(torch.tensor(audio.samples))) == 2
    expected = encoder.embed_audio([audio.samples.mean(axis=0)])
    np.testing.assert_array_equal(encoder.embed_recordings([audio], [0]), expected)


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
