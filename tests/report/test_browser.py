"""The page in headless Chromium, in a frame as wide as a phone."""

import json
import queue
import shutil
import subprocess
import threading
import unicodedata
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pypdf
import pytest

from reproduce.datasets.published import published_scores, published_tables
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import paper_settings
from reproduce.results.record import NotRun, RunRecord
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import all_tables
from tests.helpers import call
from tests.report.pages import page, scored

CHROMIUM = shutil.which("chromium")
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--no-sandbox",  # it cannot start as root or on Ubuntu's runners, and sees only our own page
)
# The page's own policy blocks any request, and the attempt shows as a violation.
WATCH = """<script>var faults = [];
addEventListener("error", (event) => faults.push(event.message || "not loaded"), true);
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
</script>"""
MARKUP = "</script></title>\"'><img data-injected src=x onerror=boom()>{{7*7}}&amp;"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


def visit(html, profile, probe="probe.html"):
    """What `probe` found, and the paths that the browser asked for."""
    files = {
        "/": Path(__file__).with_name(probe).read_bytes(),
        "/report.html": html.replace("<head>", "<head>" + WATCH, 1).encode(),
    }
    found, asked = queue.Queue(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

        def do_POST(self):
            found.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        # A debugging port keeps headless Chromium open; 0 picks a free one.
        command = [CHROMIUM, *FLAGS, "--remote-debugging-port=0", f"--user-data-dir={profile}"]
        with subprocess.Popen([*command, address], stderr=subprocess.DEVNULL) as browser:
            try:
                return found.get(timeout=120), asked
            finally:
                browser.terminate()
                server.shutdown()


@pytest.mark.figures
def test_the_page_works_offline_on_a_phone_and_names_stay_text(tmp_path):
    names = [MARKUP, "long" * 40, "chaud é"]
    scores, words = scored(names, ["acoustic", MARKUP, "m" * 90], dataset=MARKUP)
    scores = join_scores([published_scores(), scores])
    tables = all_tables(scores, published_tables())
    record = RunRecord(
        published=True, not_run=[NotRun(what=MARKUP, why=MARKUP)], sources={MARKUP: "0" * 64}
    )
    source = replace(load_sources("bundled")[0], name=MARKUP)
    found, asked = visit(
        page(tmp_path, record, tables, words, source, (100, 100)), tmp_path / "user"
    )

    assert asked == ["/", "/report.html"]
    assert found["faults"] == []
    assert found["overflow"] == 0
    assert found["injected"] == 0
    assert sorted(word for word in found["words"] if word in names) == sorted(names * 2)
    assert MARKUP in found["models"]
    assert f"hear it on {MARKUP}," in found["text"]
    assert found["seconds"] == pytest.approx([3.5] * 12, abs=0.2)
    assert len(found["images"]) == 4
    assert all(drawn >= 2 * shown > 600 for drawn, shown in found["images"])  # sharp, and whole

    assert found["answerEnd"] < 667
    assert (found["linked"], found["revealed"], found["cardsFollow"]) == (True, True, True)
    values = [float(value) for value in found["sorted"][:40]]
    assert (values, found["sorted"][40:]) == (sorted(values), [None] * 6)
    assert [sorted(each) for each in found["searched"]] == [
        ["chaud é", "chaud é", "warm"],
        ["word-eq-chaud_20__e9_", "word-eq-warm", "word-reverb-chaud_20__e9_"],
    ]
    assert found["restored"] == [["word-eq-warm"], ["hoarse"]]
    assert found["stuck"] == [1, 0, 0]
    assert found["hiddenLinks"] == 0
    assert 0 < found["verdictEnd"] < 375


@pytest.mark.quick(page=True)
def test_the_suites_words_can_be_found_and_sorted_and_its_confusions_heard(
    capsys, small_suite, tmp_path
):
    Path("toy.py").write_text(Path("toy.py").read_text().replace('name="toy"', f"name={MARKUP!r}"))
    assert call(capsys, "suite", "--model", "toy.py:factory").status == 0
    html = Path("results/report.html").read_text(encoding="utf-8")
    found, _ = visit(html, tmp_path / "user", "suite_probe.html")
    assert (found["faults"], found["overflow"], found["injected"]) == ([], 0, 0)
    assert (len(found["sorted"]), found["sorted"]) == (15, sorted(found["sorted"]))
    assert sorted(found["searched"]) == ["=warm+1", "warm"]
    swaps = found["text"].count("It swaps “")
    assert swaps > 0
    assert found["seconds"] == pytest.approx([3.5] * (2 * swaps + 1), abs=0.2)


@pytest.mark.silent
def test_printed_tables_are_whole(tmp_path):
    scores, words = scored(["warm"], [f"model{n}" for n in range(8)])
    tables = all_tables(join_scores([published_scores(), scores]), published_tables())
    page(tmp_path, RunRecord(published=True), tables, words)
    options = [f"--user-data-dir={tmp_path / 'user'}", f"--print-to-pdf={tmp_path / 'page.pdf'}"]
    command = [CHROMIUM, *FLAGS, *options, (tmp_path / "report.html").as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    printed = "".join(
        "".join(p.extract_text().split()) for p in pypdf.PdfReader(tmp_path / "page.pdf").pages
    )
    printed = unicodedata.normalize("NFKC", printed)  # the ffl of muffled is one character
    assert all(word.word in printed for word in paper_settings())
    rho = tables["intervals"].query("effect == 'all' and metric == 'mean_spearman'").iloc[0]
    assert f"{rho['low']:.3f}to{rho['high']:.3f}" in printed  # the last column of Table 1
    assert "model7↕" in printed  # the words' last column
