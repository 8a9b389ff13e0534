import hashlib
import threading

import pytest

from reproduce.datasets import downloads
from reproduce.errors import UnavailableError

CONTENT = b"some audio"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
PATH = "owner/repo/commit/a #1 (b).wav"


@pytest.fixture
def upstream(serve, monkeypatch):
    def start(reply):
        requests = []

        def answer(path, body):
            requests.append(path)
            return reply() if callable(reply) else reply

        monkeypatch.setattr(downloads, "BASE_URL", serve(answer) + "/")
        return requests

    return start


def test_downloads_once_and_again_only_if_damaged(upstream, cache):
    requests = upstream((200, {}, CONTENT))
    path = downloads.fetch(PATH, SHA256)
    assert path == downloads.fetch(PATH, SHA256) == cache / "data" / PATH
    assert requests == ["/owner/repo/commit/a%20%231%20%28b%29.wav"]
    path.write_bytes(b"damaged")
    assert downloads.fetch(PATH, SHA256).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, {}, b""), "HTTP 404"),
        ((200, {}, b"a login page"), "SHA-256"),
        ((200, {"Content-Length": len(CONTENT)}, CONTENT[:4]), "Cannot download|SHA-256"),
    ],
)
def test_a_failed_download_leaves_nothing(upstream, cache, reply, cause):
    upstream(reply)
    with pytest.raises(UnavailableError, match=cause):
        downloads.fetch(PATH, SHA256)
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_a_stalled_server_times_out(upstream, monkeypatch):
    release = threading.Event()
    upstream(lambda: (release.wait(5), (200, {}, b""))[1])
    monkeypatch.setattr(downloads, "TIMEOUT_S", 0.05)
    with pytest.raises(UnavailableError, match="Timeout"):
        downloads.fetch(PATH, SHA256)
    release.set()


def test_many_files_stop_at_the_first_failure(upstream):
    requests = upstream((503, {}, b""))
    with pytest.raises(UnavailableError, match="HTTP 503"):
        downloads.fetch_all({f"a/{n}": SHA256 for n in range(373)})
    assert len(requests) <= downloads.THREADS


def test_a_mirror_is_verified_and_replaces_the_network(upstream, tmp_path, monkeypatch):
    requests = upstream((200, {}, CONTENT))
    monkeypatch.setenv("REPRODUCE_MIRROR", str(tmp_path))
    (tmp_path / "b.wav").mkdir()
    with pytest.raises(UnavailableError, match="mirror has no"):
        downloads.fetch("b.wav", SHA256)
    (tmp_path / "a.wav").write_bytes(b"other")
    with pytest.raises(UnavailableError, match="SHA-256"):
        downloads.fetch("a.wav", SHA256)
    (tmp_path / "a.wav").write_bytes(CONTENT)
    downloads.fetch("a.wav", SHA256)
    (tmp_path / "a.wav").unlink()
    assert downloads.fetch("a.wav", SHA256).read_bytes() == CONTENT
    assert not requests


def test_a_file_that_the_mirror_lacks_is_downloaded(upstream, tmp_path, monkeypatch):
    requests = upstream((200, {}, CONTENT))
    monkeypatch.setenv("REPRODUCE_MIRROR", str(tmp_path))
    assert downloads.fetch("a.wav", SHA256).read_bytes() == CONTENT
    assert requests == ["/a.wav"]
