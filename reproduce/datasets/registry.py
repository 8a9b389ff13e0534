"""Rated data sets by name or path."""

from collections.abc import Callable
from pathlib import Path

from reproduce.datasets.ccmusic import load_ccmusic, read_ccmusic_folder
from reproduce.datasets.rated import RatedSet
from reproduce.datasets.semantic_fm import load_semantic_fm
from reproduce.errors import InputError

DATASETS: dict[str, Callable[[], RatedSet]] = {
    "ccmusic": load_ccmusic,
    "semantic-fm": load_semantic_fm,
}


def load_dataset(spec: str) -> RatedSet:
    """A name wins over a folder of the same name; write `./ccmusic` for the folder."""
    if spec in DATASETS:
        return DATASETS[spec]()
    folder = Path(spec).expanduser()
    if spec and folder.is_dir():
        return read_ccmusic_folder(folder)
    raise InputError(
        f"Unknown data set {spec!r}. Choose {', '.join(DATASETS)}, "
        "or a folder that holds Chinese.csv, Western.csv and audio/."
    )
