"""Write files into a user's folder, replacing only what the same command wrote there before."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from reproduce.errors import InputError
from reproduce.io.files import file_sha256, has_sha256, require_writable, write_json
from reproduce.results.record import package_versions
from reproduce.results.swapping import OUTGOING, locked, move_out, scratch_in


def read_listing(listing: Path) -> dict[str, dict[str, str]]:
    """Return the `facts` and `files` that `write_listed` put in `listing`, or none of either."""
    if not os.path.lexists(listing):
        return {"facts": {}, "files": {}}
    try:
        content = json.loads(listing.read_bytes())
        return {key: dict(content[key]) for key in ("facts", "files")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{listing} is not ours. Move it, or choose another folder.") from error


def write_listed(
    listing: Path, names: Sequence[str], facts: Mapping[str, object], fill: Callable[[Path], None]
) -> None:
    """Write the files `names` beside the JSON file `listing`, which gets `facts` and their hashes.

    `fill` writes them into the empty folder that it is given; if it fails, nothing changes. Before
    that, InputError is raised if one of them exists and is not as the listing has it.
    """
    folder, earlier = listing.parent, read_listing(listing)["files"]
    for name in names:
        if os.path.lexists(folder / name) and not has_sha256(folder / name, earlier.get(name, "")):
            raise InputError(
                f"{folder / name} is not as this command wrote it, so it is not replaced. "
                "Move it, or choose another folder."
            )
    require_writable(folder)
    with locked(folder), scratch_in(folder) as scratch:
        fill(scratch)
        files = earlier | {name: file_sha256(scratch / name) for name in names}
        # The old files go first and the new ones come last, so a kill leaves none unlisted.
        move_out(folder, names, scratch / OUTGOING)
        write_json(listing, {"facts": facts, "packages": package_versions(), "files": files})
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).rename(folder / name)
