import base64
import gzip
import io
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
import soundfile

import dsp
from reproduce.datasets.published import published_scores, published_tables
from reproduce.datasets.sources import load_sources
from reproduce.effects import EFFECTS
from reproduce.effects.base import CURVE_HZ
from reproduce.effects.words import paper_settings
from reproduce.experiments.suite_tables import SECTION
from reproduce.io.audio import audio_file
from reproduce.io.paths import without_folders
from reproduce.io.tabular import csv_bytes
from reproduce.metrics.effects import deltas
from reproduce.metrics.tables import TableSpec, View, compute_tables
from reproduce.models.weights import INSTALL
from reproduce.report import listening
from reproduce.report.cards import MAX_CARDS_PER_EFFECT
from reproduce.report.cells import side_by_side
from reproduce.report.figures import each_figure
from reproduce.report.page import MAX_BAND_ROWS, blocks, download, write_page
from reproduce.report.tables import write_tables
from reproduce.results.record import NotRun, RunRecord
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import all_tables, table_specs
from tests.report.pages import fresh_run, page, scored, text


def test_published_results_are_labelled_and_what_they_lack_is_not_tested(tmp_path):
    scores = published_scores()
    tables = all_tables(scores, published_tables())
    html = page(tmp_path, RunRecord(published=True), tables, paper_settings())
    shown = text(html)
    assert "badge fresh" not in html
    assert "Run afresh: no model." in shown
    assert "comes with timbre-reproduce, and no score here was computed on it" in shown
    assert "pip install" not in shown
    assert "lacks the scores: “Is it the word, or any effect?”" in shown
    assert re.search(
        r"Table 1: .*? Published scores, re-analysed LAION-CLAP 72.5% 77.5% 42.5% 0.354 0.334 MS",
        shown,
    )
    claims = html[html.index('class="claims"') : html.index('id="words"')]
    verdicts = re.findall(r'class="verdict [^"]+">([^<]+)', claims)
    assert verdicts == list(tables["claims"]["verdict"])
    assert html.count('<details class="word"') == 40
    assert len(re.findall(r'"(?:dry|eq-\w+|reverb-\w+)": "', html)) == 1 + 20 + 9

    figure = dict(each_figure(table_specs(), tables))["intervals"]
    row = tables["intervals"].query("effect == 'all' and metric == 'mean_pearson'").iloc[0]
    assert list(figure.axes[0].lines[0].get_xdata()) == [row["low"], row["high"]]
    assert "Our re-analysis of the authors' scores" in [t.get_text() for t in figure.axes[0].texts]


@pytest.mark.figures
@pytest.mark.silent
def test_the_first_screen_gives_the_verdict_and_every_table_has_its_numbers(tmp_path):
    fresh, words = scored(["warm", "=dark"])
    scores = join_scores([published_scores(), fresh])
    tables = all_tables(scores, published_tables())
    study = {"models": ["acoustic"], "start_s": None, "columns": {}, "eq": {"own": {"gain": 1}}}
    record = RunRecord(published=True, fresh=[fresh_run("acoustic")], study=study)
    html = page(tmp_path, record, tables, words, matched=(100, 100))
    first = unescape(text(html[html.index("<h1>") : html.index("<nav>")]))
    for part in (
        *("Deng, Pardo and Pappas", "Matches the paper: 100 of its 100 printed values"),
        "support 2 of 10 claims that we test: no model agrees strongly with listeners' ratings",
        "; LAION-CLAP's similarity to a word rises with that word's effect. That leaves 8 inconc",
        *("baseline, acoustic", "Not run: LAION-CLAP, MS-CLAP"),
    ):
        assert part in first
    claims = html[html.index('id="claims"') : html.index('id="words"')]
    assert "MuQ-MuLan from first to third" in claims
    assert ("not tested" in claims, claims.count("words resampled")) == (False, 2)
    assert "LAION" not in html[html.index('class="runs"') : html.index('id="provenance"')]
    opened = re.findall(
        r'<details class="block" id="([^"]+)" open>', html[: html.index('id="claims"')]
    )
    assert opened == ["figure2", "figure3", "table1", "table2", "figure4"]
    assert html.count("model-labelled") == 1
    assert "Study models acoustic eq own: gain: 1 Software" in text(html)

    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'<a href="#([^"]+)"', html)) <= set(ids)
    files = {
        name: base64.b64decode(data)
        for name, data in re.findall(
            r'download="([^"]+)" href="data:text/csv;base64,([^"]+)"', html
        )
    }
    shown = html.count("<img") + html.count('<div class="scroll" tabindex')
    assert len(files) == shown + 2  # the claims, and the cards' trajectories
    assert files["words.csv"] == csv_bytes(tables["words"])
    assert b",'=dark," in files["words.csv"]
    assert len(pd.read_csv(io.BytesIO(files["figure-4-numbers.csv"]))) == (4 + 1) * 2 * 6

    untestable = set()
    for section in {spec.section for spec in table_specs()} - {None}:
        for view, grid in blocks(section, table_specs(), tables, published=True).items():
            for cells in grid.bands.values() if grid else ():
                statistics = {name for name, cell in cells.iloc[0].items() if cell.is_number}
                # A table with a layout of its own explains all its columns in its first note.
                assert statistics <= grid.meanings.keys() or (view.own_layout and grid.notes[0]), (
                    view.anchor
                )
            if grid and "The authors' scores cannot test this." in grid.notes:
                untestable.add(view.anchor)
    assert untestable == {"shuffled"}


