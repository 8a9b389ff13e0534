"""An adapter's output may change only with its revision."""

import numpy as np
import pytest

from reproduce.models.catalog import CATALOG
from reproduce.models.hub_clap import HUB_CLAP_REVISION
from reproduce.models.registry import find_model
from tests.models.libraries.parity import SAME, assert_as_stored, probe
from tests.standins.transformers_clap import write_clap


@pytest.mark.parametrize("name", CATALOG)
def test_an_adapters_output_is_that_of_its_revision(standin, full_size_standin, name):
    # Only MuQ-MuLan's values were stored for its small stand-in.
    encoder = (standin if name == "muq-mulan" else full_size_standin)(name).encoder
    assert_as_stored(name, CATALOG[name].revision, probe(encoder))


def test_a_fused_clap_models_output_is_that_of_its_revision(tmp_path):
    encoder = find_model(f"hf:{write_clap(tmp_path, fused=True)}", "cpu").load()
    assert_as_stored("transformers_clap_fused", HUB_CLAP_REVISION, probe(encoder))


def test_repeating_a_short_clip_in_another_way_moves_the_probe(standin, monkeypatch):
    encoder = standin("ms-clap").encoder
    before = probe(encoder)
    monkeypatch.setattr(np, "resize", lambda clip, n: np.pad(clip, (0, n - len(clip)), "reflect"))
    assert np.abs(probe(encoder) - before).max() > SAME
