"""The real DVC in scratch clones. A run takes seconds, so one story checks several things each."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
import yaml

from reproduce.cli.dvc import stages
from reproduce.study.reading import make_study
from reproduce.terms import BASELINE, OVERALL, PAPER_EXPERIMENTS, PAPER_MODELS
from tests.cli.dvc.toys import OWN_SPEC
from tests.helpers import ROOT, STARTUP, snapshot

FILES = ("dvc.yaml", "params.yaml", ".dvcignore", ".gitignore", ".gitattributes")
TINY = {"words": "bright", "strengths": [0.5, 1.0], "protocols": ["controlled"]}
TINY |= {"templates": [], "axes": []}
ENDS = {"environment", "metrics", "report"}


class Run(NamedTuple):
    text: str
    stages: set
    calls: Counter


class Clone:
    def __init__(self, folder):
        self.folder, self.log = folder, folder.parent / "calls.log"
        self.env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": str(folder.parent / "site"),
            # ROOT is for `tests`. The clone's own package comes before it.
            "PYTHONPATH": f"{ROOT}{os.pathsep}{STARTUP}",
            "TOY_LOG": str(self.log),
            # Where packages were installed uncompiled, each stage would compile them again.
            "PYTHONDONTWRITEBYTECODE": "",
        }

    def run(self, *command, status=0, **env):
        self.log.write_text("")
        done = subprocess.run(
            command, cwd=self.folder, env=self.env | env, capture_output=True, text=True
        )
        text = done.stdout + done.stderr
        assert done.returncode == status, text
        stages = set(re.findall(r"Running stage '(?:score@)?(.+)':", text))
        return Run(text, stages, Counter(self.log.read_text().splitlines()))

    def repro(self, *targets, status=0, **env):
        run = self.run("dvc", "repro", *targets, status=min(status, 1) * 255, **env)
        assert "Traceback" not in run.text
        return run

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "t")

    def edit(self, name):
        path = self.folder / "reproduce" / name
        path.write_bytes(path.read_bytes() + b"# changed\n")

    def choose(self, **choices):
        path = self.folder / "params.yaml"
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | choices))

    def numbers(self, folder="results"):
        return {name: snapshot(self.folder / folder / name) for name in ("scores", "tables")}

    def fresh(self):
        record = json.loads((self.folder / "results/run.json").read_text())
        return {(run["model"], run["dataset"]) for run in record["fresh"]}


@pytest.fixture
def first(tmp_path):
    clone = Clone(tmp_path / "first")
    for name in ("reproduce", "dsp", ".dvc"):
        ignore = shutil.ignore_patterns("cache", "tmp", "config.local")
        shutil.copytree(ROOT / name, clone.folder / name, ignore=ignore)
    for name in FILES:
        shutil.copy(ROOT / name, clone.folder)
    main = clone.folder / "reproduce/__main__.py"
    main.write_text(f"import tests.cli.dvc.hook\n{main.read_text()}")
    pipeline = clone.folder / "dvc.yaml"
    pipeline.write_text(pipeline.read_text().replace(", ".join(PAPER_MODELS), "ms-clap"))
    clone.choose(**TINY)
    clone.run("git", "init")
    clone.commit()
    return clone


def test_params_are_the_defaults_and_every_model_has_stages():
    study = make_study(ROOT / "params.yaml").with_defaults(PAPER_EXPERIMENTS)
    assert study == make_study().with_defaults(PAPER_EXPERIMENTS)
    matrix = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]["score"]["matrix"]
    assert matrix == {
        "model": [BASELINE, *PAPER_MODELS, "own"],
        "experiment": list(PAPER_EXPERIMENTS),
    }


def test_a_headline_file_has_a_models_defined_numbers_whatever_its_name(tmp_path, monkeypatch):
    run = {"origin": "fresh", "protocol": "controlled", "model": "hf:../{a}%@1"}
    tables = {
        "table1": pd.DataFrame([run | {"mean_pearson": float("nan")}]),
        "suite": pd.DataFrame(run | {"task": [OVERALL, "eq"], "accuracy": [0.6, 0.7]}),
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stages, "_joined", lambda: (None, {}))
    monkeypatch.setattr(stages, "headline_numbers", lambda *_: {})
    monkeypatch.setattr(stages.pipeline, "main_tables", lambda *_: tables)
    stages.write_metrics()
    [file] = Path("work/headline").rglob("*.json")
    assert file == Path("work/headline/fresh/controlled/hf%3A..%2F%7Ba%7D%25@1.json")
    assert json.loads(file.read_bytes()) == {"suite": 0.6}


def test_from_a_base_install_to_a_clone_that_pulls(first, tmp_path):
    # A base install.
    text = first.repro().text
    assert 'pip install ".[models]" && dvc repro' in text
    assert "stage score ms-clap effects\nNothing to do" in text
    assert "stage score acoustic effects\nNothing to do" not in text
    assert first.fresh() == {("acoustic", "bundled")}
    first.commit()

    # The extra is noticed, and the suite is turned on. One model fails; the rest is written.
    first.env["TOY_EXTRA"] = "1"
    first.choose(words="bright,warm", suite=True, tasks=["semantic-fm"])
    inputs = ("ccmusic", "recordings", "test")
    run = first.repro(status=1, TOY_BROKEN="ms-clap")
    assert run.text.count("Not run: ms-clap. The toy cannot be loaded.") == 1
    assert first.fresh() == set(product(["acoustic"], inputs))

    # Only the failure is tried again.
    run = first.repro()
    assert run.stages == ENDS | {"ms-clap-instruments", "ms-clap-effects", "suite"}
    assert set(run.calls) == {"ms-clap audio", "ms-clap text"}
    models = ("acoustic", "ms-clap")
    assert first.fresh() == set(product(models, inputs))
    shown = first.run("dvc", "metrics", "diff").text
    assert re.search(r"^work/headline/fresh/controlled/ms-clap.json +mean_r +- ", shown, re.M)
    assert "published" not in shown
    assert max(map(len, shown.splitlines())) <= 100
    shown = first.run("dvc", "metrics", "diff", "--targets", "work/metrics/metrics.json").text
    assert "table1/fresh/controlled/ms-clap/" in shown
    assert "/test/semantic-fm/accuracy" in shown

    # Nothing is repeated, whatever Python leaves behind.
    (first.folder / "dsp/__pycache__").mkdir(exist_ok=True)
    (first.folder / "dsp/__pycache__/other.pyc").write_text("x")
    assert first.repro().stages == {"environment"}

    # One more word, with one setting: two clips and a text, and no suite.
    first.choose(words="bright,warm,hall")
    run = first.repro("metrics")
    assert run.stages == {"environment", "metrics", *(f"{m}-effects" for m in models)}
    assert run.calls == {"ms-clap audio": 2, "ms-clap text": 1}

    # A metric, the list of tables and a figure change.
    for name in ("metrics/effects.py", "experiments/tables.py", "report/figures.py"):
        first.edit(name)
    run = first.repro()
    assert (run.stages, run.calls) == (ENDS, {})

    # A clone without the extra, with a space in its path, where Git would write CRLF.
    first.run("dvc", "remote", "add", "--default", "folder", str(tmp_path / "remote"))
    first.run("dvc", "push")
    first.commit()
    second = Clone(tmp_path / "second clone")
    first.run("git", "clone", "-c", "core.autocrlf=true", ".", str(second.folder))
    second.run("dvc", "pull")
    run = second.repro()
    assert (run.stages, run.calls) == ({"environment", "report"}, {})
    assert "pip install" not in run.text
    assert second.numbers() == first.numbers()

    # Scores too come back from the pulled embeddings alone.
    shutil.rmtree(second.folder / "work/scores/ms-clap")
    run = second.repro("score")
    assert (run.stages, run.calls) == (
        {"environment", "ms-clap-instruments", "ms-clap-effects"},
        {},
    )
    for scores in (f"work/scores/ms-clap/{name}/0" for name in PAPER_EXPERIMENTS):
        assert snapshot(second.folder / scores) == snapshot(first.folder / scores) != {}

    # One more model, whose spec could name no stage or folder. This time with the whole report.
    first.env["TOY_PAGE"] = "1"
    checkpoint = first.folder / OWN_SPEC.partition("=")[2]
    checkpoint.parent.mkdir()
    checkpoint.write_text("epoch 1")
    first.choose(models=[OWN_SPEC, *models])
    run = first.repro()
    assert run.stages == ENDS | {"own-instruments", "own-effects", "suite"}
    assert set(run.calls) == {"toy audio", "toy text"}
    first.run("python", "-m", "reproduce", "all", "--study", "params.yaml", "--out", "direct")
    assert first.numbers() == first.numbers("direct")
    assert (first.folder / "results/report.html").is_file()

    # What DVC shows.
    metrics = json.loads((first.folder / "direct/metrics.json").read_text())
    assert json.loads((first.folder / "work/metrics/metrics.json").read_text()) == metrics
    heading, *lines = first.run("dvc", "metrics", "show").text.strip().splitlines()
    assert heading.split() == ["Path", "mean_r", "pairing", "r_ccmusic"]
    shown = {path: numbers for path, *numbers in map(str.split, lines)}
    assert len(shown) == len(PAPER_MODELS) + len([OWN_SPEC, *models])
    keys = (
        "table1/fresh/controlled/toy/mean_pearson",
        "pairing/fresh/controlled/toy/all/accuracy",
        "descriptor_summary/fresh/controlled/ccmusic/toy/mean_pearson",
    )
    numbers = map(float, shown["work/headline/fresh/controlled/toy.json"])
    assert list(numbers) == [round(metrics[key], 5) for key in keys]
    target = "work/metrics/trajectories.json"
    spec = json.loads(first.run("dvc", "plots", "show", "--show-vega", target).text)
    drawn = pd.DataFrame(spec["data"]["values"]).set_index(["origin", "model", "effect"])
    assert set(drawn.index.get_level_values("origin")) == {"published", "fresh"}
    rows = pd.read_csv(first.folder / "direct/scores/effects.csv")
    means = rows.query("model == 'toy' and effect == 'eq'").groupby("strength")["similarity"].mean()
    changes = drawn.loc[[("fresh", "toy", "eq")], "change"]
    assert list(changes) == pytest.approx(list(means - means[0.0]))

    # New weights under the old name.
    checkpoint.write_text("epoch 2")
    run = first.repro("score")
    assert run.stages == {"environment", "own-instruments", "own-effects"}
    assert set(run.calls) == {"toy audio", "toy text"}


def test_an_edit_to_a_module_that_a_factory_imports_is_noticed(first):
    (first.folder / "sign.py").write_text("SIGN = 1")
    (first.folder / "mine.py").write_text(
        "import sign\n"
        "class Mine:\n"
        "    sample_rate, fingerprint = 8000, 'v1'\n"
        "    def embed_audio(self, clips): return [[clip.max(), 1] for clip in clips]\n"
        "    def embed_text(self, texts):\n"
        "        return [[sign.SIGN ** ('warm' in texts[0]), len(texts[0])]]\n"
    )
    first.choose(models=["mine.py:Mine"], words=["bright", "warm"])
    stage, scores = "score@own-effects", first.folder / "work/scores/own/effects/0/effects.csv"
    first.repro(stage)
    before = pd.read_csv(scores)
    assert first.repro(stage).stages == {"environment"}
    (first.folder / "sign.py").write_text("SIGN = -1")
    assert first.repro(stage).stages == {"environment", "own-effects"}
    changed = pd.read_csv(scores)["similarity"] != before["similarity"]
    assert set(before["descriptor"][changed]) == {"warm"}


def test_an_edit_that_changes_an_effect_at_one_strength_is_noticed(first):
    (first.folder / "weak.py").write_text("LIMIT = 0.1")
    (first.folder / "fx.py").write_text(
        "import weak\n"
        "def clip(audio, rate, strength):\n"
        "    limit = weak.LIMIT if strength == 0.5 else 0.02\n"
        "    return audio.clip(-limit, limit)\n"
    )
    first.choose(words="distorted", custom={"distorted": "fx.py:clip"})
    stage, scores = "score@acoustic-effects", "work/scores/acoustic/effects/0/effects.csv"
    first.repro(stage)
    before = pd.read_csv(first.folder / scores)
    (first.folder / "weak.py").write_text("LIMIT = 0.05")
    first.repro(stage)
    changed = pd.read_csv(first.folder / scores)["similarity"] != before["similarity"]
    assert list(changed) == list(before["strength"] == 0.5)
