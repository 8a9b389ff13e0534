"""`reproduce tune --dataset`, and the marks that its file leaves."""

import shutil
from pathlib import Path
from runpy import run_path

import numpy as np
import pandas as pd
import pytest

import reproduce
from benchmarks import ratings as benchmark
from reproduce import tuning
from reproduce.datasets import load_dataset
from reproduce.errors import ReproduceError
from reproduce.io.files import file_sha256
from reproduce.io.tabular import read_csv
from reproduce.models.tuned_file import read_tuned
from reproduce.results.record import read_record
from tests.helpers import ROOT, call, snapshot
from tests.small_training import FACTORY, rated_tones

pytestmark = pytest.mark.quick
COUNT = 40


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("reproduce.tuning.ratings.REPEATS", 1)
    Path("mine.py").write_text(FACTORY)
    return rated_tones("private", COUNT)


def tune(capsys, table, *options, model="acoustic", status=0):
    table.to_csv("private.csv", index=False)
    words = [f"--column={word}" for word in ("bright", "kazoo") if word in table]
    arguments = ("--model", model, "--dataset", "private.csv", "--out", "t.npz", *words, *options)
    done = call(capsys, "tune", *arguments)
    assert done.status == status, done.err
    return done.err if status else done.out


def scored(capsys, table, model="tuned:t.npz"):
    """Return the name that `model` gets on `table`, and its r for bright."""
    table.drop(columns="kazoo").to_csv("other.csv", index=False)
    options = ("--model", model, "--dataset", "other.csv", "--protocol", "controlled")
    assert call(capsys, "instruments", *options).status == 0
    [row] = read_csv(Path("results/tables/descriptors.csv")).itertuples()
    return row.model, row.pearson


def test_it_learns_what_your_listeners_mean_and_marks_only_their_sounds(capsys, table):
    said = tune(capsys, table[:30])
    assert "Tuning helps on sounds that it did not learn from." in said
    assert ("A word that acoustic lacks" in said, "leave out --dataset" in said) == (True, True)
    assert f"{scored(capsys, table[:30], 'acoustic')[1]:.3f}" in said
    assert scored(capsys, table[30:]) == ("tuned:t", pytest.approx(1, abs=0.05))

    shutil.copy("private/0.wav", "renamed.wav")
    table.loc[30, "file"] = "renamed.wav"
    assert scored(capsys, table[30:])[0] == "tuned:t (on training sounds)"
    assert read_record(Path("results")).fresh[0].training_sounds == ["renamed.wav"]

    record = read_tuned(Path("t.npz")).record
    assert (record.format_version, len(record.ratings.examples)) == (2, 30)
    assert "private" not in record.model_dump_json()
    first = Path("t.npz").read_bytes()
    tune(capsys, table[:30][::-1])
    assert Path("t.npz").read_bytes() == first


@pytest.mark.parametrize("options", [[], ["--text-model", "word-length"]])
def test_an_audio_only_encoder_learns_tags_with_gaps(capsys, table, options):
    table.loc[:4, "kazoo"] = -99
    assert "--missing=-99" in tune(capsys, table, status=2)
    said = tune(capsys, table, "--missing=-99", *options, model="mine.py:Wordless")
    assert ("Tuning helps" in said, "counts as r = 0" in said) == (True, True)
    assert "kazoo: 0 to 1, 35 ratings" in said
    assert read_tuned(Path("t.npz")).record.ratings.words == ["bright", "kazoo"]
    embed_text = reproduce.load_tuned("t.npz")
    np.testing.assert_allclose(*embed_text(["Kazoo ", "a kazoo sound"]))
    assert scored(capsys, table)[1] > 0.7  # its lowest band holds half of the tones
    assert call(capsys, "check", "tuned:t.npz").status == 0
    if not options:
        with pytest.raises(ReproduceError, match="does not cover 'warm'"):
            embed_text(["kazoo", "warm"])


@pytest.mark.parametrize(
    ("model", "word"),
    [("mine.py:Backwards", "reedy"), ("acoustic", "bright/dark"), ("mine.py:Wordless", "toy horn")],
)
def test_a_rated_word_has_one_vector_however_it_is_typed(capsys, table, model, word):
    tune(capsys, table[["file"]].assign(**{word: table["kazoo"]}), "--column", word, model=model)
    prompt = word if " " in word else f"a {word} sound"
    vectors = reproduce.load_tuned("t.npz")([word, f" {word.upper()}", prompt])
    np.testing.assert_allclose(vectors, vectors[[0, 0, 0]])
    done = call(capsys, "check", "tuned:t.npz")
    assert done.status == 0, done.out


def test_true_and_false_are_tags_and_a_rare_one_is_left_out(capsys, table):
    tune(capsys, table)
    first = Path("t.npz").read_bytes()
    tune(capsys, table.astype({"kazoo": bool}))
    assert Path("t.npz").read_bytes() == first
    table[["file", "kazoo"]].astype({"kazoo": bool}).to_excel("tags.xlsx", index=False)
    assert list(load_dataset("tags.xlsx", {"kazoo": "kazoo"}).ratings["rating"].unique()) == [1, 0]
    assert "Not learned: kazoo." in tune(capsys, table.assign(kazoo=table.index < 4))


