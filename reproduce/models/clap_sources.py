"""Where the files of an `hf:` model or a text model come from, and which pickles are trusted."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from reproduce.errors import InputError, UnavailableError, first_line
from reproduce.io.files import digest, file_sha256
from reproduce.models.clap_layout import CONFIG, adapter_files, weight_files
from reproduce.models.weights import INSTALL_HF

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
        """Return `find(path)`, or raise InputError if the folder changed after it was hashed."""
        if self._sha256() != self.origin["sha256"]:
            raise InputError(f"{self.path.name} changed during the run. Run again on a copy of it.")
        return find(self.path)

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
        # The client asks where a branch now points, and falls back on its cache when offline.
        self.path = self._download(revision, *SETTINGS)
        self.origin = {"repo": repo, "revision": self.path.name}
        self.has_model = (self.path / CONFIG).is_file()
        # LAION's pickles are trusted, but not those in a pull request, which anyone may open.
        # An adapter could name such a commit by its hash, so for an adapter only main counts.
        revision = revision or "main"
        own_commit = not revision.startswith("refs/pr/") if named_by_user else revision == "main"
        opted_in = repo in os.environ.get(TRUST, "").replace(",", " ").split()
        self._may_unpickle = opted_in or (repo.startswith("laion/") and own_commit)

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

        try:
            return Path(
                snapshot_download(self._repo, revision=revision, allow_patterns=[*patterns])
            )
        except Exception as error:  # the hub's errors share no base class
            raise UnavailableError(
                f"Cannot download {self._repo} ({first_line(error.__cause__ or error)})\n"
                "Check its name and that the Hugging Face hub can be reached, or give a folder."
            ) from error


def require(*modules: str) -> None:
    """Raise UnavailableError, with the remedy, unless all of `modules` are installed."""
    for module in modules:
        if not find_spec(module):
            raise UnavailableError(f"It needs {module}, which is not installed. {INSTALL_HF}")
