"""A user's own effect, from the study to the page."""

import contextlib
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import reproduce
from reproduce.errors import InputError
from reproduce.io.files import DATA
from reproduce.io.tabular import read_csv
from reproduce.models.acoustic import AcousticEncoder
from reproduce.study.reading import make_study
from tests.guides import save_files
from tests.helpers import call, snapshot

pytestmark = pytest.mark.quick
STUDY = "custom: {distorted: fx.py:fx}\nstrengths: [0.5, 1]\ntemplates: []\naxes: []\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("study.yaml").write_text(STUDY)


def define(result, imports=""):
    source = f"import numpy as np\n{imports}\ndef fx(audio, rate, strength):\n    return {result}\n"
    Path("fx.py").write_text(source)


def run(capsys, out, *options):
    """Score the study on one source, and return what was printed and the scores."""
    Path("one").mkdir(exist_ok=True)
    shutil.copy(DATA / "sources/piano.flac", "one")
    arguments = ("--study", "study.yaml", "--sources", "one", "--out", out)
    done = call(capsys, "effects", *arguments, *options)
    assert done.status == 0, done.err
    return done.out, read_csv(Path(out, "scores/effects.csv"))


@pytest.mark.figures
@pytest.mark.quick(page=True)
def test_the_documented_example_goes_through_tables_page_and_render(capsys, tmp_path):
    (home := tmp_path / "private lab").mkdir()
    with contextlib.chdir(home):
        save_files("your-sounds.md")
    study = ("--study", home / "distortion.yaml")
    assert call(capsys, "effects", *study, "--out", "out").status == 0
    for name in ("table2", "intervals", "intervals_by_setting", "specificity"):
        assert "custom" in set(read_csv(Path(f"out/tables/{name}.csv"))["effect"])
    rows = read_csv(Path("out/tables/trajectories.csv")).query("effect == 'custom'")
    assert list(rows["descriptor"].unique()) == ["distorted"]
    assert (rows["final_delta"] > 0).all()

    html = Path("out/report.html").read_text(encoding="utf-8")
    assert 'id="word-custom-distorted"' in html
    assert rows["setting"].iloc[0] in json.loads(re.search('id="clips">(.*?)<', html)[1])
    assert not [name for name, data in snapshot(Path("out")).items() if b"private" in data]

    source, options = DATA / "sources/piano.flac", ("--effect", "custom", "--word", "distorted")
    assert call(capsys, "render", source, "heard.wav", *options, *study).status == 0
    dry, rate = soundfile.read(source, dtype="float32")
    exec((home / "fx.py").read_text(), own := {})
    np.testing.assert_array_equal(
        soundfile.read("heard.wav")[0].T, own["distort"](dry.T, rate, 1.0)
    )


@pytest.mark.quick(all_tables=True)
def test_it_changes_nothing_for_the_papers_effects(capsys):
    define("np.tanh(audio * (1 + 20 * strength))")
    words = "bright,dark,warm,church,echo"
    run(capsys, "without", "--words", words)
    run(capsys, "with", "--words", f"{words},distorted")
    for name in ("table2", "contrasts"):
        without, both = (read_csv(Path(out, f"tables/{name}.csv")) for out in ("without", "with"))
        pd.testing.assert_frame_equal(both.tail(len(without)).reset_index(drop=True), without)


def test_only_the_clips_that_an_edit_changes_are_embedded_again(capsys):
    Path("limit.txt").write_text("0.1")  # read at one strength alone, so no trial can see it
    limit = "np.loadtxt('limit.txt') if strength == 0.5 else 0.02"
    define(f"audio.clip(-(limit := {limit}), limit)")
    _, first = run(capsys, "first")
    assert "3 of 3 clips" in run(capsys, "again")[0]
    Path("limit.txt").write_text("0.05")
    said, edited = run(capsys, "edited")
    assert "2 of 3 clips" in said
    assert list(edited["similarity"] != first["similarity"]) == list(first["strength"] == 0.5)


def identity():
    return make_study(Path("study.yaml")).own_settings()[0].setting_id


