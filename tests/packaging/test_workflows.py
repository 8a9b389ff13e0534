"""What the GitHub workflows run, and what they make public."""

import base64
import re

import numpy as np
import pandas as pd
import yaml

from reproduce.experiments import effects, instruments
from tests.datasets.ccmusic_copy import COUNTS, PAPER, write_folder
from tests.helpers import ROOT, call

GITHUB = ROOT / ".github"


def steps():
    for path in GITHUB.rglob("*.y*ml"):
        content = yaml.safe_load(path.read_bytes())
        for job in content["jobs"].values() if "jobs" in content else [content["runs"]]:
            yield from job["steps"]


def uploads():
    return [step for step in steps() if "upload-artifact@" in step.get("uses", "")]


def test_upload_artifact_is_version_6_or_later():
    [upload] = uploads()
    assert int(upload["uses"].partition("@v")[2]) >= 6


def test_each_session_that_a_job_names_exists():
    checks = yaml.safe_load((GITHUB / "workflows/checks.yml").read_bytes())
    named = {job["session"] for job in checks["jobs"]["nox"]["strategy"]["matrix"]["include"]}
    named |= {name for step in steps() for name in re.findall(r"nox -s (\w+)", step.get("run", ""))}
    defined = re.findall(r"@nox\.session.*\ndef (\w+)", (ROOT / "noxfile.py").read_text())
    assert {"hf", "weights"} <= named <= set(defined)


def test_the_artifact_holds_no_rating_and_no_rated_audio(capsys, tmp_path):
    copy, out = tmp_path / "copy", tmp_path / "results"
    write_folder(copy)
    for split in COUNTS:  # ratings with digits that no other number has
        table = pd.read_csv(copy / f"{split}.csv")
        whole = np.random.default_rng(0).integers(1, 9, (len(table), 16))
        table[PAPER.split()] = whole + 0.0009765625
        table.to_csv(copy / f"{split}.csv", index=False)
    options = ("--model", "acoustic", "--dataset", copy, "--out", out)
    assert call(capsys, "instruments", *options).status == 0
    # The score tables of a fuller run, and those of an earlier one.
    for name, columns in (effects.SCORE_COLUMNS | instruments.EXPERIMENT.score_columns).items():
        if not (path := out / "scores" / f"{name}.csv").exists():
            path.write_text(",".join(columns))
    (out / "earlier/1/scores").mkdir(parents=True)
    (out / "earlier/1/scores/instruments.csv").write_text("rating\n1.0009765625")

    patterns = [line for step in uploads() for line in step["with"]["path"].split()]
    matched = [path for pattern in patterns for path in tmp_path.glob(pattern)]
    # The action uploads all that is under a folder which matches.
    uploaded = {path for top in matched for path in [top, *top.rglob("*")] if path.is_file()}
    audio = (copy / "audio/Western/99.wav").read_bytes()[:3000]

    def is_private(path):
        content = path.read_bytes()
        has_column = path.suffix == ".csv" and "rating" in pd.read_csv(path, nrows=0)
        marks = (rb"[1-8]\.00097656", re.escape(audio), re.escape(base64.b64encode(audio)))
        return has_column or any(re.search(mark, content) for mark in marks)

    written = {path for path in out.rglob("*") if path.is_file()}
    private = set(filter(is_private, written))
    assert {path.name for path in private} == {"instruments.csv", "instrument_variants.csv"}
    assert not uploaded & private
    assert {out / "run.json", out / "report.html", out / "tables/descriptors.csv"} <= uploaded
