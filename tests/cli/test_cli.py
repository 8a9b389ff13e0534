import re
import subprocess
import sys

import pandas as pd
import pytest
from rich.console import Console

from reproduce.cli import terminal
from reproduce.cli.terminal import show_table
from reproduce.datasets.published import published_scores
from reproduce.io import downloads
from reproduce.io.tabular import read_csv
from reproduce.models import registry
from reproduce.report.cells import display
from reproduce.results.record import read_record
from reproduce.run.pipeline import main_tables
from tests.helpers import ROOT, SMALL, Toy, call, snapshot, spec

pytestmark = pytest.mark.quick


@pytest.fixture
def toy(monkeypatch):
    toy = Toy()
    monkeypatch.setitem(registry.MODELS, "toy", lambda *_: toy.model())
    return toy


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "reproduce", "all", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "scipy", "matplotlib", "torch"}


@pytest.mark.figures
@pytest.mark.quick(page=True)
def test_two_cold_runs_give_the_same_bytes(capsys, tmp_path, monkeypatch):
    for name in "ab":
        monkeypatch.setenv("REPRODUCE_CACHE", str(tmp_path / f"cache-{name}"))
        assert call(capsys, "effects", *SMALL, "--out", tmp_path / name).status == 0
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")


def test_one_experiment_is_fresh_and_controlled(capsys, tmp_path):
    assert call(capsys, "effects", "--words", " Bright, ", "--out", tmp_path).status == 0
    scores = read_csv(tmp_path / "scores/effects.csv")
    labels = scores[["origin", "protocol", "descriptor"]].drop_duplicates()
    assert labels.to_numpy().tolist() == [["fresh", "controlled", "bright"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "nope"], "nope"),
        (["--dataset", "nope"], "nope"),
        (["--sources", "nope"], "nope"),
        (["--sources", ""], "sources"),
        (["--protocol", "nope"], "'paper' or 'controlled'"),
        (["--words", "brigth"], "bright"),
        (["--words", ","], "words"),
        (["--seed", "-1"], "seed"),
        (["--column", "bright=b"], "describes a ratings file"),
        (["--study", "nope.yaml"], "nope.yaml"),
    ],
)
def test_bad_input_exits_2_with_a_short_message(
    capsys, tmp_path, monkeypatch, serve, arguments, cause
):
    monkeypatch.setattr(downloads, "BASE_URL", serve(lambda *_: (404, {}, b"")) + "/")
    result = call(capsys, "all", *arguments, "--out", tmp_path)
    assert result.status == 2
    assert cause in result.err
    assert len(result.err.strip().splitlines()) <= 2  # the progress display ends a line
    assert not snapshot(tmp_path)


def test_an_option_of_the_other_experiment_is_refused(capsys, tmp_path):
    assert call(capsys, "effects", "--dataset", "semantic-fm", "--out", tmp_path).status == 2


def test_a_failed_model_is_named_and_the_rest_finishes(capsys, tmp_path, toy):
    toy.embed_audio = lambda clips: 1 / 0
    models = ["--model", "toy", "--model", "acoustic"]
    result = call(capsys, "effects", *SMALL, *models, "--out", tmp_path)
    assert result.status == 1
    assert "ZeroDivisionError" in result.err
    assert [failure.what for failure in read_record(tmp_path).not_run] == ["toy"]
    assert read_csv(tmp_path / "tables/table1.csv")["model"].tolist() == ["acoustic"]


@pytest.mark.parametrize("command", ["effects", "all"])
def test_a_failed_run_is_the_latest_and_passes_no_check(capsys, tmp_path, toy, command):
    call(capsys, "effects", *SMALL, "--out", tmp_path)
    before = snapshot(tmp_path)
    toy.embed_audio = lambda clips: 1 / 0
    assert call(capsys, command, *SMALL, "--model", "toy", "--out", tmp_path).status == 1
    [earlier] = tmp_path.glob("earlier/*")
    assert snapshot(earlier) == before
    assert call(capsys, "compare", earlier, tmp_path).status == 1
    verdict = call(capsys, "verify", tmp_path)
    assert (verdict.status, "No model finished" in verdict.out) == (1, True)


def test_rebuilding_the_paper_keeps_fresh_scores_and_says_where(capsys, tmp_path):
    call(capsys, "effects", *SMALL, "--out", tmp_path)
    before = snapshot(tmp_path)
    done = call(capsys, "paper", "--out", tmp_path)
    [earlier] = tmp_path.glob("earlier/*")
    assert f"kept whole in {earlier}. You may delete it." in done.out
    assert snapshot(earlier) == before


