import sys

import pytest

from reproduce.errors import UnavailableError
from reproduce.models.registry import each_model


def test_a_missing_extra_is_named_and_the_other_models_are_found(monkeypatch):
    monkeypatch.setitem(sys.modules, "mteb", None)
    missing, acoustic = each_model(["mteb:laion/larger_clap_music", "acoustic"], "auto")
    assert (missing.name, acoustic.name) == ("mteb:laion/larger_clap_music", "acoustic")
    with pytest.raises(UnavailableError, match=r'pip install "\.\[mteb\]"'):
        missing.load()
