"""Downloading CCMusic, from a loopback server that stands for the hub."""

import hashlib
import json
import os
import re
import subprocess
import sys
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from reproduce.datasets import load_dataset
from reproduce.errors import UnavailableError
from reproduce.io.files import PACKAGE
from reproduce.models.weights import INSTALL
from tests.datasets.ccmusic_copy import (
    COUNTS,
    MIXED,
    PAPER,
    RENAMED,
    check,
    rating_columns,
    ratings_by_sound,
    wav,
)

REVISION = "ab" * 20
REPOSITORY = "ccmusic-database/instrument_timbre"


def test_without_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(UnavailableError, match=re.escape(INSTALL)):
        load_dataset("ccmusic")


def hub_files(folder, storage, label, words, counts, change=None):
    import datasets
    from pyarrow import parquet

    card = "---\nconfigs:\n- config_name: default\n  data_files:\n"
    for split, count in counts.items():
        columns = {
            "audio": [{"bytes": wav(split, row), "path": "a.wav"} for row in range(count)],
            "mel": [{"bytes": b"never decoded", "path": "a.jpg"}] * count,
            label: [36 - row for row in range(count)],
        }
        # `datasets` has one set of features for all splits, so they share a list of labels.
        names = [f"笛{row}" for row in range(37)][::-1]
        columns |= rating_columns(count, words)
        if change:
            change(split, columns)
        dataset = datasets.Dataset.from_dict(columns)
        dataset = dataset.cast_column("audio", datasets.Audio(sampling_rate=44100))
        dataset = dataset.cast_column("mel", datasets.Image())
        dataset = dataset.cast_column(label, datasets.ClassLabel(names=names))
        if storage == "arrow":
            dataset.save_to_disk(str(folder / split))
        else:
            (folder / split).mkdir(parents=True)
            # Not `to_parquet`, which would fill in the bytes of a row that has only a path.
            parquet.write_table(dataset.data.table, folder / split / "data.parquet")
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
        "from reproduce.datasets import load_dataset; load_dataset('ccmusic')"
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


def test_from_the_hub_once(tmp_path, serve, cache, monkeypatch):
    files = hub_files(tmp_path / "repo", "arrow", "instrument", MIXED, COUNTS)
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


def test_irregular_rows_on_the_hub(tmp_path, serve, monkeypatch):
    private = tmp_path / "private.wav"
    private.write_bytes(wav("Western", 4))
    paths = {1: "clips/1.wav", 2: f"hf://datasets/{REPOSITORY}@{REVISION}/clips/2.wav"}
    paths |= {3: "absent.wav", 4: str(private)}

    def change(split, columns):
        if split == "Western":
            for row, path in paths.items():
                columns["audio"][row] = {"bytes": None, "path": path}
            columns["instrument_name"][5] = -1
            columns["mellow"][6], columns["mellow"][7] = None, 9.2

    counts = COUNTS | {"Western": 25}
    files = hub_files(tmp_path / "repo", "parquet", "instrument_name", RENAMED, counts, change)
    files |= {f"clips/{row}.wav": wav("Western", row) for row in (1, 2)}
    sizes = "".join(f"  - {{name: {s}, num_examples: {n}}}\n" for s, n in COUNTS.items())
    card = f"dataset_info:\n  splits:\n{sizes}configs:"
    files["README.md"] = files["README.md"].replace(b"configs:", card.encode())
    run = load_from(serve(hub(files)), tmp_path / "home")
    assert run.returncode == 0, run.stderr

    rated = load_dataset("ccmusic")
    assert len(rated.files) == 60
    for row in (1, 2):
        assert rated.files[f"western/笛{row}"].path.read_bytes() == wav("Western", row)
    assert ratings_by_sound(rated)["western/笛7", "soft"] == 9.2
    named = [note.split()[0] for note in rated.provenance["irregular"].split("; ")]
    assert named == ["Western", "western/笛3", "western/笛4", "western/#6", "western/笛6"]


@pytest.mark.parametrize(
    ("words", "damaged", "cause"),
    [
        (
            PAPER.replace("dim", "dull"),
            False,
            "cannot read (Chinese.csv has no column for dim",
        ),
        (PAPER, True, "Parquet magic bytes not found"),
    ],
    ids=["other-words", "no-parquet"],
)
def test_another_shape_is_not_kept_or_blamed_on_the_network(
    tmp_path, serve, cache, words, damaged, cause
):
    files = hub_files(tmp_path / "repo", "parquet", "instrument", words, COUNTS)
    if damaged:
        files["Western/data.parquet"] = b"something else"
    message = last_error(load_from(serve(hub(files)), tmp_path / "home"))
    assert cause in message
    assert "network" not in message
    assert not list((cache / "data").iterdir())


def last_error(run):
    return run.stderr.rpartition("UnavailableError: ")[2]


def test_the_hubs_refusal_is_quoted(tmp_path, serve, cache):
    answer = hub(hub_files(tmp_path / "repo", "parquet", "instrument", PAPER, COUNTS))
    url = serve(lambda url, body: (403, {}, b"") if url.endswith(".parquet") else answer(url, body))
    assert re.match("Cannot download CCMusic .*403", last_error(load_from(url, tmp_path / "home")))
    assert not list(cache.glob("*/*"))