def test_a_file_in_the_way_is_refused_before_any_embedding(capsys, tmp_path, toy):
    (tmp_path / "report.html").write_text("mine")
    assert call(capsys, "effects", *SMALL, "--model", "toy", "--out", tmp_path).status == 2
    assert (toy.clips, snapshot(tmp_path)) == ([], {"report.html": b"mine"})


def test_the_limit_on_scores_counts_models_and_protocols(capsys, tmp_path, toy, monkeypatch):
    monkeypatch.setattr("reproduce.experiments.effects.MAX_CROSS_SCORES", 3 * 11 * 3)
    arguments = ["effects", *SMALL, "--model", "toy", "--out", tmp_path]
    for more in (["--model", "acoustic"], ["--protocol", "paper"]):
        done = call(capsys, *arguments, *more)
        assert (done.status, "198 scores" in done.err, toy.clips) == (2, True, [])
    assert call(capsys, *arguments).status == 0


def test_the_plan_names_the_device_and_the_run_counts_its_cache_hits(capsys, tmp_path, toy):
    arguments = ["effects", "--model", "toy", "--device", "cpu", "--out", tmp_path, "--words"]
    assert "Device        cpu\n" in call(capsys, *arguments, "bright").out
    assert "toy: 18 of 33 clips and 6 of 10 texts" in call(capsys, *arguments, "bright,dark").out


def test_an_interrupted_run_resumes_with_the_missing_clips(capsys, tmp_path, toy):
    def interrupt_the_sixth(clips):
        if len(toy.clips) == 5:
            raise KeyboardInterrupt
        return Toy.embed_audio(toy, clips)

    toy.embed_audio = interrupt_the_sixth
    arguments = ["effects", *SMALL, "--model", "toy", "--out", tmp_path]
    assert call(capsys, *arguments).status == 130
    del toy.embed_audio
    assert call(capsys, *arguments).status == 0
    assert len(toy.clips) == 3 * 11


def test_words_that_a_model_lacks_are_reported(capsys, tmp_path, monkeypatch):
    model = Toy().model(covers=lambda word: word != "hall")
    monkeypatch.setitem(registry.MODELS, "toy", lambda *_: model)
    result = call(capsys, "effects", *SMALL, "--model", "toy", "--out", tmp_path)
    assert "Words not covered by toy, so left out on bundled: hall." in result.out
    assert set(read_csv(tmp_path / "scores/effects.csv")["descriptor"]) == {"bright", "church"}


@pytest.mark.quick(page=True)
def test_an_axis_that_a_model_cannot_score_is_named(capsys, tmp_path):
    (tmp_path / "study.yaml").write_text("words: [bright]\naxes: [[bright, gloomyy]]")
    done = call(capsys, "effects", "--study", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert "Axes with a word that acoustic lacks, so left out: bright-gloomyy." in done.out
    assert "bright-gloomyy" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_rated_sounds_have_no_level_control(capsys):
    done = call(capsys, "instruments", "--level-control")
    assert (done.status, "has no level control" in done.err) == (2, True)


def test_a_table_breaks_no_word_or_number_on_a_terminal_of_80_columns(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_console", lambda: Console(width=80))
    shown = display(spec("table2"), main_tables(published_scores())["table2"])
    terminal.show_table("", shown)
    expected = " ".join([*shown.columns, *shown.to_numpy().ravel()]).split()
    assert sorted(re.findall(r"[^\s─]+", capsys.readouterr().out)) == sorted(expected)


@pytest.mark.parametrize(
    "option",
    [
        *("--dataset=~takes.csv", "--sources=~takes", "--model=~takes.py:f"),
        *("--model=ms-clap=~takes.pt", "--model=hf:~takes"),
    ],
)
def test_a_name_that_only_looks_like_a_home_folder_is_a_missing_path(capsys, tmp_path, option):
    done = call(capsys, "all", option, "--out", tmp_path)
    assert (done.status, "~takes" in done.err) == (2, True)


def test_the_plan_names_a_study_key_that_only_the_other_experiment_reads(capsys, tmp_path):
    (tmp_path / "study.yaml").write_text("datasets: [semantic-fm]")
    options = ("--study", tmp_path / "study.yaml", "--out", tmp_path / "out")
    done = call(capsys, "effects", *SMALL, *options)
    assert done.status == 0
    assert ["Unused", "keys", "datasets"] in [line.split() for line in done.out.splitlines()]


def test_a_table_too_wide_for_the_terminal_moves_its_notes_and_breaks_no_word(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    note = "chosen afterwards: hollow"
    rows = {"Protocol": "controlled", "Metric": "positive_slope_rate", "Note": [note, "", note]}
    show_table("Title", pd.DataFrame(rows))
    said = capsys.readouterr().out
    assert (said.count("controlled positive_slope_rate"), said.count("(1)")) == (3, 3)
    assert said.endswith(f"(1) {note}\n")
