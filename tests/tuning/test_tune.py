"""`reproduce tune`, and its file wherever a model goes."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reproduce
from reproduce.errors import ReproduceError
from reproduce.io.tabular import read_csv
from reproduce.models.tuned_file import read_tuned
from reproduce.results.record import read_record
from tests.helpers import ROOT, call, snapshot
from tests.small_training import FACTORY, WORDS

pytestmark = [pytest.mark.quick, pytest.mark.usefixtures("small_training")]
BASE = "mine.py:Backwards"
QUICK = ("--task", "semantic-fm")


def tune(capsys, model=BASE, *options, out="t.npz"):
    done = call(capsys, "tune", "--model", model, "--out", out, *options)
    assert done.status == 0, done.err
    return done.out


def elsewhere(monkeypatch, tmp_path):
    """Become another user, who has tuned nothing."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "other"))


def test_tuning_teaches_the_words_and_leaves_the_audio_alone(capsys):
    said = tune(capsys)
    assert "Tuning helps" in said
    assert "ordinary captions moved to a mean cosine of 0." in said
    first = Path("t.npz").read_bytes()
    assert "51 of 51 clips" in tune(capsys)
    assert Path("t.npz").read_bytes() == first

    exported = {}
    for name, model in (("base", BASE), ("new", "tuned:t.npz")):
        assert call(capsys, "export", name, *QUICK, "--model", model).status == 0
        exported[name] = dict(np.load(f"{name}/vectors.npz"))
        call(capsys, "suite", "--split", "train", "--model", model, "--out", f"runs/{name}")
    for key, vector in exported["base"].items():
        assert np.array_equal(vector, exported["new"][key]) == key.startswith("c")
    before, after = (read_csv(Path(f"runs/{n}/tables/suite.csv")) for n in ("base", "new"))
    assert list(before["accuracy"]) == [0.5, 0.5]
    assert after["accuracy"][0] > 0.7

    texts = read_csv(Path("new/texts.csv"), is_text=lambda column: True)
    vectors = reproduce.load_tuned("t.npz")(list(texts["text"]))
    np.testing.assert_allclose(vectors, [exported["new"][key] for key in texts["id"]], atol=1e-12)
    with pytest.raises(ReproduceError, match="list"):
        reproduce.load_tuned("t.npz")("a warm sound")
    assert call(capsys, "check", "tuned:t.npz").status == 0


def test_it_says_so_if_there_is_no_gain(capsys):
    assert "No gain" in tune(capsys, "toy.py:factory")


def test_a_text_model_gives_words_to_an_audio_only_encoder(capsys):
    for command in (("suite", *QUICK), ("tune", "--out", "t.npz")):
        done = call(capsys, *command, "--model", "mine.py:Wordless")
        assert (done.status, "--text-model" in done.err, "clips" in done.out) == (2, True, False)
    said = tune(capsys, "mine.py:Wordless", "--text-model", "word-length")
    assert ("Tuning helps" in said, "none to forget" in said) == (True, True)
    assert call(capsys, "suite", "--model", "tuned:t.npz").status == 0
    table = read_csv(Path("results/tables/suite.csv"))
    assert list(table["covered"]) == list(table["n"])


def test_a_base_is_given_only_its_own_words_and_keeps_its_vectors_of_them(capsys):
    Path("mine.py").write_text(
        FACTORY
        + f"""
class Few(Backwards):
    covers = {{"bright", "dark", *{WORDS[:5]}}}.__contains__

    def embed_text(self, texts):
        assert all(any(map(self.covers, text.split())) for text in texts)
        return super().embed_text(texts)
"""
    )
    assert "too few" in call(capsys, "tune", "--model", "mine.py:Few", "--out", "t.npz").err
    tune(capsys, "mine.py:Few", "--text-model", "word-length")
    assert call(capsys, "export", "out", "--task", "eq", "--model", "tuned:t.npz").status == 0
    texts, vectors = read_csv(Path("out/texts.csv"), lambda c: True), np.load("out/vectors.npz")
    own = {text for key, text in texts.to_numpy() if np.abs(vectors[key][8:]).max() > 1e-6}
    assert own == {"a bright sound", "a dark sound"}
    loaded = reproduce.load_tuned("t.npz")(list(texts["text"]))
    np.testing.assert_allclose(loaded, [vectors[key] for key in texts["id"]], atol=1e-12)


