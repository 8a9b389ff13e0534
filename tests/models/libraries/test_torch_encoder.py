import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import reproduce
from reproduce.models.libraries.runtime import exact_inference
from tests.helpers import Toy

pytestmark = pytest.mark.quick
TINY = {"words": ["bright", "dark"], "strengths": [0.5, 1]}


class Trainee(torch.nn.Module):
    sample_rate, fingerprint = 8_000, "never changed"

    def __init__(self, convert=lambda vectors: vectors):
        super().__init__()
        layers = [torch.nn.BatchNorm1d(8), torch.nn.Dropout(), torch.nn.Linear(8, 8)]
        self.layers, self.convert = torch.nn.Sequential(*layers), convert

    def embed_audio(self, clips):
        spectra = torch.fft.rfft(torch.tensor(np.stack(clips))).abs()[:, 1:]
        return self.convert(self.layers(spectra.reshape(len(clips), 8, -1).mean(dim=2)))

    def embed_text(self, texts):
        return self.convert(self.layers(torch.tensor(Toy().embed_text(texts)[0][None]).float()))


@pytest.mark.parametrize("convert", [lambda x: x, list, torch.Tensor.bfloat16])
def test_a_network_in_training_is_scored_and_left_as_it_was(convert):
    trainee = Trainee(convert)
    trainee.layers[2].eval()
    random_state = torch.get_rng_state()
    table = reproduce.evaluate(trainee, **TINY)["table1"]
    assert table["n_trajectories"].tolist() == [6]
    assert torch.equal(torch.get_rng_state(), random_state)
    assert [layer.training for layer in trainee.layers] == [True, True, False]
    assert trainee.layers[0].num_batches_tracked == 0


def test_a_training_step_gets_new_embeddings_under_the_old_fingerprint():
    trainee = Trainee()
    before = reproduce.evaluate(trainee, **TINY)["table1"]
    assert reproduce.evaluate(trainee, **TINY)["table1"].equals(before)
    trainee.layers[2].weight.data += 0.1
    assert not reproduce.evaluate(trainee, **TINY)["table1"].equals(before)


def held_in_a_closure(trainee):
    held = {"network": trainee}
    return SimpleNamespace(
        sample_rate=8_000,
        embed_audio=lambda clips: held["network"].embed_audio(clips),
        embed_text=lambda texts: held["network"].embed_text(texts),
    )


def test_a_network_is_protected_wherever_it_is_held():
    trainee = Trainee()
    direct = reproduce.evaluate(trainee, **TINY)["table1"]
    held = reproduce.evaluate(held_in_a_closure(trainee), **TINY)["table1"]
    assert held["mean_final_delta"].equals(direct["mean_final_delta"])
    assert all(module.training for module in trainee.modules())
    assert trainee.layers[0].num_batches_tracked == 0


@pytest.mark.parametrize("hold", [lambda trainee: trainee, held_in_a_closure])
@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_layer_goes_back_to_training_through_its_own_method(hold, is_interrupted):
    class Merging(torch.nn.Linear):
        merged = False

        def train(self, mode=True):
            self.merged = not mode
            return super().train(mode)

        def forward(self, rows):
            assert self.merged
            if is_interrupted:
                raise KeyboardInterrupt
            return super().forward(rows)

    trainee = Trainee()
    trainee.layers[2] = Merging(8, 8)
    with pytest.raises(KeyboardInterrupt) if is_interrupted else nullcontext():
        reproduce.evaluate(hold(trainee), **TINY)
    assert (trainee.layers[2].training, trainee.layers[2].merged) == (True, False)


def test_a_parent_is_switched_though_its_children_are_frozen():
    trainee = Trainee(lambda rows: torch.nn.functional.dropout(rows, 0.5, trainee.training))
    expected = reproduce.evaluate(trainee, **TINY)["table1"]["mean_final_delta"]
    trainee.layers.eval()
    held = reproduce.evaluate(held_in_a_closure(trainee), **TINY)["table1"]
    assert held["mean_final_delta"].equals(expected)
    assert (trainee.training, trainee.layers.training) == (True, False)


def test_modes_are_set_outside_autocast_and_an_exported_network_needs_none():
    class Exported(Trainee):
        def train(self, mode=True):
            assert not torch.is_autocast_enabled("cpu")
            self.layers.train(mode)
            raise NotImplementedError

    with torch.autocast("cpu", torch.bfloat16):
        assert len(reproduce.evaluate(held_in_a_closure(Exported()), **TINY)["table1"]) == 1
        with exact_inference():
            assert (torch.eye(2) @ torch.eye(2)).dtype == torch.float32


def test_the_next_pass_under_autocast_has_its_gradients():
    trainee = Trainee()
    with torch.autocast("cpu", torch.bfloat16):
        reproduce.evaluate(trainee, **TINY)
        loss = trainee.layers(torch.randn(4, 8)).float().square().sum()
    loss.backward()
    assert trainee.layers[2].weight.grad.any()


def test_another_threads_network_goes_on_training():
    other, modes = torch.nn.Dropout(), []

    def step():
        other(torch.ones(8))
        modes.append(other.training)

    def convert(vectors):
        (thread := threading.Thread(target=step)).start()
        thread.join()
        return vectors

    reproduce.evaluate(Trainee(convert), **TINY)
    assert set(modes) == {True}


@pytest.mark.parametrize("chosen", ["ieee", "tf32"])
def test_a_trainers_precision_is_overridden_and_then_restored(monkeypatch, chosen):
    if not hasattr(torch.backends.cudnn, "conv"):
        pytest.skip("needs torch 2.9")
    monkeypatch.setattr(torch.backends, "fp32_precision", chosen)
    before = torch.backends.cudnn.conv.fp32_precision
    with exact_inference(), torch.backends.cudnn.flags(enabled=False):  # as PE-AV calls it
        assert torch.backends.cuda.matmul.fp32_precision == "ieee"
    assert torch.backends.cuda.matmul.fp32_precision == chosen
    assert torch.backends.cudnn.conv.fp32_precision == before
