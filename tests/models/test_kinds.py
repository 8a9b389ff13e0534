"""All that depends on a model's prefix follows from its entry in KINDS."""

import subprocess
import sys
from pathlib import Path

import pytest

from reproduce.errors import InputError
from reproduce.models import KINDS, Kind
from reproduce.models.registry import find_model
from reproduce.results.record import RunRecord
from reproduce.study.reading import make_study
from tests.helpers import ROOT, Toy


def test_one_entry_makes_a_kind(tmp_path, monkeypatch):
    def toy_model(typed, device):
        return Toy().model() if Path(typed).is_file() else None

    monkeypatch.setattr("reproduce.models.base.toy_model", toy_model, raising=False)
    monkeypatch.setitem(KINDS, "toy:", Kind("FILE", "base:toy_model"))
    folder = tmp_path / "Lee, Ann: private"
    folder.mkdir()
    (folder / "w.txt").touch()
    (folder / "study.yaml").write_text("models: toy:w.txt")
    [spec] = make_study(folder / "study.yaml").models
    assert find_model(spec).name == "toy"
    assert RunRecord(study={"models": [spec]}).shareable().study["models"] == ["toy:…/w.txt"]
    with pytest.raises(InputError, match=r"(?s)Unknown model 'toy'.* toy:FILE or file\.py"):
        find_model("toy")


def test_the_forms_for_the_help_need_no_slow_import():
    code = "import sys, reproduce.models as m; print(m.spec_forms(), *sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert ("hf:REPO," in printed, "numpy" in printed) == (True, False)
