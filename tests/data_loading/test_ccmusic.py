"""CCMusic's documented shape, filled with made-up tones and ratings."""

import hashlib
import io
import json
import os
import subprocess
import sys
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
import soundfile

from reproduce.datasets.registry import load_dataset, rated_hashes
from reproduce.errors import InputError, UnavailableError
from reproduce.files import PACKAGE, file_sha256

PAPER = "slim bright dim sharp thick thin vigorous clear dry plump coarse pure hoarse harmonious soft turbid"  # noqa: E501
RENAMED = "slim bright dark sharp thick thin solid silvery raspy full rough pure hoarse consonant mellow muddy"  # noqa: E501
MIXED = RENAMED.replace("solid", "vigorous").replace("rough", "coarse")
COUNTS = {"Chinese": 37, "Western": 24}
REVISION = "ab" * 20
REPOSITORY = "ccmusic-database/instrument_timbre"


def wav(split, row):
    content = io.BytesIO()
    tone = 0.5 * np.sin(np.arange(441) * (row + COUNTS[split] / 100) / 20)
    soundfile.write(content, tone, 44100, format="WAV")
    return content.getvalue()


def rating(row, column):
    return 1 + column / 4 + row / 16


def rating_columns(count, words):
    return {w: [rating(row, c) for row in range(count)] for c, w in enumerate(words.split())}


def write_folder(folder, words=PAPER):
    for split, count in COUNTS.items():
        (folder / "audio" / split).mkdir(parents=True)
        ids = [100 - row for row in range(count)]
        for row, number in enumerate(ids):
            (folder / "audio" / split / f"{number}.wav").write_bytes(wav(split, row))
        labels = {"instrument_id": ids, "instrument_name": [f"笛{row}" for row in range(count)]}
        table = pd.DataFrame(labels | rating_columns(count, words))
        table.to_csv(folder / f"{split}.csv", index=False)


def check(rated):
    assert (rated.name, rated.words) == ("ccmusic", tuple(PAPER.split()))
    assert (len(rated.files), len(rated.ratings)) == (61, 61 * 16)
    found = rated.ratings.set_index(["group", "sound", "descriptor"])["rating"].to_dict()
    for split, count in COUNTS.items():
        for row in range(count):
            sound = f"{split.lower()}/笛{row}"
            assert rated.files[sound].path.read_bytes() == wav(split, row)
            for column, word in enumerate(PAPER.split()):
                assert found[split.lower(), sound, word] == rating(row, column)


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
        (lambda t: t.iloc[1:], "23 instruments"),
        (lambda t: t.drop(columns="dim"), "0 columns named dim or dark"),
        (lambda t: t.assign(dark=2), "2 columns named dim or dark"),
        (lambda t: t.assign(soft=52), "row 2, column soft.*1 to 9"),
        (lambda t: t.assign(instrument_id=100), "row 3, column instrument_id.*twice"),
        (lambda t: t.assign(instrument_name="a"), "row 3, column instrument_name.*twice"),
        (lambda t: t.assign(instrument_id=range(24)), r"0\.wav"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, change, message):
    write_folder(tmp_path)
    path = tmp_path / "Western.csv"
    change(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(InputError, match=message):
        load_dataset(str(tmp_path))


def test_the_cached_audio_is_known_to_be_rated(cache):
    before = rated_hashes(["ccmusic"])
    write_folder(cache / "data" / "ccmusic")
    (cache / "data" / "ccmusic" / "REVISION").write_text("abc")
    assert file_sha256(cache / "data/ccmusic/audio/Western/100.wav") in rated_hashes([]) - before


def test_without_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(UnavailableError, match=r'pip install "\.\[models\]"'):
        load_dataset("ccmusic")


def hub_files(folder, storage, label, words, counts):
    import datasets

    card = "---\nconfigs:\n- config_name: default\n  data_files:\n"
    for split, count in counts.items():
        columns = {
            "audio": [{"bytes": wav(split, row), "path": "a.wav"} for row in range(count)],
            "mel": [{"bytes": b"never decoded", "path": "a.jpg"}] * count,
            label: [36 - row for row in range(count)],
        }
        # `datasets` has one set of features for all splits, so they share a list of labels.
        names = [f"笛{row}" for row in range(37)][::-1]
        dataset = datasets.Dataset.from_dict(columns | rating_columns(count, words))
        dataset = dataset.cast_column("audio", datasets.Audio(sampling_rate=44100))
        dataset = dataset.cast_column("mel", datasets.Image())
        dataset = dataset.cast_column(label, datasets.ClassLabel(names=names))
        if storage == "arrow":
            dataset.save_to_disk(str(folder / split))
        else:
            dataset.to_parquet(folder / split / "data.parquet")
        card += f"  - split: {split}\n    path: {split}/*.{storage}\n"
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.glob("*/*")}
    return files | {"README.md": f"{card}---\n".encode()}


