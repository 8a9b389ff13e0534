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
# The same in a whole option, such as NAME=PATH or hf:PATH, where a folder may have any name.
_OPTION = re.compile(
    r"(?:[\w-]+=|hf:|tuned:|vectors:)?((?:~\w*|\.\.|[A-Za-z]:)?[/\\](?:.*[/\\])?)[^/\\]", re.S
)


def without_folders(text: str, options: Sequence[str] = ()) -> str:
    """Return `text` with each path from outside the current folder cut to "…/" and its last part.

    `options` are the paths that the user gave, such as "NAME=PATH". Their folders are removed even
    where a pattern could not tell them from the sentence around them.
    """
    # `file.py:factory=ARG` can hold two paths.
    paths = [part for option in options for part in _parts(option) if part]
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


def split_tuned(text: str, folder: Path = Path()) -> tuple[str, str | None]:
    """Split what follows "tuned:" into FILE and BASE, which is None unless it is FILE=BASE.

    Both may hold "=", so a file that exists wins. A relative one is looked for in `folder`.
    """
    ends = [len(text), *(place for place, letter in enumerate(text) if letter == "=")]
    # Unlike pathlib, os.path does not raise on text that is too long to be a path.
    real = (end for end in ends if os.path.isfile(folder / typed_path(text[:end])))  # noqa: PTH113
    end = next(real, len(text))
    return text[:end], text[end + 1 :] or None


def _parts(option: str) -> tuple[str | None, ...]:
    if option.startswith("tuned:"):
        file, base = split_tuned(option.removeprefix("tuned:"))
        # If the file is missing, where its name ends is a guess.
        return (file, *_parts(base or option.partition("=")[2]))
    return (option, None) if option.startswith(("hf:", "vectors:")) else split_argument(option)
