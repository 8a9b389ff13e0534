"""Download and verify what pins.py lists: `bake.py all|none PINS`.

It imports nothing of the project, so that its layer outlives changes to the code.
"""

import hashlib
import json
import os
import sys
from pathlib import Path

import pooch
from huggingface_hub import hf_hub_download

TIMEOUT_S = 60
SHA1_DIGITS = 40


def bake_hub_file(repo: str, revision: str | None, name: str, sha256: str | None) -> None:
    blob = Path(hf_hub_download(repo, name, revision=revision)).resolve()
    # A file pinned by commit alone must have that commit's hash, which names it in the cache:
    # Git's for a small file, and SHA-256 for a large one.
    expected = sha256 or blob.name
    if len(expected) == SHA1_DIGITS:
        content = blob.read_bytes()
        found = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    else:
        found = pooch.file_hash(blob)
    if found != expected:
        sys.exit(f"{name} of {repo} has the hash {found}, not the pinned {expected}.")


def bake_recording(url: str, path: str, sha256: str) -> None:
    target = Path(os.environ["REPRODUCE_MIRROR"]) / path
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_S)
    pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)


if __name__ == "__main__":
    weights, pins_file = sys.argv[1:]
    if weights not in ("all", "none"):
        sys.exit(f"WEIGHTS is '{weights}'. Choose all or none.")
    if weights == "all":
        pins = json.loads(Path(pins_file).read_bytes())
        for pin in pins["recordings"]:
            bake_recording(**pin)
        for pin in pins["hub"]:
            bake_hub_file(**pin)
