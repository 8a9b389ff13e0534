"""Download and verify what pins.py lists: `bake.py PINS`.

It imports nothing of the project, so that its layer outlives changes to the code.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests
from huggingface_hub import configure_http_backend, hf_hub_download
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import NewConnectionError

TIMEOUT_S = 60
MAX_WAIT_S = 60
BODY_ATTEMPTS = 3
SHA1_DIGITS = 40


class GitHubRetry(Retry):
    RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})  # GitHub also limits with 403


class OnlineAdapter(HTTPAdapter):
    """Exits if no connection can be made, as the hub's client would go on trying for 23 s."""

    def send(self, request: Any, *args: Any, **options: Any) -> requests.Response:
        try:
            return super().send(request, *args, **options)
        except requests.ConnectionError as error:
            if isinstance(getattr(error.args[0], "reason", None), NewConnectionError):
                sys.exit(f"Cannot download {request.url}: no connection.")
            raise


def retrying_session() -> requests.Session:
    """Return a session that tries again after a server's error, and honours Retry-After."""
    retry = GitHubRetry(
        total=4,
        connect=1,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        backoff_factor=1,
        retry_after_max=MAX_WAIT_S,
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("https://", "http://"):
        session.mount(scheme, OnlineAdapter(max_retries=retry))
    session.hooks["response"].append(_exit_on_rate_limit)
    return session


def _exit_on_rate_limit(response: requests.Response, **_: object) -> None:
    """Exit once our retries are spent, or the hub's client would repeat their waits five times."""
    status, headers = response.status_code, response.headers
    limited = "Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0"
    if status == 429 or (limited and not response.ok):
        sys.exit(f"A rate limit refused {response.url} (HTTP {status}). Build again later.")


def bake_hub_file(repo: str, revision: str | None, name: str, sha256: str | None) -> None:
    """Put one file in the hub cache, and exit if its hash is wrong."""
    blob = Path(hf_hub_download(repo, name, revision=revision)).resolve()
    # A file pinned by commit alone must have that commit's hash, which names it in the cache:
    # Git's for a small file, and SHA-256 for a large one.
    expected = sha256 or blob.name
    if len(expected) == SHA1_DIGITS:
        content = blob.read_bytes()
        found = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    else:
        with blob.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != expected:
        sys.exit(
            f"{name} of {repo} has the hash {found}, not the pinned {expected}.\n"
            "To build without its model, list the others in WEIGHTS."
        )


def bake_recording(url: str, path: str, sha256: str) -> None:
    """Put one file at `path` in REPRODUCE_MIRROR, and exit if its hash is wrong."""
    response = retrying_session().get(url, timeout=TIMEOUT_S)
    response.raise_for_status()
    if (found := hashlib.sha256(response.content).hexdigest()) != sha256:
        sys.exit(f"{path} has the hash {found}, not the pinned {sha256}.")
    target = Path(os.environ["REPRODUCE_MIRROR"]) / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(response.content)


def _despite_cuts(bake: Callable[..., None], pin: dict[str, str]) -> None:
    """Retry covers a request up to its headers, and not a body that is cut or stalls."""
    for _ in range(BODY_ATTEMPTS - 1):
        with suppress(requests.exceptions.ChunkedEncodingError, requests.ConnectionError):
            return bake(**pin)
    return bake(**pin)


if __name__ == "__main__":
    configure_http_backend(retrying_session)
    pins = json.loads(Path(sys.argv[1]).read_bytes())
    for pin in pins["recordings"]:
        _despite_cuts(bake_recording, pin)
    for pin in pins["hub"]:
        _despite_cuts(bake_hub_file, pin)
