"""What a result folder gives away: no audio of the user's unless asked, and none of their paths."""

import re

import numpy as np
import pytest
import soundfile

from reproduce.io.paths import without_folders
from reproduce.results.record import read_record
from tests.helpers import call, snapshot

pytestmark = pytest.mark.quick(page=True)
FACTORY = """
from tests.helpers import Toy

class Named(Toy):
    name = fingerprint = __file__

def broken():
    open(__file__ + ".pt")
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "Lee, Ann: private" / "project"
    (folder / "stems").mkdir(parents=True)
    for name, noise in zip("abc", np.random.default_rng(0).normal(0, 0.1, (3, 8000)), strict=True):
        soundfile.write(folder / f"stems/{name}.wav", noise, 8000)
    (folder / "r.csv").write_text("file,bright\nstems/a.wav,1\nstems/b.wav,2\nstems/c.wav,3\n")
    (folder / "mine.py").write_text(FACTORY)
    (folder / "study.yaml").write_text(
        "models: [mine.py:Named, mine.py:broken]\nsources: stems\ndatasets: r.csv\nwords: bright\n"
        "protocols: controlled\ntemplates: []"
    )
    return folder


@pytest.mark.figures
def test_no_file_holds_a_path_of_the_users(capsys, project, tmp_path):
    out = tmp_path / "out"
    done = call(capsys, "all", "--study", project / "study.yaml", "--out", out)
    assert (done.status, "private" in done.err) == (1, True)  # the user still sees it
    record = read_record(out)
    assert (record.study["sources"], record.study["datasets"]) == ("…/stems", ["…/r.csv"])
    assert "…/mine.py.pt" in record.not_run[0].why
    for name, content in snapshot(out).items():
        assert b"private" not in content, name
        assert tmp_path.name.encode() not in content, name


@pytest.mark.parametrize(
    "option", ["/a: b/c, d/x", "../../home/ann/x", "~ann/y/x", r"C:\Users\ann \x", "//host/ann/x"]
)
def test_any_path_from_outside_is_cut(option):
    for before in ("", "hf:", "laion-clap=", "tuned:", "tuned:a.npz="):
        assert without_folders(before + option, [before + option]) == f"{before}…/x"


@pytest.mark.parametrize("before", ["clap@", "v1-", "v1_", "a|", "a,", "file://"])
def test_a_path_is_cut_whatever_it_is_joined_to(before):
    assert without_folders(f"{before}/home/ann/best.pt") == f"{before}…/best.pt"


def test_the_home_folder_is_not_named(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    assert without_folders("Is a directory: '/home/ann'") == "Is a directory: '~'"


@pytest.mark.parametrize("text", ["https://host/a/b", "hf:org/clap-/x", "runs/a_/b", "1 / 2 / 3"])
def test_what_is_no_outside_path_stays(text):
    assert without_folders(text) == text


def test_the_page_plays_a_users_source_only_if_asked(capsys, project, tmp_path):
    def played(*arguments):
        done = call(capsys, "effects", "--words", "bright", "--out", tmp_path / "out", *arguments)
        assert done.status == 0
        page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
        return re.search(r'"dry": "(.*?)"', page)[1]

    stems = ("--sources", project / "stems")
    assert played(*stems) == played() != played(*stems, "--play", "b.wav")
    done = call(capsys, "effects", *stems, "--play", "z", "--out", tmp_path / "out")
    assert (done.status, "include a, b, c" in done.err) == (2, True)
