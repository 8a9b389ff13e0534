"""`hf:` models, from a folder and from a hub on loopback. They pass on transformers 4 and 5."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from reproduce.errors import InputError, UnavailableError
from reproduce.io.files import digest
from reproduce.models import hub_files
from reproduce.models.hub_clap import HUB_CLAP_REVISION, hub_clap_model
from tests.helpers import ROOT
from tests.models.libraries.parity import assert_as_stored, probe
from tests.standins.transformers_clap import CLAPS, copy_of, edit_json, write_clap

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
    assert {each.dtype for each in load(folder)._network.parameters()} == {torch.float32}


def test_missing_weights_are_refused(folder):
    state = load_file(folder / "model.safetensors")
    del state["audio_projection.linear1.weight"]
    save_file({key: value.clone() for key, value in state.items()}, folder / "model.safetensors")
    with pytest.raises(UnavailableError, match=r"lack 1 .* audio_projection\.linear1"):
        load(folder)


def test_a_pickle_that_holds_other_objects_is_refused(folder):
    class Intruder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Intruder()}, folder / "pytorch_model.bin")
    with pytest.raises(UnavailableError, match="holds more than weights"):
        load(folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("spec", ["", "./absent", "/absent/clap", "a/b/c"])
def test_a_missing_folder_is_bad_input(spec):
    with pytest.raises(InputError, match="neither a folder nor"):
        hub_clap_model(spec, "cpu")


def test_a_missing_extra_fails_only_at_load(folder, monkeypatch):
    monkeypatch.setattr(hub_files, "find_spec", lambda name: None)
    for model in (hub_clap_model("lab/clap", "cpu"), hub_clap_model(str(folder), "cpu")):
        with pytest.raises(UnavailableError, match=r'not installed.*pip install "\.\[hf\]"'):
            model.load()


@pytest.mark.parametrize("name", ["adapter-merged", "saved-by-transformers-5"])
def test_a_saved_models_output_is_that_of_its_revision(name):
    """One stored file for both versions of transformers, so they must agree."""
    stored = "transformers_clap" + ("_saved_by_5" if name.endswith("5") else "")
    assert_as_stored(stored, HUB_CLAP_REVISION, probe(load(CLAPS / name)))


def test_what_transformers_5_saves_equals_the_same_model_saved_by_4(tmp_path):
    old = load(copy_of("with-adapter", tmp_path, without="adapter_*"))
    np.testing.assert_array_equal(probe(load(CLAPS / "saved-by-transformers-5")), probe(old))


def test_a_folder_without_an_adapter_has_its_name_and_fingerprint_of_version_0_1_0():
    sha256 = "f338f56a1cf99362166d9ebd4bd66052c35ca2cea792fcd4fc902beb11fe3c82"
    model = hub_clap_model(str(CLAPS / "adapter-merged"), "cpu")
    assert model.name == f"hf:adapter-merged@{sha256[:12]}"
    parts = {"sha256": sha256}, [transformers.__version__], HUB_CLAP_REVISION
    assert model.fingerprint == digest(*parts)


def test_the_window_and_extra_tokens_that_transformers_5_saves_are_read(tmp_path):
    folder = copy_of("saved-by-transformers-5", tmp_path)
    expected = load(folder).embed_text(["warm <mask>"])
    edit_json(folder / "tokenizer_config.json", extra_special_tokens=["<mask>"])
    edit_json(folder / "processor_config.json", feature_extractor={"max_length_s": 3})
    assert hub_clap_model(str(folder), "cpu").window_s == 3
    np.testing.assert_array_equal(load(folder).embed_text(["warm <mask>"]), expected)
    shutil.copy(CLAPS / "adapter-merged/preprocessor_config.json", folder)
    with pytest.raises(InputError, match="disagree on max_length_s"):
        load(folder)


def test_a_missing_tokenizer_is_refused(tmp_path):
    folder = copy_of("saved-by-transformers-5", tmp_path)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(UnavailableError, match=r"no tokenizer\.json"):
        load(folder)


def test_shards_give_the_whole_files_output(tmp_path):
    folder = copy_of("adapter-merged", tmp_path, without="model.safetensors")
    model = transformers.ClapModel.from_pretrained(CLAPS / "adapter-merged")
    model.save_pretrained(folder, max_shard_size="200KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    assert_as_stored("transformers_clap", HUB_CLAP_REVISION, probe(load(folder)))


def in_a_new_process(settings, spec, expression):
    """The hub's client reads its settings on import."""
    code = (
        "import json, sys; from reproduce.models.registry import find_model\n"
        f"model = find_model({spec!r}, 'cpu'); print(json.dumps({expression}))"
    )
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | settings, cwd=ROOT, capture_output=True)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr.decode()


def test_a_repository_is_pinned_followed_and_usable_offline(
    clap_hub, folder, tmp_path, monkeypatch
):
    first, second = "a" * 40, "b" * 40
    commits = clap_hub.repos["lab/clap"] = {}
    expected = pytest.approx(load(folder).embed_text(["warm"])[0], abs=1e-6)
    commits[first] = shutil.copytree(folder, tmp_path / "pickled")
    torch.save(load_file(folder / "model.safetensors"), commits[first] / "pytorch_model.bin")
    (commits[first] / "model.safetensors").unlink()
    monkeypatch.setenv("REPRODUCE_TRUST_PICKLES", "lab/clap")
    assert load("lab/clap").embed_text(["warm"])[0] == expected
    embed = "model.load().embed_text(['warm']).tolist()"
    offline = in_a_new_process(clap_hub.settings | {"HF_HUB_OFFLINE": "1"}, "hf:lab/clap", embed)
    assert offline == [expected]

    commits[second] = folder
    old = hub_clap_model(f"lab/clap@{first}", "cpu")
    assert (old.name, old.provenance["revision"]) == (f"hf:lab/clap@{first}", first)
    facts = "[model.name, model.provenance['revision'], 'torch' in sys.modules, model.fingerprint]"
    *new, fingerprint = in_a_new_process(clap_hub.settings, "hf:lab/clap", facts)
    assert new == ["hf:lab/clap", second, False]
    assert fingerprint != old.fingerprint


def test_an_absent_repository_fails_only_at_load(clap_hub):
    model = hub_clap_model("lab/absent", "cpu")
    assert model.name == "hf:lab/absent"
    with pytest.raises(UnavailableError, match="Cannot download lab/absent"):
        model.load()