def test_one_spec_puts_a_table_in_every_form_and_the_page_caps_its_rows(tmp_path):
    rows = pd.DataFrame({"model": "mine", "descriptor": [f"w{n}" for n in range(200)]})
    tables = {"mine": rows.assign(accuracy=0.625, listeners=7)}
    view = View("my-words", "Each word", "How well each word is known.")
    specs = [TableSpec("mine", lambda: rows, [], title="My words", section=SECTION, views=[view])]
    write_tables(specs, tables, tmp_path)
    write_page(tmp_path, RunRecord(), specs, tables, [], load_sources("bundled")[0])
    for name in ("mine.csv", "mine.md", "mine.tex", "report.html"):
        written = (tmp_path / name).read_text(encoding="utf-8")
        assert all(part in written for part in ("w149", "0.625")), name
    assert "| mine | w0 | 0.625 | 7 |" in (tmp_path / "mine.md").read_text()
    assert f"{200 - MAX_BAND_ROWS} more rows are in the download" in written
    assert 'id="my-words"' in written


def test_a_large_download_is_compressed_and_whole():
    rows = pd.DataFrame({"n": range(10**5)})
    name, _, content = download("rows", rows)
    assert (name, gzip.decompress(content)) == ("rows.csv.gz", csv_bytes(rows))


def test_gaps_are_shown_without_folders_and_the_bytes_repeat(tmp_path):
    scores, words = scored(["warm"])
    record = RunRecord(
        fresh=[fresh_run("acoustic", not_covered=["odd"])],
        not_run=[NotRun(what="tuned", why="No file at /home/Ann Lee/best.pt. Check and/or fetch.")],
        study={"models": ["tuned=/home/Ann Lee/best.pt"]},
    )
    html = page(tmp_path, record, all_tables(scores), words)
    assert "Not run: tuned. No file at …/best.pt. Check and/or fetch." in text(html)
    assert "Not covered by acoustic on mine: odd." in text(html)
    assert "acoustic The effects experiment (mine)." in text(html)
    assert "Which models differ" not in html  # with one model, it is not missing either
    assert "Ann Lee" not in html
    assert html == page(tmp_path / "again", record, all_tables(scores), words)


@pytest.mark.silent
def test_words_and_prompts_are_not_taken_for_paths(tmp_path):
    scores, words = scored(["warm /soft/ x"], ["tuned"])
    record = RunRecord(study={"prompt": "{word} /x/ y", "sources": "/home/ann/stems"})
    record.models = {"tuned": {"file": "/home/ann/best.pt"}}
    shown = page(tmp_path, record, all_tables(scores), words)
    assert ">warm /soft/ x<" in shown
    assert "{word} /x/ y" in shown
    assert "/home/ann" not in shown


@pytest.mark.silent
def test_the_papers_models_that_did_not_run_are_named_with_advice_only_by_default(tmp_path):
    scores, words = scored(["warm"])
    failed = [NotRun(what="openflam", why="Refused.")]
    record = RunRecord(published=True, fresh=[fresh_run("ms-clap")], not_run=failed)
    shown = text(page(tmp_path, record, all_tables(scores), words))
    assert "Failed: openflam. Not run: LAION-CLAP and MuQ-MuLan." in shown
    assert INSTALL[:20] not in shown
    record = RunRecord(default_models=True, study={"models": ["acoustic"]})
    assert INSTALL[:20] in page(tmp_path, record, all_tables(scores), words)


