"""Download files from GitHub into the cache, pinned by commit and SHA-256."""

import hashlib
import io
import logging
import os
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from reproduce.errors import UnavailableError, first_line, is_offline, root_cause
from reproduce.io.files import CACHE_REMEDY, atomic_path, cache_folder, file_sha256, typed_path

BASE_URL = "https://raw.githubusercontent.com/"
TIMEOUT_S = 15.0
RETRY = Retry(
    total=4,
    connect=1,  # the first retry has no pause, so being offline shows at once
    other=1,
    read=2,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=15,  # in seconds, so the four waits take a minute at most
    raise_on_status=False,
)
BODY_RETRIES = 2  # RETRY covers a response's headers, but not a body that is cut or stalls
# Half of the 60 requests an hour that GitHub documents for anonymous use of its API.
MAX_SINGLE_REQUESTS = 30

_log = logging.getLogger(__name__)


def fetch_all(hashes: Mapping[str, str], archive: str | None = None) -> dict[str, Path]:
    """Return {file: its verified copy in the cache}, filled from REPRODUCE_MIRROR or else GitHub.

    `hashes` is {`<owner>/<repo>/<commit>/<path>`: SHA-256}. If many must be downloaded and
    `archive` names their `<owner>/<repo>/<commit>`, one request gets that whole commit. The first
    failure raises UnavailableError; the files that came before it stay cached.
    """
    try:
        missing = {path: sha256 for path, sha256 in hashes.items() if not _have_copy(path, sha256)}
        with requests.Session() as session:
            for scheme in ("https://", "http://"):
                session.mount(scheme, HTTPAdapter(max_retries=RETRY))
            if archive and len(missing) > MAX_SINGLE_REQUESTS:
                _download_archive(session, archive, missing)
            for path, sha256 in missing.items():
                if not _have_copy(path, sha256):
                    _download_file(session, path, sha256)
    except OSError as error:
        raise UnavailableError(
            f"Cannot store a download in the cache ({error.strerror or first_line(error)}).\n"
            + CACHE_REMEDY
        ) from error
    return {path: _cached(path) for path in hashes}


def fetch(path: str, sha256: str) -> Path:
    """Return the verified copy in the cache of one `<owner>/<repo>/<commit>/<path>`."""
    return fetch_all({path: sha256})[path]


def _cached(path: str) -> Path:
    return cache_folder() / "data" / path


def _have_copy(path: str, sha256: str) -> bool:
    """Return whether the cache holds the file, after copying it from the mirror if need be."""
    if _cached(path).is_file() and file_sha256(_cached(path)) == sha256:
        return True
    mirror = os.environ.get("REPRODUCE_MIRROR")
    if not (mirror and os.path.lexists(source := typed_path(mirror) / path)):
        return False
    remedy = "Replace that file, or unset REPRODUCE_MIRROR to download it."
    if not source.is_file() or not os.access(source, os.R_OK):
        raise UnavailableError(f"The mirror has no readable file {source}.\n{remedy}")
    if not _store(source.read_bytes(), path, sha256):
        raise UnavailableError(f"{source} does not have the pinned SHA-256.\n{remedy}")
    return True


def _store(content: bytes, path: str, sha256: str) -> bool:
    """Cache `content` as `path` if its hash is `sha256`. Return whether it was cached."""
    if hashlib.sha256(content).hexdigest() != sha256:
        return False
    with atomic_path(_cached(path)) as scratch:
        scratch.write_bytes(content)
    return True


def _download_file(session: requests.Session, path: str, sha256: str) -> None:
    url = BASE_URL + quote(path)
    if not _store(_download(session, url), path, sha256):
        raise UnavailableError(
            f"{url} does not have the pinned SHA-256.\n"
            "The download was cut or altered: try again, or set REPRODUCE_MIRROR."
        )


def _download_archive(session: requests.Session, commit: str, wanted: Mapping[str, str]) -> None:
    """Cache the files of `wanted` that the commit's archive holds with the right hash.

    An archive's bytes change with GitHub's compression, so only its members are verified.
    """
    repository, _, revision = commit.rpartition("/")
    site = BASE_URL.replace("raw.githubusercontent.com", "github.com")
    _log.warning("Asking for %s as one archive, or else as %d files.", repository, len(wanted))
    with suppress(UnavailableError, tarfile.TarError):  # the caller then asks for each file
        content = _download(session, f"{site}{repository}/archive/{revision}.tar.gz")
        with tarfile.open(fileobj=io.BytesIO(content), mode="r|gz") as members:
            for member in members:
                path = f"{commit}/{member.name.partition('/')[2]}"
                if path in wanted and member.isfile() and (file := members.extractfile(member)):
                    _store(file.read(), path, wanted[path])


def _download(session: requests.Session, url: str) -> bytes:
    def request() -> requests.Response:
        response = session.get(url, stream=True, timeout=(TIMEOUT_S / 2, TIMEOUT_S))
        if not response.ok:
            response.close()
            raise requests.HTTPError(f"HTTP {response.status_code} {response.reason}")
        return response

    try:
        for _ in range(BODY_RETRIES):
            with request() as response, suppress(requests.RequestException):
                return response.content
        return request().content
    except requests.RequestException as error:
        if is_offline(error):
            raise UnavailableError("Cannot download it: no connection to GitHub.") from error
        raise UnavailableError(
            f"Cannot download {url} ({root_cause(error)}).\n"
            "Check the network, try again later, or set REPRODUCE_MIRROR to a folder that holds it."
        ) from error
