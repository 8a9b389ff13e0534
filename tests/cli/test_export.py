"""`reproduce export`, and the vectors that come back."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import dsp
from reproduce.io.tabular import read_csv
from tests import small_suite as small
from tests.helpers import ROOT, call, snapshot

pytestmark = [pytest.mark.quick, pytest.mark.usefixtures("small_suite")]


def accuracies(capsys, model, *options):
    done = call(capsys, "suite", "--model", model, *options)
    assert done.status == 0, done.err
    return read_csv(Path("results/tables/suite.csv"))[["accuracy", "covered"]].to_numpy()


def test_the_documented_script_agrees_with_a_direct_run(capsys):
    assert call(capsys, "export", "suite-files").status == 0
    Path("my_model.py").write_text(
        "import soxr\nfrom tests.helpers import Toy\nfactory = Toy\n"
        "def embed_audio(clip, hz): return Toy().embed_audio([soxr.resample(clip, hz, 16e3)])[0]\n"
        "def embed_text(text): return Toy().embed_text([text])[0]\n"
    )
    direct = accuracies(capsys, "my_model.py:factory")
    page = (ROOT / "docs/your-model.md").read_text(encoding="utf-8")
    [script] = [code for code in re.findall("```python\n(.*?)```", page, re.S) if "savez" in code]
    exec(script, {})
    np.testing.assert_allclose(accuracies(capsys, "vectors:mine.npz"), direct, atol=0.002)


@pytest.mark.quick(full_clips=True)
def test_the_test_split_tells_nothing_of_which_word_goes_with_which_clip(capsys):
    call(capsys, "export", "out")
    clips, texts = pd.read_csv("out/clips.csv"), pd.read_csv("out/texts.csv")
    assert (list(clips), list(texts)) == (["id", "file"], ["id", "text"])
    assert (len(clips), len(texts), len({*clips["id"], *texts["id"]})) == (29, 9, 38)
    assert all(table["id"].is_monotonic_increasing for table in (clips, texts))
    files = snapshot(Path("out"))
    assert files.keys() == {*clips["file"], "clips.csv", "texts.csv", "export.json"}
    assert not re.search(rb"bright|reverb|guitar", files["clips.csv"])
    for file in clips["file"]:
        samples, rate = soundfile.read(f"out/{file}")
        assert (samples.ndim, rate) == (1, 44_100)
        if len(samples) == 441_000:  # the tones were metered at their own, lower rate
            assert dsp.loudness_lufs(samples, rate) == pytest.approx(-23, abs=0.01)


def test_train_has_its_pairs_and_nothing_of_test(capsys):
    call(capsys, "export", "test")
    call(capsys, "export", "train", "--split", "train", "--model", "toy.py:factory")
    pairs, texts = pd.read_csv("train/pairs.csv"), pd.read_csv("train/texts.csv", index_col="id")
    assert list(texts["text"][pairs["text_id"]]) == [f"a {word} sound" for word in pairs["word"]]
    assert sorted(pairs["word"]) == ["glassy", "glassy", "woody", "woody"]  # fizzy is to validate
    assert sorted(texts["text"]) == [f"a {word} sound" for word in small.TRAIN_WORDS]
    assert set(pairs["clip_id"]) < set(pd.read_csv("train/clips.csv")["id"])
    assert not set(pairs["clip_id"]) & set(pd.read_csv("test/clips.csv")["id"])
    direct = accuracies(capsys, "toy.py:factory", "--split", "train")
    assert (accuracies(capsys, "vectors:train/vectors.npz", "--split", "train") == direct).all()
    scores = read_csv(Path("results/scores/suite.csv.gz")).query(
        "setting == clip and descriptor != 'fizzy'"
    )
    with np.load("train/vectors.npz") as vectors:
        own = [vectors[row.text_id] @ vectors[row.clip_id] for row in pairs.itertuples()]
    assert own == pytest.approx(list(scores["similarity"]))
    assert "another split" in call(capsys, "export", "train").err


def test_validation_works_through_an_export_and_in_every_command(capsys, small_training):
    split = ("--split", "validation")
    call(capsys, "export", "train", "--split", "train")
    call(capsys, "export", "out", *split, "--model", "toy.py:factory")
    learned, texts = pd.read_csv("train/pairs.csv"), pd.read_csv("out/texts.csv")
    assert len(texts) > 2
    assert not set(texts["id"]) & set(learned["text_id"])
    assert not Path("out/pairs.csv").exists()
    direct = accuracies(capsys, "toy.py:factory", *split)
    shutil.copytree("results", "direct")
    assert (accuracies(capsys, "vectors:out/vectors.npz", *split) == direct).all()
    assert call(capsys, "compare", "direct", "results").status == 0
    assert "on its validation split" in " ".join(
        call(capsys, "leaderboard", "direct", "results").out.split()
    )
    assert call(capsys, "suite", "--model", "vectors:out/vectors.npz").status == 2


def test_a_models_own_vectors_keep_the_words_that_it_lacks(capsys):
    call(capsys, "export", "out", "--model", "acoustic")
    direct = accuracies(capsys, "acoustic")
    assert (accuracies(capsys, "vectors:out/vectors.npz") == direct).all()
    assert (accuracies(capsys, "vectors:out/vectors.npz", "--task", "eq") == direct[:1]).all()
    done = call(capsys, "leaderboard", "results")
    assert "vectors:out/vectors (self-reported)" in done.out


def test_vectors_that_do_not_fit_are_named(capsys):
    call(capsys, "export", "out", "--model", "acoustic")
    good = dict(np.load("out/vectors.npz"))
    clip = min(good)
    text = pd.read_csv("out/texts.csv", index_col="text")["id"]["a dark sound"]
    for vectors, message in [
        ({k: v for k, v in good.items() if k != text}, f"1 missing: {text} (a dark sound)"),
        (good | {"stray": good[clip]}, "1 extra: stray"),
        (good | {clip: 0 * good[clip]}, f"1 clips of zeros: {clip}"),
        (good | {text: np.nan * good[text]}, text),
        ({k: good[clip] if k[0] == "c" else v for k, v in good.items()}, "every clip has the same"),
    ]:
        np.savez("bad.npz", **vectors)
        done = call(capsys, "suite", "--model", "vectors:bad.npz")
        assert (done.status, message in done.err) == (2, True), done.err
    done = call(capsys, "suite", "--model", "vectors:out/vectors.npz", "--split", "train")
    assert (done.status, "--split" in done.err) == (2, True)
    for command in ("suite", "effects"):
        done = call(capsys, command, "--model", "acoustic", "--model", "vectors:bad.npz")
        assert (done.status, "acoustic, controlled" in done.err) == (2, False)
    assert not Path("results/run.json").exists()


def test_only_its_own_files_are_replaced(capsys):
    options = ("export", "out", "--task", "semantic-fm")
    call(capsys, *options)
    first = snapshot(Path("out"))
    Path("out/.scratch").mkdir()
    Path("out/.scratch/notes.txt").write_text("mine")
    Path("out/.lock").write_text("mine")
    first |= dict.fromkeys([".scratch/notes.txt", ".lock"], b"mine")
    Path("out/.timbre-reproduce-scratch").mkdir()
    Path("out/.timbre-reproduce-scratch/clip.wav").write_text("from an export that was killed")
    assert "set of tasks" in call(capsys, "export", "out").err
    assert (call(capsys, *options).status, snapshot(Path("out"))) == (0, first)
    Path("out/vectors.npz").write_text("a week of work")
    done = call(capsys, *options, "--model", "acoustic")
    assert (done.status, "vectors.npz is not as" in done.err) == (2, True)
    Path("broken.py").write_text("def factory(): raise RuntimeError('no weights')")
    assert call(capsys, "export", "other", "--model", "broken.py:factory").status == 1
    assert snapshot(Path("out")) == first | {"vectors.npz": b"a week of work"}
    assert snapshot(Path("other")) == {}
