"""Find, name and check the audio files of a ratings table."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reproduce.datasets.rated_set import LABELS
from reproduce.datasets.spreadsheet import Problems, Sheet, caseless, quoted, tidy, without_missing
from reproduce.errors import InputError
from reproduce.io.audio import AudioFile, audio_file, check_sounds
from reproduce.io.files import typed_path

HOME_FOLDERS = {"home", "Users"}
ABSOLUTE_FOLDERS = re.compile(r"^([a-zA-Z]:|~)?[/\\].+[/\\](?=.)")


def last_part_if_absolute(label: str) -> str:
    """Return `label`, cut to its last part if it is an absolute path, which may name its user."""
    return ABSOLUTE_FOLDERS.sub("", label)


class Spellings:
    """A set of `names` to search, ignoring letter case, spacing and Unicode form."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = {}
        for name in sorted(names):
            self._alike.setdefault(caseless(name), []).append(name)

    def matches(self, typed: str) -> list[str]:
        """Return the names that fit `typed` best: exactly, else in letter case, else loosely."""
        alike = self._alike.get(caseless(typed), [])
        return [typed] if typed in alike else [n for n in alike if tidy(n) == tidy(typed)] or alike


class FileFinder:
    """Finds the files that a table in `folder` names, and gives each a name for results."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._home = typed_path("~").resolve()
        self._listings: dict[Path, Spellings] = {}
        self._found: dict[str, set[Path]] = {}  # by file name
        self._typed_relative: set[Path] = set()

    def find(self, typed: str) -> Path | None:
        """Return the file that the path `typed` means, spelled as on disk, or None.

        A relative path starts at the table's folder. Raises InputError if several files fit.
        """
        wanted = Path(typed.replace("\\", "/"))
        path = self.folder / wanted.anchor
        for part in wanted.parts[bool(wanted.anchor) :]:
            if part == "..":
                path = path.resolve().parent
                continue
            found = self._listing(path).matches(part)
            if len(found) > 1:
                options = " or ".join(map(quoted, found))
                raise InputError(f"{quoted(typed)} could mean {options}. Spell it as on disk.")
            # A folder can allow entry and forbid a listing.
            path /= found[0] if found else part
            if not os.path.exists(path):  # noqa: PTH110, RUF100 (Path.exists raises on long names)
                return None
        if not path.is_file():
            return None
        self._found.setdefault(path.name, set()).add(path)
        if not wanted.anchor:
            self._typed_relative.add(path)
        return path

    def may_find(self, typed: str) -> bool:
        """Return whether at least one file fits the path `typed`."""
        try:
            return self.find(typed) is not None
        except InputError:
            return True

    def names_files(self, cells: "pd.Series[str]") -> "pd.Series[bool]":
        """Return, for each of `cells`, whether at least one file fits its text."""
        return cells.isin([text for text in cells.unique() if self.may_find(text)])

    def label(self, path: Path) -> str:
        """Return a name that is safe to share for a `path` from `find`. Find all the files first.

        It is the path from the table's folder. Where that would show the user's own folders, it is
        the file's name, with a number if several files have that name.
        """
        if relative := self._shareable(path):
            return relative
        twins = sorted(self._found[path.name])
        return tidy(path.name + (f" ({twins.index(path) + 1})" if len(twins) > 1 else ""))

    def _shareable(self, path: Path) -> str:
        """Return `path` from the table's folder, or "" if that would show the user's folders."""
        if path.is_relative_to(self.folder):
            relative = path.relative_to(self.folder)
        elif path in self._typed_relative and path.drive == self.folder.drive:
            relative = Path(os.path.relpath(path, self.folder))
            if HOME_FOLDERS.intersection(relative.parts):
                return ""
        else:
            return ""
        enters_home = path.is_relative_to(self._home) and not self.folder.is_relative_to(self._home)
        return "" if enters_home else tidy(relative.as_posix())

    def _listing(self, folder: Path) -> Spellings:
        if folder not in self._listings:
            try:
                names = [entry.name for entry in folder.iterdir()]
            except OSError:
                names = []
            self._listings[folder] = Spellings(names)
        return self._listings[folder]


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
    sounds = _sounds(sheet, file, finder)
    names = _labels(sheet, "name", roles.get("name", ""), sounds)
    if reference:
        typed = sheet.cells[reference]
        typed = typed.where(typed.isin(names.values()), without_missing(typed, ()))
        sheet = replace(sheet, cells=sheet.cells.assign(**{reference: typed}))
        if (typed != "").any():
            sheet.require(
                (typed.loc[rated_rows] != "").to_frame(reference),
                "mixes a plain rating with comparisons. Name a reference, or use a second table.",
            )
    references = _references(sheet, reference, finder, names)
    files = _checked_files(sheet.problems, finder, names, {file: sounds, reference: references})
    groups = _labels(sheet, "group", roles.get("group", ""), sounds)
    sheet.problems.refuse_any()

    no_group = "ungrouped" if groups else "all"
    labels = [
        (
            files[sound].name,
            groups.get(sound, no_group),
            files[references[row]].name if row in references else "",
            "",
        )
        for row, sound in sounds.items()
    ]
    return list(files.values()), pd.DataFrame(labels, index=list(sounds), columns=LABELS)


def _column(sheet: Sheet, name: str) -> dict[int, str]:
    cells = sheet.cells
    return dict(zip(cells.index, cells[name], strict=True)) if name in cells else {}


def _paths(sheet: Sheet, column: str, resolve: Callable[[str], Path]) -> PathByRow:
    """Return each row's file, by `resolve`. A text that fails is noted once, at its first row."""
    found: dict[str, Path | None] = {"": None}
    typed = _column(sheet, column)
    for row, text in typed.items():
        if text not in found:
            found[text] = None
            try:
                found[text] = resolve(text)
            except InputError as error:
                sheet.problems.add(row, column, str(error))
    return {row: path for row, text in typed.items() if (path := found[text])}


