"""What users stored with version 0.2.0 still opens. tests/released/README.md says what it is."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reproduce
from reproduce.io.tabular import read_csv
from reproduce.models.acoustic import AcousticEncoder
from tests.helpers import ROOT, call

MODELS = ["acoustic", "mine.py:factory", "tuned:length.npz", "vectors:vectors.npz"]
SUITE = ["suite", *(f"--model={model}" for model in MODELS)]
GOLDEN = ["--strict", "--golden", "golden.csv"]


@pytest.fixture(autouse=True)
def stored(small_training, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/released/0.2.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("REPRODUCE_CACHE", str(tmp_path / "cache"))


def scores(folder):
    return read_csv(Path(folder, "scores/suite.csv.gz"))


def test_a_suite_folder_passes_verify_and_is_ranked(capsys):
    assert call(capsys, "verify", "suite", *GOLDEN).status == 0
    assert call(capsys, "leaderboard", "suite").status == 0
    ranked = pd.read_csv("leaderboard/leaderboard.csv").set_index("model")["overall"]
    table = pd.read_csv("suite/tables/suite.csv").query("task == 'overall'").set_index("model")
    assert ranked.to_dict() == pytest.approx(table["accuracy"].to_dict())
    assert len(ranked) == len(MODELS)
    assert set(pd.read_csv("leaderboard/suite_words.csv")["model"]) == set(ranked.index)
    page = Path("leaderboard/leaderboard.html").read_text(encoding="utf-8")
    assert len(re.findall(" chance overall", page)) == len(MODELS)


def test_a_warm_run_and_a_new_tuning_embed_no_clip_again(capsys, monkeypatch):
    monkeypatch.setattr(AcousticEncoder, "embed_audio", None)
    before = scores("suite")
    done = call(capsys, *SUITE, "--out", "suite")
    assert (done.status, done.out.count(" 17 of 17 clips")) == (0, 2)
    assert "tuned:length: 18 of 18 clips" in done.out
    pd.testing.assert_frame_equal(scores("suite"), before, rtol=0, atol=1e-12)
    assert not Path("suite/earlier").exists()
    tune = ["tune", "--model", "acoustic", "--text-model", "word-length", "--out", "length.npz"]
    assert call(capsys, *tune).status == 0


def test_a_cold_run_gives_its_scores(capsys):
    shutil.rmtree("cache")
    assert call(capsys, *SUITE, "--out", "cold").status == 0
    pd.testing.assert_frame_equal(scores("cold"), scores("suite"), rtol=0, atol=1e-6)
    assert call(capsys, "compare", "suite", "cold").status == 0
    assert np.isfinite(reproduce.load_tuned("length.npz")(["a boxy sound"])).all()


def test_vectors_that_were_exported_under_numpy_1_open(capsys):
    assert "allow_pickle" in np.load("exported.npz")
    assert call(capsys, "suite", "--model", "vectors:exported.npz").status == 0
    expected = scores("suite").query("model == 'vectors:vectors'")["similarity"]
    assert list(scores("results")["similarity"]) == list(expected)
