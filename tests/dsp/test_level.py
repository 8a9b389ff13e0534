import math

import numpy as np
import pyloudnorm
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dsp
from tests.dsp.reference import noise


@pytest.mark.parametrize("seconds", [0.01, 0.05, 0.399, 0.4, 3])
@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_a_full_scale_997_hz_sine_reads_minus_3_lufs(seconds, rate):
    sine = np.sin(2 * np.pi * 997 * np.arange(round(seconds * rate)) / rate)
    assert dsp.loudness_lufs(sine, rate) == pytest.approx(-3.01, abs=0.15)
    assert dsp.loudness_lufs([sine, sine], rate) == pytest.approx(0, abs=0.15)


@given(st.floats(-200, 40), st.sampled_from([1, 30, 400, 3200, 30_000]))
def test_matching_ignores_the_input_gain(gain_db, frames):
    audio = noise(frames) * np.exp(-np.arange(frames) / 2000)
    matched = dsp.match_loudness(audio * 10 ** (gain_db / 20), 8000, -23)
    np.testing.assert_allclose(matched, dsp.match_loudness(audio, 8000, -23), rtol=1e-9)
    assert dsp.loudness_lufs(matched, 8000) == pytest.approx(-23)


def test_a_standard_meter_reads_the_target():
    audio = np.pad(1e-6 * noise(2, 16_000), ((0, 0), (0, 32_000)))
    matched = dsp.match_loudness(audio, 16_000, -23)
    assert pyloudnorm.Meter(16_000).integrated_loudness(matched.T) == pytest.approx(-23)


@given(
    st.integers(1, 5), st.sampled_from([4000, 11_025, 44_100]), st.floats(0.4, 3), st.floats(0, 9)
)
def test_it_agrees_with_pyloudnorm_through_both_gates(channels, rate, seconds, decay):
    frames = math.ceil(seconds * rate)
    audio = noise(channels, frames) * np.exp(-decay * np.arange(frames) / rate)
    audio *= 10 ** (-23 / 20) / np.sqrt(np.square(audio).sum() / frames)  # our gate is then -70
    expected = pyloudnorm.Meter(rate).integrated_loudness(audio.T)
    assert dsp.loudness_lufs(audio, rate) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("shape", [(0,), (10,), (2, 8000)])
def test_silence_is_unchanged(shape):
    assert dsp.loudness_lufs(np.zeros(shape), 8000) == -np.inf
    np.testing.assert_array_equal(dsp.match_loudness(np.zeros(shape), 8000, -23), np.zeros(shape))


def test_pcm16_clips_and_truncates_towards_zero():
    stored = dsp.to_pcm16([-2, -1, -0.5, -1e-5, 0, 3e-5, 0.5, 1, 2])
    assert stored.dtype == np.float32
    assert list(stored * 32768) == [-32768, -32768, -16384, 0, 0, 0, 16383, 32767, 32767]


def test_refuses_bad_input():
    with pytest.raises(ValueError, match="target"):
        dsp.match_loudness(noise(9), 8000, np.nan)
    with pytest.raises(ValueError, match="sample rate"):
        dsp.loudness_lufs(noise(9), 2000)
    with pytest.raises(ValueError, match="NaN"):
        dsp.to_pcm16([np.nan])