def _sounds(sheet: Sheet, column: str, finder: FileFinder) -> PathByRow:
    def resolve(text: str) -> Path:
        if path := finder.find(text):
            return path
        raise InputError(f"there is no file {quoted(text)}. Give its path from the table's folder.")

    sheet.require(sheet.cells[[column]] != "", "names no audio. Add the path, or remove the row.")
    return _paths(sheet, column, resolve)


def _labels(sheet: Sheet, role: str, column: str, sounds: PathByRow) -> dict[Path, str]:
    """Return each file's name or group, as `role` says. One row that gives it is enough."""
    labels: dict[Path, str] = {}
    for row, text in _column(sheet, column).items():
        if text and row in sounds:
            label = last_part_if_absolute(tidy(text.lower() if role == "group" else text))
            earlier = labels.setdefault(sounds[row], label)
            if earlier.casefold() == label.casefold():
                labels[sounds[row]] = min(earlier, label)  # the same in any row order
            else:
                sheet.problems.add(
                    row,
                    column,
                    f"{quoted(label)} differs from {quoted(earlier)} in an earlier row for this "
                    f"file. Give each file one {role}; a listener's goes under 'listener'.",
                )
    return labels


def _references(sheet: Sheet, column: str, finder: FileFinder, names: dict[Path, str]) -> PathByRow:
    """Return each row's reference sound, which `column` gives by its path or its name."""
    named = {name: path for path, name in names.items()}
    spellings = Spellings(named)

    def resolve(text: str) -> Path:
        paths = set(filter(None, [finder.find(text), *map(named.get, spellings.matches(text))]))
        if len(paths) != 1:
            cause = "could mean several sounds" if paths else "is no file and no row's name"
            raise InputError(f"{quoted(text)} {cause}. Give a path or name that fits one.")
        return paths.pop()

    return _paths(sheet, column, resolve)


def _checked_files(
    problems: Problems, finder: FileFinder, names: dict[Path, str], columns: dict[str, PathByRow]
) -> dict[Path, AudioFile]:
    """Name, hash and decode each file in `columns`, noting a problem at its first row."""
    first_use: dict[Path, tuple[int, str]] = {}
    for column, rows in columns.items():
        for row, path in rows.items():
            first_use.setdefault(path, (row, column))
    files: dict[Path, AudioFile] = {}
    owners: dict[str, Path] = {}
    for path, (row, column) in first_use.items():
        name = names.get(path) or finder.label(path)
        if owners.setdefault(name, path) != path:
            other = quoted(finder.label(owners[name]))
            problems.add(
                row, "", f"{quoted(name)} also names {other}. Give each file its own name."
            )
        try:
            files[path] = audio_file(path, name)
        except InputError as error:
            problems.add(row, column, str(error))
    for path, checked in zip(list(files), check_sounds(list(files.values())), strict=True):
        if isinstance(checked, InputError):
            problems.add(*first_use[path], str(checked))
        else:
            files[path] = checked
    return files
