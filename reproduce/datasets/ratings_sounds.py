"""Find, name and check the audio files of a ratings table."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from reproduce.datasets.rated_set import LABELS
from reproduce.errors import InputError
from reproduce.io.audio import AudioFile, audio_file, check_sounds
from reproduce.io.files import typed_path
from reproduce.io.spreadsheet import Sheet, caseless, quoted, tidy, without_missing

HOME_FOLDERS = {"home", "Users"}
ABSOLUTE_FOLDERS = re.compile(r"^([a-zA-Z]:|~)?[/\\].+[/\\](?=.)")

PathByRow = dict[int, Path]


def read_sounds(
    sheet: Sheet, roles: Mapping[str, str], rated_rows: "pd.Index[int]"
) -> tuple[list[AudioFile], pd.DataFrame]:
    """Return the table's audio files, and a frame of each row's LABELS, indexed by row number.

    `roles` is {role: column}, and `rated_rows` are the rows with a rating. Every file is decoded.
    Raises one InputError with the problems found here and those that `sheet` already had.
    """
    file, reference = roles["file"], roles.get("reference", "")
    finder = FileFinder(sheet.path.parent)
    sheet.check(sheet.cells[[file]] != "", "names no audio. Add the path, or remove the row.")
    absent = "names no file. Give its path from the table's folder."
    sounds = _paths(sheet, sheet.cells[file], finder.find, absent)
    names = _labels(sheet, roles, "name", sounds)
    references = _references(sheet, reference, rated_rows, finder, names) if reference else {}
    files = _checked_files(sheet, finder, names, {file: sounds, reference: references})
    groups = _labels(sheet, roles, "group", sounds)
    sheet.raise_problems()

    no_group = "ungrouped" if groups else "all"
    labels = pd.DataFrame("", index=list(sounds), columns=LABELS)
    labels["sound"] = [files[path].name for path in sounds.values()]
    labels["group"] = [groups.get(path, no_group) for path in sounds.values()]
    labels.loc[list(references), "reference"] = [files[path].name for path in references.values()]
    return list(files.values()), labels


class FileFinder:
    """Finds the files that a table in `folder` names, and gives each a name for results."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._home = typed_path("~").resolve()
        self._folder_lookup = cache(_folder_lookup)  # for this table only, as folders change
        self._found: dict[str, set[Path]] = defaultdict(set)  # by file name
        self._typed_relative: set[Path] = set()

    def find(self, typed: str) -> list[Path]:
        """Return the files that fit the path `typed`, spelled as on disk. There should be one.

        A relative path starts at the table's folder. Letter case and Unicode form may differ.
        """
        wanted = Path(typed.replace("\\", "/"))
        paths = [self._folder / wanted.anchor]
        for part in wanted.parts[bool(wanted.anchor) :]:
            if part == "..":
                paths = [path.resolve().parent for path in paths]
            else:
                paths = [path / name for path in paths for name in self._folder_lookup(path)(part)]
            paths = list(filter(os.path.exists, paths))  # Path.exists raises on a very long name
        files = [path for path in paths if path.is_file()]
        for path in files:
            self._found[path.name].add(path)
        if not wanted.anchor:
            self._typed_relative.update(files)
        return files

    def label(self, path: Path) -> str:
        """Return a name that is safe to share for a `path` from `find`. Find all the files first.

        It is the path from the table's folder. Where that would show the user's own folders, it is
        the file's name, with a number if several files have that name.
        """
        if self._is_shareable(path):
            return tidy(Path(os.path.relpath(path, self._folder)).as_posix())
        twins = sorted(self._found[path.name])
        return tidy(path.name + (f" ({twins.index(path) + 1})" if len(twins) > 1 else ""))

    def _is_shareable(self, path: Path) -> bool:
        if path.is_relative_to(self._home) and not self._folder.is_relative_to(self._home):
            return False
        if path.is_relative_to(self._folder):
            return True
        if path not in self._typed_relative or path.drive != self._folder.drive:
            return False
        return HOME_FOLDERS.isdisjoint(Path(os.path.relpath(path, self._folder)).parts)


def last_part_if_absolute(label: str) -> str:
    """Return `label`, cut to its last part if it is an absolute path, which may name its user."""
    return ABSOLUTE_FOLDERS.sub("", label)


