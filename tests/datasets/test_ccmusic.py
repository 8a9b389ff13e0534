"""Reading a local copy of CCMusic."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile

from reproduce.datasets import load_dataset
from reproduce.errors import InputError
from tests.datasets.ccmusic_copy import (
    MIXED,
    PAPER,
    RATINGS,
    RENAMED,
    check,
    rating,
    ratings_by_sound,
    wav,
    write_folder,
)
from tests.helpers import call


@pytest.mark.parametrize("words", [PAPER, RENAMED, MIXED], ids=["paper", "renamed", "mixed"])
def test_folder_in_any_revisions_words_and_column_order(tmp_path, words):
    write_folder(tmp_path, words)
    before = load_dataset(str(tmp_path))
    path = tmp_path / "Western.csv"
    pd.read_csv(path).iloc[:, ::-1].to_csv(path, index=False, sep=";", decimal=",")
    after = load_dataset(str(tmp_path))
    check(after)
    assert after.provenance == before.provenance
    assert tmp_path.name not in json.dumps(after.provenance)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.iloc[7:], "17 intact instruments, where CCMusic has 24"),
        (lambda t: t.drop(columns="dim"), "no column for dim"),
        (lambda t: t.assign(soft=52), "0 intact.*no rating from 1 to 10 for soft"),
        (lambda t: t.assign(instrument_id=100), "1 intact.*instrument_id is repeated"),
        (lambda t: t.assign(instrument_id=range(24)), r"0\.wav"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, change, message):
    write_folder(tmp_path)
    path = tmp_path / "Western.csv"
    change(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(InputError, match=message):
        load_dataset(str(tmp_path))


def test_the_papers_word_wins_over_another_translation(tmp_path):
    write_folder(tmp_path)
    edit_western(tmp_path, lambda table: table.assign(dark=2))
    check(load_dataset(str(tmp_path)))


def test_regular_data_keeps_the_hash_of_version_0_1_0(tmp_path):
    write_folder(tmp_path)
    for path in tmp_path.glob("audio/*/*.wav"):  # the same bytes on every machine
        soundfile.write(path, np.tile(np.int16([9000, -int(path.stem)]), 500), 44100)
    assert load_dataset(str(tmp_path)).provenance["sha256"] == (
        "dec0ae6aeb04428b086f44d83deaf23dce2df659e2072ab9e3b20ac9d6eb8969"
    )


def edit_western(folder, change):
    path = folder / "Western.csv"
    change(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


def with_cell(column, text):
    """A change to the row of western/笛1, whose id is 99."""
    return lambda table: table.assign(**{column: table[column].mask(table.index == 1, text)})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "99.wav"),
        (b"not audio", "99.wav"),
        (wav("Western", 1)[:3000], "truncated"),
        (wav("Western", 1, peak=0), "silent"),
        (wav("Western", 1, peak=5e-5), "silent"),
    ],
    ids=["missing", "empty", "text", "truncated", "silent", "dither"],
)
def test_one_bad_file_is_left_out_and_named(tmp_path, content, cause):
    write_folder(tmp_path)
    path = tmp_path / "audio/Western/99.wav"
    path.unlink() if content is None else path.write_bytes(content)
    rated = load_dataset(str(tmp_path))
    assert len(rated.files) == 60
    assert ratings_by_sound(rated) == {k: v for k, v in RATINGS.items() if k[0] != "western/笛1"}
    assert re.fullmatch(rf"western/笛1 is left out \(.*{cause}.*\)", rated.provenance["irregular"])
    assert tmp_path.name not in rated.provenance["irregular"]


@pytest.mark.parametrize("name", ["99.wav", "99.flac"])
def test_audio_in_another_format_is_used(tmp_path, name):
    write_folder(tmp_path)
    (tmp_path / "audio/Western/99.wav").unlink()
    (tmp_path / "audio/Western" / name).write_bytes(wav("Western", 1, container="FLAC"))
    rated = load_dataset(str(tmp_path))
    assert rated.files["western/笛1"].path.name == name
    assert "irregular" not in rated.provenance


@pytest.mark.parametrize("text", ["1", "9.2", "10"])
def test_the_scale_reaches_10(tmp_path, text):
    write_folder(tmp_path)
    edit_western(tmp_path, with_cell("soft", text))
    rated = load_dataset(str(tmp_path))
    assert ratings_by_sound(rated)["western/笛1", "soft"] == float(text)
    assert "irregular" not in rated.provenance


@pytest.mark.parametrize("text", ["", "NA", "?", "-99", "52"])
def test_one_bad_rating_is_left_out_and_named(tmp_path, text):
    write_folder(tmp_path)
    expected = dict(RATINGS)
    del expected["western/笛1", "soft"]
    edit_western(tmp_path, with_cell("soft", text))
    rated = load_dataset(str(tmp_path))
    assert ratings_by_sound(rated) == expected
    assert rated.provenance["irregular"] == "western/笛1 has no rating from 1 to 10 for soft"


@pytest.mark.parametrize(
    ("change", "count", "note"),
    [
        (lambda t: t.iloc[1:], 60, "Western has 23 instruments, not 24"),
        (lambda t: pd.concat([t, t[:1]]), 61, "Western has 25 instruments, not 24; western/笛0 is"),
        (with_cell("instrument_id", "1.5"), 60, "western/笛1 is left out"),
        (with_cell("instrument_name", "笛0"), 61, "western/笛0#99 is named by its instrument_id"),
        (with_cell("instrument_name", ""), 61, "western/#99 is named by its instrument_id"),
    ],
)
def test_an_irregular_row_leaves_each_sound_with_its_ratings(tmp_path, change, count, note):
    write_folder(tmp_path)
    edit_western(tmp_path, change)
    rated = load_dataset(str(tmp_path))
    assert (len(rated.files), len(rated.ratings)) == (count, count * 16)
    assert rated.provenance["irregular"].startswith(note)
    found = ratings_by_sound(rated)
    for sound, file in rated.files.items():
        assert found[sound, "slim"] == rating(100 - int(file.path.stem), 0)


@pytest.mark.figures
def test_a_run_finishes_on_irregular_data(capsys, tmp_path):
    write_folder(tmp_path / "copy")
    (tmp_path / "copy/audio/Chinese/100.wav").write_bytes(b"not audio")
    edit_western(tmp_path / "copy", with_cell("bright", ""))
    options = ("--model", "acoustic", "--dataset", tmp_path / "copy", "--out", tmp_path / "out")
    assert call(capsys, "instruments", *options).status == 0
    counts = pd.read_csv(tmp_path / "out/tables/descriptors.csv").set_index("descriptor")["n"]
    assert (set(counts[["bright"]]), set(counts[["sharp"]])) == ({59}, {60})
    notes = json.loads((tmp_path / "out/run.json").read_bytes())["datasets"]["ccmusic"]["irregular"]
    assert "chinese/笛0 is left out" in notes
