"""The weights step, against a loopback server, with stand-in hashes in a copy of the pins."""

import hashlib
import shutil

import pytest

from reproduce.models.catalog import CATALOG
from tests.container.engine import CHECKOUT, OFFLINE, STRANGER, build_image, engine, run

CONTENT = b"a stand-in"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
GIT_HASH = hashlib.sha1(b"blob %d\0" % len(CONTENT) + CONTENT).hexdigest()
TAG = "reproduce:baked-test"


class Build:
    def __init__(self, folder, serve):
        self.folder, self.requests, self.altered = folder, [], None
        self.faults = {}  # the replies that a file gets first
        self.url = serve(self.answer)
        for name in ("dsp", "reproduce", "docker", "requirements"):
            shutil.copytree(CHECKOUT / name, folder / name)
        for path in filter(lambda path: path.is_file(), CHECKOUT.iterdir()):
            shutil.copy(path, folder)
        self.append("io/downloads.py", f"BASE_URL = '{self.url}/'")
        self.append(
            "datasets/sources.py",
            f"RECORDINGS = {{k: (path, '{SHA256}') for k, (path, _) in RECORDINGS.items()}}",
        )
        self.append(
            "models/catalog.py",
            "from dataclasses import replace\n"
            f"CATALOG = {{k: replace(v, sha256='{SHA256}') for k, v in CATALOG.items()}}",
        )

    def append(self, module, code):
        with (self.folder / "reproduce" / module).open("a") as file:
            file.write(f"\n{code}\n")

    def answer(self, path, body):
        self.requests.append(path)
        if faults := self.faults.get(path.rpartition("/")[2]):
            return faults.pop(0)
        revision = path.partition("/resolve/")[2].partition("/")[0].replace("main", "0" * 40)
        etag = GIT_HASH if path.endswith((".json", ".txt")) else SHA256
        content = CONTENT.upper() if path.endswith(f"/{self.altered}") else CONTENT
        return 200, {"X-Repo-Commit": revision, "ETag": f'"{etag}"'}, content

    def __call__(self, status=0, **arguments):
        return build_image(self.folder, TAG, status, HF_ENDPOINT=self.url, **arguments)


@pytest.fixture
def build(tmp_path, serve):
    return Build(tmp_path, serve)


@pytest.mark.parametrize("name", ["open_flam_oct17.pth", "config.json", "gc.wav"])
def test_a_wrong_hash_fails_the_build(build, name):
    build.altered = name
    lines = build(status=None).splitlines()
    assert [line for line in lines if name in line and "hash" in line]


def test_a_wrong_model_name_fails_the_build(build):
    output = build(status=None, WEIGHTS="ms-clap,flam")
    assert "WEIGHTS is 'ms-clap,flam'. Choose all, none, or some of" in output
    assert not build.requests


def test_a_list_of_models_is_baked_despite_passing_faults(build):
    build.altered = "open_flam_oct17.pth"
    limited, cut = (429, {"Retry-After": 1}, b""), (200, {"Content-Length": 99}, b"cut")
    build.faults = {"gc.wav": [limited, (502, {}, b""), cut], "CLAP_weights_2023.pth": [limited]}
    build(WEIGHTS="ms-clap, laion-clap")
    assert not any(build.faults.values())
    lines = run(OFFLINE, TAG, "models").splitlines()
    cached = [line.split()[0] for line in lines if "cached" in line and "not cached" not in line]
    assert cached == ["laion-clap", "ms-clap"]
    assert "Built with WEIGHTS=ms-clap, laion-clap." in engine("image", "inspect", TAG)
    engine("rmi", TAG)


def test_a_lasting_rate_limit_is_named(build):
    build.faults = {"gc.wav": [(429, {"Retry-After": 1}, b"")] * 5}
    assert "A rate limit refused" in build(status=None)


def test_a_busy_hub_gets_four_waits_of_a_minute_at_most(image, serve):
    requests = []
    url = serve(lambda path, body: requests.append(path) or (503, {"Retry-After": 3600}, b""))
    output = bake_hub_file(image, url, "--network=host")
    assert output.splitlines()[:-1] == ["waits 60"] * 4
    assert "A rate limit refused" in output
    assert len(requests) == 5


def test_baking_offline_fails_in_one_line_with_no_wait(image):
    url = "http://127.0.0.1:9"
    output = bake_hub_file(image, url, OFFLINE)
    assert output == f"Cannot download {url}/a/b/resolve/main/c: no connection.\n"


def bake_hub_file(image, endpoint, network):
    """What the image's bake.py prints as it fails. Its waits are printed and not taken."""
    script = (
        "import time, bake; time.sleep = lambda seconds: print('waits', seconds)\n"
        "bake.configure_http_backend(bake.retrying_session)\n"
        "bake.bake_hub_file('a/b', None, 'c', None)"
    )
    options = (network, f"--env=HF_ENDPOINT={endpoint}", "--workdir=/opt/locks")
    return run(*options, "--entrypoint=python", image, "-c", script, status=1)


def test_baked_files_serve_any_user_offline_and_outlive_a_code_change(build, tmp_path_factory):
    build()
    assert build.requests
    build.requests.clear()
    build.append("models/catalog.py", "# beside the pins, but not one of them")
    build.append("__init__.py", "changed = '9.9.9'")
    build()
    assert not build.requests
    assert "9.9.9" in run(
        OFFLINE, "--entrypoint=python", TAG, "-c", "import reproduce; print(reproduce.changed)"
    )

    empty = tmp_path_factory.mktemp("volume")
    empty.chmod(0o777)
    wanted = (*(f"--model={name}" for name in CATALOG), "--sources=recordings")
    assert run(OFFLINE, STRANGER, TAG, "fetch", *wanted).count("Ready") == len(wanted)
    # Its own process empties the folder, as this user may not be allowed to.
    script = f"reproduce fetch {' '.join(wanted)} && rm -r /cache/data"
    run(OFFLINE, STRANGER, f"-v={empty}:/cache", "--entrypoint=sh", TAG, "-c", script)

    # CCMusic's files pass through the same hub cache.
    script = "import huggingface_hub as hub; hub.hf_hub_download('a/b', 'c', repo_type='dataset')"
    online = ("--network=host", f"--env=HF_ENDPOINT={build.url}")
    run(*online, STRANGER, "--entrypoint=python", TAG, "-c", script)
    assert "/datasets/a/b/resolve/main/c" in build.requests
    engine("rmi", TAG)