def hub(files):
    """The few routes of the hub's API that `datasets` uses."""
    entries = [
        {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for path, data in files.items()
    ] + [{"type": "directory", "path": split, "oid": "0"} for split in COUNTS]

    def answer(url, body):
        parts = urlsplit(url)
        route, _, path = unquote(parts.path).partition(f"/{REVISION}")
        path, api = path.strip("/"), f"/api/datasets/{REPOSITORY}"
        if route == f"/datasets/{REPOSITORY}/resolve" and path in files:
            etag = hashlib.sha1(files[path]).hexdigest()
            return 200, {"ETag": f'"{etag}"', "X-Repo-Commit": REVISION}, files[path]
        if route in (api, f"{api}/revision"):
            reply = {"id": REPOSITORY, "sha": REVISION}
        elif route == f"{api}/tree":
            deep = "recursive=true" in parts.query.lower()
            below = [e for e in entries if e["path"].startswith(f"{path}/".lstrip("/"))]
            reply = [e for e in below if deep or e["path"].rpartition("/")[0] == path]
        elif route == f"{api}/paths-info":
            reply = [e for e in entries if e["path"] in parse_qs(body.decode())["paths"]]
        else:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": REVISION}, b""
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    return answer


def load_from(endpoint, home):
    """In a new process, because the hub's libraries read their settings on import."""
    program = (
        "import sys; sys.modules.update(torchcodec=None)\n"
        "from reproduce.datasets.registry import load_dataset; load_dataset('ccmusic')"
    )
    settings = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))} | {
        "HF_ENDPOINT": endpoint,
        "HF_HOME": str(home),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",  # this request ignores HF_ENDPOINT
    }
    command = [sys.executable, "-c", program]
    return subprocess.run(
        command, env=settings, cwd=PACKAGE.parent, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize(
    ("storage", "label", "words"),
    [("arrow", "instrument", MIXED), ("parquet", "instrument_name", RENAMED)],
    ids=["arrow", "parquet"],
)
def test_from_the_hub_once(tmp_path, serve, cache, monkeypatch, storage, label, words):
    files = hub_files(tmp_path / "repo", storage, label, words, COUNTS)
    run = load_from(serve(hub(files)), tmp_path / "home")
    assert run.returncode == 0, run.stderr
    assert [path.name for path in (cache / "data").iterdir()] == ["ccmusic"]

    monkeypatch.setitem(sys.modules, "datasets", None)
    rated = load_dataset("ccmusic")
    check(rated)
    assert rated.provenance["revision"] == REVISION

    (cache / "data" / "ccmusic" / "Western.csv").unlink()
    with pytest.raises(UnavailableError, match="Delete"):
        load_dataset("ccmusic")


def test_a_revision_of_another_shape_is_not_kept(tmp_path, serve, cache):
    files = hub_files(tmp_path / "repo", "arrow", "instrument", PAPER, COUNTS | {"Western": 23})
    run = load_from(serve(hub(files)), tmp_path / "home")
    assert "UnavailableError" in run.stderr
    assert "23 instruments" in run.stderr.splitlines()[-2]
    assert not list((cache / "data").iterdir())


def test_a_refusing_hub(tmp_path, serve, cache):
    run = load_from(serve(lambda url, body: (403, {}, b"")), tmp_path)
    assert "UnavailableError: Cannot get" in run.stderr
    assert "403" in run.stderr.splitlines()[-2]
    assert not list(cache.iterdir())
