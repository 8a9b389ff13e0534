"""`--text-model`, on stand-ins."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from reproduce.errors import InputError, UnavailableError
from reproduce.io.tabular import read_csv
from reproduce.models.text_models import MODEL_TYPES, SENTENCES_REVISION, find_text_model
from reproduce.models.tuned_file import read_tuned
from tests import probes
from tests.helpers import ROOT, call
from tests.standins.sentences import write_sentences
from tests.standins.transformers_clap import edit_json

SAVED = ROOT / "tests/inputs/text-models"
TEXTS = ["a warm sound", "dark", "this sounds like a very large hall"]
TUNE = ("tune", "--model", "mine.py:Wordless", "--out", "out/t.npz", "--text-model")
SUITE = ("suite", "--task", "semantic-fm", "--model", "tuned:out/t.npz")


def embed(spec, texts=TEXTS):
    return find_text_model(str(spec), "cpu").load()(texts)


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_a_batch_gives_the_librarys_vector_of_each_text_alone(tmp_path, model_type):
    network, tokenizer = write_sentences(tmp_path, model_type)
    with torch.no_grad():
        tokens = [network(torch.tensor([tokenizer.encode(text).ids]))[0][0] for text in TEXTS]
    np.testing.assert_allclose(embed(tmp_path), [each.mean(0) for each in tokens], atol=1e-5)
    assert np.isfinite(embed(tmp_path, ["long " * 999] * 70)).all()
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    np.testing.assert_allclose(embed(tmp_path), [each[0] for each in tokens], atol=1e-5)


def test_a_model_saved_with_cls_gives_the_vectors_of_sentence_transformers():
    right = json.loads((SAVED / "right-vectors.json").read_bytes())
    np.testing.assert_allclose(embed(SAVED / "cls", right["texts"]), right["cls"], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "file", "change", "named"),
    [
        ("dense", "config.json", {}, "the module Dense"),
        ("cls", "1_Pooling/config.json", {"pooling_mode": "max"}, "the pooling max"),
        ("cls", "1_Pooling/config.json", {"pooling_mode_mean_tokens": True}, "cls and pooling_m"),
        ("cls", "config_sentence_transformers.json", {"default_prompt_name": "q"}, "prompt_name"),
        ("cls", "sentence_bert_config.json", {"do_lower_case": True}, "do_lower_case"),
    ],
)
def test_a_step_that_we_do_not_compute_is_refused_by_name(tmp_path, model, file, change, named):
    folder = shutil.copytree(SAVED / model, tmp_path / model)
    edit_json(folder / file, **change)
    with pytest.raises(InputError, match=named):
        embed(folder)


@pytest.mark.quick(full_clips=True)
def test_a_stored_file_keeps_the_mean_that_it_learned_from(capsys, small_training, monkeypatch):
    shutil.copytree(ROOT / "tests/released/0.2.0", ".", dirs_exist_ok=True)
    shutil.copytree(SAVED / "cls", "cls")
    stored = read_csv(Path("cls-scores.csv.gz"))["similarity"]
    tune = ("tune", "--model", "acoustic", "--text-model", "cls", "--out", "new.npz")
    for cache in ("cache", "cold"):  # the first has the old vectors, and the second only the new
        monkeypatch.setenv("REPRODUCE_CACHE", cache)
        assert call(capsys, *tune).status == 0
        Path("new.npz").rename(f"{cache}.npz")
        assert call(capsys, "suite", "--model", "tuned:cls.npz").status == 0
        scores = read_csv(Path("results/scores/suite.csv.gz"))["similarity"]
        np.testing.assert_allclose(scores, stored, atol=1e-5)
    old, warm, cold = (np.load(f"{name}.npz")["mean"] for name in ("cls", "cache", "cold"))
    np.testing.assert_allclose(warm, cold, atol=1e-6)
    assert np.abs(warm - old).max() > 0.01
    assert read_tuned(Path("cold.npz")).record.format_version == 2


def test_the_output_is_that_of_its_revision(tmp_path):
    write_sentences(tmp_path)
    probes.assert_unchanged("sentences", SENTENCES_REVISION, embed(tmp_path), 1e-5)


@pytest.mark.parametrize(
    ("change", "message"), [({"model_type": "clap"}, "'clap'"), ({"num_hidden_layers": 2}, "lack")]
)
def test_what_is_no_whole_sentence_encoder_is_refused(tmp_path, change, message):
    write_sentences(tmp_path)
    edit_json(tmp_path / "config.json", **change)
    with pytest.raises(UnavailableError, match=message):
        embed(tmp_path)


def test_settings_that_name_code_are_ignored_and_a_pickle_is_not_fetched(clap_hub, tmp_path):
    network, _ = write_sentences(folder := tmp_path / "model")
    expected = embed(folder)
    code = {"auto_map": {"AutoModel": "code.Model"}, "_attn_implementation_internal": "ann/kernel"}
    edit_json(folder / "config.json", **code)
    clap_hub.add("ann/words", folder)
    np.testing.assert_array_equal(embed("ann/words"), expected)

    pickled = shutil.copytree(folder, tmp_path / "old", ignore=shutil.ignore_patterns("model.*"))
    torch.save(network.state_dict(), pickled / "pytorch_model.bin")
    clap_hub.add("ann/pickled", pickled)
    with pytest.raises(UnavailableError, match="pickle"):
        embed("ann/pickled")
    assert "pytorch_model.bin" not in clap_hub.requested


@pytest.mark.quick
def test_a_tuned_file_keeps_its_text_models_commit(capsys, clap_hub, small_training, monkeypatch):
    for seed, commit in enumerate(("a" * 40, "b" * 40)):
        write_sentences(Path(commit), seed=seed)
        clap_hub.add("ann/words", Path(commit).resolve(), commit)
        if not seed:
            assert call(capsys, *TUNE, "ann/words").status == 0
        monkeypatch.setenv("REPRODUCE_CACHE", f"cache {seed}")
        assert call(capsys, *SUITE, "--out", seed).status == 0
    assert read_tuned(Path("out/t.npz")).record.text_model.revision == "a" * 40
    assert len({Path(f"{seed}/scores/suite.csv.gz").read_bytes() for seed in range(2)}) == 1
    # Once its vectors are cached, the text model is not loaded.
    monkeypatch.setattr("reproduce.models.text_models._read_network", None)
    assert call(capsys, *SUITE).status == 0


@pytest.mark.quick
def test_a_folder_may_move_beside_the_file_but_not_change(capsys, small_training):
    write_sentences(Path("words"))
    assert call(capsys, *TUNE, "words").status == 0
    assert call(capsys, "fetch", "--model", "tuned:out/t.npz").status == 0
    Path("words").rename("out/words")
    assert call(capsys, "fetch", "--model", "tuned:out/t.npz").status == 0
    write_sentences(Path("out/words"), seed=1)
    done = call(capsys, *SUITE)
    assert (done.status, "has changed" in done.err) == (1, True)
