"""The files of an `hf:` model or a text model: where they come from, and which may be loaded.

This needs neither torch nor transformers.
"""

import json
import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reproduce.errors import InputError, UnavailableError, first_line
from reproduce.io.files import digest, file_sha256
from reproduce.models.weights import connection_error, hub_error

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# The names that weights can have. The first that exists is taken, so safetensors come first.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
INSTALL_HF = 'In the checkout, run: pip install ".[hf]"'
TRUST = "REPRODUCE_TRUST_PICKLES"
SETTINGS, SAFETENSORS, PICKLES = ("*.json", "*.txt"), "*.safetensors", "pytorch_model*.bin"
REPO_SPEC = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\S+))?", re.ASCII)  # REPO[@REVISION]

FindFiles = Callable[[Path], list[Path]]


class Folder:
    """A model in a folder of the user's. Pickles in it are trusted, as the user chose it.

    `origin` holds the hash of its files, and `has_model` is False if it has only an adapter.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.origin = {"sha256": self._sha256()}
        self.has_model = bool(weight_files(path))

    def files(self, find: FindFiles) -> list[Path]:
        """Return `find(path)`, if the folder is unchanged."""
        self.require_unchanged()
        return find(self.path)

    def require_unchanged(self) -> None:
        """Raise InputError if the folder has changed since it was hashed."""
        if self._sha256() != self.origin["sha256"]:
            raise InputError(f"{self.path.name} changed during the run. Run again on a copy of it.")

    def _sha256(self) -> str:
        """Hash only the files that loading reads, not a trainer's gigabytes of optimiser state."""
        paths = {*weight_files(self.path), *adapter_files(self.path)}
        paths.update(*(self.path.glob(kind) for kind in (*SETTINGS, SAFETENSORS, PICKLES)))
        return digest({path.name: file_sha256(path) for path in paths if path.is_file()})


class Repository:
    """A model at one commit on the hub. Settings are downloaded at once, weights when needed.

    `path` is its folder in the hub's cache, and `origin` holds its name and commit.
    `named_by_user` is False for a base model that an adapter names, which is trusted less.
    """

    def __init__(self, repo: str, revision: str | None, named_by_user: bool = True) -> None:
        require("huggingface_hub")
        self._repo = repo
        # The client asks where a branch now points, and uses its cache when offline.
        self.path = self._download(revision, *SETTINGS)
        self.origin = {"repo": repo, "revision": self.path.name}
        self.has_model = (self.path / CONFIG).is_file()
        # LAION's pickles are trusted, but not those in a pull request, which anyone may open.
        # An adapter could name such a commit by its hash, so for an adapter only main counts.
        revision = revision or "main"
        is_by_owner = not revision.startswith("refs/pr/") if named_by_user else revision == "main"
        opted_in = repo in os.environ.get(TRUST, "").replace(",", " ").split()
        self._may_unpickle = opted_in or (repo.startswith("laion/") and is_by_owner)

    def files(self, find: FindFiles) -> list[Path]:
        """Download and return what `find` picks. Refuse an untrusted pickle, even a cached one."""
        self._download(self.path.name, SAFETENSORS)
        try:
            found = find(self.path)
        except InputError as error:  # not the user's fault, so the rest of the run goes on
            raise UnavailableError(str(error)) from error
        if found and all(path.suffix == ".safetensors" for path in found):
            return found
        if not self._may_unpickle:
            raise UnavailableError(
                f"{self._repo} has no whole safetensors weights on the hub (or, offline, in its "
                "cache), and a pickle can run code when it is read.\n"
                f"If you trust its authors, set {TRUST}={self._repo}."
            )
        self._download(self.path.name, PICKLES, "adapter_model.bin", *(path.name for path in found))
        return find(self.path)

    def _download(self, revision: str | None, *patterns: str) -> Path:
        from huggingface_hub import snapshot_download

        offline = connection_error()
        options = {"allow_patterns": [*patterns], "local_files_only": bool(offline)}
        try:
            return Path(snapshot_download(self._repo, revision=revision, **options))
        except Exception as error:  # the hub's errors share no base class
            raise hub_error(self._repo, offline or error, "Check its name and access.") from error


def read_settings(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or an empty one if there is no such file."""
    if not path.is_file():
        return {}
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path.name} is damaged ({first_line(error)}). Save or download it again."
        ) from error


def weight_files(folder: Path) -> list[Path]:
    """Return the files of the model's weights, or []. Shards that an index lists may not exist."""
    named = read_settings(folder / CONFIG).get("transformers_weights")
    candidates = [_inside(folder, name) for name in ([named] if named else WEIGHTS)]
    first = next((path for path in candidates if path.is_file()), None)
    if first is None or first.suffix != ".json":
        return [first] if first else []
    shards = read_settings(first).get("weight_map")
    if not isinstance(shards, dict):
        raise InputError(f"{first.name} lists no weights. Save or download it again.")
    return sorted({_inside(folder, name) for name in shards.values()})


def adapter_files(folder: Path) -> list[Path]:
    """Return a list of the file that holds an adapter's weights, or [] if there is none."""
    return [folder / name for name in ADAPTER_WEIGHTS if (folder / name).is_file()][:1]


def has_adapter(folder: Path) -> bool:
    """Return whether `folder` holds an adapter's settings or its weights, or both."""
    return (folder / ADAPTER_CONFIG).is_file() or bool(adapter_files(folder))


def has_tokenizer(folder: Path) -> bool:
    """Return whether `folder` holds a vocabulary."""
    return any((folder / name).is_file() for name in ("tokenizer.json", "vocab.json"))


def _inside(folder: Path, name: object) -> Path:
    """Return the path of the file `name`, which settings gave and so must be a bare name."""
    if not isinstance(name, str) or Path(name).name != name:
        raise InputError("Its settings name weights outside its own folder. Save it again.")
    return folder / name


def require(*modules: str) -> None:
    """Raise UnavailableError, with the remedy, unless all of `modules` are installed."""
    for module in modules:
        if not find_spec(module):
            raise UnavailableError(f"It needs {module}, which is not installed. {INSTALL_HF}")