def _caseless_lookup(names: Iterable[str]) -> Callable[[str], list[str]]:
    """Return a function that corrects a typed name to those of `names` that differ only in case.

    A name that is among `names`, or is like none of them, comes back as typed.
    """
    alike = defaultdict(list)
    for name in sorted(names):
        alike[caseless(name)].append(name)

    def lookup(typed: str) -> list[str]:
        found = alike.get(caseless(typed), [typed])
        return [typed] if typed in found else found

    return lookup


def _folder_lookup(folder: Path) -> Callable[[str], list[str]]:
    with suppress(OSError):  # a folder can allow entry and forbid a listing
        return _caseless_lookup(entry.name for entry in folder.iterdir())
    return _caseless_lookup([])


def _paths(
    sheet: Sheet, cells: "pd.Series[str]", find: Callable[[str], list[Path]], absent: str
) -> PathByRow:
    """Return the one file that `find` gives for each of `cells`, a column of `sheet`.

    A text with no file or several is a problem at its first row. `absent` is the message for none.
    """
    several = "could mean several sounds. Type it so that only one fits, in letter case too."
    found, first_uses = {}, cells[cells != ""].drop_duplicates()
    for row, text in zip(first_uses.index, first_uses, strict=True):
        if len(paths := find(text)) == 1:
            found[text] = paths[0]
        else:
            message = f"{quoted(text)} {several if paths else absent}"
            sheet.add_problem(row, str(cells.name), message)
    return {row: found[text] for row, text in zip(cells.index, cells, strict=True) if text in found}


def _labels(
    sheet: Sheet, roles: Mapping[str, str], role: str, sounds: PathByRow
) -> dict[Path, str]:
    """Return each file's "name" or "group", as `role` says. One row that gives it is enough."""
    labels: dict[Path, str] = {}
    cells = sheet.cells[roles[role]].to_dict() if role in roles else {}
    for row, path in sounds.items():
        if text := cells.get(row):
            label = last_part_if_absolute(tidy(text.lower() if role == "group" else text))
            earlier = labels.setdefault(path, label)
            if earlier.casefold() == label.casefold():
                labels[path] = min(earlier, label)  # the same in any row order
            else:
                cause = f"{quoted(label)} differs from {quoted(earlier)} in an earlier row"
                remedy = f"Give each file one {role}; a listener's goes under 'listener'."
                sheet.add_problem(row, roles[role], f"{cause} for this file. {remedy}")
    return labels


def _references(
    sheet: Sheet,
    column: str,
    rated_rows: "pd.Index[int]",
    finder: FileFinder,
    names: dict[Path, str],
) -> PathByRow:
    """Return each row's reference sound, which `column` gives by its path or its name."""
    named = {name: path for path, name in names.items()}
    lookup = _caseless_lookup(named)

    def find(text: str) -> list[Path]:
        by_name = [named[name] for name in lookup(text) if name in named]
        return list({*finder.find(text), *by_name})

    cells = sheet.cells[column]
    cells = cells.where(cells.isin(named), without_missing(cells))  # a sound may be named "none"
    if (cells != "").any():
        sheet.check(
            (cells.loc[rated_rows] != "").to_frame(),
            "mixes a plain rating with comparisons. Name a reference, or use a second table.",
        )
    return _paths(sheet, cells, find, "is no file and no row's name. Give one of those.")


def _checked_files(
    sheet: Sheet, finder: FileFinder, names: dict[Path, str], columns: dict[str, PathByRow]
) -> dict[Path, AudioFile]:
    """Name, hash and decode each file in `columns`. A bad one is a problem at its first row."""
    first_use: dict[Path, tuple[int, str]] = {}
    for column, rows in columns.items():
        for row, path in rows.items():
            first_use.setdefault(path, (row, column))
    files: dict[Path, AudioFile] = {}
    owners: dict[str, Path] = {}
    for path, (row, column) in first_use.items():
        name = names.get(path) or finder.label(path)
        if owners.setdefault(name, path) != path:
            cause = f"{quoted(name)} also names {quoted(finder.label(owners[name]))}"
            sheet.add_problem(row, "", f"{cause}. Give each file its own name.")
        try:
            files[path] = audio_file(path, name)
        except InputError as error:
            sheet.add_problem(row, column, str(error))
    for path, checked in zip(list(files), check_sounds(list(files.values())), strict=True):
        if isinstance(checked, InputError):
            sheet.add_problem(*first_use[path], str(checked))
        else:
            files[path] = checked
    return files
