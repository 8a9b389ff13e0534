"""Which columns are read: the clean table's result, or a refusal that guesses nothing."""

import shutil

import numpy as np
import pandas as pd
import pytest

from reproduce.datasets import ccmusic, load_dataset, require_ratings_file
from reproduce.datasets.ratings_columns import HOW_TO_NAME, is_sound_word
from reproduce.datasets.ratings_file import off_scale
from reproduce.datasets.semantic_fm import load_semantic_fm
from reproduce.effects.words import paper_settings
from reproduce.errors import InputError
from reproduce.models.acoustic import lexicon
from tests.helpers import ROOT, call

INPUTS = ROOT / "tests/inputs/ratings"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
LONG = pd.read_csv(INPUTS / "long.csv")
CLEAN_HASH = "3f98b07d57aab082f9a374836ba8d20129be4cfa9b6ec87e552a43cc6e466d2f"  # from 0.1.0
SECONDS = np.random.default_rng(0).uniform(0.5, 8, 20).round(3)
WORDS = {"bright": "bright", "warm": "warm"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def saved(table, name="table.csv"):
    table.to_csv(name, index=False)
    return name


def result(name, columns=None, missing=()):
    return load_dataset(name, columns, missing).provenance["sha256"]


def refusal(name, columns=None, missing=()):
    with pytest.raises(InputError) as error:
        load_dataset(name, columns, missing)
    return str(error.value)


@pytest.mark.parametrize(
    "name", ["clean.csv", "long.csv", "workbook.xlsx", "missing-as-na.csv", "instrument-column.csv"]
)
def test_plain_tables_give_the_stored_hash(name):
    assert result(name) == CLEAN_HASH


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("confidence.csv", "\n  'confidence': "),
        ("two-measures.csv", "\n  'measure': "),
        ("negated-header.csv", "\n  'nicht_bright', 'nicht_rough': "),
        ("psychopy-slider.csv", "no header row with 'file'"),
        ("reaction-times.csv", "'bright.response', 'bright.rt'"),
        ("word-in-trial-id.csv", "\n  'rating_score', 'rating_time': "),
    ],
)
def test_a_refusal_lists_the_columns_and_picks_none(name, cause):
    found, _, advice = refusal(name).partition("\nName the columns")
    assert cause in found
    assert found.endswith(f"Its columns are {', '.join(map(repr, pd.read_csv(name)))}.")
    assert "--column" not in found
    assert HOW_TO_NAME.endswith(advice)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("confidence.csv", WORDS),
        ("reaction-times.csv", {"bright": "bright.response", "Warm": "WARM.response"}),
        ("word-in-trial-id.csv", {"word": "trial_id", "rating": "rating_score"}),
        ("instrument-column.csv", {"file": "filename"}),
        ("instrument-column.csv", WORDS),
    ],
)
def test_named_columns_give_the_clean_result(name, columns):
    assert result(name, columns) == CLEAN_HASH


def test_the_plan_shows_each_words_range_and_count(capsys):
    shown = call(capsys, "instruments", "--dataset", "missing-as-na.csv", "--model", "acoustic")
    assert "bright: 2 to 9, 10 ratings of 5 sounds\n" in shown.out
    assert "warm: 2 to 8, 10 ratings of 5 sounds\n" in shown.out


@pytest.mark.parametrize("table", [CLEAN, LONG], ids=["wide", "long"])
@pytest.mark.parametrize(
    "values",
    [
        [3, 8, 5, 1, 9],
        [5],
        ["Firefox", "Safari", "Safari"],
        ["", "practice", ""],
        ["tones/1.flac"],
    ],
    ids=["on the scale", "constant", "varying text", "text in some rows", "a second sound"],
)
def test_any_other_column_is_refused_by_name(table, values):
    name = saved(table.assign(Blorp=np.resize(values, len(table))))
    assert "\n  'Blorp': " in refusal(name)
    assert result(name, WORDS) == CLEAN_HASH


@pytest.mark.parametrize("header", ["mean", "rating", "liking", "not bright", "bright-dark", "Q1"])
def test_a_header_that_is_no_listed_word_is_not_scored(header):
    assert f"\n  {header!r}: " in refusal(saved(CLEAN.rename(columns={"warm": header})))


def test_a_long_tables_words_must_be_listed_or_named():
    table = pd.concat([LONG, LONG[::2].assign(word="confidence")])
    assert "\n  'confidence', in its column of words" in refusal(saved(table))
    assert result("table.csv", WORDS) == CLEAN_HASH
    named = load_dataset("table.csv", {"word": "word", "rating": "rating"})
    assert named.words == ("bright", "confidence", "warm")
    assert "\n  'rough': " in refusal(saved(LONG.assign(rough=3)))


def test_the_list_has_every_word_that_we_know_of(mirror):
    known = {*lexicon(), *ccmusic.WORDS, *ccmusic.PAPER_WORD, *load_semantic_fm().words}
    known |= {setting.word for setting in paper_settings()}
    assert [word for word in known if not is_sound_word(word)] == []
    assert not any(map(is_sound_word, ["confidence", "familiarity", "pitch", "correct", "words"]))


def test_a_long_table_may_have_other_names_and_columns():
    table = LONG.set_axis(["Rater", "File name", "Descriptor", "Score"], axis=1)
    table = table.assign(rt=SECONDS, measure="rating")
    rated = load_dataset(saved(table.replace({"bright": " Bright"})))
    assert rated.provenance["sha256"] == CLEAN_HASH
    assert rated.provenance["skipped_columns"] == "measure, rater, rt"


