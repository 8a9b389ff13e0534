"""Pinned downloads from the Hugging Face hub, kept in its standard cache."""

import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from reproduce.errors import UnavailableError, first_line, is_offline, root_cause
from reproduce.io.files import file_sha256
from reproduce.models.catalog import CATALOG, CatalogEntry, HubFiles
from reproduce.terms import PAPER_MODELS

# laion-clap, msclap and openflam require NumPy 1, which was never released for Python 3.13.
CAN_INSTALL = sys.version_info[:2] < (3, 13)
PIP_INSTALL = 'pip install ".[models]"'
INSTALL = (
    f"In the checkout, run: {PIP_INSTALL}"
    if CAN_INSTALL
    else "The `models` extra needs Python 3.11 or 3.12, and this is Python {}.{}.".format(
        *sys.version_info
    )
)


@dataclass(frozen=True)
class ModelFiles:
    """Where a catalog model's checkpoint, configurations and tokenizers are on disk."""

    checkpoint: Path
    pinned: bool  # it has the catalog's SHA-256, so it is the file that the library would load
    folders: dict[HubFiles, Path]  # one for each of the entry's `support`


def model_files(entry: CatalogEntry, own_checkpoint: Path | None = None) -> ModelFiles:
    """Return the files of a catalog model, downloading those that are missing.

    `own_checkpoint` replaces the pinned checkpoint. Otherwise that one is hashed on every call.
    A wrong hash or a failed download raises UnavailableError.
    """
    checkpoint = own_checkpoint or _verified_checkpoint(entry)
    pinned = own_checkpoint is None or file_sha256(own_checkpoint) == entry.sha256
    return ModelFiles(checkpoint, pinned, {files: download(files) for files in entry.support})


def has_models_extra() -> bool:
    """Return whether the libraries of all four of the paper's models are installed."""
    return all(find_spec(CATALOG[name].import_name) for name in PAPER_MODELS)


def require_library(entry: CatalogEntry) -> None:
    """Raise UnavailableError unless the model's library is installed at the pinned version."""
    # Cached embeddings are filed under the pinned version, so no other may compute them.
    installed = [found.version for found in metadata.distributions(name=entry.library)]
    if installed[:1] != [entry.library_version]:
        found = f"{installed[0]} is installed" if installed else "it is not installed"
        raise UnavailableError(
            f"It needs {entry.library} {entry.library_version}, and {found}. {INSTALL}"
        )


def is_cached(entry: CatalogEntry) -> bool:
    """Return whether all of a catalog model's files are already downloaded."""
    wanted = (entry.checkpoint, *entry.support)
    return all(_cached(files, name) for files in wanted for name in files.names)


def download(files: HubFiles) -> Path:
    """Return the folder that holds `files`, downloading only those that are not in the cache."""
    return [_cached(files, name) or _download(files, name) for name in files.names][-1].parent


def connection_error() -> Exception | None:
    """Send the hub one request, and return its error if no connection can be made.

    The hub's client would try each file for 23 s. Any other fault is left to those retries.
    """
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=constants.DEFAULT_REQUEST_TIMEOUT)
    except Exception as error:
        return error if is_offline(error) else None
    return None


def hub_error(what: str, error: Exception, advice: str) -> UnavailableError:
    """Return our error for a download of `what` that failed with the hub's `error`."""
    if is_offline(error):
        return UnavailableError(f"Cannot download {what}: no connection to the Hugging Face hub.")
    return UnavailableError(f"Cannot download {what} ({first_line(root_cause(error))}).\n{advice}")


def _verified_checkpoint(entry: CatalogEntry) -> Path:
    path = download(entry.checkpoint) / entry.checkpoint.names[0]
    found = file_sha256(path)
    if found != entry.sha256:
        raise UnavailableError(
            f"{path.name} has SHA-256 {found}, not the pinned {entry.sha256}; it was not opened.\n"
            f"Delete {path.resolve()} to download it again, or, if you trust it, run it under its "
            f'own hash with --model "{entry.name}={path}".'
        )
    return path


def _cached(files: HubFiles, name: str) -> Path | None:
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:
        return None
    found = try_to_load_from_cache(files.repo, name, revision=files.revision)
    return Path(found) if isinstance(found, str) else None


def _download(files: HubFiles, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        if offline := connection_error():
            raise offline
        return Path(hf_hub_download(files.repo, name, revision=files.revision))
    except Exception as error:  # the hub's errors share no base class
        raise hub_error(files.repo, error, "Try `reproduce fetch` again later.") from error
