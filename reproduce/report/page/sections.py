"""Which tables the page shows, in what order, and the sentence that explains each."""

from collections.abc import Sequence
from dataclasses import dataclass

from reproduce.metrics.tables import TableSpec, View
from reproduce.report.formats import row_notes
from reproduce.report.page.downloads import Download, download
from reproduce.report.page.grids import Grid, grid
from reproduce.terms import Tables

SECTIONS = ("effects", "rated", "controls", "beyond")


@dataclass(frozen=True)
class Block:
    """One heading of the page, with its table laid out."""

    spec: View
    grid: Grid | None = None  # None: not tested
    notes: Sequence[str] = ()
    numbers: Download | None = None


def blocks(specs: Sequence[TableSpec], tables: Tables, published: bool) -> dict[str, list[Block]]:
    """Return the blocks of each of SECTIONS: the views of `specs`, those that are open first.

    `published` says that the run holds the authors' scores.
    """
    found: dict[str, list[Block]] = {name: [] for name in SECTIONS}
    views = [(spec, view) for spec in specs for view in spec.views]
    for spec, view in sorted(views, key=lambda each: not each[1].unfolded):
        section = found[spec.section]
        if spec.name not in tables:
            section += [Block(view)] if view is spec.views[0] else []
        elif not (frame := tables[spec.name].query(view.query or "origin == origin")).empty:
            notes = [] if section else row_notes(frame)  # once in a section is enough
            if published and "published" not in set(frame["origin"]):
                notes.insert(0, "The authors' scores cannot test this.")
            numbers = download(f"{view.anchor}-numbers", frame)
            section.append(Block(view, grid(frame, view.wide), notes, numbers))
    return found
