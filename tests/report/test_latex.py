"""The LaTeX tables compile, have labels, and fit the page."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from reproduce.datasets.published import published_scores, published_tables
from reproduce.datasets.suite import TASKS
from reproduce.metrics.effects import METRICS
from reproduce.report.tables import write_tables
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import main_tables, table_specs
from reproduce.terms import MODEL_KEYS, OVERALL
from tests.metrics.made_up import made_up_scores

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
NAMES = ["acoustic", "hf:laion/larger_clap_music_and_speech", "[1] 50% $x_y$ & {z}", "W" * 60]

TITLES = {each.name: each.title for each in table_specs() if each.title}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    fresh = made_up_scores(NAMES, ("paper", "controlled"), dataset="my_listening_test_2026")
    flat = fresh["effects"].eval("descriptor == 'warm' and source == 'a'")
    fresh["effects"].loc[flat, "similarity"] = 0.1  # which adds the column "No r"
    tables = main_tables(join_scores([published_scores(), fresh]), published_tables())
    first = tables["table1"].query("origin == 'fresh'").assign(low=0.123, high=0.876, accuracy=0.5)
    tables["word_blind"] = first[[*MODEL_KEYS, *METRICS]].assign(
        variant="best single prompt", note="chosen afterwards: " + "long " * 30
    )
    tables["pairing"] = first[
        ["origin", "protocol", "model", "mean_pearson", "accuracy", "low", "high"]
    ]
    tables["suite"] = (
        first[["origin", "protocol", "model", "accuracy", "low", "high"]][:4]
        .merge(pd.DataFrame({"task": [*TASKS, OVERALL]}), how="cross")
        .assign(n=9, covered=9, distinct=9, split="test", version="1")
    )
    assert TITLES.keys() <= tables.keys()
    write_tables(table_specs(), tables, found := tmp_path_factory.mktemp("tables"))
    return found


@pytest.mark.parametrize("options", ["10pt", "11pt", "twocolumn"])
def test_every_table_fits_an_article(folder, options):
    inputs = "".join(rf"\input{{{name}.tex}}\clearpage" for name in TITLES)
    text = rf"\documentclass[{options}]{{article}}\begin{{document}}{inputs}\end{{document}}"
    (folder / "paper.tex").write_text(text)
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert re.findall("Overfull.*|Float too large.*", done.stdout) == [], done.stdout
    labels = re.findall(r"newlabel\{tab:timbre-(.*?)\}", (folder / "paper.aux").read_text())
    assert labels == [name.replace("_", "-") for name in TITLES]
