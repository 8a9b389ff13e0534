import hashlib
import json

import av
import numpy as np
import pytest
import soundfile

import dsp
from reproduce.datasets.sources import load_sources
from reproduce.effects import words
from reproduce.effects.rendering import render_file
from reproduce.effects.words import WordSetting, choose_settings, find_setting, paper_settings
from reproduce.errors import InputError
from reproduce.io import downloads
from reproduce.io.tabular import read_csv
from reproduce.run import pipeline
from reproduce.study.reading import make_study
from tests.helpers import call, snapshot


def save(path, seconds=0.3, rate=16_000, channels=1, peak=0.3):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).uniform(-peak, peak, (round(seconds * rate), channels))
    soundfile.write(path, noise, rate)
    return path


@pytest.fixture(autouse=True)
def upstream(serve, monkeypatch):
    """The files that a loopback server has: none, at first."""
    files = {}
    url = serve(lambda path, _: (200, {}, files[path]) if path in files else (404, {}, b""))
    monkeypatch.setattr(downloads, "BASE_URL", f"{url}/")
    return files


@pytest.fixture
def small_vocabulary(upstream, monkeypatch):
    room = [0.05, 0.5, 0.0, 900.0, 0.5, 1]
    for effect, entries in {
        "eq": [("English", "fizzy", [1.0] * 40), ("Español", "fizzy", [2.0] * 40)],
        "reverb": [("English", "bright", room), ("English", "under-water", room)],
    }.items():
        records = [dict(zip(("lang", "word", "settings"), each, strict=True)) for each in entries]
        content = upstream[f"/{effect}"] = json.dumps(records).encode()
        monkeypatch.setitem(words.FILES, effect, (effect, hashlib.sha256(content).hexdigest()))


def test_a_folder_of_mixed_files_is_scored_and_left_alone(tmp_path):
    save(tmp_path / "a.WAV", seconds=0.05, rate=8000)
    save(tmp_path / "a.flac", rate=96_000, channels=6)
    for name in ("b/a.ogg", "c.mp3", "d.aiff", ".hidden/e.wav"):
        save(tmp_path / name, channels=2)
    for name in ("._a.wav", "notes.txt"):
        (tmp_path / name).write_text("no audio")
    before = snapshot(tmp_path)
    study = make_study(options={"sources": str(tmp_path), "words": "dark", "strengths": [0.5, 1]})
    study = study.model_copy(update={"models": ("acoustic",)}).with_defaults(("effects",))
    record, scores, _ = pipeline.score(study, ("effects",))
    assert list(record.sources) == ["a.WAV", "a.flac", "b/a", "c", "d"]
    assert record.fresh[0].dataset == f"{tmp_path.name}/"
    assert np.isfinite(scores["effects"]["similarity"]).sum() == 15
    assert snapshot(tmp_path) == before


def encode(path, codec):
    with av.open(str(path), "w") as file:
        if codec == "mpeg4":
            stream, frame = file.add_stream(codec, 10), av.VideoFrame(640, 480, "yuv420p")
        else:
            stream = file.add_stream(codec, 48_000, layout="mono")
            tone = np.sin(np.arange(48_000, dtype="f4") / 9)[None] / 4
            frame = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.quick
def test_every_file_is_a_source_or_is_named_as_skipped(capsys, tmp_path):
    folder = tmp_path / "stems"
    save(folder / "a.wav").rename(folder / "a.bwf")
    for name in ("b.rf64", ".hidden/c.wav"):
        save(folder / name)
    for name, codec in {"d.webm": "libopus", "e.mp4": "aac", "mute.mp4": "mpeg4"}.items():
        encode(folder / name, codec)
    (folder / "notes.txt").touch()
    done = call(capsys, "effects", "--sources", folder, "--words", "dark", "--out", tmp_path / "o")
    assert "Skipped files .hidden, mute.mp4, notes.txt\n" in done.out
    assert set(read_csv(tmp_path / "o/scores/effects.csv")["source"]) == set("abde")


