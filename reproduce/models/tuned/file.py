"""The tuned file: an .npz of plain arrays, with one of JSON text. Nothing in it is unpickled."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from reproduce.errors import InputError, first_line
from reproduce.io.files import atomic_path
from reproduce.models.tuned.adapter import MAX_ALPHA, TextAdapter

FORMAT_VERSION = 2  # adds `first_token`; a file that does not need it is written as version 1
MAX_BYTES = 10**8  # once decompressed; the arrays for 4,096 dimensions take 2 MB
_ARRAYS = ("mean", "down", "up")


class BaseIdentity(BaseModel):
    """The model that was tuned. The probes tell it from another even where it has no hash."""

    name: str
    spec: str  # as typed, less any outside folders
    weights: str
    audio_probe: list[FiniteFloat]  # its vector of a fixed clip
    probe_word: str  # the first training word that it covers, or "" if there is none
    text_probe: list[FiniteFloat]  # its vector of that word's prompt


class TextModelIdentity(BaseModel):
    """Where the words' meaning came from, if not from the base model."""

    name: str  # a repository's, a folder's or the control's
    revision: str  # a commit, or the hash of a folder's files
    is_folder: bool = False
    # Its settings say `pooling_mode: cls`. A file without this learned from the mean even so.
    first_token: bool | None = None


class TunedRecord(BaseModel):
    """All that a tuned file holds besides its arrays."""

    format_version: int
    base: BaseIdentity
    text_model: TextModelIdentity | None
    suite_version: str
    words: list[str]  # that it was trained on
    alpha: Annotated[float, Field(gt=0, le=MAX_ALPHA)]
    findings: dict[str, Any]  # the choices and figures that `tune` printed


@dataclass(frozen=True)
class TunedFile:
    """The contents of a tuned file."""

    record: TunedRecord
    adapter: TextAdapter


def write_tuned(tuned: TunedFile, path: Path) -> None:
    """Write `tuned` to `path`, whole or not at all."""
    arrays = {name: getattr(tuned.adapter, name) for name in _ARRAYS}
    with atomic_path(path) as scratch, scratch.open("wb") as file:  # a name would get ".npz"
        np.savez(file, record=tuned.record.model_dump_json(), **arrays)


def read_tuned(path: Path) -> TunedFile:
    """Return the tuned file at `path`. Raise InputError if it is not one, or is damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it holds over {MAX_BYTES // 10**6} MB")
        with np.load(path, allow_pickle=False) as arrays:
            stated = json.loads(str(arrays["record"]))
            if stated["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} is from a newer release. Upgrade timbre-reproduce.")
            record = TunedRecord.model_validate(stated)
            mean, down, up = (arrays[name].astype(np.float64) for name in _ARRAYS)
        rank, dimensions = len(up), len(record.base.audio_probe)
        shapes = (mean.ndim, down.shape, up.shape) == (1, (len(mean), rank), (rank, dimensions))
        if not (shapes and all(np.isfinite(each).all() for each in (mean, down, up))):
            raise ValueError("its arrays are misshapen or not finite")
    except InputError:
        raise
    except Exception as error:  # zipfile, its decompressors and NumPy share no base class
        raise InputError(
            f"{path} is not a whole file from `reproduce tune` ({first_line(error)})."
        ) from error
    return TunedFile(record, TextAdapter(mean, down, up, record.alpha))
