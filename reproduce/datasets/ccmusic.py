"""CCMusic instrument timbre (Jiang et al. 2020): the ratings of the paper's Experiment 1."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.datasets.audio import AudioFile, audio_file
from reproduce.datasets.rated import LABELS, RatedSet
from reproduce.datasets.spreadsheet import Sheet, read_sheet
from reproduce.errors import InputError, UnavailableError, first_line
from reproduce.files import cache_folder, digest

REPOSITORY = "ccmusic-database/instrument_timbre"
TIMEOUT_S = 15.0
SPLITS = {"Chinese": 37, "Western": 24}
ID, NAME = "instrument_id", "instrument_name"
WORDS = (
    *("slim", "bright", "dim", "sharp", "thick", "thin", "vigorous", "clear"),
    *("dry", "plump", "coarse", "pure", "hoarse", "harmonious", "soft", "turbid"),
)
# The names are the prompts, so other revisions' translations go back to the paper's.
PAPER_WORD = {
    "dark": "dim",
    "solid": "vigorous",
    "silvery": "clear",
    "raspy": "dry",
    "full": "plump",
    "rough": "coarse",
    "consonant": "harmonious",
    "mellow": "soft",
    "muddy": "turbid",
}


def export_folder() -> Path:
    return cache_folder() / "data" / "ccmusic"


def load_ccmusic() -> RatedSet:
    """From the Hugging Face hub the first time, and from our export of it after that."""
    folder = export_folder()
    if not folder.exists():
        _download(folder)
    try:
        rated = read_ccmusic_folder(folder)
        revision = (folder / "REVISION").read_text(encoding="utf-8").strip()
    except (InputError, OSError) as error:
        raise UnavailableError(
            f"The cached copy of CCMusic is damaged ({first_line(error)})\n"
            f"Delete {folder} to download it again."
        ) from error
    origin = {"source": f"https://huggingface.co/datasets/{REPOSITORY}", "revision": revision}
    return replace(rated, provenance=rated.provenance | origin)


def read_ccmusic_folder(folder: Path) -> RatedSet:
    """The authors' layout: `<split>.csv` and `audio/<split>/<instrument_id>.wav`."""
    files: dict[str, AudioFile] = {}
    tables = []
    for split, count in SPLITS.items():
        sheet = read_sheet(folder / f"{split}.csv", [ID, NAME])
        table = _ratings(sheet)
        ids = _instrument_ids(sheet)
        if len(table) != count:
            raise InputError(
                f"{sheet.path} has {len(table)} instruments, where CCMusic has {count}. "
                "Use the whole table."
            )
        group = split.lower()
        sounds = [f"{group}/{name}" for name in sheet.cells[NAME]]
        for sound, number in zip(sounds, ids, strict=True):
            files[sound] = audio_file(folder / "audio" / split / f"{number}.wav", sound)
        tables.append(table.assign(sound=sounds, group=group, reference="", listener=""))
    wide = pd.concat(tables)
    ratings = wide.melt(LABELS, list(WORDS), var_name="descriptor", value_name="rating")
    hashes = {sound: file.sha256 for sound, file in files.items()}
    provenance = {
        "source": "a local folder",
        "revision": "unknown",
        "licence": "CC BY-NC-ND 4.0",
        "sha256": digest(hashes, ratings.to_numpy().tolist()),
    }
    return RatedSet("ccmusic", files, ratings, WORDS, provenance)


def _ratings(sheet: Sheet) -> pd.DataFrame:
    """The 16 rating columns under the paper's words. Matched by name, never by position."""
    columns = []
    for word in WORDS:
        names = [word, *(other for other, ours in PAPER_WORD.items() if ours == word)]
        found = [name for name in names if name in sheet.cells]
        if len(found) != 1:
            raise InputError(
                f"{sheet.path} has {len(found)} columns named {' or '.join(names)}. "
                "It needs exactly one."
            )
        columns += found
    table = sheet.numbers(columns)
    sheet.require((table >= 1) & (table <= 9), "is outside CCMusic's scale of 1 to 9. Correct it.")
    return table.rename(columns=PAPER_WORD)


def _instrument_ids(sheet: Sheet) -> list[int]:
    ids = sheet.numbers([ID])
    sheet.require(ids % 1 == 0, "is not a whole number. Use the number in the audio file's name.")
    sheet.require(sheet.cells[[NAME]] != "", "is no name. Name the instrument.")
    keys = ids.join(sheet.cells[NAME])
    sheet.require(~keys.apply(pd.Series.duplicated), "is there twice. Keep one row for each.")
    return [int(number) for number in ids[ID]]


def _download(folder: Path) -> None:
    try:
        import datasets
        import huggingface_hub
    except ImportError as error:
        raise UnavailableError(
            f"CCMusic needs the datasets library ({first_line(error)}).\n"
            'Run `pip install ".[models]"` in the checkout.'
        ) from error
    try:
        # One request with no retries, so that an unreachable hub is reported quickly.
        revision = huggingface_hub.HfApi().dataset_info(REPOSITORY, timeout=TIMEOUT_S).sha
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".partial-", dir=folder.parent, ignore_cleanup_errors=True
        ) as scratch:
            # In a cache of its own: on a failure, datasets falls back to any cached revision.
            splits = datasets.load_dataset(REPOSITORY, revision=revision, cache_dir=scratch)
            export = Path(scratch) / "ccmusic"
            for split in SPLITS:
                _export_split(splits[split], split, export)
            (export / "REVISION").write_text(f"{revision}\n", encoding="utf-8")
            read_ccmusic_folder(export)  # so that a wrong shape is never kept
            export.rename(folder)
    except Exception as error:  # the hub's libraries share no base class across versions
        if folder.exists():  # another run finished first
            return
        raise UnavailableError(
            f"Cannot get {REPOSITORY} from the Hugging Face hub ({first_line(error)}).\n"
            "Check the network and try again, or give --dataset a folder in the authors' layout."
        ) from error


def _export_split(dataset: Any, split: str, export: Path) -> None:
    # The Arrow format hands over the stored bytes; decoding would need torchcodec.
    stored = dataset.with_format("arrow")[:]
    label = "instrument" if "instrument" in stored.column_names else NAME
    names = stored[label].to_pylist()
    if hasattr(dataset.features[label], "int2str"):
        names = dataset.features[label].int2str(names)
    words = [c for c in stored.column_names if PAPER_WORD.get(c, c) in WORDS]
    ids = range(1, len(names) + 1)

    audio_folder = export / "audio" / split
    audio_folder.mkdir(parents=True)
    for number, audio in zip(ids, stored["audio"].to_pylist(), strict=True):
        (audio_folder / f"{number}.wav").write_bytes(audio["bytes"])
    table = pd.DataFrame({ID: ids, NAME: names} | {w: stored[w].to_pylist() for w in words})
    table.rename(columns=PAPER_WORD).to_csv(export / f"{split}.csv", index=False)
