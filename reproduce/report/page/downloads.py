"""Numbers that the page offers as files, which it holds itself."""

import gzip
from typing import NamedTuple

import pandas as pd

from reproduce.io.tabular import csv_bytes

MAX_PLAIN_BYTES = 250_000  # a larger file is compressed


class Download(NamedTuple):
    """A file's name, media type and content."""

    name: str
    kind: str
    content: bytes


def download(name: str, rows: pd.DataFrame) -> Download:
    """Return `rows`, unrounded, as the file NAME.csv, or NAME.csv.gz if they are many."""
    content = csv_bytes(rows)
    if len(content) <= MAX_PLAIN_BYTES:
        return Download(f"{name}.csv", "text/csv", content)
    return Download(f"{name}.csv.gz", "application/gzip", gzip.compress(content, 4, mtime=0))
