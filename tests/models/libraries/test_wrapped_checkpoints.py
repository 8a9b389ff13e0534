"""`NAME=FILE` of a checkpoint that was saved through wrappers."""

import numpy as np
import pytest
import torch

from reproduce.models.catalog import CATALOG
from tests.models.libraries.parity import sweep


@pytest.mark.parametrize("name", CATALOG)
def test_a_wrapped_checkpoint_gives_the_same_output(standin, large_files, name):
    plain = standin(name).encoder
    outermost = plain._network.clap if name == "ms-clap" else plain._network  # torch module
    network = torch.nn.DataParallel(torch.compile(outermost, backend="eager"))
    state = torch.nn.ModuleDict({"net": network}).state_dict()
    assert all(key.startswith("net.module._orig_mod.") for key in state)
    # As if the text network had been compiled by itself, too.
    state = {key.replace(".embeddings.", "._orig_mod.embeddings."): state[key] for key in state}
    torch.save({"epoch": 3, "state_dict": state}, large_files / "last.ckpt")
    wrapped, clips = standin(name).load(large_files / "last.ckpt"), sweep(1, 48_000).samples
    np.testing.assert_array_equal(wrapped.embed_audio(clips), plain.embed_audio(clips))
    np.testing.assert_array_equal(wrapped.embed_text(["warm"]), plain.embed_text(["warm"]))