@pytest.mark.quick(page=True)
def test_it_is_marked_in_every_table_and_flagged_on_its_training_words(capsys):
    tune(capsys, "acoustic", "--text-model", "word-length", out="acoustic.npz")
    model = ("--model", "tuned:acoustic.npz")
    Path("study.yaml").write_text("{strengths: [0.5, 1], protocols: controlled, templates: []}")
    for words, seen in (("bright", "sounds"), (f"bright,{WORDS[0]}", "words")):
        done = call(capsys, "effects", *model, "--words", words, "--study", "study.yaml")
        tables = [read_csv(path) for path in Path("results/tables").glob("*.csv")]
        named = {model for table in tables if "model" in table for model in table["model"]}
        assert named - {""} == {f"tuned:acoustic (on training {seen})"}
        assert "trained on the suite" in Path("results/tables/table1.tex").read_text()
        for text in (done.out, Path("results/report.html").read_text(encoding="utf-8")):
            assert ("was trained on 1 of the words" in text) == (seen == "words")
            assert "was trained on 2 of the sounds" in text
    assert read_record(Path("results")).fresh[0].training_words == [WORDS[0]]
    new_sounds = ("--sources", ROOT / "tests/inputs/ratings/tones")
    done = call(
        capsys, "effects", *model, "--words", "bright", "--study", "study.yaml", *new_sounds
    )
    assert (done.status, "on training" in done.out) == (0, False), done.err

    call(capsys, "suite", *model, "--model", "acoustic", "--out", "test")
    call(capsys, "leaderboard", "test")
    board = pd.read_csv("leaderboard/leaderboard.csv")
    marks = dict(zip(board["model"], board["trained"], strict=True))
    assert marks == {"acoustic": False, "tuned:acoustic": True}
    assert "(on training words)" in call(capsys, "suite", *model, "--split", "train").out
    call(capsys, "suite", "--model", "acoustic", "--split", "train", "--out", "base")
    done = call(capsys, "compare", "base", "results", "--new-model", "tuned:acoustic")
    assert "tuned:acoustic (on training words) in NEW" in done.out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('fingerprint = "1"', 'fingerprint = "2"'),
        ("np.log(super", "np.sqrt(super"),  # new audio weights under the old fingerprint
        ("len(text) / 9", "len(text) / 8"),
        ("np.zeros((len(rows), 2))", "np.zeros((len(rows), 3))"),
    ],
)
def test_a_changed_base_is_refused(capsys, old, new):
    tune(capsys)
    Path("mine.py").write_text(FACTORY.replace(old, new))
    done = call(capsys, "suite", *QUICK, "--model", "tuned:t.npz")
    assert (done.status > 0, "another model or has changed" in done.err) == (True, True)
    assert not Path("results/tables").exists()


def test_the_base_is_found_from_anywhere_and_named_by_anyone_else(capsys, tmp_path, monkeypatch):
    Path("step=3.txt").write_text("weights")
    tune(capsys, "mine.py:from_file=step=3.txt", out="lr=3/t")
    Path("mine.py").write_text(FACTORY + "# An edit that changes no vector.\n")
    Path("study.yaml").write_text("{models: 'tuned:lr=3/t', tasks: semantic-fm}")
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    monkeypatch.setenv("REPRODUCE_CACHE", str(tmp_path / "new cache"))
    assert call(capsys, "suite", "--study", "../study.yaml").status == 0

    elsewhere(monkeypatch, tmp_path)
    done = call(capsys, "suite", "--study", "../study.yaml")
    assert (done.status, "t=mine.py:from_file=step=3.txt" in done.err) == (2, True)
    named = "{models: 'tuned:lr=3/t=mine.py:from_file=step=3.txt', tasks: semantic-fm}"
    (tmp_path / "study.yaml").write_text(named)
    assert call(capsys, "suite", "--study", "../study.yaml").status == 0
    done = call(capsys, "suite", "--model", "tuned:../lr=3/t=acoustic")
    assert (done.status, "acoustic is another model" in done.err) == (2, True)


