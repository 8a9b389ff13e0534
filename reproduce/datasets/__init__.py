"""What a run reads: sources, the published scores, and rated data sets, loaded here by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from reproduce.datasets.ccmusic import load_ccmusic, read_ccmusic_folder
from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.ratings_file import read_ratings_file
from reproduce.datasets.semantic_fm import load_semantic_fm
from reproduce.errors import InputError
from reproduce.io.files import typed_path
from reproduce.io.spreadsheet import tidy

DATASETS: dict[str, Callable[[], RatedSet]] = {
    "ccmusic": load_ccmusic,
    "semantic-fm": load_semantic_fm,
}


def load_dataset(
    spec: str, columns: Mapping[str, str] | None = None, missing: Sequence[str] = ()
) -> RatedSet:
    """Return the data set `spec`: a name in DATASETS, a ratings file, or a folder with CCMusic.

    `columns` ({role or word: header}) and `missing` (codes for no rating) describe a ratings file.
    A name wins over a folder of the same name; write `./ccmusic` for the folder.
    """
    if spec in DATASETS:
        return DATASETS[spec]()
    path = typed_path(spec)
    if path.is_file():
        name = tidy(path.stem) or "ratings"
        # The paper's claims and the golden values find a built-in set by its name.
        name = f"{name}-file" if name.lower() in DATASETS else name
        return read_ratings_file(path, name, columns or {}, missing)
    if spec and path.is_dir():
        if not (path / "Chinese.csv").exists():
            raise InputError(
                f"{path} is a folder with no Chinese.csv, so it is no copy of CCMusic.\n"
                "For your own ratings, give the path of the CSV or Excel file."
            )
        return read_ccmusic_folder(path)
    raise InputError(
        f"Unknown data set {spec!r}. Choose {', '.join(DATASETS)}, a ratings file that exists, "
        "or a folder that holds Chinese.csv, Western.csv and audio/."
    )


def require_ratings_file(
    specs: Iterable[str], columns: Mapping[str, str], missing: Sequence[str]
) -> None:
    """Raise InputError if `columns` or `missing` are given, but no spec is a ratings file.

    The arguments are as for `load_dataset`.
    """
    # A path that does not exist is left for `load_dataset` to name.
    own = (spec not in DATASETS and not typed_path(spec).is_dir() for spec in specs)
    if (columns or missing) and not any(own):
        option = "--column" if columns else "--missing"
        raise InputError(
            f"{option} describes a ratings file, and there is none. Add --dataset FILE."
        )
