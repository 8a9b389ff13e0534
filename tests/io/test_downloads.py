import hashlib
import io
import tarfile
import threading

import pytest

from reproduce.errors import UnavailableError
from reproduce.io import downloads
from reproduce.run import fetching

CONTENT = b"some audio"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
PATH = "owner/repo/commit/a #1 (b).wav"
COMMIT = "owner/repo/commit"
ARCHIVE = "/owner/repo/archive/commit.tar.gz"
FILES = {f"audio/{n}.wav": b"tone %d" % n for n in range(40)}
HASHES = {f"{COMMIT}/{name}": hashlib.sha256(data).hexdigest() for name, data in FILES.items()}
WHOLE, CUT = (200, {}, CONTENT), (200, {"Content-Length": len(CONTENT)}, CONTENT[:4])

pytestmark = pytest.mark.usefixtures("waits")


@pytest.fixture
def upstream(serve, monkeypatch):
    """Serve these replies in turn, and the last from then on. Returns the requested paths."""

    def start(*replies):
        requests = []

        def answer(path, body):
            requests.append(path)
            reply = replies[min(len(requests), len(replies)) - 1]
            return reply(path) if callable(reply) else reply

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
        (CUT, "Cannot download .*IncompleteRead"),
    ],
)
def test_a_failed_download_leaves_nothing(upstream, cache, reply, cause):
    upstream(reply)
    with pytest.raises(UnavailableError, match=cause):
        downloads.fetch(PATH, SHA256)
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_a_stalled_server_times_out(upstream, monkeypatch):
    release = threading.Event()
    upstream(lambda _: (release.wait(5), (200, {}, b""))[1])
    monkeypatch.setattr(downloads, "TIMEOUT_S", 0.05)
    with pytest.raises(UnavailableError, match="timed out"):
        downloads.fetch(PATH, SHA256)
    release.set()


def test_many_files_stop_at_the_first_failure(upstream, waits):
    requests = upstream((503, {}, b""))
    with pytest.raises(UnavailableError, match="HTTP 503"):
        downloads.fetch_all({f"a/{n}": SHA256 for n in range(373)})
    assert (requests, waits) == (["/a/0"] * 5, [1, 2, 4])


@pytest.mark.parametrize(
    ("reply", "expected_waits"),
    [
        ((502, {}, b""), [1]),
        ((429, {}, b""), [1]),
        ((429, {"Retry-After": 15}, b""), [15, 15]),
        ((503, {"Retry-After": 7}, b""), [7, 7]),
        (CUT, []),
        ((200, {"Transfer-Encoding": "chunked"}, b"a\r\nsome"), []),
        (None, [1]),
    ],
)
def test_a_passing_fault_is_survived(upstream, waits, reply, expected_waits):
    requests = upstream(reply, reply, WHOLE)
    assert downloads.fetch(PATH, SHA256).read_bytes() == CONTENT
    assert (len(requests), waits) == (3, expected_waits)


def test_a_rate_limit_is_quoted_after_a_minute_at_most(upstream, waits):
    requests = upstream((429, {"Retry-After": 3600}, b""))
    with pytest.raises(UnavailableError, match=r"HTTP 429 Too Many Requests.*\n.*try again later"):
        downloads.fetch(PATH, SHA256)
    assert (len(requests), sum(waits)) == (5, 60)


def test_an_unreadable_retry_after_is_quoted(upstream):
    upstream((429, {"Retry-After": "soon"}, b""))
    with pytest.raises(UnavailableError, match="Retry-After header: soon"):
        downloads.fetch(PATH, SHA256)


@pytest.mark.parametrize("status", [403, 404])
def test_a_plain_refusal_is_not_retried(upstream, status):
    requests = upstream((status, {}, b"Forbidden"))
    with pytest.raises(UnavailableError, match=f"^Cannot download .*HTTP {status}"):
        downloads.fetch(PATH, SHA256)
    assert len(requests) == 1


def archive(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as members:
        for name, data in files.items():
            member = tarfile.TarInfo(f"repo-commit/{name}")
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            members.addfile(member, io.BytesIO(data))
    return 200, {}, content.getvalue()


def single_file(path):
    return 200, {}, FILES[path.removeprefix(f"/{COMMIT}/")]


def check_fetched(cache):
    local = downloads.fetch_all(HASHES, COMMIT)
    assert {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()} == {
        local[f"{COMMIT}/{name}"]: data for name, data in FILES.items()
    }


def test_one_archive_gives_the_pinned_files_and_no_others(upstream, cache):
    requests = upstream(archive(FILES | {"README.md": b"unused", "../../outside": b"unused"}))
    check_fetched(cache)
    assert requests == [ARCHIVE]


def test_what_the_archive_lacks_or_alters_is_asked_for_alone(upstream, cache):
    files = FILES | {"audio/1.wav": b"version https://git-lfs", "audio/2.wav": "3.wav"}
    del files["audio/0.wav"]
    requests = upstream(archive(files), single_file)
    check_fetched(cache)
    assert requests == [ARCHIVE, *(f"/{COMMIT}/audio/{n}.wav" for n in range(3))]


@pytest.mark.parametrize(
    "reply",
    [(404, {}, b""), (200, {}, b"a login page"), (200, {}, archive(FILES)[2][:20])],
    ids=["absent", "no-archive", "truncated"],
)
def test_single_files_replace_a_failed_archive(upstream, cache, reply):
    requests = upstream(reply, single_file)
    check_fetched(cache)
    assert len(requests) == 1 + len(FILES)


def test_a_rate_limit_on_the_archive_does_not_cost_a_request_for_each_file(upstream):
    requests = upstream((429, {"Retry-After": 1800}, b""))
    with pytest.raises(UnavailableError, match="HTTP 429"):
        downloads.fetch_all(HASHES, COMMIT)
    assert set(requests) == {ARCHIVE, f"/{COMMIT}/audio/0.wav"}


@pytest.mark.parametrize("mirrored", [False, True], ids=["cache", "mirror"])
def test_a_few_missing_files_need_no_archive(upstream, cache, tmp_path, monkeypatch, mirrored):
    monkeypatch.setenv("REPRODUCE_MIRROR", str(tmp_path))
    folder = (tmp_path if mirrored else cache / "data") / COMMIT
    (folder / "audio").mkdir(parents=True)
    for name in list(FILES)[1:]:
        (folder / name).write_bytes(FILES[name])
    requests = upstream(single_file)
    check_fetched(cache)
    assert requests == [f"/{COMMIT}/audio/0.wav"]


def test_the_archive_address_is_the_one_that_github_documents(monkeypatch):
    asked = []
    monkeypatch.setattr(
        downloads, "_download", lambda _, url: asked.append(url) or archive(FILES)[2]
    )
    downloads.fetch_all(HASHES, COMMIT)
    assert asked == [f"https://github.com{ARCHIVE}"]


@pytest.mark.parametrize("full", [False, True])
def test_fetch_starts_with_what_the_default_run_needs(monkeypatch, full):
    monkeypatch.setattr(fetching, "has_models_extra", lambda: full)
    needed = ["laion-clap", "ms-clap", "muq-mulan", "openflam", "ccmusic"] if full else []
    optional = ["semantic-fm", "the SocialFX vocabulary", "the suite's training recordings"]
    optional.append("its validation recordings")
    assert list(fetching.fetch_steps([], [], None)) == ["recordings", *needed, *optional]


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
