"""`reproduce leaderboard`, on made-up scores."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from reproduce.errors import UnavailableError
from reproduce.io.tabular import read_csv
from reproduce.metrics.suite import natural_order
from reproduce.report.plot_style import model_labels
from tests.helpers import SMALL, call, hold_open, snapshot
from tests.made_up_suite import write_suite

pytestmark = [pytest.mark.quick, pytest.mark.usefixtures("small_suite")]
EFFECTS = ("eq", "reverb")


@pytest.fixture(scope="module")
def baseline_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("baseline")


@pytest.fixture(autouse=True)
def baseline_embedded_once(cache, baseline_cache, monkeypatch):
    """Every leaderboard scores the baseline, on the same clips."""
    monkeypatch.setenv("REPRODUCE_CACHE", str(baseline_cache))


@pytest.fixture
def no_plot(monkeypatch):
    files = {"leaderboard.png": bytes(24), "leaderboard.pdf": b""}  # the page reads a PNG's header
    monkeypatch.setattr("reproduce.report.leaderboard.figure_files", lambda *_: files)


def board(capsys, *folders):
    done = call(capsys, "leaderboard", *folders)
    assert done.status == 0, done.err
    return pd.read_csv("leaderboard/leaderboard.csv")


def test_models_share_a_rank_unless_they_differ_beyond_the_noise(capsys):
    first = write_suite(Path("a"), {"step10": 3, "worst": -3, "step3": 3}, EFFECTS)
    second = write_suite(Path("b"), {"chance": 0}, EFFECTS)
    partial = write_suite(Path("c"), {"best, on eq alone": 9}, ["eq"])
    table = board(capsys, first, second, partial)
    assert list(table["model"]) == ["step3", "step10", "chance", "worst", "best, on eq alone"]
    assert list(table["rank"].fillna(0)) == [1, 1, 3, 4, 0]
    assert list(table["mean"][:4]) == pytest.approx(list(table[[*EFFECTS]].mean(axis=1)[:4]))
    files = snapshot(Path("leaderboard"))
    assert b"mean of the tasks shown" in files["leaderboard.md"]
    board(capsys, partial, second, first)
    assert snapshot(Path("leaderboard")) == files


@pytest.mark.figures
@pytest.mark.quick(page=True)
def test_its_numbers_are_the_folders_own_from_scores_alone(capsys):
    call(capsys, "suite", "--model", "acoustic", "--model", "toy.py:factory")
    own = read_csv(Path("results/tables/suite.csv")).query("model == 'acoustic'").set_index("task")
    for name in ("tables", "figures"):
        shutil.rmtree(f"results/{name}")
    table = board(capsys, "results")
    assert list(table)[:8] == "rank model overall low high eq reverb semantic-fm".split()  # noqa: SIM905
    row = table.set_index("model").loc["acoustic"]
    assert list(row[own.index]) == pytest.approx(list(own["accuracy"]))
    assert list(row[["low", "eq_high"]]) == pytest.approx([own.low["overall"], own.high["eq"]])
    assert (row["coverage"], row["self_reported"]) == (pytest.approx(14 / 15), False)


@pytest.mark.usefixtures("no_plot")
def test_a_repeated_model_is_one_row_and_two_of_one_name_are_told_apart(capsys, monkeypatch):
    folders = [write_suite(Path("runs", name), {"mine": 0}) for name in ("step10", "step3")]
    folders.append(shutil.copytree(folders[0], "copy"))
    assert list(board(capsys, *folders)["model"]) == ["mine (step3)", "mine (step10)"]
    same_ends = [write_suite(Path(f"{n}/results").resolve(), {"m": n}) for n in (0, 1)]
    assert set(board(capsys, *same_ends)["model"]) == {"m (0/results)", "m (1/results)"}
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert board(capsys, *same_ends)["model"].str.fullmatch(r"m \(results@\w+\)").all()


@pytest.mark.usefixtures("no_plot")
def test_a_failed_run_and_an_earlier_leaderboard_among_the_folders_stop_nothing(capsys):
    Path("broken.py").write_text("def factory(): raise RuntimeError('no weights')")
    assert call(capsys, "suite", "--model", "broken.py:factory", "--out", "failed").status == 1
    good = write_suite(Path("good"), {"m": 0})
    board(capsys, good)
    assert list(board(capsys, good, "failed", "leaderboard")["model"]) == ["m"]
    assert "not shown: broken:factory" in Path("leaderboard/leaderboard.md").read_text()
    assert call(capsys, "leaderboard", "failed").status == 2


@pytest.mark.usefixtures("no_plot")
def test_it_says_who_leads_and_whether_that_is_sure(capsys):
    close = write_suite(Path("a"), {"x": 1, "y": 1.001, "z": -3}, EFFECTS)
    said = " ".join(call(capsys, "leaderboard", close).out.split())
    assert re.search(r"(x|y) leads, with .* not sure: it cannot be told from (?!\1)[xy]\.", said)
    board(capsys, close, write_suite(Path("b"), {"best": 9}, EFFECTS))
    page = Path("leaderboard/leaderboard.html").read_text(encoding="utf-8")
    assert page.count("lexicon is model-labelled") == 1  # of the baseline, which is a yardstick
    assert re.search(r"best leads, [^<]* It beats every other ranked model", page)


def test_a_task_that_runs_on_request_unranks_nobody(capsys):
    folders = (
        write_suite(Path("a"), {"a": 3}, EFFECTS),
        write_suite(Path("b"), {"b": 0}, [*EFFECTS, "eq-es"]),
    )
    table = board(capsys, *folders)
    assert (list(table["rank"]), list(table["eq-es"].notna())) == ([1, 2], [False, True])


def test_a_label_renames_a_model_everywhere_and_hides_no_training(capsys):
    folder = write_suite(Path("a"), {"m=1": 3, "m": 0, "tuned:t (on training words)": -3}, ["eq"])
    labels = ("--label", "m=1=Ours, lr=3", "--label", "tuned:t=Tuned")
    table = board(capsys, folder, *labels)
    assert list(table["model"]) == ["Ours, lr=3", "m", "Tuned (on training words)"]
    assert list(table["trained"]) == [False, False, True]
    assert "Tuned on timbre words: Tuned" in Path("leaderboard/leaderboard.md").read_text()
    assert set(pd.read_csv("leaderboard/suite_words.csv")["model"]) == set(table["model"])
    for label, message in [
        ("x=y", "OLD is one of: m=1, m,"),
        ("m=", "OLD=NEW"),
        ("m=1=m", "one name"),
    ]:
        done = call(capsys, "leaderboard", folder, "--label", label)
        assert (done.status, message in done.err) == (2, True)


def test_no_label_of_the_plot_breaks_inside_a_word():
    names = ["Wav2Vec2ConformerLarge finetuned", "hf:laion/larger_clap_general"]
    assert model_labels(names) == [
        "Wav2Vec2ConformerLarge\nfinetuned",
        "hf:laion/larger_\nclap_general",
    ]


def test_without_the_vocabulary_it_still_ranks_and_compares(capsys, monkeypatch):
    def refuse(language):
        raise UnavailableError("No network.")

    monkeypatch.setattr("reproduce.datasets.suite.load_vocabulary", refuse)
    folder = write_suite(Path("a"), {"m": 0}, EFFECTS)
    assert list(board(capsys, folder)["rank"]) == [1]
    assert "yardsticks (No network.)" in Path("leaderboard/leaderboard.md").read_text()
    done = call(capsys, "compare", folder, folder)
    assert (done.status, "not compared. No network." in done.out) == (0, True)


def test_numbers_in_names_sort_by_value():
    names = ["2", "10", "Step3", "step10", "step10b", "x" + "9" * 5000, "²"]
    assert sorted(names[3:] + names[:3], key=natural_order) == names


@pytest.mark.parametrize(("key", "value"), [("version", "0"), ("split", "train")])
def test_another_version_or_split_is_refused_by_name(capsys, key, value):
    folders = (
        write_suite(Path("usual"), {"a": 0}),
        write_suite(Path("odd"), {"b": 0}, **{key: value}),
    )
    for command in ("leaderboard", "compare"):
        done = call(capsys, command, *folders)
        assert (done.status, key in done.err, f"{value} in odd" in done.err) == (2, True, True)
    assert not Path("leaderboard").exists()


def test_a_folder_must_have_suite_scores_as_they_were_written(capsys):
    call(capsys, "effects", *SMALL, "--out", "effects")
    assert "No suite scores in effects" in call(capsys, "leaderboard", "effects").err
    shutil.copy(write_suite(Path("a"), {"m": 9}) / "scores/suite.csv.gz", "better.gz")
    shutil.copy("better.gz", write_suite(Path("b"), {"m": 0}) / "scores/suite.csv.gz")
    assert "has changed" in call(capsys, "leaderboard", "b").err


def test_names_stay_text_and_a_file_of_the_users_is_not_replaced(capsys):
    folder = write_suite(Path("a"), {"=1+<i>_|$x$&": 0})
    assert list(board(capsys, folder)["model"]) == ["'=1+<i>_|$x$&"]
    files = snapshot(Path("leaderboard"))
    assert not any(b"<i>" in files[f"leaderboard.{kind}"] for kind in ("html", "md", "tex"))
    Path("docs").mkdir()
    Path("docs/leaderboard.md").write_text("mine")
    assert call(capsys, "leaderboard", folder, "--out", "docs").status == 2
    assert snapshot(Path("docs")) == {"leaderboard.md": b"mine"}


@pytest.mark.usefixtures("no_plot")
def test_a_file_that_is_open_in_excel_leaves_the_old_leaderboard_whole(capsys, monkeypatch):
    board(capsys, write_suite(Path("a"), {"a": 1}, EFFECTS))
    before = snapshot(Path("leaderboard"))
    hold_open(monkeypatch, Path("leaderboard/leaderboard.md"))
    done = call(capsys, "leaderboard", "a")
    assert (done.status, "Close any program" in done.err) == (1, True)
    assert snapshot(Path("leaderboard")) == before