@pytest.mark.parametrize(
    ("listeners", "repeats", "verdict"),
    [
        (np.arange(COUNT) % 10, 1, "helps on listeners and sounds"),
        (np.arange(2 * COUNT) % 4 + np.arange(2 * COUNT) // COUNT * 4, 2, "only 4 listeners or"),
        (np.arange(2 * COUNT) // COUNT, 2, "No listener was held out"),  # each rated them all
        (np.arange(COUNT) % 2, 1, "No listener was held out"),  # too few to choose on and score
    ],
)
def test_listeners_are_held_out_where_each_rated_other_sounds(
    capsys, table, listeners, repeats, verdict
):
    rows = pd.concat([table] * repeats).assign(participant=listeners)
    assert verdict in tune(capsys, rows)


def test_an_example_is_a_sound_with_its_reference_in_either_order(capsys, table):
    pairs = table.assign(reference=np.roll(table["file"], 1))
    pairs["bright"] -= np.roll(table["bright"], 1)
    assert "Their sounds recur, so this gain is not on new sounds" in tune(capsys, pairs[:30])
    assert scored(capsys, pairs[30:]) == ("tuned:t", pytest.approx(1, abs=0.05))
    swapped = pairs.rename(columns={"file": "reference", "reference": "file"})
    assert scored(capsys, swapped[29:])[0] == "tuned:t (on training sounds)"


def test_copies_of_a_file_are_held_out_together(capsys, table, monkeypatch):
    seen = []
    real = tuning.learn_ratings
    monkeypatch.setattr("reproduce.tuning.learn_ratings", lambda e: seen.append(e) or real(e))
    shutil.copytree("private", "copies")
    tune(capsys, pd.concat([table, table.replace("private", "copies", regex=True)]))
    assert list(np.bincount(seen[0].groups)) == [2] * COUNT


def test_it_says_when_there_is_no_gain_or_too_little_data(capsys, table, cache):
    assert "too little data" in tune(capsys, table[:19], status=2)
    assert "too little data" in tune(capsys, table.assign(bright=1, kazoo=0), status=2)
    assert (Path("t.npz").exists(), snapshot(cache)) == (False, {})
    noise = np.random.default_rng(1).uniform(1, 9, COUNT)
    table = table.drop(columns="kazoo")
    assert "but too little data to tell" in tune(capsys, table.assign(bright=noise))
    assert "no reason to prefer" in tune(capsys, table.assign(bright=10 - table["bright"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dataset", "a.csv", "--dataset", "b.csv"], "only once"),
        (["--dataset", "absent.csv"], "Unknown data set"),
        (["--dataset", ""], "at least 1 character"),
        (["--column", "bright"], "Add --dataset"),
        (["--dataset", "mine.py", "--out", "mine.py"], "not replaced"),
    ],
)
def test_bad_options_are_refused(capsys, table, options, message):
    done = call(capsys, "tune", "--model", "acoustic", "--out", "t.npz", *options)
    assert (done.status, message in done.err) == (2, True), done.err


def test_the_example_ranks_a_folder_by_what_was_learned(capsys, table, monkeypatch):
    tune(capsys, table)
    Path("private/._0.wav").write_text("what macOS leaves")
    for tuned, sign in (([], -1), (["t.npz"], 1)):
        monkeypatch.setattr("sys.argv", ["rank_sounds.py", "private", "bright", *tuned])
        run_path(str(ROOT / "examples/rank_sounds.py"), run_name="__main__")
        names = [line.split()[1] for line in capsys.readouterr().out.splitlines()]
        ranked = table.set_index("file")["bright"][names].to_numpy()
        assert (len(ranked), sign * np.corrcoef(ranked, -np.arange(COUNT))[0, 1] > 0.9) == (
            40,
            True,
        )


@pytest.mark.usefixtures("small_suite")
def test_a_model_that_learned_from_the_suites_ratings_has_no_rank(capsys, table, monkeypatch):
    tune(capsys, table)
    shutil.move("t.npz", "fair.npz")
    hashes = {"a tone": file_sha256(Path("private/7.wav"))}
    monkeypatch.setattr("reproduce.tuning.semantic_fm_hashes", lambda: hashes)
    tune(capsys, table.assign(bright=10 - table["bright"]))
    for name in ("fair", "t"):  # no rank even on a task that has none of those sounds
        call(capsys, "suite", "--model", f"tuned:{name}.npz", "--task", "eq", "--out", name)
    for folders, ranks in ((["t", "fair"], [1, 0]), (["t"], [0])):
        done = call(capsys, "leaderboard", *folders, "--label", "tuned:t=mine")
        said = " ".join(done.out.split())
        assert "which the suite tests on: mine." in said, done.err
        assert list(pd.read_csv("leaderboard/leaderboard.csv")["rank"].fillna(0)) == ranks
        assert "lacks a task" not in said


@pytest.mark.usefixtures("golden_cache")
def test_acoustic_gains_a_tenth_on_other_listeners_of_semantic_fm(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rated = load_dataset("semantic-fm")
    is_learned = rated.ratings["listener"].isin(rated.ratings["listener"].unique()[:20])
    benchmark.write_table(rated, rated.ratings[is_learned], Path("half.csv"))
    benchmark.write_table(rated, rated.ratings[~is_learned], Path("rest.csv"))
    done = call(capsys, "tune", "--model", "acoustic", "--dataset", "half.csv", "--out", "t.npz")
    assert "on new listeners and not on new sounds" in done.out
    assert read_tuned(Path("t.npz")).record.ratings.has_suite_sounds

    models = ("--model", "acoustic", "--model", "tuned:t.npz")
    call(capsys, "instruments", *models, "--dataset", "rest.csv", "--protocol", "controlled")
    r = read_csv(Path("results/tables/descriptors.csv")).groupby("model")["pearson"].mean()
    assert r["tuned:t"] - r["acoustic"] >= 0.1
    done = call(capsys, "suite", "--model", "tuned:t.npz", "--task", "semantic-fm")
    assert "tuned:t (on training sounds)" in done.out
