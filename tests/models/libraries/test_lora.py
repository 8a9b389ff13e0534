"""An `hf:` model with a LoRA adapter gives the tuned model's output, or an error."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from reproduce.errors import InputError, UnavailableError
from reproduce.io.files import digest
from reproduce.io.user_code import seeded
from reproduce.models.hub_clap import HUB_CLAP_REVISION
from reproduce.models.registry import find_model
from tests.models.libraries.parity import DIFFERENT, SAME, assert_as_stored, probe
from tests.standins.transformers_clap import CLAPS, copy_of, edit_json

pytestmark = pytest.mark.filterwarnings("ignore:Support for Transformers")
CONFIG, TENSORS = "adapter_config.json", "adapter_model.safetensors"


def model(spec):
    return find_model(f"hf:{spec}", "cpu")


def assert_tuned(spec):
    """The stored values are those of adapter-merged."""
    assert_as_stored("transformers_clap", HUB_CLAP_REVISION, probe(model(spec).load()))


@pytest.fixture
def both(tmp_path):
    return copy_of("with-adapter", tmp_path)


@pytest.fixture
def base(tmp_path):
    return copy_of("with-adapter", tmp_path / "base", without="adapter_*")


@pytest.fixture
def alone(tmp_path):
    return copy_of("with-adapter", tmp_path / "alone", without="[!a]*")


def test_an_adapter_beside_its_base_is_applied(both, base):
    assert_tuned(both)
    with pytest.raises(AssertionError):
        assert_tuned(base)


def test_a_pickled_adapter_is_applied_and_hashed(both):
    state = load_file(both / TENSORS)
    (both / TENSORS).unlink()
    torch.save(state, both / "adapter_model.bin")
    assert_tuned(both)
    before = model(both)
    torch.save({key: 2 * tensor for key, tensor in state.items()}, both / "adapter_model.bin")
    assert model(both).fingerprint != before.fingerprint


def test_what_version_0_1_0_cached_for_an_adapter_misses(clap_hub):
    clap_hub.add("lab/tuned", CLAPS / "with-adapter")
    clap_hub.add("lab/merged", CLAPS / "adapter-merged")

    def old(**origin):
        return digest(origin, [transformers.__version__], HUB_CLAP_REVISION)

    sha256 = "a204651631e9c8db28d441ac9bda3ed5b0e8251526b3990c1b41dde94c74bc99"
    assert model(CLAPS / "with-adapter").provenance["sha256"] == sha256
    assert model(CLAPS / "with-adapter").fingerprint != old(sha256=sha256)
    assert model("lab/tuned").fingerprint != old(repo="lab/tuned", revision="c" * 40)
    assert model("lab/merged").fingerprint == old(repo="lab/merged", revision="c" * 40)
    assert_tuned("lab/tuned")


def test_an_adapter_alone_runs_on_the_folder_that_it_names(alone, base, tmp_path):
    edit_json(alone / CONFIG, base_model_name_or_path=str(base))
    shutil.copy(base / "config.json", alone)
    assert_tuned(alone)
    before = model(alone)
    assert tmp_path.name not in f"{before.name} {before.provenance} {before.load().notes}"
    shutil.copy(CLAPS / "adapter-merged/model.safetensors", base)
    assert model(alone).fingerprint != before.fingerprint
    assert model(alone).name != before.name


def test_an_adapter_alone_runs_on_the_commit_that_it_names(alone, base, clap_hub):
    clap_hub.add("lab/base", base, "a" * 40)
    clap_hub.add("lab/base", CLAPS / "adapter-merged", "b" * 40)
    clap_hub.add("lab/tuned", alone)
    edit_json(alone / CONFIG, base_model_name_or_path="lab/base", revision="a" * 40)
    for spec in (alone, "lab/tuned"):
        assert_tuned(spec)
        assert model(spec).provenance["base revision"] == "a" * 40


@pytest.mark.parametrize("name", ["base", None, "/absent/base", "lab/absent"])
def test_an_adapter_whose_base_is_not_found_is_refused(alone, clap_hub, name):
    edit_json(alone / CONFIG, base_model_name_or_path=name)
    with pytest.raises(InputError, match=r"only an adapter, and its base model .* was not found"):
        model(alone)


def test_a_base_with_an_adapter_of_its_own_is_refused(alone, both):
    edit_json(alone / CONFIG, base_model_name_or_path=str(both))
    with pytest.raises(InputError, match="adapter of its own"):
        model(alone)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"peft_type": "IA3"}, "peft_type is 'IA3'"),
        ({"r": 4}, "RuntimeError"),
        ({"target_modules": ["absent"]}, "not found"),
        ({"target_modules": ["query"]}, "no place for"),
        ({"target_modules": ["query", "key", "value"]}, "lacks"),
        ({"init_lora_weights": "loftq"}, "init_lora_weights"),
        ({"layer_replication": [[0, 1]]}, "uses layer_replication"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(both, change, cause):
    edit_json(both / CONFIG, **change)
    with pytest.raises(UnavailableError, match=f"adapter cannot be applied.*{cause}"):
        model(both).load()


@pytest.mark.parametrize("name", [CONFIG, TENSORS])
def test_half_an_adapter_is_refused(both, name):
    (both / name).unlink()
    with pytest.raises((InputError, UnavailableError), match=name):
        model(both).load()


def test_unmerged_tensors_among_the_models_are_refused(base, both):
    state = load_file(both / "model.safetensors") | load_file(both / TENSORS)
    save_file(state, base / "model.safetensors")
    with pytest.raises(UnavailableError, match="not merged"):
        model(base).load()


@pytest.mark.parametrize(
    "settings",
    [
        {"use_dora": True, "modules_to_save": ["text_projection", "audio_projection"]},
        {"use_rslora": True, "bias": "all", "rank_pattern": {"value": 3}},
        {"init_lora_weights": "pissa"},
        {"target_modules": ["word_embeddings", "linear1"]},
    ],
)
def test_other_kinds_of_lora_equal_the_model_that_was_trained(base, tmp_path, settings):
    import peft

    config = peft.LoraConfig(**{"r": 2, "target_modules": ["query", "value"]} | settings)
    with seeded(0):
        trained = peft.get_peft_model(transformers.ClapModel.from_pretrained(base), config)
        for parameter in trained.parameters():
            if parameter.requires_grad:
                parameter.data += 0.03 * torch.randn_like(parameter)
    trained.save_pretrained(tmp_path / "tuned")
    reference = model(base).load()
    untuned = probe(reference)
    reference._network = trained.eval()
    assert np.abs(probe(reference) - untuned).max() > DIFFERENT
    np.testing.assert_allclose(probe(model(tmp_path / "tuned").load()), probe(reference), 0, SAME)