def test_another_folders_module_is_never_taken_for_the_base(capsys, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    tune(capsys, "mine:Backwards")
    assert call(capsys, "check", "tuned:t.npz").status == 0
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    Path("mine.py").write_text("open('ran', 'w').close()")
    done = call(capsys, "check", "tuned:../t.npz")
    assert ("t.npz=mine:Backwards" in done.err, Path("ran").exists()) == (True, False)


@pytest.mark.quick(page=True)
def test_neither_the_file_nor_its_results_name_a_folder(capsys, tmp_path):
    folder = tmp_path / "lr=3" / "Lee, Ann: private"
    folder.mkdir(parents=True)
    base = f"{shutil.copy('mine.py', folder)}:Backwards"
    tune(capsys, base, out=folder / "t.npz")
    assert call(capsys, "suite", *QUICK, "--model", f"tuned:{folder}/t.npz={base}").status == 0
    assert "private" not in read_tuned(folder / "t.npz").record.model_dump_json()
    assert not [name for name, data in snapshot(Path("results")).items() if b"private" in data]


def edited(changes=None, base=None, **arrays):
    content = dict(np.load("t.npz"))
    record = json.loads(str(content["record"])) | (changes or {})
    record["base"] |= base or {}
    np.savez("bad.npz", **content | {"record": json.dumps(record)} | arrays)


def test_a_file_from_someone_else_runs_nothing_and_a_bad_one_is_named(capsys):
    tune(capsys)
    Path("theirs.py").write_text("open('ran', 'w').close()")
    whole = Path("t.npz").read_bytes()
    faults = [
        ("name it yourself", lambda: edited(base={"spec": "theirs.py:factory"})),
        ("allow_pickle", lambda: edited(up=np.array([print], dtype=object))),
        ("newer release", lambda: edited({"format_version": 3, "alpha": "new"})),
        ("not a whole file", lambda: edited({"alpha": 9})),
        ("not finite", lambda: edited(mean=np.full(10, np.nan))),
        ("misshapen", lambda: edited(up=np.ones(3))),
        ("100 MB", lambda: np.savez_compressed("bad.npz", up=np.zeros(13 * 10**6))),
        ("not a whole file", lambda: Path("bad.npz").write_bytes(whole[:-99])),
        ("not a whole file", lambda: Path("bad.npz").write_bytes(b"")),
        ("no file", Path("bad.npz").unlink),
    ]
    for message, make in faults:
        make()
        done = call(capsys, "suite", "--model", "tuned:bad.npz")
        assert (done.status, message in done.err) == (2, True), done.err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "mine.py"], "not replaced"),
        (["--out", "."], "not replaced"),
        (["--out", "mine.py/t.npz"], "Cannot write"),
        (["--model", "acoustic"], "only once"),
        (["--text-model", "no such thing"], "neither a folder nor"),
        (["--device", "gpu7"], "gpu7"),
    ],
)
def test_bad_input_is_refused_before_any_work(capsys, cache, options, message):
    before = snapshot(Path())
    done = call(capsys, "tune", "--model", BASE, "--out", "t.npz", *options)
    assert (done.status, message in done.err) == (2, True), done.err
    assert (snapshot(Path()), snapshot(cache)) == (before, {})


@pytest.mark.parametrize("spec", ["tuned:t.npz", "vectors:v.npz"])
def test_what_cannot_be_a_base_is_refused(capsys, spec):
    done = call(capsys, "tune", "--model", spec, "--out", "u.npz")
    assert (done.status, f"{spec} " in done.err, "tuned" in done.err) == (2, True, True)
