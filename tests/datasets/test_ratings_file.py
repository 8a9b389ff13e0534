import json
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from reproduce.cli.summary import show_run
from reproduce.datasets import load_dataset
from reproduce.errors import InputError
from reproduce.io.tabular import read_csv
from reproduce.run import pipeline
from reproduce.study import Study
from tests.helpers import call

RATE = 16_000
CLEAN = "file,very warm\nin/a.wav,0.1\nin/a.wav,0.2\nin/a.wav,0.3\nin/b.wav,2\nin/é.wav,-3\n"


def tone(hertz, seconds=0.05):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name, hertz in (("a", 200), ("b", 900), ("é", 4000)):
        soundfile.write(f"in/{name}.wav", tone(hertz), RATE)
    return tmp_path


@pytest.fixture
def load(folder):
    def load(text, name="ratings.csv"):
        (folder / name).write_bytes(text.encode())
        return load_dataset(name)

    return load


def test_rows_are_averaged_for_each_word_without_empty_cells(load):
    rated = load("file,warm,dark\nin/a.wav,1,\nin/a.wav,4,6\nin/b.wav,2,2\nin/é.wav,3,3\n")
    assert (rated.name, rated.words) == ("ratings", ("dark", "warm"))
    assert list(rated.ratings["rating"]) == [6, 2, 3, 2.5, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFile\r\n\r\n VERY  Warm ;FILE\r\n\u22123;IN\\É.WAV\r\n\uff12;.\\in\\b.wav\r\n"
        "0,3;in/a.wav\r\n0,2;in/A.wav\r\n;in/b.wav\r\n0,1;in/../in/a.wav",
        unicodedata.normalize("NFD", CLEAN).replace(",", "\t"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_saved_forms_give_the_clean_result(load, text):
    clean, saved = load(CLEAN), load(text)
    pd.testing.assert_frame_equal(saved.ratings, clean.ratings, check_exact=True)
    assert (saved.files, saved.words) == (clean.files, ("very warm",))


@pytest.mark.parametrize(
    "column", ["listener", "Participant_ID", "id", "Comments", "Unnamed: 0", "age", "#pitch"]
)
def test_bookkeeping_is_no_word(load, column):
    rated = load(f"file,{column},warm\nin/a.wav,1,1\nin/b.wav,2,2\nin/é.wav,3,3")
    assert (rated.words, rated.provenance["skipped_columns"]) == (("warm",), column.lower())


def test_labels_hold_no_folder_of_the_machine(load, folder, monkeypatch):
    home = folder / "ann"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    for hertz, name in enumerate(["ann/x/a.wav", "ann/y/a.wav", "ann/c.wav", "test/d.wav"], 3):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, tone(100 * hertz), RATE)
    typed = [home / "y/a.wav", home / "x/a.wav", "../ann/c.wav", folder / "test/d.wav"]
    typed += ["../in/b.wav", folder / "in/é.wav"]
    rows = "".join(f"{path},{rating}\n" for rating, path in enumerate(typed))
    rated = load(f"file,warm,{home}/notes\n{rows}", "test/ratings.csv")
    labels = rated.ratings.sort_values("rating")["sound"]
    assert list(labels) == ["a.wav (2)", "a.wav (1)", "c.wav", "d.wav", "../in/b.wav", "é.wav"]
    assert "ann" not in str(rated.provenance)


def test_files_that_differ_only_in_case_must_be_typed_exactly(load, folder):
    if (folder / "in/A.wav").exists():
        pytest.skip("this file system ignores letter case")
    soundfile.write("in/A.wav", tone(300), RATE)
    rated = load("file,warm\nin/a.wav,1\nin/A.wav,2\nin/B.wav,3")
    assert list(rated.files) == ["in/A.wav", "in/a.wav", "in/b.wav"]
    with pytest.raises(InputError, match=r"row 2, .* could mean several sounds"):
        load("file,warm\nin/A.WAV,1")


def test_na_is_no_reference(load):
    rated = load("file,reference,warm\nin/a.wav,NA,1\nin/b.wav,NA,4\nin/é.wav,NA,2\nNA,NA,NA")
    assert rated.ratings[["reference", "rating"]].to_numpy().tolist() == [["", 1], ["", 4], ["", 2]]


def test_a_file_never_takes_a_built_in_name(load):
    assert load(CLEAN, "CCMusic.csv").name == "CCMusic-file"


def test_a_reference_is_a_name_or_a_file(load):
    rated = load(
        "file,name,reference,warm\nin/a.wav,Dry,,\nin/b.wav,,dry,1\nin/b.wav,,IN\\a.wav,2\n"
        "in/é.wav,,Dry,3\nin/é.wav,,in/b.wav,4"
    )
    assert rated.ratings[["sound", "reference", "rating"]].to_numpy().tolist() == [
        ["in/b.wav", "Dry", 1.5],
        ["in/é.wav", "Dry", 3],
        ["in/é.wav", "in/b.wav", 4],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,name,warm\nin/a.wav,x,1\nin/b.wav,x,2", "row 3: 'x' also names 'in/a.wav'"),
        ("file,name,warm\nin/a.wav,x,1\nin/a.wav,y,2", "row 3, column name: 'y' differs"),
        ("file,group,warm\nin/a.wav,x,1\nin/a.wav,y,2", "row 3, column group: 'y' differs"),
        ("file,reference,warm\nin/a.wav,in/b.wav,1\nin/b.wav,,2", "row 3.*mixes a plain"),
        ("file,name,reference,warm\nin/a.wav,in/b.wav,in/b.wav,1", "several sounds"),
        ("file,reference,warm\nin/a.wav,x,1", "no file and no row's name"),
        ('file,warm,notes\nin/a.wav,1,"odd\nin/b.wav,2,', "row 2: a quote is never closed"),
        ("file,warm\nin/\0/../a.wav,1", "names no file"),
        ("file,rating\nin/a.wav,1", "'rating': no role"),
        ("file,word,rating\nin/a.wav,warm,1\nin/b.wav,,2", "row 3, column word: .* names no word"),
        (
            "sound,warm\nnowhere.wav,1",
            "no header row with 'file'.*\nIts columns are 'sound', 'warm'",
        ),
        ("file,word,rating\nin/a.wav,warm,1\nin/b.wav,warm.,2", "'warm.', in its column of words"),
        ("file,id\nin/a.wav,1", "no column for a word"),
        ("file,warm\nin/a.wav,1\nin/b.wav,2", "no word with ratings of 3 sounds"),
        ("file,warm\nin/a.wav,", "no word with ratings of 3 sounds"),
        pytest.param(
            "file,warm\n" + "x" * 999 + ",1",
            r"'x{9,50}\.\.\.x{9,50}' names no file",
            id="long name",
        ),
        pytest.param("file,warm\n" + "in/a.wav,x\n" * 35, r"row 31.*\n  and 5 more", id="cap"),
    ],
)
def test_refusals_name_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_all_problems_come_together_by_row(load, folder):
    bad = {
        "silent": np.zeros(99),
        "empty": np.zeros(0),
        "finite": np.array([0, np.nan]),
        "cancel": np.column_stack([tone(99), -tone(99)]),
        "truncated": tone(99),
    }
    for number, samples in enumerate(bad.values()):
        soundfile.write(f"{number}.wav", samples, RATE, "FLOAT")
    (folder / "4.wav").write_bytes((folder / "4.wav").read_bytes()[:999])
    soundfile.write("5.wav", np.zeros(601 * 100), 100)
    with pytest.raises(InputError) as error:
        load("file,warm,Warm\n" + "".join(f"{n}.wav,1\n" for n in range(7)) + "in/a.wav,high\n,1")
    causes = ["two columns", *bad, "10 minutes", "no file", "not a number", "names no audio"]
    lines = str(error.value).splitlines()[1:]
    for row, (line, cause) in enumerate(zip(lines, causes, strict=True), 1):
        assert re.match(rf"  row {row}\b.*{cause}", line)


