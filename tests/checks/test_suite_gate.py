"""`reproduce compare` on suite folders."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from reproduce.datasets.suite import TASKS, RatedTask
from reproduce.errors import UnavailableError
from tests.helpers import call, compare_folders
from tests.made_up_suite import write_suite

pytestmark = pytest.mark.usefixtures("small_suite")
EFFECTS = ("eq", "reverb")
ODD_ONE = """
from reproduce.models.acoustic import AcousticEncoder

def factory(how):
    encoder = AcousticEncoder()
    plain, encoder.fingerprint = encoder.embed_text, None
    if how == "reversed":
        encoder.embed_text = lambda texts: plain([t.replace("bright", "not bright") for t in texts])
    return encoder
"""


def test_a_gain_in_one_task_hides_no_fall_in_another(capsys):
    base = write_suite(Path("base"), {"old": {"eq": 0, "reverb": 2}})
    new = write_suite(Path("new"), {"new": {"eq": 2, "reverb": 0}})
    done = call(capsys, "compare", base, new, "--format", "json")
    found = json.loads(done.out)
    assert (done.status, found["margin"]) == (1, 0.02)
    assert {row["part"]: row["verdict"] for row in found["differences"] if row["gated"]} == {
        "overall": "ok",
        "eq": "improvement",
        "reverb": "regression",
        "semantic-fm": "ok",
    }
    assert call(capsys, "compare", base, new, "--margin", "0.9").status == 0
    assert call(capsys, "compare", base, new, "--margin", "1").status == 2


def test_the_words_that_moved_most_are_named_and_do_not_gate(capsys):
    Path("odd.py").write_text(ODD_ONE)
    for name in ("plain", "reversed"):
        call(capsys, "suite", "--task", "eq", "--model", f"odd.py:factory={name}", "--out", name)
    found = json.loads(
        call(capsys, "compare", "reversed", "plain", "--format", "json", "--margin", "0.9").out
    )
    assert (found["passed"], [row["part"] for row in found["differences"]]) == (True, ["eq"])
    parts, words, caveat = found["notes"]
    assert "parts that moved most: " in parts
    assert "eq words that moved most: bright -" in words
    assert "may be noise, and do not gate" in caveat
    assert "moved" not in call(capsys, "compare", "plain", "plain").out


def test_equal_models_fail_at_no_more_than_the_nominal_rate():
    folders = [write_suite(Path(str(n)), {"m": 0.5}, EFFECTS) for n in range(80)]
    failures = sum(not compare_folders(*pair).passed for pair in np.reshape(folders, (-1, 2)))
    assert stats.binomtest(failures, 40, 0.05, alternative="greater").pvalue > 0.05


def test_a_lost_task_fails_and_an_added_one_passes():
    whole, part = write_suite(Path("a"), {"m": 9}), write_suite(Path("b"), {"m": 9}, ["eq"])
    [lost] = compare_folders(whole, part).lost
    assert "reverb, semantic-fm" in lost
    assert compare_folders(part, whole).passed
    assert not compare_folders(part, write_suite(Path("c"), {"m": 9}, ["reverb"])).passed


def test_a_failed_download_is_no_regression(capsys, monkeypatch):
    def refuse():
        raise UnavailableError("No network.")

    monkeypatch.setitem(TASKS, "semantic-fm", RatedTask(refuse, refuse))
    folder = write_suite(Path("a"), {"m": 0})
    done = call(capsys, "compare", folder, folder)
    assert (done.status, "No network." in done.err) == (2, True)
