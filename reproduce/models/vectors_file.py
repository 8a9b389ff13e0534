"""`vectors:FILE.npz`: vectors that a user computed elsewhere, for the ids of `reproduce export`."""

import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from reproduce.errors import InputError, first_line, join_names
from reproduce.io.files import file_sha256, typed_path
from reproduce.io.paths import shareable_name
from reproduce.models.base import Encoder, Model

MAX_BYTES = 10**9  # of the arrays, once decompressed
MAX_TABLES = 8  # a file with so few arrays was not saved by id
_SAVE = "Save one array for each id: np.savez(FILE, **dict(zip(ids, vectors)))."

Header = tuple[tuple[int, ...], np.dtype[Any]]  # an array's shape and type


def reported_model(typed: str) -> Model:
    """Return the model whose `vectors` are in the .npz file at the path `typed`.

    Raises InputError unless the file holds finite vectors of one width. Nothing is unpickled.
    """
    path = typed_path(typed)
    if not path.is_file():
        raise InputError(f"There is no file at '{typed}'. Give vectors:FILE.npz.")
    try:
        vectors = _read(path)
    except InputError as error:
        raise InputError(f"{typed} {error}") from error
    except Exception as error:  # zipfile, its decompressors and NumPy share no base class
        raise InputError(
            f"{typed} is not a whole .npz file ({first_line(error)}).\n{_SAVE}"
        ) from error
    sha256 = file_sha256(path)
    name = f"vectors:{shareable_name(typed.removesuffix('.npz'), sha256)}"

    def load() -> Encoder:
        raise suite_only_error(name)

    provenance = {"sha256": sha256, "self_reported": "yes"}
    return Model(name, load, None, weights=sha256, provenance=provenance, vectors=vectors)


def suite_only_error(name: str) -> InputError:
    """Return the error for a use of the model `name`, a file of vectors, outside the suite."""
    return InputError(
        f"{name} holds vectors for the suite's clips and texts alone, "
        "so it works only in `reproduce suite`."
    )


def _read(path: Path) -> dict[str, NDArray[np.float64]]:
    with zipfile.ZipFile(path) as archive:
        _check_directory(archive.infolist())
        members = {member.removesuffix(".npy"): member for member in archive.namelist()}
        # Before 2.2, NumPy saves this option of `savez` as an array. Stored exports have it.
        members.pop("allow_pickle", None)
        _check_headers({key: _header(archive, member) for key, member in members.items()})
        vectors = {key: _vector(archive, member) for key, member in members.items()}
    broken = [key for key, vector in vectors.items() if not np.isfinite(vector).all()]
    _refuse(broken, "NaN or infinite values", "Check the model's output.")
    return vectors


def _check_directory(members: Sequence[zipfile.ZipInfo]) -> None:
    if not members:
        raise InputError(f"holds no arrays. {_SAVE}")
    if not all(member.filename.endswith(".npy") for member in members):
        raise InputError(
            f"is not an .npz file but another kind of zip, such as torch.save writes.\n{_SAVE}"
        )
    if (size := sum(member.file_size for member in members)) > MAX_BYTES:
        raise InputError(
            f"holds {size / 1e6:,.0f} MB of arrays, and the limit is {MAX_BYTES / 1e6:,.0f} MB.\n"
            "Save one float32 vector for each id, not one for each frame or token."
        )
    counts = Counter(member.filename.removesuffix(".npy") for member in members)
    _refuse([key for key, count in counts.items() if count > 1], "more than one array", _SAVE)


def _check_headers(headers: Mapping[str, Header]) -> None:
    shapes = {key: shape for key, (shape, _) in headers.items()}
    has_table = any(len(shape) == 2 and shape[0] > 1 for shape in shapes.values())
    if "arr_0" in shapes or (has_table and len(shapes) <= MAX_TABLES):
        raise InputError(f"holds {join_names(shapes)}, not an array for each id.\n{_SAVE}")
    _refuse(
        [f"{key} ({dtype})" for key, (_, dtype) in headers.items() if dtype.kind not in "fiub"],
        "values that are not real numbers",
        "Convert each vector with np.asarray(vector, dtype=np.float32).",
    )
    _refuse(
        [f"{key} {shape}" for key, shape in shapes.items() if not _is_vector(shape)],
        "the wrong shape",
        "Each must be (dimensions,) or (1, dimensions): average any frames or tokens.",
    )
    [(usual, _)] = Counter(shape[-1] for shape in shapes.values()).most_common(1)
    _refuse(
        [f"{key} ({shape[-1]})" for key, shape in shapes.items() if shape[-1] != usual],
        f"another width than the usual {usual}",
        "Clips and texts must share one space.",
    )


def _is_vector(shape: tuple[int, ...]) -> bool:
    return bool(shape) and shape[-1] > 0 and shape[:-1] in ((), (1,))


def _header(archive: zipfile.ZipFile, member: str) -> Header:
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read(file)
    return shape, dtype


def _vector(archive: zipfile.ZipFile, member: str) -> NDArray[np.float64]:
    with archive.open(member) as file:
        return npy.read_array(file, allow_pickle=False).astype(np.float64).reshape(-1)


def _refuse(ids: Sequence[str], fault: str, remedy: str) -> None:
    if ids:
        raise InputError(f"has {fault} for {join_names(ids)}.\n{remedy}")
