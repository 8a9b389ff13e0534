"""`--text-model`, on stand-ins."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from reproduce.errors import UnavailableError
from reproduce.models.libraries.sentences import MODEL_TYPES
from reproduce.models.tuned.file import read_tuned
from reproduce.models.tuned.text_models import SENTENCES_REVISION, find_text_model
from tests import probes
from tests.helpers import call
from tests.standins.sentences import write_sentences
from tests.standins.transformers_clap import edit_json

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
    monkeypatch.setattr("reproduce.models.libraries.sentences.load", None)
    assert call(capsys, *SUITE).status == 0


def test_a_folder_may_move_beside_the_file_but_not_change(capsys, small_training):
    write_sentences(Path("words"))
    assert call(capsys, *TUNE, "words").status == 0
    assert call(capsys, "fetch", "--model", "tuned:out/t.npz").status == 0
    Path("words").rename("out/words")
    assert call(capsys, "check", "tuned:out/t.npz").status == 0
    write_sentences(Path("out/words"), seed=1)
    done = call(capsys, *SUITE)
    assert (done.status, "has changed" in done.err) == (1, True)
