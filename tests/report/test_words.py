"""The words' order, their cells and cards, and the terminal's table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from reproduce.datasets.published import published_scores
from reproduce.effects.words import paper_settings
from reproduce.metrics.effects import deltas
from reproduce.report.cards import carded, cards
from reproduce.report.cells import few_words
from reproduce.report.words import word_table
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import main_tables
from tests.helpers import call
from tests.metrics.made_up import made_up_scores
from tests.report.pages import scored

WORST = [("reverb", "soft"), ("reverb", "warm"), ("eq", "warm"), ("eq", "heavy"), ("eq", "cool")]


@pytest.fixture(scope="module")
def published():
    """The authors' scores, beside a baseline that has each word the other way round, twice."""
    rows = published_scores()["effects"]
    backwards = rows.query("model == 'muq-mulan'").assign(origin="fresh", model="acoustic")
    backwards["similarity"] *= -1
    fresh = [{"effects": backwards.assign(protocol=name)} for name in ("paper", "controlled")]
    scores = join_scores([{"effects": rows}, *fresh])
    return deltas(scores["effects"]), main_tables(scores)


def test_the_last_words_are_the_worst_by_the_four_models_alone(published):
    table = word_table(published[1])
    assert [row.key[:2] for row in table.rows[-5:]] == WORST
    assert "worst-encoded words are cool (EQ), heavy (EQ), warm (EQ)," in table.worst[0]
    assert table.worst[1].startswith("The interval lies wholly below zero for 0 of them")
    assert table.rows[-1].anchor == "word-eq-cool"


def test_a_words_interval_is_students(published):
    tables = published[1]
    cool = "origin == 'published' and descriptor == 'cool'"
    r = tables["trajectories"].query(cool)["pearson"]
    [row] = tables["words"].query(cool).to_dict("records")
    expected = scipy.stats.ttest_1samp(r, 0).confidence_interval()
    assert [row["low"], row["high"]] == pytest.approx(list(expected))
    assert (row["positive"], row["n"]) == ((r > 0).sum(), 12)


def _is_blue(style):
    red, _, blue = bytes.fromhex(re.search("background:#(\\w+)", style)[1])
    return blue > red


def test_no_coloured_cell_disagrees_with_its_words_chart(published):
    effects, tables = published
    keys = ["effect", "descriptor", "origin", "protocol", "model", "strength"]
    curves = deltas(effects).query("strength > 0").groupby(keys)["delta"].mean()
    table, coloured = word_table(tables), 0
    for row in table.rows:
        for column, cell in zip(table.columns, row.cells, strict=True):
            assert not (column.run[0] == "fresh" and "background" in cell.style)
            if "background" in cell.style:
                curve = curves[*row.key[:2], *column.run, *column.models]
                assert np.polyfit(curve.index, curve, 1)[0] * cell.value > 0
                assert _is_blue(cell.style) == (cell.value > 0)
                coloured += 1
    assert 60 < coloured < 160


def test_a_card_gives_each_sources_r(published):
    tables = published[1] | {"steps/deltas": published[0]}
    shown = carded(word_table(tables).rows, paper_settings())
    [card] = cards(tables, {"": shown["word-eq-warm"]}, paper_settings())
    assert card.panels[0].rows[2] == ("muq-mulan", ["0.99", "-0.95", "-0.25"], "rises on 1 of 3")
    assert len({str(panel.chart.y_ticks) for panel in card.panels}) == 1
    assert card.best == (
        "In the authors' scores, MS-CLAP has the highest mean r of the 4 models, 0.70. It leads on "
        "2 of 3 recordings, no more than chance would give, so 3 recordings do not show that it is "
        "best."
    )


@pytest.mark.parametrize(("sources", "is_sure"), [(5, False), (6, True)])
def test_a_lead_on_every_recording_counts_once_chance_would_seldom_give_it(sources, is_sure):
    # One of two equal models leads on all of 5 sources 1 time in 16, and of 6, 1 time in 32.
    scores, words = scored(["warm"], ["a", "b"])
    one = scores["effects"].query("source == source.iloc[0]")
    rows = pd.concat([one.assign(source=f"s{n}") for n in range(sources)])
    rows["similarity"] = rows["strength"] * np.where(rows["model"] == "b", 1, -1)
    tables = main_tables({"effects": rows}) | {"steps/deltas": deltas(rows)}
    [card] = cards(tables, {"": words[0]}, words)
    assert f"b has the highest mean r of the 2 models, 1.00. It leads on {sources}" in card.best
    assert card.best.endswith("recordings, more than chance would give.") == is_sure


def test_anchors_tell_all_words_apart():
    words = ["a b", "a-b", "a_b", "a_20_b", "é", "<"]
    anchors = [row.anchor for row in word_table(main_tables(made_up_scores(words=words))).rows]
    assert len(set(anchors)) == 12
    assert all(re.fullmatch(r"[a-z0-9_-]+", anchor) for anchor in anchors)


def test_the_terminal_has_a_table_of_words_by_models_only_if_they_are_few():
    scores = made_up_scores(["Word", "acoustic"])
    rows = scores["effects"].query("not (model == 'acoustic' and descriptor == 'dark')")
    [table] = few_words(main_tables({"effects": rows.assign(similarity=rows["strength"])})).values()
    assert list(table) == ["Word", "acoustic", "Word"]
    assert table.iloc[2].tolist() == ["dark (EQ)", "-", "1.00, 2 of 2"]
    assert not few_words(main_tables(made_up_scores(words=list("abcdefghijk"))))


def test_the_message_on_an_unknown_word_works(capsys, small_suite):
    command = ("effects", "--words", 'so "fizzy": no', "--model", "toy.py:factory")
    Path("study.yaml").write_text(call(capsys, *command).err.partition("--study FILE: ")[2])
    assert call(capsys, *command, "--study", "study.yaml").status == 0


@pytest.mark.quick
def test_only_a_user_who_named_no_model_is_told_how_to_run_the_papers(capsys, small_suite):
    command = ("effects", "--words", "bright", "--out", "my runs")
    told = "pip install \".[models]\" && reproduce effects --words bright --out 'my runs'\n"
    assert told in call(capsys, *command).out
    said = call(capsys, *command, "--model", "acoustic").out
    assert ("pip install" in said, "CLAP" in said) == (False, False)


def test_a_redefined_word_is_labelled_and_the_papers_keeps_its_link():
    scores = join_scores([published_scores(), made_up_scores(words=["warm"])])
    rows = [row for row in word_table(main_tables(scores)).rows if row.key[:2] == ("eq", "warm")]
    assert [(row.anchor, row.effect) for row in rows] == [
        ("word-eq-warm", "EQ"),
        ("word-eq-warm-eq-warm", "EQ, your setting"),
    ]
