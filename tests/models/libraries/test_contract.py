"""What every registered model must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from reproduce.checks.health import check_model
from reproduce.datasets.sources import load_sources
from reproduce.effects.base import excerpt
from reproduce.effects.words import WordSetting
from reproduce.embedding.embedder import Clip, Embedder
from reproduce.experiments.effects import EXPERIMENT, effect_task
from reproduce.io.audio import Audio
from reproduce.io.user_code import random_state
from reproduce.models.catalog import CATALOG
from reproduce.models.libraries.runtime import BatchedEncoder
from reproduce.models.registry import MODELS, find_model
from reproduce.study import Study
from tests.models.libraries.parity import DIFFERENT, cores, error, sweep
from tests.standins.transformers_clap import write_clap

# Sample rate in Hz, and dimensions, from each library's own configuration.
EXPECTED = {
    "acoustic": (44_100, 14),
    "laion-clap": (48_000, 512),
    "ms-clap": (44_100, 1024),
    "muq-mulan": (24_000, 512),
    "openflam": (48_000, 512),
    "hf:fused": (48_000, 32),
    "hf:unfused": (48_000, 32),
}


@pytest.fixture(params=[*MODELS, "hf:fused", "hf:unfused"], scope="module")
def model(request, standin, tmp_path_factory):
    if request.param.startswith("hf:"):
        folder = write_clap(tmp_path_factory.mktemp("clap"), fused=request.param == "hf:fused")
        return replace(find_model(f"hf:{folder}", "cpu"), name=request.param, fingerprint=None)
    found = standin(request.param).model if request.param in CATALOG else find_model(request.param)
    return replace(found, fingerprint=None)


@pytest.fixture(scope="module")
def guitar():
    return excerpt(load_sources("bundled")[0], 11)


def embed(model, protocol, *samples, seed=0, names="abcd"):
    clips = [
        Clip(name, lambda each=each: Audio(each, 44_100))
        for name, each in zip(names, samples, strict=False)
    ]
    return list(Embedder(model, None, seed).audio(clips, protocol, "").values())


def test_the_health_check_passes(model):
    findings = {found.check: found for found in check_model(model)}
    assert not [found for found in findings.values() if found.status == "failed"]
    rate, dimensions = EXPECTED[model.name]
    assert findings["sample rate"].detail == f"{rate} Hz"
    assert findings["shape and finite values"].detail == f"{dimensions} dimensions"
    assert (findings["parity with its library"].status == "ok") == (model.name in CATALOG)


def test_controlled_ignores_order_channel_layout_and_seed(model, guitar):
    left, right = guitar.samples[:, : 3 * 44_100]
    mono = (left + right)[None] / 2
    [first] = embed(model, "controlled", np.stack([left, right]))
    _, swapped, mixed = embed(
        model, "controlled", right[None, :5000], np.stack([right, left]), mono, seed=7
    )
    np.testing.assert_array_equal(swapped, first)
    np.testing.assert_array_equal(mixed, first)


def test_a_batch_changes_no_audio_embedding(model, monkeypatch):
    encoder, passes = model.load(), []
    embed = encoder.embed_audio
    arguments = [[sweep(seconds, encoder.sample_rate).samples[0] for seconds in (6, 5.2)]]
    if model.has_own_preprocessing:  # it shares the batching of `embed_audio`, and also crops
        embed = encoder.embed_recordings
        arguments = [[sweep(11, 44_100, 2), sweep(10.5, 32_000)], [1, 2]]
    state = random_state()
    alone = np.concatenate([embed(*([each[n]] for each in arguments)) for n in (0, 1)])
    assert error(alone[:1], alone[1:]) > DIFFERENT
    if not isinstance(encoder, BatchedEncoder):
        assert error(embed(*arguments), alone) < 1e-5
        return

    def count_clips(module, inputs):
        if isinstance(module, torch.nn.BatchNorm2d):  # each network starts with one
            passes.append(len(inputs[0]))

    with cores(2):
        assert error(embed(*arguments), alone) < 1e-5
    monkeypatch.setattr(encoder, "stacks", True)  # as on a GPU
    with torch.nn.modules.module.register_module_forward_pre_hook(count_clips):
        assert error(embed(*arguments), alone) < 1e-5
    assert min(passes) >= 2
    assert random_state() == state


def test_no_gradients_are_kept(model):
    encoder, kept = model.load(), []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda packed: packed):
        encoder.embed_audio([np.ones(encoder.sample_rate, "f4")])
        encoder.embed_text(["warm"])
    assert not kept


def test_controlled_text_ignores_its_neighbours(model):
    embedder = Embedder(model, None, 0)
    beside = embedder.texts(["a very bright and harmonious sound", "warm"], "controlled")
    np.testing.assert_array_equal(beside[1], embedder.texts(["warm"], "controlled")[0])


# The other models are shown to repeat a vector exactly above, with fewer forward passes.
@pytest.mark.parametrize("model", ["acoustic", "muq-mulan", "hf:fused"], indirect=True)
def test_a_clip_identical_to_its_source_has_a_delta_of_exactly_zero(model):
    flat = WordSetting("eq", "warm", (0.0,) * 40)
    sources, study = load_sources("bundled")[:1], Study(strengths=(0.5, 1))
    task = effect_task("bundled", sources, [flat], study, "controlled")
    dry, _, wet = EXPERIMENT.score(task, Embedder(model, None, 0), study)["effects"]["similarity"]
    assert wet - dry == 0


def test_paper_crops_follow_the_seed_and_the_recipe_but_not_the_order(model, guitar):
    [alone] = embed(model, "paper", guitar.samples)
    other, later = embed(model, "paper", guitar.samples, guitar.samples, names="ba")
    [reseeded] = embed(model, "paper", guitar.samples, seed=1)
    np.testing.assert_array_equal(later, alone)
    assert np.array_equal(other, alone) != model.crops_at_random
    assert np.array_equal(reseeded, alone) != model.crops_at_random


def test_paper_takes_very_short_clips(model, guitar):
    [vector] = embed(model, "paper", guitar.samples[:, 44_100:44_541])
    assert np.linalg.norm(vector) == pytest.approx(1)
