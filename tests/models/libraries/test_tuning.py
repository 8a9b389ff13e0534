"""Library adapters and the documented torch model tune and run. Stand-ins yield no finding."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from reproduce.embedding.embedder import Embedder
from reproduce.io.tabular import read_csv
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model
from reproduce.models.tuned_file import read_tuned
from reproduce.tuning.fitting import FEWEST_WORDS
from tests.guides import follow
from tests.helpers import ROOT, call
from tests.small_training import WORDS, rated_tones

pytestmark = pytest.mark.usefixtures("small_training")


# Tuning sees only the contract, which all four keep. MuQ-MuLan's texts also depend on their batch.
@pytest.mark.quick
def test_an_adapter_tunes_and_runs(capsys, standin, monkeypatch):
    name = "muq-mulan"
    found = standin(name)
    encoder = found.encoder
    monkeypatch.setattr(
        f"reproduce.models.libraries.{CATALOG[name].adapter}.load", lambda *_: encoder
    )
    monkeypatch.setattr("tests.small_training.WORDS", WORDS[:FEWEST_WORDS])
    with found.pinned():
        assert call(capsys, "tune", "--model", name, "--out", "t.npz").status == 0
        models = ("--model", name, "--model", "tuned:t.npz")
        done = call(capsys, "suite", *models, "--task", "semantic-fm")
        tuned = Embedder(find_model("tuned:t.npz"), Path("cache"), seed=0)
        assert np.isfinite(tuned.texts(["warm", "a dark sound"], "paper")).all()
    assert (done.status, "tuned:t: 6 of 6 clips" in done.out) == (0, True), done
    scores = read_csv(Path("results/scores/suite.csv.gz")).groupby("model")["similarity"]
    before, after = (scores.get_group(model).to_numpy() for model in (name, "tuned:t"))
    assert (np.isfinite(after).all(), np.allclose(before, after)) == (True, False)
    # The file was made for these weights, and the catalog pins others.
    done = call(capsys, "suite", "--model", "tuned:t.npz")
    assert (done.status, "another model" in done.err) == (2, True)


@pytest.mark.quick(page=True)
def test_the_guide_runs_with_the_real_text_model_and_whisper(capsys, monkeypatch):
    monkeypatch.setattr("tests.small_training.WORDS", WORDS[:FEWEST_WORDS])
    shutil.copytree(ROOT / "examples", "examples")
    rated_tones("sounds", 30).drop(columns="kazoo").to_csv("ratings.csv", index=False)
    batches = []
    mine = SimpleNamespace(train_step=lambda files, texts: batches.append((files, texts)))
    monkeypatch.setitem(sys.modules, "my_model", mine)
    assert follow(capsys, "tuning.md") == 10
    assert [all(map(os.path.isfile, files)) for files, _ in batches] == [True] * 4
    assert len(read_tuned(Path("whisper-mpnet.npz")).record.base.audio_probe) == 4 * 384
