"""Downloads from a hub on loopback, and what is refused."""

import hashlib
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from reproduce.errors import UnavailableError
from reproduce.io.files import file_sha256
from reproduce.io.tabular import read_csv
from reproduce.models import weights
from reproduce.models.catalog import CATALOG
from reproduce.models.devices import resolve_device
from reproduce.models.libraries.checkpoints import load_weights, read_file
from reproduce.models.libraries.runtime import exact_inference
from reproduce.models.registry import find_model
from reproduce.models.weights import ModelFiles
from reproduce.results.record import read_record
from tests.helpers import ROOT, call
from tests.standins.clap_hub import redirect_hub

CONTENT = b"not the real weights"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def hub(serve, monkeypatch, tmp_path):
    """Serves CONTENT under every name until `refusing` is set, and lists the requests."""

    class Hub:
        refusing = False

    state = Hub()
    state.requests = []

    def answer(path, body):
        state.requests.append(path)
        if path == "/":
            return 200, {}, b""
        revision = path.split("/")[4].replace("main", "1" * 40)
        headers = {"ETag": f'"{SHA256}"', "X-Repo-Commit": revision}
        return (403, {}, b"") if state.refusing else (200, headers, CONTENT)

    redirect_hub(monkeypatch, serve(answer))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return state


@pytest.mark.parametrize("name", CATALOG)
def test_fetch_asks_for_pinned_files_only_and_then_for_nothing(hub, capsys, monkeypatch, name):
    entry = replace(CATALOG[name], sha256=SHA256)
    monkeypatch.setitem(CATALOG, name, entry)
    assert not weights.is_cached(entry)
    assert call(capsys, "fetch", "--model", name).status == 0
    unpinned = {path for path in hub.requests if "/main/" in path}
    assert unpinned <= {"/kechenadobe/OpenFLAM/resolve/main/open_flam_oct17.pth"}
    large = {
        path for path in hub.requests if path.endswith((".pt", ".pth", ".bin", ".safetensors"))
    }
    assert len(large) == 1
    hub.requests.clear()
    assert weights.is_cached(entry)
    assert call(capsys, "fetch", "--model", name).status == 0
    assert not hub.requests


def test_offline_each_model_gets_one_line_with_no_wait(hub, capsys, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", mock.Mock(side_effect=socket.gaierror))
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("waited"))
    result = call(capsys, "fetch", *(f"--model={name}" for name in CATALOG))
    assert result.status == 1
    assert result.err.count(": no connection to the Hugging Face hub.\n") == len(CATALOG)
    assert "Error" not in result.err


def test_a_wrong_hash_stops_before_unpickling(hub, monkeypatch):
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(UnavailableError) as refusal:
        find_model("ms-clap").load()
    for part in (SHA256, CATALOG["ms-clap"].sha256, '--model "ms-clap='):
        assert part in str(refusal.value)


@pytest.mark.quick
def test_with_the_weights_refused_the_rest_finishes(hub, capsys, tmp_path):
    hub.refusing = True
    (tmp_path / "study.yaml").write_text("datasets: []\nsources: bundled\nwords: bright")
    result = call(capsys, "all", "--study", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert result.status == 1
    failures = read_record(tmp_path / "out").not_run
    assert [failure.what for failure in failures] == list(CATALOG)
    assert all("403" in failure.why and failure.why in result.err for failure in failures)
    table = read_csv(tmp_path / "out/tables/table1.csv")
    assert set(table.query("origin == 'fresh'")["model"]) == {"acoustic"}


def test_a_users_checkpoint_runs_under_its_hash_and_is_never_golden(standin, capsys, tmp_path):
    own = standin("muq-mulan")
    real = CATALOG[own.name]
    (tmp_path / "study.yaml").write_text("sources: bundled\nwords: bright\nstrengths: [0.5, 1]")
    arguments = ["effects", "--study", tmp_path / "study.yaml", "--protocol", "paper"]
    arguments += ["--model", f"{own.name}={own.checkpoint}", "--out", tmp_path / "out"]
    with own.pinned():
        CATALOG[own.name] = real
        assert call(capsys, *arguments).status == 0
    label = f"{own.name}@{file_sha256(own.checkpoint)[:12]}"
    assert read_csv(tmp_path / "out/tables/table1.csv")["model"].tolist() == [label]
    assert read_record(tmp_path / "out").models[label]["device"] == resolve_device("auto")
    assert call(capsys, "verify", tmp_path / "out", "--update").status == 2
    assert "torch" not in imports_of(*arguments), "a warm run loaded the model"


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "reproduce", *map(str, arguments)]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=environment)
    assert done.returncode == 0, done.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_the_list_of_models_imports_no_torch():
    imported = imports_of("models")
    assert "huggingface_hub" in imported
    assert "torch" not in imported


class MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_users_checkpoint_may_hold_numpy_scores_but_no_other_object(tmp_path):
    path = tmp_path / "own.pt"
    torch.save({"extra": MakesAFile(tmp_path / "ran")}, path)
    with pytest.raises(UnavailableError, match="more than weights"):
        read_file(path)
    assert not (tmp_path / "ran").exists()
    torch.save({"score": np.float64(0.5)}, path)
    assert read_file(path) == {"score": 0.5}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bias": None}, "lacks 1"),
        ({"bias": torch.zeros(3)}, "wrong shape"),
        ({"deeper.bias": torch.zeros(2)}, "no place"),
    ],
)
def test_a_checkpoint_loads_whole_or_not_at_all(change, cause):
    layer = torch.nn.Linear(2, 2)
    state = {
        key: value for key, value in (layer.state_dict() | change).items() if value is not None
    }
    with pytest.raises(UnavailableError, match=cause):
        load_weights(layer, state, ModelFiles(Path("own.pt"), False, {}))


def test_half_precision_weights_run_in_float32():
    layer = torch.nn.Linear(2, 2)
    state = {key: value.half() for key, value in layer.state_dict().items()}
    load_weights(layer, state, ModelFiles(Path("own.pt"), False, {}))
    assert (layer.weight.dtype, layer.training) == (torch.float32, False)


def test_tf32_is_off_inside_and_as_it_was_outside(request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.backends.cuda.matmul.allow_tf32 = True
    with exact_inference():
        assert not torch.backends.cuda.matmul.allow_tf32
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cuda.matmul.allow_tf32


def test_another_version_of_a_library_is_refused():
    with pytest.raises(UnavailableError, match=r"needs muq 9\.9, and 0\.1\.0 is installed"):
        weights.require_library(replace(CATALOG["muq-mulan"], library_version="9.9"))
