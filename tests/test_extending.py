"""The examples under "Extending" in docs/development.md, applied to copies of the package."""

import ast
import re
import shutil
import subprocess
import sys

from reproduce.experiments import EXPERIMENTS
from reproduce.io.tabular import read_csv
from reproduce.models import KINDS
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
PAGE = (ROOT / "docs/development.md").read_text(encoding="utf-8")
# By heading: each block's file, the name in it to add to, if any, and its code.
EXAMPLES = {
    part.partition("\n")[0]: re.findall(
        r"```\w+\n# (reproduce/\S+py)(?:: (\w+))?\n(.*?)```", part, re.S
    )
    for part in PAGE.partition("\n## Extending")[2].split("\n### ")[1:]
}
# Figures and long clips take most of a small run's time, and no example needs either.
QUICK = f"""
import sys
from unittest import mock
from reproduce import cli
sys.path.append({str(ROOT)!r})  # for `tests`
from tests import quick
quick.leave_out(setattr, page=True)
mock.patch("reproduce.report.figures.draw_figures", return_value={{}}).start()
cli.main()
"""


def extended(text, name, diff):
    """Add the entries of `diff` to the collection `name`, and its imports before that."""
    added = [line[1:] for line in diff.splitlines()]
    imports = [line for line in added if line.startswith("from ")]
    [node] = [n for n in ast.parse(text).body if re.match(rf"{name}\b", ast.unparse(n))]
    lines = text.splitlines()
    whole = "\n".join(lines[node.lineno - 1 : node.end_lineno])
    whole = "\n".join([whole[:-1].rstrip(", \n") + ",", *added[len(imports) :], whole[-1]])
    return "\n".join([*lines[: node.lineno - 1], *imports, whole, *lines[node.end_lineno :]])


def checkout(folder, *headings):
    shutil.copytree(ROOT / "reproduce", folder / "reproduce")
    for file, name, code in (block for heading in headings for block in EXAMPLES[heading]):
        path = folder / file
        path.write_text(extended(path.read_text("utf-8"), name, code) if name else code, "utf-8")
    return folder


def reproduce(folder, *arguments):
    command = [sys.executable, "-c", QUICK, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files(*headings):
    return len({file for heading in headings for file, _, _ in EXAMPLES[heading]})


def test_an_effect_a_metric_a_model_a_rated_set_and_an_experiment_reach_the_results(tmp_path):
    examples = ["An effect", "A metric", "A model with pinned weights", "An experiment"]
    folder = checkout(tmp_path, *examples, "A rated task", "A rated set")
    (folder / "tiny_clap-1.0.dist-info").mkdir()
    (folder / "tiny_clap-1.0.dist-info/METADATA").write_text("Name: tiny-clap\nVersion: 1.0\n")
    for name, text in {"tiny_clap.py": LIBRARY, "study.yaml": STUDY, "weights.pt": "1"}.items():
        (folder / name).write_text(text)
    assert "Steady" in reproduce(folder, "all", "--study", "study.yaml", "--out", "all")
    fresh = {
        name: read_csv(folder / f"all/tables/{name}.csv").query("origin == 'fresh'")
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
    page = (folder / "all/report.html").read_text(encoding="utf-8")
    assert 'id="word-tremolo-shaky"' in page
    assert "rise at every step" in page
    assert "Printed in the paper: 100 of 100 values agree" in reproduce(folder, "verify", "all")

    reproduce(folder, "naming", "--out", "naming")
    scores = read_csv(folder / "naming/scores/naming.csv")
    brightest = read_csv(folder / "naming/tables/brightest.csv")
    assert (len(scores), list(brightest["similarity"])) == (3, [scores["similarity"].max()])
    assert "The naming experiment" in (folder / "naming/report.html").read_text(encoding="utf-8")


def test_a_rated_task_a_table_and_a_kind_of_model_take_two_files_each(tmp_path):
    examples = ["A rated task", "A table of the suite", "A kind of model"]
    assert [files(heading) for heading in examples] == [2, 2, 2]
    folder = checkout(tmp_path, *examples)
    (folder / "words.txt").write_text("bright")
    models = ["--model", "acoustic", "--model", "lexicon:words.txt"]
    reproduce(folder, "suite", "--task", "trio", *models)
    table = read_csv(folder / "results/tables/suite.csv")
    assert table[["model", "task", "covered"]].to_numpy().tolist() == [
        ["acoustic", "trio", 2],
        ["lexicon:words", "trio", 1],
    ]
    # A second table must not bring the paper's claims.
    assert {path.stem for path in folder.glob("results/tables/*.csv")} == {
        "suite",
        "suite_words",
        "spread",
    }
    assert "How far the similarities vary." in (folder / "results/report.html").read_text("utf-8")
    assert "trio" in reproduce(folder, "compare", "results", "results")
    reproduce(folder, "leaderboard", "results")
    assert "trio_low" in (folder / "leaderboard/leaderboard.csv").read_text()


def test_a_task_for_another_effect_takes_three_files(tmp_path, mirror):
    examples = ["An effect", "A task for an effect's words"]
    assert files(*examples) == 3
    reproduce(checkout(tmp_path, *examples), "suite", "--model", "acoustic", "--task", "tremolo")
    [row] = read_csv(tmp_path / "results/tables/suite.csv").to_dict("records")
    assert (row["task"], row["n"], 0 <= row["accuracy"] <= 1) == ("tremolo", 3, True)


def strings_in(*patterns):
    """Yield each string constant in those files of the package, with its file."""
    for path in (path for pattern in patterns for path in (ROOT / "reproduce").glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield path.relative_to(ROOT / "reproduce").as_posix(), node.value


def test_generic_code_names_no_experiment_and_only_models_knows_a_prefix():
    generic = list(strings_in("run/pipeline.py", "results/*.py", "checks/*.py", "report/*.py"))
    assert len(generic) > 500
    assert [found for found in generic if found[1] in EXPERIMENTS] == []
    knowing = {file.partition("/")[0] for file, text in strings_in("**/*.py") if text in KINDS}
    assert knowing == {"models"}


def test_the_reading_order_names_files_that_exist():
    order = PAGE[PAGE.index("## Reading order") : PAGE.index("## Layout")]
    names = re.findall(r"`([\w/]+\.py)`", order)
    assert len(names) > 20
    assert [
        n for n in names if not any((ROOT / top / n).exists() for top in ("", "reproduce"))
    ] == []