def test_short_clips_work_and_dual_mono_equals_mono(load, capsys):
    soundfile.write("in/dual.wav", np.column_stack([tone(200)] * 2), RATE)
    load("file,bright,dark,id\nin/a.wav,1,1\nin/dual.wav,1,2\nin/b.wav,2\nin/é.wav,3")
    study = Study(models="acoustic", datasets="ratings.csv", protocols=("paper", "controlled"))
    record, scores, _ = pipeline.score(study, ("instruments",))
    heard = scores["instruments"].pivot(index="protocol", columns="sound", values="similarity")
    assert len(heard) == 2
    assert list(heard["in/dual.wav"]) == list(heard["in/a.wav"])
    assert (heard["in/é.wav"] > heard["in/a.wav"]).all()
    run = pipeline.analyse(record, scores)
    show_run(run, Path(), [])
    shown = capsys.readouterr().out
    assert (
        re.findall(r"acoustic +(\w+) .* (\d+) *\n", shown.partition("each word\n")[2])
        == [("bright", "4")] * 2
    )
    assert re.findall(r"\(ratings\): (.*)", shown) == ["id.", "dark (2)."]


@pytest.mark.filterwarnings("error")
@pytest.mark.figures
def test_hostile_words_and_names_stay_text(folder, capsys, caplog):
    texts = ["=1+1 bright", r"$\input{x}$ [a](b)|dark", "<script>x</script> ../明亮 warm"]
    table = pd.DataFrame({"file": ["in/a.wav", "in/b.wav", "in/é.wav"], "name": texts})
    table = table.assign(group=texts, **{t: np.roll([1, 2, 4], i) for i, t in enumerate(texts)})
    table.to_csv("@音色_$x$.csv", index=False)
    study = {"datasets": ["@音色_$x$.csv"], "columns": {text: text for text in texts}}
    (folder / "study.yaml").write_text(json.dumps(study), encoding="utf-8")
    result = call(capsys, "instruments", "--study", "study.yaml", "--model", "acoustic")
    assert (result.status, caplog.text) == (0, "")
    assert all(text in result.out for text in texts)
    out = folder / "results"
    scores = read_csv(out / "scores/instruments.csv")
    assert set(scores["sound"]) == set(scores["descriptor"]) == set(texts)
    for path in out.rglob("*.csv"):
        assert not re.search(r'(^|,)"?[=@]', path.read_text(encoding="utf-8"), re.M), path
    for name, raw, escaped in (
        ("report.html", "<script>x", "&lt;script&gt;x"),
        ("tables/profile_summary.tex", r"\input", r"\textbackslash{}input"),
        ("tables/profile_summary.md", "[a](b)|", r"\[a\](b)\|"),
    ):
        written = re.sub(r"\\(allowbreak|penalty\d+)\{\}", "", (out / name).read_text("utf-8"))
        assert raw not in written
        assert escaped in written
    assert all(re.fullmatch(r"[a-z0-9_.]+", path.name) for path in out.rglob("*"))
