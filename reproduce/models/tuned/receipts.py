"""Where the base of each file that this user tuned can be found.

A base can be code, and a tuned file can come from anyone. So what a file says of its base is never
run. `tune` leaves a receipt instead, outside the cache, which a user may delete at any time.
"""

from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from reproduce.io.files import write_json


class Receipt(BaseModel):
    """What the user typed to make a tuned file. It may name their folders, so it is not shared."""

    base: str  # the spec
    folder: Path  # that it was typed in
    text_folder: Path | None  # the text model's, if it is a folder


def write_receipt(sha256: str, receipt: Receipt) -> None:
    """Keep `receipt` for the tuned file whose hash is `sha256`."""
    write_json(_path(sha256), receipt.model_dump(mode="json"))


def read_receipt(sha256: str) -> Receipt | None:
    """Return the receipt for the tuned file whose hash is `sha256`, or None if there is none."""
    try:
        return Receipt.model_validate_json(_path(sha256).read_bytes())
    except (OSError, ValidationError):
        return None


def _path(sha256: str) -> Path:
    return platformdirs.user_state_path("timbre-reproduce") / "tuned" / f"{sha256}.json"
