"""Exports, long tables and missing codes: the clean table's result, or a command that gives it."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reproduce import cli
from reproduce.datasets.rated.registry import load_dataset, require_ratings_file
from reproduce.errors import InputError
from reproduce.io.tabular import read_csv
from reproduce.study.reading import make_study
from tests.helpers import ROOT, call

INPUTS = ROOT / "tests/inputs/ratings"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
LONG = pd.read_csv(INPUTS / "long.csv")
CLEAN_HASH = "3f98b07d57aab082f9a374836ba8d20129be4cfa9b6ec87e552a43cc6e466d2f"  # from 0.1.0
SECONDS = np.random.default_rng(0).uniform(0.5, 8, 20).round(3)
GERMAN = {"bright": "hell", "warm": "sehr weich"}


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


@pytest.fixture
def paste(monkeypatch, capsys):
    """Gives a message's last line to the command line, and returns the data set that it loads."""

    def paste(message):
        studies = []
        monkeypatch.setattr(
            cli.run, "run_experiments", lambda *given: studies.append(make_study(None, given[3]))
        )
        program, *arguments = shlex.split(message.splitlines()[-1])
        assert (program, call(capsys, *arguments).status) == ("reproduce", 0), message
        [study] = studies
        return result(*study.datasets, study.columns, study.missing)

    return paste


@pytest.mark.parametrize("name", ["clean.csv", "long.csv", "workbook.xlsx", "missing-as-na.csv"])
def test_plain_tables_give_the_stored_hash(name):
    assert result(name) == CLEAN_HASH


@pytest.mark.parametrize(
    "name", ["reaction-times.csv", "word-in-trial-id.csv", "missing-as-code.csv"]
)
def test_the_command_in_a_refusal_gives_the_clean_result(name, paste):
    assert paste(refusal(name)) == CLEAN_HASH


def test_the_command_runs_to_the_clean_correlations(capsys):
    refused = call(capsys, "instruments", "--dataset", "reaction-times.csv")
    assert refused.status == 2
    assert all(repr(name) in refused.err for name in pd.read_csv("reaction-times.csv"))
    commands = [
        shlex.split(refused.err.splitlines()[-1])[1:],
        ["instruments", "--dataset", "clean.csv"],
    ]
    for out, command in zip("ab", commands, strict=True):
        assert call(capsys, *command, "--model", "acoustic", "--out", out).status == 0
    a, b = (read_csv(Path(out, "tables/descriptors.csv")).drop(columns="dataset") for out in "ab")
    pd.testing.assert_frame_equal(a, b)


EXTRAS = {
    "row numbers": range(1, 11),
    "row numbers from 0, shuffled": [3, 0, 7, 9, 1, 4, 8, 2, 6, 5],
    "row numbers with a gap": [1, 2, 3, 4, 5, 7, 8, 9, 10, 11],
    "trial numbers": [1, 1, 2, 2, 3, 3, 4, 4, 5, 5],
    "each listener's own order": [3, 1, 1, 5, 4, 2, 5, 4, 2, 3],
    "percent done": np.arange(1, 11) * 10,
    "share done": np.arange(1, 11) / 10,
    "constant": 100,
    "constant on the scale": 5,
    "yes or no": [1, 1, 0, 1, 0, 0, 1, 1, 0, 1],
    "seconds": SECONDS[:10],
    "tenths of seconds": SECONDS[:10].round(1),
    "milliseconds": (SECONDS[:10] * 1000).round(),
    "a listener's years": [3, 7] * 5,
    "whole seconds": [4, 12, 7, 3, 16, 5, 9, 6, 11, 4],
    "text": ["Firefox", "Safari"] * 5,
}


@pytest.mark.parametrize("words", [{}, GERMAN], ids=["English", "German"])
@pytest.mark.parametrize("kind", EXTRAS)
def test_a_column_is_judged_by_its_values(kind, words, paste):
    clean = CLEAN.rename(columns=words)
    message = refusal(saved(clean.assign(blorp=EXTRAS[kind])))
    assert "\n  'blorp' " in message
    assert paste(message) == result(saved(clean, "plain.csv"))


