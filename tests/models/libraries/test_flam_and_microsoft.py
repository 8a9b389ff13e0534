"""What OpenFLAM and MS-CLAP must both do, on random weights."""

import numpy as np
import pytest

from reproduce.io.audio import audio_file, read_audio
from tests.models.libraries.parity import DIFFERENT, SAME, error, saved, sweep


@pytest.fixture(scope="module", params=["openflam", "ms-clap"])
def files(standin, request):
    return standin(request.param)


@pytest.fixture(scope="module")
def encoder(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return files.vendor


@pytest.mark.parametrize(
    ("seconds", "rate", "channels", "subtype"),
    [
        (11, 44_100, 2, "FLOAT"),
        (None, 44_100, 1, "PCM_16"),  # exactly the model's window
        (1.3, 22_050, 2, "PCM_24"),
        (12.5, 96_000, 1, "PCM_16"),
    ],
)
def test_recordings_equal_the_librarys(files, vendor, tmp_path, seconds, rate, channels, subtype):
    encoder = files.encoder
    path = saved(sweep(seconds or files.model.window_s, rate, channels), tmp_path, subtype)
    expected = vendor.audio(path, seed=5)
    assert error(encoder.embed_recordings([read_audio(audio_file(path, ""))], [5]), expected) < SAME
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
        (clip * 16, (clip * 16).clip(-1, 1)),
        (clip / 5e4, clip * 0),  # below the last of 16 bits
    ]:
        found = encoder.embed_audio([first, second])
        assert error(found[:1], found[1:]) > DIFFERENT


def test_short_and_silent_clips_are_finite_in_any_batch(encoder):
    short, silent = sweep(0.01, encoder.sample_rate).samples[0], np.zeros(9000, np.float32)
    found = encoder.embed_audio([short, silent])
    assert found.dtype == np.float32
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found[1:], encoder.embed_audio([silent]))
