"""What `reproduce tune` stores: the text adapter's .npz file, and a receipt.

A base model can be code, and a tuned file can come from anyone, so the spec in the file is never
run. `tune` notes what the user typed in a receipt instead. Receipts lie outside the cache, because
a user may delete the cache at any time.
"""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import platformdirs
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from reproduce.errors import InputError, first_line
from reproduce.io.files import atomic_path, write_json

Floats = NDArray[np.float64]
MAX_ALPHA = 2.0  # so that, tuned on effects, a model's own vector keeps a third of the weight
FORMAT_VERSION = 2  # adds `first_token` and `ratings`; a file that needs neither is version 1
MAX_BYTES = 10**8  # once decompressed; 1,000 rated words in 4,096 dimensions take 74 MB
_ARRAYS = ("mean", "down", "up")


@dataclass(frozen=True)
class TextAdapter:
    """Moves a model's text vectors. Audio vectors never pass through it."""

    mean: Floats  # (features,), of the training words
    down: Floats  # (features, rank)
    up: Floats  # (rank, dimensions)
    alpha: float  # the weight of a full shift, against 1 for the model's own vector

    def shifts(self, features: Floats) -> Floats:
        """Return (texts, dimensions) directions, of length 1 at most, for (texts, features).

        A text whose features are all zero gets a shift of zero.
        """
        found = (features - self.mean) @ self.down @ self.up * features.any(axis=1, keepdims=True)
        return np.asarray(found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1))

    def apply(self, own: Floats, features: Floats) -> Floats:
        """Return tuned text vectors, from the base's unit vectors `own` and their `features`."""
        return blend(own, self.shifts(features), self.alpha)


def blend(own: Floats, shifts: Floats, alpha: float) -> Floats:
    """Return the rows of `own + alpha * shifts` at unit length. A row of zeros stays so."""
    total = own + alpha * shifts
    length = np.linalg.norm(total, axis=1, keepdims=True)
    return np.asarray(total / np.where(length > 0, length, 1))


class BaseIdentity(BaseModel):
    """The model that was tuned. Its probe vectors identify it even if it has no hash."""

    name: str
    spec: str  # as typed, less any outside folders
    weights: str
    audio_probe: list[FiniteFloat]  # its vector of a fixed clip
    probe_word: str  # the first training word that it covers, or "" if there is none
    text_probe: list[FiniteFloat]  # its vector of that word's prompt


class TextModelIdentity(BaseModel):
    """The text model whose vectors the adapter reads, if it does not read the base's."""

    name: str  # a repository, a folder or "word-length"
    revision: str  # a commit, or the hash of a folder's files
    is_folder: bool = False
    # True if it pools by `pooling_mode: cls`. Version 1 files lack this, and used the mean.
    first_token: bool | None = None


class RatingsIdentity(BaseModel):
    """The rated set that an adapter learned from. It holds no rating and no name of a file."""

    sha256: str  # of the whole set
    words: list[str]
    examples: list[str]  # the `example_id` of each
    has_suite_sounds: bool  # some are Semantic FM's, which the suite tests on


class TunedRecord(BaseModel):
    """All that a tuned file holds besides its arrays."""

    format_version: int
    base: BaseIdentity
    text_model: TextModelIdentity | None
    suite_version: str
    words: list[str]  # the effect words that it was trained on
    ratings: RatingsIdentity | None = None  # if it learned from these, and not from effects
    alpha: Annotated[float, Field(gt=0, le=MAX_ALPHA)]
    findings: dict[str, Any]  # the choices and figures that `tune` printed

    @property
    def rated_words(self) -> list[str]:
        """Return the words whose ratings it learned from. Each is one of its last features."""
        return self.ratings.words if self.ratings else []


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


class Receipt(BaseModel):
    """What the user typed to make a tuned file. It may name their folders, so it is not shared."""

    base: str  # the spec
    folder: Path  # the working directory at that time
    text_folder: Path | None  # the text model's, if it is a folder


def write_receipt(sha256: str, receipt: Receipt) -> None:
    """Keep `receipt` for the tuned file whose hash is `sha256`."""
    write_json(_receipt_path(sha256), receipt.model_dump(mode="json"))


def read_receipt(sha256: str) -> Receipt | None:
    """Return the receipt for the tuned file whose hash is `sha256`, or None if there is none."""
    try:
        return Receipt.model_validate_json(_receipt_path(sha256).read_bytes())
    except (OSError, ValidationError):
        return None


def _receipt_path(sha256: str) -> Path:
    return platformdirs.user_state_path("timbre-reproduce") / "tuned" / f"{sha256}.json"