def test_an_edit_to_the_function_or_its_imports_makes_another_setting(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("knobs.py").write_text("DRIVE = 20")
    define("np.tanh(audio * knobs.DRIVE)", "import knobs")
    found = [identity()]
    define("np.tanh(audio * knobs.DRIVE)  # a comment changes nothing", "import knobs")
    found.append(identity())
    Path("knobs.py").write_text("DRIVE = 30")
    found.append(identity())
    define("-np.tanh(audio * knobs.DRIVE)", "import knobs")
    assert found[0] == found[1] != found[2] != identity()


def test_two_folders_do_not_share_a_module_of_one_name():
    for name, gain in (("a", 1), ("b", 2)):
        Path(name).mkdir()
        Path(name, "knobs.py").write_text(f"GAIN = {gain}")
        Path(name, "fx.py").write_text("from knobs import GAIN\nfx = lambda x, *_: GAIN * x")
    study = make_study(
        options={"custom": {"x": "a/fx.py:fx", "y": "b/fx.py:fx", "z": "a/fx.py:fx"}}
    )
    gains_db = [each.values.gain_db.mean() for each in study.own_settings()]
    assert gains_db == pytest.approx([0, 6.02, 0], abs=0.01)


def test_evaluate_scores_the_words_that_it_is_given_settings_for():
    define("np.tanh(audio * (1 + 20 * strength))")
    tables = reproduce.evaluate(AcousticEncoder(), custom={"distorted": "fx.py:fx"})
    assert list(tables["table2"]["effect"]) == ["custom"]


@pytest.mark.quick(page=True)
def test_a_fault_on_the_pages_excerpt_alone_loses_no_run(capsys):
    define("np.tanh(audio * (1 + strength)) if audio.shape[1] != 154_350 else None")  # 3.5 s
    run(capsys, "out")
    assert "failed on this excerpt" in Path("out/report.html").read_text(encoding="utf-8")


def test_it_may_work_in_place_and_draw_from_the_global_generator(capsys):
    define("np.add(audio, np.random.normal(0, 0.05 * strength, audio.shape), out=audio)")
    _, in_place = run(capsys, "first")
    define("(audio + np.random.normal(0, 0.05 * strength, audio.shape)).astype('f4')")
    assert list(run(capsys, "second")[1]["similarity"]) == list(in_place["similarity"])


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("None", "returned NoneType"),
        ("'loud'", "returned str"),
        ("(audio * 32767).astype('i2')", "returned int16 samples"),
        ("audio + 0j", "returned complex64 samples"),
        ("audio, rate", "returned tuple"),
        ("audio.T", r"the shape \(132300, 2\)"),
        ("audio[0]", r"the shape \(132300,\)"),
        ("audio[:, 1:]", "as many frames"),
        ("audio * np.nan", "NaN or infinite"),
        ("audio.astype(float) * 1e300", "NaN or infinite"),
        ("audio + np.random.default_rng().random()", "another result on a second call"),
        ("1 / 0", r"ZeroDivisionError.*\(fx.py, line 4\)"),
        ("__import__('sys').exit(0)", "SystemExit"),
        ("(", "failed to load with SyntaxError"),
    ],
)
def test_a_bad_result_is_named(result, cause):
    define(result)
    with pytest.raises(InputError, match=f"fx.py:fx .*{cause}"):
        identity()


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("audio * (np.inf if strength == 0.5 else 1)", "'distorted' on guitar, at strength 0.5"),
        ("audio * 0", "silent"),
    ],
)
def test_a_fault_on_a_real_clip_stops_the_run(capsys, result, cause):
    define(result)
    done = call(capsys, "effects", "--study", "study.yaml")
    assert (done.status, cause in done.err) == (2, True)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("fx.py", "expected file.py:function"), ("no.py:fx", "no file"), ("fx.py:no", "no function")],
)
def test_a_bad_name_is_refused(spec, cause):
    define("audio")
    with pytest.raises(InputError, match=cause):
        make_study(options={"custom": {"distorted": spec}}).own_settings()
