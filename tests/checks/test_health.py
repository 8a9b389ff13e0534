import subprocess
import sys

import numpy as np
import pytest

from reproduce.checks.health import check_model
from reproduce.embedding.embedder import Embedder
from reproduce.models.weights import INSTALL
from tests.helpers import ROOT, Toy, call

BATCH = "batch equals single calls"


def failures(toy, **changes):
    return {found.check for found in check_model(toy.model(**changes)) if found.status == "failed"}


def test_the_baseline_passes(capsys):
    result = call(capsys, "check", "acoustic")
    assert (result.status, result.out.count("ok ")) == (0, 8)


@pytest.mark.parametrize(
    ("method", "replacement", "check"),
    [
        ("embed_audio", lambda clips: [[1.0] * 8], "not collapsed"),
        (
            "embed_text",
            lambda texts: 1 + np.array(Toy().embed_text(texts)) / 36,
            "words told apart",
        ),
        ("embed_audio", lambda clips: np.random.default_rng().random((1, 8)), "repeatable"),
        ("embed_audio", lambda clips: [clips[0][1000:1008] + 1], "10 ms clip"),
        ("embed_audio", lambda clips: [np.sort(clips[0])[-8:]], "silent clip"),
    ],
)
def test_each_fault_fails_its_own_check(method, replacement, check):
    toy = Toy()
    setattr(toy, method, replacement)
    assert failures(toy) == {check}


def test_one_vector_for_all_words_is_a_collapse():
    toy = Toy()
    toy.embed_text = lambda texts: [[1.0] * 8] * len(texts)
    assert failures(toy) == {"not collapsed", "words told apart"}


def test_a_model_that_tells_only_one_word_apart_passes_as_it_does_in_a_run():
    toy = Toy()
    toy.embed_text = lambda texts: [[1.0] * 7 + ["warm" in text] for text in texts]
    assert Embedder(toy.model(fingerprint=None), None, 0).texts(["warm", "a"], "paper").any()
    assert failures(toy) == set()


def test_a_departure_from_the_library_fails_parity():
    toy = Toy()
    toy.embed_recordings = lambda audio, seed: [[1.0, 0.0]]
    toy.embed_file = lambda path, seed: [[1.0, 0.01]]
    assert failures(toy, has_own_preprocessing=True) == {"parity with its library"}


@pytest.mark.parametrize("batch_size", [2, 16])
@pytest.mark.parametrize(
    "fault", [None, lambda rows: rows + rows.mean(axis=0), lambda rows: rows[::-1]]
)
def test_a_batch_must_equal_single_calls(batch_size, fault):
    toy, sizes = Toy(), []

    def embed_audio(clips):
        sizes.append(len(clips))
        return (fault or np.copy)(np.array(Toy().embed_audio(clips)))

    toy.batch_size, toy.embed_audio = batch_size, embed_audio
    assert failures(toy) == ({BATCH} if fault else set())
    assert max(sizes) == min(batch_size, 3)


def test_a_batch_of_recordings_must_crop_each_by_its_own_seed():
    toy = Toy()
    toy.batch_size, toy.embed_file = 2, lambda path, seed: [[1.0, seed]]
    toy.embed_recordings = lambda recordings, seeds: [[1.0, seed] for seed in seeds]
    assert failures(toy, has_own_preprocessing=True) == set()
    toy.embed_recordings = lambda recordings, seeds: [[1.0, seeds[0]] for _ in seeds]
    assert failures(toy, has_own_preprocessing=True) == {BATCH}


def test_a_device_that_computes_something_else_fails():
    gpu, cpu = Toy(), Toy()
    gpu.notes = {"device": "cuda:0"}
    gpu.embed_recordings = gpu.embed_file = lambda *_: [[1.0]]

    def status():
        return list(check_model(gpu.model(has_own_preprocessing=True), cpu.model))[-1].status

    assert status() == "ok"
    gpu.embed_audio = lambda clips: np.square(cpu.embed_audio(clips))
    assert status() == "failed"


def test_a_model_without_its_library_names_the_remedy(capsys, tmp_path):
    result = call(capsys, "effects", "--model", "muq-mulan", "--words", "warm", "--out", tmp_path)
    assert (result.status, INSTALL in result.err) == (1, True)
    assert call(capsys, "fetch", "--model", "openflam").status == 1


def test_an_unavailable_device_stops_the_run(capsys, tmp_path):
    for device in ("cuda:99", "gpu"):
        result = call(capsys, "effects", "--device", device, "--out", tmp_path)
        assert (result.status, device in result.err) == (2, True)


def test_the_list_names_the_non_commercial_models():
    command = [sys.executable, "-m", "reproduce", "models"]
    lines = subprocess.check_output(command, cwd=ROOT, encoding="utf-8").splitlines()
    assert [line.split()[0] for line in lines if "non-commercial" in line] == [
        "muq-mulan",
        "openflam",
    ]


def test_fetch_leaves_nothing_for_the_network(capsys, mirror, monkeypatch, tmp_path):
    assert call(capsys, "fetch").status == 0
    monkeypatch.setenv("REPRODUCE_MIRROR", str(tmp_path))
    monkeypatch.setattr("reproduce.io.downloads.BASE_URL", "no-network:")
    assert call(capsys, "fetch").status == 0
