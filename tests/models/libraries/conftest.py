"""Stand-in checkpoints, loaded by the path that the real ones take."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from unittest import mock

import huggingface_hub
import pytest
from huggingface_hub import constants

from reproduce.io.files import file_sha256
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model
from tests.standins.clap_hub import ClapHub, redirect_hub
from tests.standins.hub import standin_module, write_standin


@dataclass
class Standin:
    name: str
    hub: Path
    checkpoint: Path
    folders: dict

    @contextmanager
    def pinned(self):
        """The catalog pins this checkpoint, and the hub is this cache and nothing else."""
        with (
            mock.patch.dict(CATALOG, {self.name: self._entry}),
            mock.patch.multiple(constants, HF_HUB_CACHE=str(self.hub), HF_HUB_OFFLINE=True),
        ):
            yield

    def load(self, checkpoint=None):
        """A new encoder: of the pinned file, or as `NAME=CHECKPOINT`."""
        with self.pinned():
            return find_model(
                f"{self.name}={checkpoint}" if checkpoint else self.name, "cpu"
            ).load()

    @cached_property
    def encoder(self):
        return self.load()

    @cached_property
    def vendor(self):
        """The library, loading this checkpoint in its own way."""
        return standin_module(self.name).vendor(self.checkpoint, self.folders)

    @cached_property
    def model(self):
        """The registry's model, sharing the loaded encoder."""
        with self.pinned():
            return replace(find_model(self.name, "cpu"), load=lambda: self.encoder)

    @cached_property
    def _entry(self):
        return replace(CATALOG[self.name], sha256=file_sha256(self.checkpoint))


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    """`standin("ms-clap")` writes that model's files once, with a shallow text backbone."""
    hub = tmp_path_factory.mktemp("hub")
    yield cache(lambda name: Standin(name, hub, *write_standin(hub, name)))
    shutil.rmtree(hub)


@pytest.fixture
def full_size_standin(large_files):
    """As `standin`, but with the real model's sizes, and only for one test."""
    return lambda name: Standin(name, large_files, *write_standin(large_files, name, True))


@pytest.fixture
def clap_hub(serve, monkeypatch, tmp_path):
    """An empty hub on loopback, which `hf:` models in this process use."""
    hub = ClapHub()
    endpoint, folder = serve(hub.answer), str(tmp_path / "hub")
    hub.settings = {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": folder}
    hub.settings |= {"HF_HUB_OFFLINE": "0", "HF_TOKEN": ""}
    local = partial(huggingface_hub.snapshot_download, endpoint=endpoint, cache_dir=folder)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", partial(local, token=False))
    redirect_hub(monkeypatch, endpoint)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.delenv("REPRODUCE_TRUST_PICKLES", raising=False)
    return hub


@pytest.fixture
def large_files(tmp_path):
    """A folder for checkpoints, emptied at once: pytest would keep gigabytes of them."""
    yield tmp_path
    shutil.rmtree(tmp_path)
