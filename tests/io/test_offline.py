"""Every download without a connection, and the hub's retries with one."""

import errno
import socket
from functools import partial
from unittest import mock

import pytest
from huggingface_hub import constants

from reproduce.datasets import load_dataset
from reproduce.errors import UnavailableError
from reproduce.io import downloads
from reproduce.models import weights
from reproduce.models.catalog import HubFiles
from reproduce.models.hub_files import Repository
from tests.standins.clap_hub import ClapHub, redirect_hub

COMMIT = "a" * 40
FILES = HubFiles("lab/clap", COMMIT, ("weights.pt",))
NO_GITHUB = "Cannot download it: no connection to GitHub."
NO_HUB = "Cannot download {}: no connection to the Hugging Face hub."
DOWNLOADS = {
    "file": (partial(downloads.fetch, "a/b/c/d.wav", "0" * 64), NO_GITHUB),
    "archive": (partial(load_dataset, "semantic-fm"), NO_GITHUB),
    "ccmusic": (partial(load_dataset, "ccmusic"), NO_HUB.format("CCMusic")),
    "weights": (partial(weights.download, FILES), NO_HUB.format("lab/clap")),
    "branch": (partial(Repository, "lab/clap", None), NO_HUB.format("lab/clap")),
    "commit": (partial(Repository, "lab/clap", COMMIT), NO_HUB.format("lab/clap")),
}
FAULTS = {
    "refused": None,  # by a real port
    "no-dns": socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution"),
    "no-network": OSError(errno.ENETUNREACH, "Network is unreachable"),
    "no-route": OSError(errno.EHOSTUNREACH, "No route to host"),
}


@pytest.fixture
def download_from(monkeypatch, tmp_path):
    """Send all downloads to a URL, with an empty hub cache."""

    def start(url):
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "BASE_URL", f"{url}/")
        redirect_hub(monkeypatch, url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    return start


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", DOWNLOADS)
def test_no_connection_is_one_plain_line_with_no_wait(
    download_from, waits, monkeypatch, name, fault
):
    download, message = DOWNLOADS[name]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        download_from(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        if FAULTS[fault]:
            monkeypatch.setattr(socket, "getaddrinfo", mock.Mock(side_effect=FAULTS[fault]))
        with pytest.raises(UnavailableError) as failure:
            download()
    assert (str(failure.value), waits) == (message, [])


def test_a_cached_repository_works_offline(download_from, serve, waits, monkeypatch, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "config.json").write_text("{}")
    hub = ClapHub()
    hub.add("lab/clap", folder, COMMIT)
    download_from(serve(hub.answer))
    path = Repository("lab/clap", None).path
    monkeypatch.setattr(socket, "getaddrinfo", mock.Mock(side_effect=FAULTS["no-dns"]))
    assert [Repository("lab/clap", revision).path for revision in (None, COMMIT)] == [path] * 2
    assert not waits


@pytest.mark.parametrize("fault", [(503, {}, b""), None], ids=["busy", "cut"])
def test_weights_arrive_from_a_hub_that_fails_at_first(download_from, serve, waits, fault):
    faults = [fault] * 4
    whole = (200, {"ETag": '"abc"', "X-Repo-Commit": COMMIT}, b"weights")
    download_from(serve(lambda path, body: faults.pop() if faults else whole))
    assert (weights.download(FILES) / "weights.pt").read_bytes() == b"weights"
    assert waits


@pytest.mark.parametrize("name", DOWNLOADS)
def test_another_fault_is_quoted_without_its_wrappers(download_from, serve, waits, name):
    download_from(serve(lambda path, body: None))
    with pytest.raises(UnavailableError, match=r"without (sending a )?response") as failure:
        DOWNLOADS[name][0]()
    assert "Connection aborted" not in str(failure.value)