def test_a_fact_about_each_sound_is_no_word(paste):
    table = pd.concat([CLEAN.assign(octave=np.repeat([4, 2, 5, 3, 3], 2))] * 2)
    message = refusal(saved(table.assign(listener=np.arange(20) % 2 + np.arange(20) // 10 * 2)))
    assert "'octave' has one value for each file" in message
    assert paste(message) == CLEAN_HASH


def test_a_count_is_no_word_on_a_scale_from_one():
    table = CLEAN.assign(bright=CLEAN["bright"] - 1, replays=[0, 2, 0, 1, 0, 4, 1, 0, 3, 0])
    assert "'replays' runs from 0 to 4" in refusal(saved(table.replace({"warm": {8: 9}})))


def test_one_words_code_may_be_within_anothers_scale():
    table = pd.read_csv(with_row("99")).assign(warm=lambda table: table["warm"] * 12)
    assert "99 in 1 of" in refusal(saved(table), {"bright": "bright", "warm": "warm"})


def test_listeners_numbers_are_found_under_any_name(paste):
    table = pd.concat([CLEAN, CLEAN[:1].assign(listener=3, bright=None, warm=None)])
    table = table.sample(frac=1, random_state=0).rename(columns={"listener": "juge"})
    assert paste(refusal(saved(table))) == CLEAN_HASH


@pytest.mark.parametrize(
    "shape",
    [
        *(
            "{}_rating",
            "rating.{}",
            "{}Score",
            "Q1_{}",
            "{} (1-9)",
            "mean {}",
            "slider_{}.response",
        ),
        *("How {} is the sound?", "Rate the sound [{}]", "Rate the sound - {}"),
        "--{}; $(touch 'x') `y` \"z\" = (1)",
    ],
)
@pytest.mark.parametrize("words", [("bright", "warm"), ("hell", "weich")])
def test_the_word_is_taken_from_an_exports_header(shape, words, paste):
    clean = CLEAN.set_axis(["file", "listener", *words], axis=1)
    table = clean.rename(columns={word: shape.format(word) for word in words})
    table = table.assign(**{"Progress": 100, "Duration (in seconds)": SECONDS[:10]})
    assert paste(refusal(saved(table))) == result(saved(clean, "plain.csv"))


def test_a_path_stays_text_in_the_command(paste):
    assert paste(refusal(saved(CLEAN.assign(progress=100), "--it's $HOME.csv"))) == CLEAN_HASH


def test_jspsych(paste):
    trials = LONG.set_axis(["subject", "stimulus", "question", "response"], axis=1)
    trials = trials.assign(rt=SECONDS * 1000, slider_start=5, trial_type="audio-slider-response")
    welcome = pd.DataFrame([{"stimulus": "<p>Welcome</p>", "response": "space", "rt": 900}])
    table = pd.concat([welcome, trials]).assign(trial_index=range(21), time_elapsed=range(21))
    assert paste(refusal(saved(table))) == CLEAN_HASH


def test_qualtrics(paste):
    table = CLEAN.rename(columns={"bright": "bright_1", "warm": "warm_1"}).assign(Finished=1)
    labels = [list(table), [f'{{"ImportId":"{name}"}}' for name in table]]
    table = pd.concat([pd.DataFrame(labels, columns=table.columns), table])
    assert paste(refusal(saved(table))) == CLEAN_HASH


@pytest.mark.parametrize("column", ["trial_id", "item", "condition", "group"])
@pytest.mark.parametrize("words", [{}, GERMAN], ids=["English", "German"])
def test_a_word_in_a_cell_is_found(column, words, paste):
    table = LONG.replace(words).rename(columns={"word": column})
    assert paste(refusal(saved(table))) == result(saved(CLEAN.rename(columns=words), "plain.csv"))


def test_words_are_not_pooled_under_an_unknown_header(paste):
    table = LONG.rename(columns={"word": "trial", "rating": "wertung"})
    assert paste(refusal(saved(table))) == CLEAN_HASH


def test_a_long_tables_other_measures_are_no_words(paste):
    times = LONG[::2].assign(word="latency", rating=SECONDS[:10] * 1000)
    assert paste(refusal(saved(pd.concat([LONG, times])))) == CLEAN_HASH


def test_a_long_table_may_have_other_names_and_columns():
    table = LONG.set_axis(["Rater", "File", "Descriptor", "Score"], axis=1).assign(rt=SECONDS)
    rated = load_dataset(saved(table.replace({"bright": " Bright"})))
    assert (rated.provenance["sha256"], rated.provenance["skipped_columns"]) == (
        CLEAN_HASH,
        "rater, rt",
    )


def test_any_column_is_skipped_beside_one_named_rating():
    assert result(saved(LONG.assign(lag=SECONDS, browser="Firefox"))) == CLEAN_HASH


@pytest.mark.parametrize(
    "other",
    [{"response": [0, 1] * 10}, {"value": (SECONDS * 1000).round()}, {"score": range(1, 21)}],
    ids=["a key", "milliseconds", "row numbers"],
)
def test_a_vague_name_does_not_make_a_long_tables_ratings(other, paste):
    table = LONG.rename(columns={"rating": "slider"}).assign(**other)
    assert paste(refusal(saved(table))) == CLEAN_HASH


def test_two_measures_under_one_header_are_not_pooled():
    times = LONG.assign(measure="rt", rating=SECONDS)
    table = pd.concat([LONG.assign(measure="rating"), times]).rename(columns={"rating": "value"})
    message = refusal(saved(table))
    assert "'measure' leaves it open" in message
    assert "reproduce instruments" not in message


def test_a_second_sound_is_not_left_out_of_the_command(paste):
    clean = CLEAN.assign(reference="tones/1.flac")
    message = refusal(saved(clean.rename(columns={"reference": "ref_file"})))
    assert paste(message) == result(saved(clean, "plain.csv"))
    assert "reproduce" not in refusal(saved(clean.rename(columns={"reference": "other"})))


def test_headers_that_hold_no_word_get_no_command():
    name = saved(CLEAN.rename(columns={"bright": "Q1", "warm": "Q2"}))
    assert "--column WORD=HEADER" in refusal(name)
    assert result(name, {"Bright": "q1", "warm": "Q2"}) == CLEAN_HASH


def test_words_on_two_scales_are_read_once_named(paste):
    name = saved(CLEAN.assign(warm=CLEAN["warm"] * 10))
    assert "'warm' runs from 20 to 80, where the others run from 2 to 9" in refusal(name)
    assert paste(refusal(name)) == result(name, {"bright": "bright", "warm": "warm"})


def test_named_words_keep_the_sounds_groups_but_not_a_listeners_name():
    words = {"bright": "bright", "warm": "warm"}
    assert (
        result(saved(CLEAN.assign(name=["Ann", "Bo"] * 5, group=["a", "b"] * 5)), words)
        == CLEAN_HASH
    )
    rated = load_dataset(saved(CLEAN.assign(group=["a"] * 4 + ["b"] * 6)), words)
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
        ("clean.csv", {"file": "path"}, "'path' is not among its columns"),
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


@pytest.mark.parametrize("columns", [{}, {"bright": "bright", "warm": "warm"}])
@pytest.mark.parametrize("code", ["-99", "999", "-1", "99", "-9", "-999.0", "55"])
def test_a_code_is_never_averaged_in(code, columns, paste):
    assert paste(refusal(with_row(code), columns)) == CLEAN_HASH


def test_an_export_with_a_code_needs_one_command(paste):
    table = pd.read_csv("missing-as-code.csv").assign(progress=100)
    assert paste(refusal(saved(table))) == CLEAN_HASH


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
