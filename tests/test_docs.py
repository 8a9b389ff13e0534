"""The guides run as written, and every link leads somewhere.

tests/checks/test_reproduction.py has reproducing.md, and tests/models/libraries has tuning.md.
"""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from reproduce.io.files import DATA
from reproduce.io.tabular import read_csv
from tests.guides import follow, save_files
from tests.helpers import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
ELSEWHERE = """
import soxr
from mine import Height

def embed_audio(clip, rate_hz):
    return Height().embed_audio([soxr.resample(clip, rate_hz, 16_000)])[0]

def embed_text(text):
    return Height().embed_text([text])[0]
"""


@pytest.fixture
def reader(small_suite, monkeypatch):
    """A folder with the toy of your-model.md, which other guides use too."""
    save_files("your-model.md")
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for name in ("mine", "my_model"):
        sys.modules.pop(name, None)


@pytest.mark.quick(page=True)
def test_your_model(reader, capsys):
    Path("my_model.py").write_text(ELSEWHERE)
    assert follow(capsys, "your-model.md") == 8
    rates = read_csv(Path("runs/rates/scores/suite.csv.gz")).groupby("model")["similarity"].mean()
    assert (list(rates.index), rates.nunique()) == (["mine:at_rate=32000", "mine:at_rate=8000"], 2)


@pytest.mark.quick
def test_compare(reader, capsys):
    assert follow(capsys, "compare.md") == 4


def test_your_sounds(reader, capsys):
    shutil.copytree(DATA / "sources", "sounds")
    assert follow(capsys, "your-sounds.md") == 4
    assert soundfile.info("tunnel.wav").duration > 2
    assert "tunnel" in set(read_csv(Path("runs/tunnel/tables/words.csv"))["descriptor"])


def test_your_ratings(reader, capsys):
    Path("audio").mkdir()
    for name, hertz in (("cello", 200), ("flute", 900), ("bell", 4000)):
        tone = 0.3 * np.sin(2 * np.pi * hertz * np.arange(16_000) / 16_000)
        soundfile.write(f"audio/{name}.wav", tone, 16_000)
    assert follow(capsys, "your-ratings.md") == 1


@pytest.mark.figures
@pytest.mark.silent
def test_report(reader, capsys):
    assert follow(capsys, "report.md") == 3
    html = Path("runs/paper/report.html").read_text(encoding="utf-8")
    anchors = re.findall(r"`#([\w-]+)`", (ROOT / "docs/report.md").read_text(encoding="utf-8"))
    assert {name for name in anchors if f'id="{name}"' not in html} == {
        "suite",
        "suite-models",
        "pairing",
    }
    if shutil.which("pdflatex"):
        assert "Overfull" not in Path("paper.log").read_text(errors="replace")
        assert "tab:timbre-table1" in Path("paper.aux").read_text()


def headings(path):
    text = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.S)
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *target.partition("#")[::2])
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8"))
    ]
    broken = [
        f"{page.name}: {file}#{anchor}"
        for page, file, anchor in links
        for path in [page.parent / file if file else page]
        if not path.exists() or (anchor and anchor not in headings(path))
    ]
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("reproduce/**/*.py")]
    named = {name for text in sources for name in re.findall(r"docs/[\w-]+\.md", text)}
    broken += [name for name in named if not (ROOT / name).is_file()]
    assert (len(links) > 100, broken) == (True, [])
