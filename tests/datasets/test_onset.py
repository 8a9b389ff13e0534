"""Where a user's source starts."""

import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

from reproduce.datasets.sources import load_sources
from reproduce.errors import InputError
from reproduce.io.audio import audio_file, read_audio
from reproduce.io.files import DATA
from reproduce.io.tabular import read_csv
from reproduce.results.record import read_record
from tests.helpers import ROOT, call

RATE = 44_100
INPUTS = ROOT / "tests/inputs/audio"


def at(level_dbfs, samples):
    return samples * 10 ** (level_dbfs / 20) / samples.std()


def music(level_dbfs=-20, role="guitar"):
    return at(level_dbfs, read_audio(audio_file(DATA / f"sources/{role}.flac", ""), 4).samples[0])


def hiss(level_dbfs, seconds=12, pole=0.0):
    noise = np.random.default_rng(0).normal(size=round(seconds * RATE))
    return at(level_dbfs, signal.lfilter([1], [1, -pole], noise))


def hum(level_dbfs, hertz=60, partials=1):
    phase = 2 * np.pi * hertz * np.arange(12 * RATE) / RATE
    return at(level_dbfs, sum(np.sin(n * phase) / n for n in range(1, partials + 1)))


def bursts(level_dbfs, seconds, starts_s):
    time_s = np.arange(12 * RATE) / RATE
    return hiss(level_dbfs)[::-1] * sum((t <= time_s) & (time_s < t + seconds) for t in starts_s)


