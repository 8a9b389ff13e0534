"""Remove folders from paths in text. Results get shared, and folders can name their user."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from reproduce.io.files import typed_path
from reproduce.io.user_code import split_argument

# The folders of a path that starts outside the current folder, within a sentence.
_FOLDERS = re.compile(
    r"""(?:^|(?<=[^\w.:/\\…~*)\]}>])|(?<=\w_)|(?<=file://)|(?<=:)(?!//))(?:~\w*|\.\.|[A-Za-z]:|\\)?[/\\]"""
    r"""(?:(?!\s)(?:(?![.,;] )[^/\\:"<>\n])+(?<!\s)[/\\]+)+"""
)
# The same in a whole option, where a folder may have any name: PATH, NAME=PATH or PREFIX:PATH.
_OPTION = re.compile(
    r"(?:[\w-]+=|[\w-]{2,}:(?!//))?((?:~\w*|\.\.|[A-Za-z]:)?[/\\](?:.*[/\\])?)[^/\\]", re.S
)
_PREFIX = re.compile(r"[\w-]{2,}:")  # a single letter would be a Windows drive


def without_folders(text: str, options: Sequence[str] = ()) -> str:
    """Return `text` with each path from outside the current folder cut to "…/" and its last part.

    `options` are what the user typed: PATH, NAME=PATH, PREFIX:PATH, PREFIX:FILE=OPTION or
    file.py:function=ARG. Their folders are removed even where a pattern could not tell them from
    the sentence around them.

    >>> without_folders("Cannot read /Lee, Ann: 1/a.pt.", ["any:/Lee, Ann: 1/a.pt"])
    'Cannot read …/a.pt.'
    """
    paths = [part for option in options for part in _possible_paths(option) if part]
    known = {match[1] for match in map(_OPTION.match, paths) if match and len(match[1]) > 3}
    for folders in sorted(known, key=len, reverse=True):
        text = text.replace(folders, "…/")
    # A path's last part is kept, and the home folder's is the user's name.
    home = re.escape(str(typed_path("~")))
    text = re.sub(rf"{home}(?![\w/\\-])", "~", text) if len(home) > 1 else text
    return _FOLDERS.sub("…/", text)


def shareable_name(text: str, sha256: str) -> str:
    """Return a path, or other `text` with paths in it, as part of a model's name.

    A path from outside the current folder is cut to its last part. The start of the hash `sha256`
    is then added, to keep apart what only the folders told apart.

    >>> shareable_name("runs/best.pt", "0123456789"), shareable_name("/a/best.pt", "0123456789")
    ('runs/best.pt', 'best.pt@01234567')
    """
    match = _OPTION.match(text)
    cut = text[: match.start(1)] + text[match.end(1) :] if match else text
    cut = without_folders(cut).replace("…/", "")
    return text if cut == text else f"{cut}@{sha256[:8]}"


def split_after_file(text: str, folder: Path = Path()) -> tuple[str, str | None]:
    """Split FILE=REST into FILE and REST. For a lone FILE, REST is None.

    Both may hold "=", so the longest path that exists wins. A relative one starts at `folder`.
    """
    # Unlike pathlib, os.path does not raise on text that is too long to be a path.
    if os.path.exists(folder / typed_path(text)):  # noqa: PTH110
        return text, None
    ends = [place for place, letter in enumerate(text) if letter == "="]
    real = (end for end in ends[::-1] if os.path.isfile(folder / typed_path(text[:end])))  # noqa: PTH113
    end = next(real, len(text))
    return text[:end], text[end + 1 :] or None


def _possible_paths(option: str) -> tuple[str | None, ...]:
    """Return the parts of `option` that may each be one path."""
    if not (prefix := _PREFIX.match(option)):
        return split_argument(option)
    file, rest = split_after_file(option[prefix.end() :])
    if rest:
        return file, *_possible_paths(rest)
    # No file ends at an "=". It may be missing, or this may be module:function=ARG.
    return file, *split_argument(option.partition("=")[2])
