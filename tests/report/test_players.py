"""Which source the page may play."""

import shutil

import numpy as np
import pytest
import soundfile

from reproduce import pipeline
from reproduce.datasets.semantic_fm import pinned_files
from reproduce.record import Record
from reproduce.scores import Scores
from reproduce.scoring import gather
from reproduce.study import EXPERIMENTS, Study


@pytest.fixture
def stems(tmp_path):
    for name, noise in zip("abc", np.random.default_rng(0).normal(0, 0.1, (3, 8000)), strict=True):
        soundfile.write(tmp_path / f"{name}.wav", noise, 8000)
    (tmp_path / "ratings.csv").write_text("file,bright\na.wav,1\nb.wav,2\nc.wav,3\n")
    return tmp_path


def played(experiments, sources, *datasets):
    study = Study(sources=str(sources), datasets=[str(each) for each in datasets])
    record = Record(study=study.model_dump(mode="json"))
    return pipeline.analyse(record, Scores(), gather(study, experiments, record)).source.name


@pytest.mark.parametrize("experiments", [("effects",), EXPERIMENTS])
def test_the_studys_rated_audio_is_not_played(stems, experiments):
    assert played(experiments, stems) == "a"
    assert played(experiments, stems, stems / "ratings.csv") == "guitar"
    soundfile.write(stems / "unrated.wav", np.sin(np.arange(8000)) / 2, 8000)
    assert played(experiments, stems, stems / "ratings.csv") == "unrated"


def test_no_source_is_played_if_the_ratings_cannot_be_read(stems):
    assert played(("effects",), stems, stems / "moved.csv") == "guitar"


def test_semantic_fm_is_not_played_even_if_the_study_does_not_name_it(tmp_path, mirror):
    shutil.copy(mirror / next(path for path in pinned_files() if path.endswith(".wav")), tmp_path)
    assert played(("effects",), tmp_path) == "guitar"