def test_a_fresh_run_on_ccmusic_stands_beside_the_authors_instrument_by_instrument():
    published = published_tables()["profiles"]
    fresh = published.query("model == 'ms-clap' and group == 'chinese'")[::-1]
    fresh = fresh.assign(origin="fresh", pearson=-fresh["pearson"])
    cells = side_by_side(["sound"], pd.concat([published, fresh])).map(str).set_index("Sound")
    assert list(cells)[1:4] == [
        "MS-CLAP (published)",
        "MS-CLAP (fresh, paper)",
        "MuQ-MuLan (published)",
    ]
    r = published.query("model == 'ms-clap' and sound == 'chinese/gao_hu'")["pearson"].item()
    assert list(cells.loc["chinese/gao_hu"])[1:3] == [f"{r:.3f}", f"{-r:.3f}"]
    assert (len(cells), cells.loc["western/tuba"].iloc[2]) == (61, "n/a")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (r"C:\Users\ann\a.wav", "…/a.wav"),
        ("'/home/o'neil/m.py:make'", "'…/m.py:make'"),
        ("hf:/srv/models/clap", "hf:…/clap"),
        ("https://example.org/a/b", "https://example.org/a/b"),
        ("hf:laion/clap, warm/cold / n/a", "hf:laion/clap, warm/cold / n/a"),
    ],
)
def test_only_absolute_folders_are_dropped(given, shown):
    assert without_folders(given) == shown


def test_a_run_that_scored_nothing_still_has_a_page(tmp_path):
    assert "Nothing was scored" in page(tmp_path, RunRecord(), {}, paper_settings())


@pytest.mark.silent
def test_many_words_and_models_are_capped_and_the_page_says_so(tmp_path):
    names, models = [f"word{n}" for n in range(100)], [f"model{n}" for n in range(10)]
    scores, words = scored(names, models, strengths=(0.0, 0.5, 1.0))
    # The main tables, but for one that has a row for each model and is slow on many words.
    specs = [spec for spec in table_specs() if spec.keys and spec.name != "instrument_pairing"]
    tables = compute_tables(specs, scores, None) | {"steps/deltas": deltas(scores["effects"])}
    html = page(tmp_path, RunRecord(), tables, words)
    assert html.count('<details class="word"') == 2 * MAX_CARDS_PER_EFFECT
    assert "140 words from the middle" in html
    assert html.count("<tr data-word") == 200
    means = tables["trajectories"].groupby("descriptor")["pearson"].mean()
    assert f">{means.idxmax()}<" in html
    assert f">{means.idxmin()}<" in html
    _, figure = next(each for each in each_figure(table_specs(), tables) if each[0] == "figure2")
    assert "40 highest and lowest of 100 words" in " ".join(
        figure.axes[0].texts[0].get_text().split()
    )


def test_excerpts_find_a_late_sound_and_are_equally_loud_and_never_clipped(tmp_path):
    samples = np.zeros(9 * 22_050)
    samples[6 * 22_050 :: 4000] = 1.0  # clicks have the highest peaks for their loudness
    soundfile.write(tmp_path / "late.wav", samples, 22_050, subtype="FLOAT")
    clips = listening.mp3_clips(audio_file(tmp_path / "late.wav", "late"), paper_settings()[::13])
    assert len(set(clips.values())) == 5
    loudness = []
    for mp3 in clips.values():
        decoded, rate = soundfile.read(io.BytesIO(mp3))
        assert 0.02 < np.abs(decoded).max() < 1
        loudness.append(dsp.loudness_lufs(decoded.T, rate))
    assert np.ptp(loudness) < 1


def test_the_eq_curve_is_the_gain_that_a_tone_gets():
    word = paper_settings()[0]
    hertz, gain_db = CURVE_HZ, EFFECTS["eq"].curve(word.values).y_db
    tone = np.sin(2 * np.pi * hertz[100] * np.arange(44_100) / 44_100)
    heard = dsp.equalize(tone, 44_100, word.values, 1.0)
    measured_db = 20 * np.log10(heard[22_050:].std() / tone[22_050:].std())
    assert gain_db[100] == pytest.approx(measured_db, abs=0.02)
