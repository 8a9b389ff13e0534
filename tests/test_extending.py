"""The five examples of docs/development.md, applied together to a copy of the package."""

import re
import shutil
import subprocess
import sys

import pytest

from reproduce.io.tabular import read_csv
from tests.helpers import ROOT

LIBRARY = """
import numpy as np

class Network:
    def embed_audio(self, clips): return [[np.diff(c).std() / c.std(), 1] for c in clips]
    def embed_text(self, texts): return [[1, len(text) / 20] for text in texts]
    def embed_samples(self, samples, rate): return self.embed_audio(samples[:1])

def load(checkpoint, device): return Network()
"""
STUDY = """
models: [acoustic, tiny-clap=weights.pt]
datasets: trio
tremolo: {rough: 30, shaky: 6}
strengths: [0.5, 1]
templates: []
"""


def patched(text, diff):
    for hunk in diff.rstrip().split("\n\n"):
        old, new = (
            "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line[0] != other)
            for other in "+-"
        )
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "reproduce", folder / "reproduce")
    page = (ROOT / "docs/development.md").read_text(encoding="utf-8")
    examples = re.findall(r"```(python|diff)\n# (reproduce/\S+)\n(.*?)```", page, re.S)
    assert len(examples) == 9
    for kind, name, code in examples:
        path = folder / name
        path.write_text(patched(path.read_text("utf-8"), code) if kind == "diff" else code, "utf-8")
    (folder / "tiny_clap-1.0.dist-info").mkdir()
    (folder / "tiny_clap-1.0.dist-info/METADATA").write_text("Name: tiny-clap\nVersion: 1.0\n")
    for name, text in {"tiny_clap.py": LIBRARY, "study.yaml": STUDY, "weights.pt": "1"}.items():
        (folder / name).write_text(text)
    return folder


def reproduce(checkout, *arguments):
    command = [sys.executable, "-m", "reproduce", *arguments]
    done = subprocess.run(command, cwd=checkout, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_effect_a_metric_a_model_and_a_rated_set_reach_the_results(checkout):
    assert "Steady" in reproduce(checkout, "all", "--study", "study.yaml", "--out", "all")
    fresh = {
        name: read_csv(checkout / f"all/tables/{name}.csv").query("origin == 'fresh'")
        for name in ("table2", "intervals", "differences", "descriptors")
    }
    assert set(fresh["table2"]["effect"]) == {"tremolo"}
    assert {name.partition("@")[0] for name in fresh["table2"]["model"]} == {
        "acoustic",
        "tiny-clap",
    }
    assert fresh["table2"]["steady_rate"].between(0, 1).all()
    assert "steady_rate" in set(fresh["intervals"]["metric"]) & set(fresh["differences"]["metric"])
    assert set(fresh["descriptors"]["dataset"]) == {"trio"}
    page = (checkout / "all/report.html").read_text(encoding="utf-8")
    assert 'id="word-tremolo-shaky"' in page
    assert "rise at every step" in page
    assert "published: 252 of 252 values agree" in reproduce(checkout, "verify", "all")


def test_an_experiment_gets_a_command_and_a_result_folder(checkout):
    reproduce(checkout, "naming", "--out", "naming")
    scores = read_csv(checkout / "naming/scores/naming.csv")
    brightest = read_csv(checkout / "naming/tables/brightest.csv")
    assert (len(scores), list(brightest["similarity"])) == (3, [scores["similarity"].max()])
    assert "The naming experiment" in (checkout / "naming/report.html").read_text(encoding="utf-8")
