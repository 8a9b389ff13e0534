"""`hf:` models, from a folder and from a hub on loopback."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from reproduce.errors import InputError, UnavailableError
from reproduce.files import file_sha256
from reproduce.models import hub_clap
from reproduce.models.hub_clap import hub_clap_model
from tests.helpers import ROOT
from tests.standins.transformers_clap import write_clap

CLIP = np.random.default_rng(0).normal(0, 0.1, 3 * 48_000).astype("f4")


@pytest.fixture
def folder(tmp_path):
    return write_clap(tmp_path / "clap")


def load(folder):
    return hub_clap_model(str(folder), "cpu").load()


@pytest.mark.parametrize("fused", [False, True])
def test_similarities_equal_the_pipelines(tmp_path, fused):
    folder, words = write_clap(tmp_path, fused), ["warm", "very bright", "dull"]
    pipeline = transformers.pipeline("zero-shot-audio-classification", str(folder), device="cpu")
    scores = pipeline(CLIP, candidate_labels=words, hypothesis_template="{}")
    theirs = np.log([next(s["score"] for s in scores if s["label"] == word) for word in words])
    encoder = load(folder)
    ours = encoder.embed_text(words) @ encoder.embed_audio([CLIP])[0]
    theirs /= pipeline.model.logit_scale_a.exp().item()
    assert np.ptp(ours) > 1e-3
    np.testing.assert_allclose(ours - ours[0], theirs - theirs[0], atol=1e-5)


def test_retraining_in_place_gives_a_new_name_and_fingerprint(folder):
    before = hub_clap_model(str(folder), "cpu")
    assert before.name == f"hf:clap@{before.weights[:12]}"
    write_clap(folder, seed=1)
    after = hub_clap_model(str(folder), "cpu")
    assert after.name != before.name
    assert after.fingerprint != before.fingerprint
    with pytest.raises(InputError, match="changed during the run"):
        before.load()


def test_the_window_is_the_extractors_and_long_texts_are_cut(tmp_path):
    model = hub_clap_model(str(write_clap(tmp_path, window_s=2)), "cpu")
    encoder = model.load()
    assert model.window_s == 2
    assert encoder.embed_text(["warm " * 200]).shape == (1, 32)
    with pytest.raises(ValueError, match="cropped at random"):
        encoder.embed_audio([CLIP])


def test_half_precision_weights_run_in_float32(folder):
    transformers.ClapModel.from_pretrained(folder).half().save_pretrained(folder)
    assert {each.dtype for each in load(folder)._clap.parameters()} == {torch.float32}


def test_missing_weights_are_refused(folder):
    state = load_file(folder / "model.safetensors")
    del state["audio_projection.linear1.weight"]
    save_file({key: value.clone() for key, value in state.items()}, folder / "model.safetensors")
    with pytest.raises(UnavailableError, match=r"lack 1 .* audio_projection\.linear1"):
        load(folder)


def test_a_pickle_runs_no_code(folder):
    class Intruder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Intruder()}, folder / "pytorch_model.bin")
    with pytest.raises(UnavailableError, match="cannot be loaded"):
        load(folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("spec", ["", "./absent", "/absent/clap", "a/b/c"])
def test_a_missing_folder_is_bad_input(spec):
    with pytest.raises(InputError, match="neither a folder nor"):
        hub_clap_model(spec, "cpu")


def test_a_missing_extra_fails_only_at_load(folder, monkeypatch):
    monkeypatch.setattr(hub_clap, "find_spec", lambda name: None)
    for model in (hub_clap_model("lab/clap", "cpu"), hub_clap_model(str(folder), "cpu")):
        with pytest.raises(UnavailableError, match="not installed"):
            model.load()


@pytest.fixture
def hub(tmp_path):
    """lab/clap, whose `main` is the last of `commits`. Yields those and the client's settings."""
    commits = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = self.path.split("?")[0].strip("/").split("/")
            listing = parts[0] == "api"
            revision = parts[-1 if listing else -2]
            commit = list(commits)[-1] if revision == "main" else revision
            path, body, etag = commits[commit] / parts[-1], b"", "none"
            if listing:
                names = [{"rfilename": each.name} for each in commits[commit].iterdir()]
                body = json.dumps({"id": "lab/clap", "sha": commit, "siblings": names}).encode()
            elif "clap" in parts:
                body, etag = path.read_bytes(), file_sha256(path)
            self.send_response(200 if body else 404)
            for header in {"X-Repo-Commit": commit, "ETag": etag}.items():
                self.send_header(*header)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*"}
        settings |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
        yield commits, settings | {"HF_HUB_OFFLINE": "0", "HF_TOKEN": ""}
        server.shutdown()


def in_a_new_process(settings, spec, expression):
    """The hub's client reads its settings on import."""
    code = (
        "import json, sys; from reproduce.models.registry import find_model\n"
        f"model = find_model({spec!r}, 'cpu'); print(json.dumps({expression}))"
    )
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | settings, cwd=ROOT, capture_output=True)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr.decode()


def test_a_repository_is_pinned_followed_and_usable_offline(hub, folder, tmp_path):
    (commits, settings), first, second = hub, "a" * 40, "b" * 40
    expected = load(folder).embed_text(["warm"]).tolist()
    commits[first] = shutil.copytree(folder, tmp_path / "pickled")
    torch.save(load_file(folder / "model.safetensors"), commits[first] / "pytorch_model.bin")
    (commits[first] / "model.safetensors").unlink()
    embed = "model.load().embed_text(['warm']).tolist()"
    for offline in "01":
        found = in_a_new_process(settings | {"HF_HUB_OFFLINE": offline}, "hf:lab/clap", embed)
        assert found == [pytest.approx(expected[0], abs=1e-6)]

    commits[second] = folder
    facts = "[model.name, model.provenance['revision'], 'torch' in sys.modules, model.fingerprint]"
    old = in_a_new_process(settings, f"hf:lab/clap@{first}", facts)
    new = in_a_new_process(settings, "hf:lab/clap", facts)
    assert old[:3] == [f"hf:lab/clap@{first}", first, False]
    assert new[:3] == ["hf:lab/clap", second, False]
    assert old[3] != new[3]

    assert in_a_new_process(settings, "hf:lab/absent", "model.name") == "hf:lab/absent"
    failure = in_a_new_process(settings, "hf:lab/absent", "model.load()")
    assert "UnavailableError: Cannot download lab/absent" in failure
