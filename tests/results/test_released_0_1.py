"""What users stored with version 0.1.0 still opens. tests/released/README.md says what it is."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from reproduce.embedding.batching import Feeder
from reproduce.io.tabular import read_csv
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model
from tests.helpers import ROOT, call

PAPER_EXPERIMENTS = pytest.mark.parametrize("experiment", ["effects", "instruments"])


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/released/0.1.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REPRODUCE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def embedded(monkeypatch):
    """The model's name for each clip that reaches an encoder."""
    names, real = [], Feeder._embed

    def counting(self, batch, *arguments):
        names.extend([self._model.name] * len(batch))
        return real(self, batch, *arguments)

    monkeypatch.setattr(Feeder, "_embed", counting)
    return names


@PAPER_EXPERIMENTS
def test_a_folder_passes_verify(capsys, experiment):
    assert call(capsys, "verify", experiment, "--strict", "--golden", "golden.csv").status == 0


@PAPER_EXPERIMENTS
def test_a_warm_run_into_its_folder_embeds_nothing_again(capsys, tmp_path, embedded, experiment):
    shutil.copytree(experiment, "before")
    assert call(capsys, experiment, "--study", "study.yaml", "--out", experiment).status == 0
    assert embedded == ["mine:factory"]  # one clip, to check a user's fingerprint
    assert not (tmp_path / experiment / "earlier").exists()
    for path in (tmp_path / "before/scores").iterdir():
        again = read_csv(tmp_path / experiment / "scores" / path.name)
        pd.testing.assert_frame_equal(again, read_csv(path), rtol=0, atol=1e-12)
    assert call(capsys, "compare", "before", experiment).status == 0


@PAPER_EXPERIMENTS
def test_a_cold_run_of_its_study_gives_its_values(capsys, experiment):
    shutil.rmtree("cache")
    assert call(capsys, experiment, "--study", "study.yaml", "--out", "cold").status == 0
    assert call(capsys, "verify", "cold", "--strict", "--golden", "golden.csv").status == 0


def test_the_four_models_find_their_embeddings_under_the_same_fingerprints():
    assert {name: find_model(name).fingerprint for name in CATALOG} == {
        "laion-clap": "2abe8aefb277be60ec02d7915df9a9706fdb6938c8b979875b612952a57f1599",
        "ms-clap": "b94f7c3ec490b3547c86b9e8515eaf0565c4d0ec32c9dcae991f42b150d90c87",
        "muq-mulan": "8acfc412f42d6eb8825f2f7faf7e30d37f714c236f0270e6c3e4e32da8d89e96",
        "openflam": "4544f89edc638c7f4622d006542f86917081daa2780930609c8785728f11bf15",
    }


@pytest.mark.quick(full_clips=True)
def test_an_encoder_that_changed_since_gets_none_of_its_stored_embeddings(capsys, monkeypatch):
    real = np.diff  # stands for a module that mine.py imports, and changes its 4 s windows alone
    monkeypatch.setattr(
        np, "diff", lambda a, *rest, **more: real(a, *rest, **more) * (1 + (len(a) == 64_000))
    )
    arguments = ["effects", "--study", "study.yaml", "--model", "mine.py:factory", "--out", "new"]
    assert "0 of 16 clips came from the cache" in call(capsys, *arguments).out


@pytest.mark.quick(full_clips=True)
def test_the_embeddings_of_an_mp3_that_was_cut_are_not_used(capsys, tmp_path, embedded):
    (tmp_path / "mp3").mkdir()
    shutil.copy(ROOT / "tests/inputs/audio/variable-rate.mp3", "mp3")
    arguments = ["effects", "--model", "acoustic", "--sources", "mp3", "--words", "bright"]
    with mock.patch("reproduce.io.audio.DECODER_REVISION", ""):
        assert call(capsys, *arguments).status == 0
    assert embedded == []  # so they are there
    call(capsys, *arguments, "--out", "whole")
    assert len(embedded) == 6
    assert "decoded" in call(capsys, "compare", "results", "whole").err
