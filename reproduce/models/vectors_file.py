"""`vectors:FILE.npz`: vectors that a user computed elsewhere, for the ids of `reproduce export`."""

import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reproduce.errors import InputError, first_line, join_names
from reproduce.io.files import file_sha256, typed_path
from reproduce.io.paths import shareable_name
from reproduce.models.base import Encoder, Model

MAX_BYTES = 10**9  # of the arrays, once decompressed
_HOW_TO_SAVE = "Save one vector for each id: np.savez(FILE, **dict(zip(ids, vectors)))."


def vectors_model(typed: str, device: str) -> Model:
    """Return the model whose `vectors` are in the .npz file at the path `typed`, on any `device`.

    Raises InputError unless the file holds finite vectors of one width. Nothing is unpickled.
    """
    path = typed_path(typed)
    if not path.is_file():
        raise InputError(f"There is no file at '{typed}'. Give vectors:FILE.npz.")
    try:
        vectors = _checked_vectors(_read_arrays(path))
    except InputError as error:
        raise InputError(f"{typed} {error}") from error
    except Exception as error:  # zipfile, its decompressors and NumPy share no base class
        raise InputError(
            f"{typed} is not a whole .npz file of numbers ({first_line(error)}).\n{_HOW_TO_SAVE}"
        ) from error
    sha256 = file_sha256(path)
    name = f"vectors:{shareable_name(typed.removesuffix('.npz'), sha256)}"

    def load() -> Encoder:
        raise InputError(
            f"{name} holds vectors for the suite's clips and texts alone, "
            "so it works only in `reproduce suite`."
        )

    provenance = {"sha256": sha256, "self_reported": "yes"}
    return Model(name, load, None, weights=sha256, provenance=provenance, vectors=vectors)


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if not all(member.filename.endswith(".npy") for member in members):
        raise ValueError("it is another kind of zip, such as torch.save writes")
    if (size := sum(member.file_size for member in members)) > MAX_BYTES:
        raise InputError(
            f"holds {size / 1e6:,.0f} MB of arrays, and the limit is {MAX_BYTES / 1e6:,.0f} MB.\n"
            "Save one float32 vector for each id, not one for each frame or token."
        )
    with np.load(path, allow_pickle=False) as arrays:
        repeated = [key for key, count in Counter(arrays.files).items() if count > 1]
        _refuse(repeated, "more than one array", _HOW_TO_SAVE)
        # Before 2.2, NumPy saves this option of `savez` as an array. Stored exports have it.
        return {key: arrays[key] for key in arrays.files if key != "allow_pickle"}


def _checked_vectors(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float64]]:
    if not arrays or "arr_0" in arrays:  # NumPy's name for an array that was saved without one
        raise InputError(f"holds no named arrays.\n{_HOW_TO_SAVE}")
    _refuse(
        [f"{key} {array.shape}" for key, array in arrays.items() if not _is_vector(array.shape)],
        "the wrong shape",
        f"{_HOW_TO_SAVE} Average any frames or tokens.",
    )
    _refuse(
        [f"{key} ({each.dtype})" for key, each in arrays.items() if each.dtype.kind not in "fiub"],
        "values that are not real numbers",
        "Convert each vector with np.asarray(vector, dtype=np.float32).",
    )
    vectors = {key: array.astype(np.float64).reshape(-1) for key, array in arrays.items()}
    [(usual, _)] = Counter(map(len, vectors.values())).most_common(1)
    _refuse(
        [f"{key} ({len(vector)})" for key, vector in vectors.items() if len(vector) != usual],
        f"another width than the usual {usual}",
        "Clips and texts must share one space.",
    )
    broken = [key for key, vector in vectors.items() if not np.isfinite(vector).all()]
    _refuse(broken, "NaN or infinite values", "Check the model's output.")
    return vectors


def _is_vector(shape: tuple[int, ...]) -> bool:
    """Return whether `shape` is (dimensions,) or (1, dimensions)."""
    return bool(shape) and shape[-1] > 0 and shape[:-1] in ((), (1,))


def _refuse(ids: Sequence[str], fault: str, remedy: str) -> None:
    if ids:
        raise InputError(f"has {fault} for {join_names(ids)}.\n{remedy}")
