"""Files from public repositories, pinned by commit and SHA-256, and kept in the cache."""

import os
import shutil
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from reproduce.errors import UnavailableError, first_line
from reproduce.files import atomic_path, cache_folder, file_sha256

BASE_URL = "https://raw.githubusercontent.com/"
TIMEOUT_S = 15.0
THREADS = 4


def fetch(path_in_mirror: str, sha256: str) -> Path:
    """A verified local copy of `<owner>/<repo>/<commit>/<path>`."""
    target = cache_folder() / "data" / path_in_mirror
    mirror = os.environ.get("REPRODUCE_MIRROR")
    mirrored = Path(mirror).expanduser() / path_in_mirror if mirror else None
    try:
        if target.is_file() and file_sha256(target) == sha256:
            return target
        with atomic_path(target) as scratch:
            if mirrored and os.path.lexists(mirrored):
                origin = _copy(mirrored, scratch)
                remedy = "Replace that file, or unset REPRODUCE_MIRROR to download it."
            else:
                origin = _download(BASE_URL + quote(path_in_mirror), scratch)
                remedy = "The download was cut or altered: try again, or set REPRODUCE_MIRROR."
            if file_sha256(scratch) != sha256:
                raise UnavailableError(f"{origin} does not have the pinned SHA-256.\n{remedy}")
    except OSError as error:
        raise UnavailableError(
            f"Cannot store {target.name} in the cache ({first_line(error)}).\n"
            "Free some space, or set REPRODUCE_CACHE to a folder that you can write to."
        ) from error
    return target


def fetch_all(hashes: Mapping[str, str]) -> dict[str, Path]:
    """`fetch` for many files, a few at a time. None is started after the first failure."""
    failed = threading.Event()

    def attempt(path: str) -> Path | None:
        if failed.is_set():
            return None
        try:
            return fetch(path, hashes[path])
        except UnavailableError:
            failed.set()
            raise

    with ThreadPoolExecutor(THREADS) as pool:
        results = list(pool.map(attempt, hashes))
    return {path: local for path, local in zip(hashes, results, strict=True) if local}


def _copy(source: Path, scratch: Path) -> str:
    if not source.is_file() or not os.access(source, os.R_OK):
        raise UnavailableError(
            f"The mirror has no readable file {source}.\n"
            "Repair it, or unset REPRODUCE_MIRROR to download it."
        )
    shutil.copyfile(source, scratch)
    return str(source)


def _download(url: str, scratch: Path) -> str:
    import pooch
    import requests

    try:
        pooch.HTTPDownloader(timeout=TIMEOUT_S, chunk_size=1 << 16)(url, scratch, None)
    except requests.RequestException as error:
        cause = type(error).__name__
        if error.response is not None:
            cause = f"HTTP {error.response.status_code}"
        raise UnavailableError(
            f"Cannot download {url} ({cause}).\n"
            "Check the network and try again, or set REPRODUCE_MIRROR to a folder that holds it."
        ) from error
    return url
