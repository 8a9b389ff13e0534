"""Paths as people type them into a table, perhaps on another operating system."""

import os
from collections.abc import Iterable
from pathlib import Path

from reproduce.datasets.problems import quoted
from reproduce.datasets.spreadsheet import tidy
from reproduce.errors import InputError


class Spellings:
    """Finds names despite letter case, spacing and Unicode form. The closest spelling wins."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = {}
        for name in sorted(names):
            self._alike.setdefault(tidy(name.casefold()), []).append(name)

    def matches(self, typed: str) -> list[str]:
        alike = self._alike.get(tidy(typed.casefold()), [])
        return [typed] if typed in alike else [n for n in alike if tidy(n) == tidy(typed)] or alike


class Finder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._listings: dict[Path, Spellings] = {}

    def find(self, typed: str) -> Path | None:
        """The file as the disk spells it, so that two spellings of one file are equal."""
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
        return path if path.is_file() else None

    def label(self, path: Path) -> str:
        relative = os.path.relpath(path, self.folder) if path.drive == self.folder.drive else path
        return tidy(Path(relative).as_posix())

    def _listing(self, folder: Path) -> Spellings:
        if folder not in self._listings:
            try:
                names = [entry.name for entry in folder.iterdir()]
            except OSError:
                names = []
            self._listings[folder] = Spellings(names)
        return self._listings[folder]