def taps(level_dbfs):
    return hiss(level_dbfs, 4) * np.exp(-(np.arange(4 * RATE) % (RATE // 2)) / 1000)


def start_s(folder, *parts):
    soundfile.write(folder / "take.wav", np.concatenate(parts), RATE, "FLOAT")
    return load_sources(str(folder))[0].start_s


LATE = {
    "silence": lambda: np.zeros(12 * RATE),
    "an offset": lambda: np.full(12 * RATE, 0.01),
    "dither": lambda: hiss(-96),
    "hiss": lambda: hiss(-60),
    "loud hiss": lambda: hiss(-42),
    "rumble": lambda: hiss(-55, pole=0.99),
    "hiss and hum": lambda: hiss(-65) + hum(-55),
    "a click and hiss": lambda: np.append(np.full(20, 0.5), hiss(-60)[20:]),
    "hum with partials": lambda: hiss(-75) + hum(-55, partials=6),
    "50 Hz hum with partials": lambda: hiss(-75) + hum(-55, 50, partials=8),
    "a whine": lambda: hiss(-72) + hum(-80, 1000),
    "a knock": lambda: hiss(-60) + bursts(-38, 0.11, [0.22]),
    "a beep": lambda: hum(-15, 1000) * (np.arange(12 * RATE) < RATE),
    "crackles": lambda: hiss(-60) + bursts(-25, 0.002, [0.11, 0.72, 1.31]),
    "silence and hiss": lambda: np.append(np.zeros(RATE), hiss(-60, 11)),
}
SOUND = {
    **{role: lambda role=role: [music(-20, role)] for role in ("guitar", "piano", "ensemble")},
    "a faint recording": lambda: [music(-68)],
    "a soft opening": lambda: [music(-55, "ensemble"), music(-12)],
    "soft taps": lambda: [taps(-45), music(-12)],
    "a faint tone": lambda: [hum(-55, 440), music(-12)],
    "soft bass notes": lambda: [
        hum(-36, 55) * (np.arange(12 * RATE) % RATE < RATE / 3),
        music(-12),
    ],
    "a breath first": lambda: [np.zeros(RATE // 4), music()],
    "noise": lambda: [hiss(-40)],
    "a short pause": lambda: [music()[:RATE], np.zeros(3 * RATE), music()],
    "a note, then a whine": lambda: [LATE["a beep"](), hum(-70, 1000)],
    "sparse notes": lambda: [LATE["a beep"](), LATE["a beep"](), music()],
    "a drone that stops short": lambda: [hum(-50, 80)[:-99], np.zeros(3 * RATE)],
    "a beep alone": lambda: [LATE["a beep"]()],
    "one short hit": lambda: [hiss(-20, 0.02)],
}


@pytest.mark.parametrize("lead", LATE)
def test_a_source_starts_at_its_first_real_sound(tmp_path, lead):
    assert start_s(tmp_path, LATE[lead](), music()) == pytest.approx(12, abs=0.051)


@pytest.mark.parametrize("kind", SOUND)
def test_a_source_that_opens_with_sound_starts_at_zero(tmp_path, kind):
    assert start_s(tmp_path, *SOUND[kind]()) == 0


@pytest.mark.parametrize("lead", ["silence", "dither"])
def test_a_silent_file_is_refused(tmp_path, lead):
    with pytest.raises(InputError, match=r"take\.wav is silent"):
        start_s(tmp_path, LATE[lead]())


@pytest.mark.parametrize("lead", ["hiss", "rumble", "hum with partials", "a whine"])
def test_steady_quiet_sound_alone_is_scored_from_its_start(tmp_path, lead):
    assert start_s(tmp_path, LATE[lead]()) == 0
    assert start_s(tmp_path, LATE["silence"](), LATE[lead]()) == pytest.approx(12, abs=0.051)


@pytest.mark.parametrize(("name", "start"), [("beep-then-silence", 12), ("quiet-drone", 0)])
def test_a_beep_is_passed_over_and_a_drone_is_not(tmp_path, name, start):
    shutil.copy(INPUTS / f"{name}.flac", tmp_path)
    assert load_sources(str(tmp_path))[0].start_s == pytest.approx(start, abs=0.051)


def test_a_given_start_overrides_the_search(tmp_path):
    soundfile.write(tmp_path / "air.wav", hiss(-60), RATE, "FLOAT")
    assert load_sources(str(tmp_path), start_s={"air": 1.0})[0].start_s == 1


@pytest.mark.parametrize(("name", "cause"), [("only-dither", "silent"), ("out-of-phase", "cancel")])
def test_what_loudness_matching_would_raise_from_nothing_is_refused(tmp_path, name, cause):
    shutil.copy(INPUTS / f"{name}.flac", tmp_path)
    for start in (None, 0.0):
        with pytest.raises(InputError, match=rf"{name}\.flac.*{cause}"):
            load_sources(str(tmp_path), start_s=start)


@pytest.mark.parametrize(("right", "is_refused"), [(-0.97, True), (-0.5, False), (0, False)])
def test_channels_may_differ_but_not_nearly_cancel(tmp_path, right, is_refused):
    stereo = np.outer(music(), [1, right])
    if is_refused:
        with pytest.raises(InputError, match="cancel"):
            start_s(tmp_path, stereo)
    else:
        assert start_s(tmp_path, stereo) == 0


@pytest.mark.quick
def test_the_start_is_shown_recorded_and_can_be_set(capsys, tmp_path, monkeypatch):
    def run(out, study):
        (tmp_path / "study.yaml").write_text(f"words: bright\n{study}")
        return call(capsys, "effects", "--study", "study.yaml", "--out", out)

    def similarities(out):
        return list(read_csv(tmp_path / out / "scores/effects.csv")["similarity"])

    monkeypatch.chdir(tmp_path)
    for name in ("late", "trimmed"):
        (tmp_path / name).mkdir()
    shutil.copy(INPUTS / "late-entry.flac", "late")
    samples, rate = soundfile.read("late/late-entry.flac")
    soundfile.write("trimmed/notes.wav", samples[12 * rate :], rate, "FLOAT")

    assert "Starts        late-entry at 12 s" in run("found", "sources: late").out
    assert read_record(tmp_path / "found").start_s == {"late-entry": 12}
    run("cut", "sources: trimmed")
    assert similarities("found") == similarities("cut")

    run("set", "sources: late\nstart_s: {late-entry.flac: 13.5}")
    run("set for all", "sources: trimmed\nstart_s: 1.5")
    assert similarities("set") == similarities("set for all") != similarities("found")
    assert "the start of late-entry" in call(capsys, "compare", "found", "set").err
    assert "no source" in run("typo", "sources: late\nstart_s: {lat: 1}").err
    assert "start_s: give seconds" in run("huge", "sources: late\nstart_s: 1e308").err
    assert "empty after 99 s" in run("far", "sources: late\nstart_s: 99").err
