"""The words' order, their cells and cards, and the terminal's table."""

import re
import sys
from pathlib import Path

import numpy as np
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


def test_no_coloured_cell_disagrees_with_its_words_chart(published):
    effects, tables = published
    keys = ["effect", "descriptor", "origin", "protocol", "model", "strength"]
    curves = deltas(effects).query("strength > 0").groupby(keys)["delta"].mean()
    table, coloured = word_table(tables), 0
    for row in table.rows:
        for column, cell in zip(table.columns, row.cells, strict=True):
            if cell.style:
                curve = curves[*row.key[:2], *column.run, *column.models]
                assert np.polyfit(curve.index, curve, 1)[0] * cell.value > 0
                coloured += 1
    assert 80 < coloured < 240


def test_a_card_gives_each_sources_r(published):
    tables = published[1] | {"steps/deltas": published[0]}
    shown = carded(word_table(tables).rows, paper_settings())
    [card] = cards(tables, {"": shown["word-eq-warm"]}, paper_settings())
    assert card.panels[0].rows[2] == ("muq-mulan", ["0.99", "-0.95", "-0.25"], "rises on 1 of 3")
    assert len({str(panel.chart.y_ticks) for panel in card.panels}) == 1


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


def test_the_messages_on_an_unknown_word_and_on_the_four_models_work(
    capsys, small_suite, monkeypatch
):
    command = ("effects", "--words", 'so "fizzy": no', "--model", "toy.py:factory")
    Path("study.yaml").write_text(call(capsys, *command).err.partition("--study FILE: ")[2])
    assert call(capsys, *command, "--study", "study.yaml").status == 0

    command = ("effects", "--words", "bright")
    said = call(capsys, *command, "--model", "acoustic").out
    options = said.partition("in your study: ")[2].split()
    monkeypatch.setattr("reproduce.models.registry.require_library", sys.exit)  # never download
    planned = call(capsys, *command, *options).out
    assert "Models        acoustic, laion-clap, ms-clap, muq-mulan, openflam" in planned


def test_a_redefined_word_is_labelled_and_the_papers_keeps_its_link():
    scores = join_scores([published_scores(), made_up_scores(words=["warm"])])
    rows = [row for row in word_table(main_tables(scores)).rows if row.key[:2] == ("eq", "warm")]
    assert [(row.anchor, row.effect) for row in rows] == [
        ("word-eq-warm", "EQ"),
        ("word-eq-warm-eq-warm", "EQ, your setting"),
    ]
