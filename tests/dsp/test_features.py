import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsp.features import BANDS_HZ, SAMPLE_RATE, _lowest_bins, timbre_features

TIME_S = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
NOISE = np.random.default_rng(0).normal(0, 0.1, TIME_S.size)


def tone(hz):
    return 0.5 * np.sin(2 * np.pi * hz * TIME_S)


PLUCK = (tone(220) + tone(1540) / 4 + NOISE / 20) * np.exp(-TIME_S / 0.3)


@pytest.mark.parametrize(
    ("band", "hz"), [("bass", 110), ("body", 400), ("mid", 1e3), ("presence", 4e3), ("air", 9e3)]
)
def test_a_tone_has_its_own_centroid_band_and_level(band, hz):
    features = timbre_features(tone(hz))
    assert 1000 * 2 ** features["centroid"] == pytest.approx(hz, rel=0.01)
    assert features[band] == pytest.approx(0, abs=0.1)
    assert all(features[other] < -25 for other in BANDS_HZ if other != band)
    assert features["level"] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.1)


def test_two_tones_spread_by_half_their_interval():
    assert timbre_features(tone(500) + tone(2000))["spread"] == pytest.approx(1, abs=0.01)


def test_noise_is_flat_and_a_tone_is_not():
    # Exponentially distributed bins have a flatness of exp(-Euler's constant).
    assert timbre_features(NOISE)["flatness"] == pytest.approx(-2.5, abs=0.3)
    assert timbre_features(tone(1500))["flatness"] < -20


@pytest.mark.parametrize(
    ("feature", "other", "hz"), [("roughness", "modulation", 70), ("modulation", "roughness", 6)]
)
def test_full_modulation_holds_a_third_of_the_envelope_energy(feature, other, hz):
    features = timbre_features(tone(1200) * (1 + 2 * tone(hz)))
    assert features[feature] == pytest.approx(10 * np.log10(1 / 3), abs=0.6)
    assert features[other] < features[feature] - 8


@pytest.mark.parametrize("ramp_s", [0.1, 0.4])
def test_attack_measures_a_linear_ramp(ramp_s):
    features = timbre_features(tone(1000) * np.minimum(TIME_S / ramp_s, 1))
    assert 2 ** -features["attack"] == pytest.approx(ramp_s, rel=0.15)


@pytest.mark.parametrize("decay_s", [0.1, 0.4])
def test_sustain_is_what_a_decay_leaves_after_a_quarter_second(decay_s):
    features = timbre_features(tone(1000) * np.exp(-TIME_S / decay_s))
    assert features["sustain"] == pytest.approx(np.exp(-0.25 / decay_s), abs=0.03)


@given(st.floats(-60, 20))
def test_gain_changes_only_the_level(gain_db):
    expected = timbre_features(PLUCK)
    expected["level"] += gain_db
    assert timbre_features(PLUCK * 10 ** (gain_db / 20)) == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 50_000), st.integers(0, 200_000))
def test_silence_around_a_sound_does_not_count(before, after):
    padded = timbre_features(np.pad(PLUCK, (before, after)))
    assert padded == pytest.approx(timbre_features(PLUCK), abs=0.1)


@pytest.mark.parametrize("audio", [np.zeros((2, 100)), np.array([0, np.nan]), np.array([np.inf])])
def test_stereo_and_non_finite_clips_are_refused(audio):
    with pytest.raises(ValueError, match="mono clip of finite samples"):
        timbre_features(audio)


@pytest.mark.parametrize("size", [36 * 231, 36 * 240, 36 * 12_500])
def test_the_four_short_transforms_give_the_long_ones_bins(size):
    audio = np.random.default_rng(0).normal(size=size).astype("f4")
    for count in (size // 9, size // 7):
        expected = np.fft.rfft(audio.astype(float))[:count]
        assert np.abs(_lowest_bins(audio, count) - expected).max() < 1e-6 * np.abs(expected).max()