def test_a_second_header_in_another_order_is_not_skipped():
    header = pd.DataFrame([["file", "listener", "warm", "bright"]], columns=CLEAN.columns)
    assert "row 12" in refusal(saved(pd.concat([CLEAN, header, CLEAN])), WORDS)


def test_one_words_code_may_be_within_anothers_scale():
    table = pd.read_csv(with_row("99")).assign(warm=lambda table: table["warm"] * 12)
    assert "99 in 1 of" in refusal(saved(table))


def test_file_wins_over_filename():
    assert result(saved(CLEAN.assign(filename=CLEAN["file"].str[6:]))) == CLEAN_HASH


def test_an_exports_rows_without_a_sound_are_skipped():
    trials = LONG.set_axis(["subject", "stimulus", "question", "response"], axis=1)
    welcome = pd.DataFrame([{"stimulus": "<p>Welcome</p>", "response": "space"}])
    columns = {"file": "stimulus", "word": "question", "rating": "response"}
    assert result(saved(pd.concat([welcome, trials])), columns) == CLEAN_HASH


def test_named_words_keep_the_sounds_groups_but_not_a_listeners_name():
    table = CLEAN.assign(name=["Ann", "Bo"] * 5, group=["a", "b"] * 5)
    assert result(saved(table), WORDS) == CLEAN_HASH
    rated = load_dataset(saved(CLEAN.assign(group=["a"] * 4 + ["b"] * 6)), WORDS)
    assert list(rated.ratings["group"][:5]) == ["a", "a", "b", "b", "b"]


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        (
            "clean.csv",
            {"dark": "Q9"},
            "no column 'q9'. Its columns are 'file', 'listener', 'bright'",
        ),
        ("clean.csv", {"bright": "file"}, "names the audio"),
        ("clean.csv", {"listener": "vp"}, "no column 'vp'"),
        ("clean.csv", {"file": "path"}, "no header row with 'path'"),
        ("clean.csv", {"word": "listener", "bright": "bright"}, "both word and rating"),
        ("clean.csv", {"Warm": "warm", "warm": "bright"}, "each role or word once"),
        ("long.csv", {"word": "rating", "rating": "rating"}, "each column one role"),
        ("long.csv", {"dark": "dark"}, "no word 'dark'. Its words are 'bright', 'warm'"),
    ],
)
def test_wrong_names_are_refused(name, columns, message):
    assert message in refusal(name, columns)


def with_row(cell):
    return saved(pd.concat([CLEAN.astype(str), CLEAN[:1].assign(listener=3, bright=cell, warm="")]))


@pytest.mark.parametrize("cell", ["NA", "N/A", "n/a", "null", "NaN", "None", "#N/A", "-", "."])
def test_na_and_its_like_are_missing(cell):
    assert result(with_row(cell)) == CLEAN_HASH


@pytest.mark.parametrize("columns", [{}, WORDS])
@pytest.mark.parametrize("code", ["-99", "999", "-1", "99", "-9", "-999.0", "55"])
def test_a_code_is_never_averaged_in(code, columns):
    advised = refusal(with_row(code), columns).rpartition(" --missing=")[2]
    assert result("table.csv", columns, [advised]) == CLEAN_HASH


@pytest.mark.parametrize(
    ("scale", "extra", "odd"),
    [
        (range(1, 8), [98, 99, -1], [-1, 98, 99]),
        (range(1, 8), [-1, -2], [-2, -1]),
        (range(1, 8), [999] * 200, [999]),
        (range(2), [99], [99]),
        ((0, 100), [], []),
        (range(101), [999, -99, -1], [-99, -1, 999]),
        (range(-3, 4), [-99, 99], [-99, 99]),
        (range(-1, 2), [], []),
        (range(-99, 100), [], []),
        (np.linspace(0, 1, 11), [-1], [-1]),
    ],
)
def test_codes_are_told_from_ratings(scale, extra, odd):
    assert off_scale([*scale] * 10 + extra) == odd


def test_comparisons_may_have_a_lone_negative():
    assert off_scale([-1, 2, 5, 9, 7], comparative=True) == []


def test_honest_ratings_are_rarely_taken_for_codes():
    random, refused = np.random.default_rng(0), 0
    scales = [(1, 5, 0), (1, 9, 0), (0, 10, 0), (0, 100, 0), (-3, 3, 0), (0, 1, 2), (-10, 10, 1)]
    for low, high, decimals in scales * 30:
        heard = random.normal(random.uniform(0.3, 0.7), 0.25, random.choice([9, 15, 60]))
        refused += bool(off_scale((low + (high - low) * heard.clip(0, 1)).round(decimals)))
    assert refused <= 2


def test_codes_are_text_or_numbers_and_one_does_not_excuse_another():
    assert result(with_row("Skipped"), missing=["skipped"]) == CLEAN_HASH
    assert result(with_row("0.0"), missing=["0"]) == CLEAN_HASH
    assert "999 in 1 of the cells, first in row 12" in refusal(with_row("999"), missing=["-99"])


def test_an_odd_value_can_be_declared_real():
    ratings = load_dataset(with_row("-1"), missing=["none"]).ratings
    assert ratings["rating"][0] == pytest.approx((2 + 3 - 1) / 3)


def test_columns_need_a_ratings_file():
    require_ratings_file(["semantic-fm"], {}, ())
    require_ratings_file(["semantic-fm", "clean.csv"], {"bright": "bright"}, ["-99"])
    with pytest.raises(InputError, match="--column describes a ratings file"):
        require_ratings_file(["semantic-fm", "tones"], {"bright": "bright"}, ())
    with pytest.raises(InputError, match="--missing describes a ratings file"):
        require_ratings_file([], {}, ["-99"])
