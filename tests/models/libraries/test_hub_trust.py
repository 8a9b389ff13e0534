"""Which pickles are taken from the hub, and that no setting chooses code, on harmless files."""

import json
import sys

import pytest
import torch
from safetensors.torch import load_file

from reproduce.errors import UnavailableError
from reproduce.models.hub_clap import HUB_CLAP_REVISION
from reproduce.models.registry import find_model
from tests.models.libraries.parity import assert_as_stored, probe
from tests.standins.transformers_clap import CLAPS, copy_of, edit_json

TRUST = "REPRODUCE_TRUST_PICKLES"


def load(spec):
    return find_model(f"hf:{spec}", "cpu").load()


def assert_runs(spec):
    assert_as_stored("transformers_clap", HUB_CLAP_REVISION, probe(load(spec)))


def pickled(folder, old="model.safetensors", new="pytorch_model.bin"):
    torch.save(load_file(folder / old), folder / new)
    (folder / old).unlink()
    return folder


def plain(parent):
    return pickled(copy_of("adapter-merged", parent))


def adapter(parent):
    return pickled(
        copy_of("with-adapter", parent), "adapter_model.safetensors", "adapter_model.bin"
    )


def named_by_an_index(parent):
    folder = pickled(copy_of("adapter-merged", parent), new="shard.bin")
    index = {"weight_map": {"logit_scale_a": "shard.bin"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return folder


def named_by_the_config(parent):
    folder = plain(parent)
    edit_json(folder / "config.json", transformers_weights="pytorch_model.bin")
    return folder


@pytest.fixture
def unpickled(monkeypatch):
    """The names of the files that reach torch.load."""
    names, original = [], torch.load

    def spy(path, **options):
        names.append(path.name)
        return original(path, **options)

    monkeypatch.setattr(torch, "load", spy)
    return names


@pytest.mark.parametrize("write", [plain, adapter, named_by_an_index, named_by_the_config])
def test_a_strangers_pickle_needs_the_users_word(clap_hub, tmp_path, monkeypatch, unpickled, write):
    clap_hub.add("lab/clap", write(tmp_path))
    monkeypatch.setenv(TRUST, "lab/other")
    with pytest.raises(UnavailableError, match=f"set {TRUST}=lab/clap"):
        load("lab/clap")
    assert not [name for name in clap_hub.requested if name.endswith(".bin")]

    monkeypatch.setenv(TRUST, "lab/other,lab/clap")
    assert_runs("lab/clap")

    monkeypatch.delenv(TRUST)  # it is now in the cache
    with pytest.raises(UnavailableError, match=TRUST):
        load("lab/clap")
    assert len(unpickled) == 1


def test_a_local_pickle_is_the_users_own_choice(tmp_path):
    assert_runs(plain(tmp_path))


def test_laions_pickles_are_taken_but_not_those_that_only_look_like_its(clap_hub, tmp_path):
    folder = plain(tmp_path)
    for repo in ("laion/clap", "laion-ai/clap", "lab/laion"):
        clap_hub.add(repo, folder)
    assert_runs("laion/clap")
    assert_runs(f"laion/clap@{'c' * 40}")
    for spec in ("laion-ai/clap", "lab/laion", "laion/clap@refs/pr/1"):
        with pytest.raises(UnavailableError, match=TRUST):
            load(spec)


def test_safetensors_are_preferred_even_from_laion(clap_hub, tmp_path, unpickled):
    folder = copy_of("adapter-merged", tmp_path)
    torch.save({}, folder / "pytorch_model.bin")
    clap_hub.add("laion/clap", folder)
    assert_runs("laion/clap")
    assert_runs(folder)
    assert "pytorch_model.bin" not in clap_hub.requested + unpickled


def test_a_pickle_under_a_safetensors_name_is_not_unpickled(clap_hub, tmp_path, unpickled):
    folder = plain(tmp_path)
    (folder / "pytorch_model.bin").rename(folder / "model.safetensors")
    clap_hub.add("lab/clap", folder)
    with pytest.raises(UnavailableError, match="not a checkpoint"):
        load("lab/clap")
    assert not unpickled


def test_an_adapters_base_earns_its_own_trust(clap_hub, tmp_path, monkeypatch, unpickled):
    base = pickled(copy_of("with-adapter", tmp_path / "base", without="adapter_*"))
    alone = copy_of("with-adapter", tmp_path, without="[!a]*")
    clap_hub.add("lab/base", base)
    clap_hub.add("laion/base", base)
    monkeypatch.setenv(TRUST, "lab/tuned")
    cases = [
        ("lab/base", None, f"{TRUST}=lab/base"),
        ("laion/base", "c" * 40, f"{TRUST}=laion/base"),  # it could be a pull request's commit
        (str(base), None, "was not found"),
    ]
    for digit, (name, revision, refusal) in enumerate(cases):
        edit_json(alone / "adapter_config.json", base_model_name_or_path=name, revision=revision)
        clap_hub.add("lab/tuned", alone, str(digit) * 40)
        with pytest.raises(UnavailableError, match=refusal):
            load("lab/tuned")
    assert not unpickled
    edit_json(alone / "adapter_config.json", base_model_name_or_path="laion/base")
    assert_runs(alone)


def test_weights_outside_the_repository_are_refused(clap_hub, tmp_path):
    folder = copy_of("adapter-merged", tmp_path)
    outside = str(CLAPS / "with-adapter/model.safetensors")
    edit_json(folder / "config.json", transformers_weights=outside)
    clap_hub.add("lab/clap", folder)
    with pytest.raises(UnavailableError, match="outside its own folder"):
        load("lab/clap")


def test_no_settings_choose_code(clap_hub, tmp_path, monkeypatch):
    folder = copy_of("with-adapter", tmp_path)
    (folder / "planted.py").write_text("")
    monkeypatch.syspath_prepend(folder)
    classes = ("AutoConfig", "AutoModel", "AutoFeatureExtractor")
    code = {"auto_map": dict.fromkeys(classes, "planted.Class")}
    for key in ("attn_implementation", "experts_implementation"):
        code |= dict.fromkeys([key, f"_{key}", f"_{key}_internal"], "planted")
    config = json.loads((folder / "config.json").read_bytes())
    parts = {part: config[part] | code for part in ("text_config", "audio_config")}
    edit_json(folder / "config.json", **code, **parts)
    edit_json(folder / "preprocessor_config.json", **code)
    edit_json(
        folder / "tokenizer_config.json",
        tokenizer_class="PlantedTokenizer",
        auto_map={"AutoTokenizer": ["planted.Class", None]},
    )
    edit_json(
        folder / "adapter_config.json",
        auto_mapping={"base_model_class": "Class", "parent_library": "planted"},
        megatron_core="planted",
    )
    clap_hub.add("lab/clap", folder)
    for spec in (folder, "lab/clap"):
        assert_runs(spec)
        used = load(spec)._network.config
        for each in (used, used.text_config, used.audio_config):
            assert "planted" not in str(
                [v for v in vars(each).values() if isinstance(v, str | dict)]
            )
    assert "planted" not in sys.modules
    assert "planted.py" not in clap_hub.requested


@pytest.mark.parametrize(
    ("file", "key"),
    [("config.json", "quantization_config"), ("adapter_config.json", "megatron_config")],
)
def test_settings_that_need_other_code_are_refused(tmp_path, file, key):
    folder = copy_of("with-adapter", tmp_path)
    edit_json(folder / file, **{key: {"quant_method": "planted"}})
    with pytest.raises(UnavailableError, match=key):
        load(folder)
