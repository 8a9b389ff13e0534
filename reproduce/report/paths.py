"""Paths as a page that will be shared may show them."""

import re

# The folders of an absolute path, which name the user and mean nothing to a reader.
_FOLDERS = re.compile(
    r"""(?:^|(?<=[\s=("'\[])|(?<=:)(?!//))(?:~|[A-Za-z]:|\\)?[/\\]"""
    r"""(?:(?!\s)(?:(?![.,;] )[^/\\:"<>\n])+(?<!\s)[/\\])+"""
)


def without_folders(text: str) -> str:
    return _FOLDERS.sub("…/", text)