def test_an_unknown_effect_is_never_rendered_as_another():
    with pytest.raises(InputError, match="Unknown effect 'chorus'"):
        WordSetting("chorus", "wide", find_setting("reverb", "church").values)


def test_bad_sources_are_named_together(tmp_path):
    save(tmp_path / "good.wav")
    save(tmp_path / "silent.wav", peak=0)
    (tmp_path / "phone.m4a").write_text("no audio")
    soundfile.write(tmp_path / "opposed.wav", [[0.5, -0.5], [-0.5, 0.5]] * 4000, 8000)
    with pytest.raises(InputError, match=r"(?s)3 of the 4.*opposed.*phone.*silent"):
        load_sources(str(tmp_path))


def test_a_word_comes_from_the_first_place_that_has_it(small_vocabulary):
    assert [word.effect for word in choose_settings(["bright"])] == ["eq"]
    assert choose_settings(["Fizzy"]) == [WordSetting("eq", "fizzy", (1.0,) * 40)]
    assert find_setting("reverb", "bright").values == (0.05, 0.5, 0.0, 900.0, 0.5)
    own = WordSetting("eq", "warm", (3.0,) * 40)
    assert choose_settings(["warm"], [own]) == [own]
    everything = choose_settings(["all", "fizzy"], [own])
    assert len(everything) == 43
    assert own in everything
    with pytest.raises(InputError, match="Did you mean under-water"):
        choose_settings(["underwater"])


def test_an_unknown_word_says_when_the_vocabulary_is_out_of_reach():
    with pytest.raises(InputError, match=r"(?s)Did you mean bright.*could not be searched"):
        choose_settings(["brigth"])


def test_the_real_vocabulary(mirror):
    words = choose_settings(["all"])
    assert [word.effect for word in words] == ["eq"] * 294 + ["reverb"] * 369
    assert set(paper_settings()) <= set(words)
    assert len({dsp.ReverbSettings(*word.values) for word in words[294:]}) == 120


def test_a_render_is_the_effect_on_the_whole_file(tmp_path):
    source, word = save(tmp_path / "in.wav", seconds=12, channels=3), find_setting("eq", "warm")
    assert render_file(source, tmp_path / "out.wav", word, 0.5) == []
    expected = dsp.equalize(soundfile.read(source)[0].T, 16_000, word.values, 0.5)
    np.testing.assert_allclose(soundfile.read(tmp_path / "out.wav")[0].T, expected, atol=1e-6)


def test_a_reverb_rings_out(tmp_path):
    render_file(
        save(tmp_path / "in.wav"), tmp_path / "out.wav", find_setting("reverb", "church"), 1
    )
    heard = np.abs(soundfile.read(tmp_path / "out.wav")[0])
    assert heard[-1600:].max() < 1e-3 * heard.max() < heard[8000:].max()


@pytest.mark.parametrize("suffix", ["wav", "FLAC", "aiff", "ogg", "mp3"])
def test_a_loud_render_is_turned_down_and_says_so(tmp_path, suffix):
    source, target = save(tmp_path / "in.wav", peak=0.99), tmp_path / f"out.{suffix}"
    [note] = render_file(source, target, find_setting("eq", "bright"), 1)
    assert "Turned down" in note
    assert 0.5 < np.abs(soundfile.read(target)[0]).max() < 1


@pytest.mark.parametrize(
    ("target", "strength", "cause"),
    [
        ("in.wav", 1, "is the input"),
        ("new/../in.wav", 1, "is the input"),
        ("out.mp3", 1, "MP3 cannot hold"),
        ("out.m4a", 1, "ending in"),
        ("out.wav", 50, "from 0 to 1"),
    ],
)
def test_a_refused_render_changes_nothing(tmp_path, target, strength, cause):
    source = save(tmp_path / "in.wav", rate=96_000)
    (tmp_path / "out.mp3").write_text("earlier")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=cause):
        render_file(source, tmp_path / target, find_setting("eq", "warm"), strength)
    assert snapshot(tmp_path) == before
