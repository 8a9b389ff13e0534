"""The figures as the page holds them: each with its caption and its numbers."""

import struct
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reproduce.report.figures import FIGURES
from reproduce.report.figures.choices import figure4_curves, interval_rows
from reproduce.report.formats import row_notes
from reproduce.report.page.downloads import Download, download
from reproduce.terms import Tables

MAX_FIGURE_BYTES = 1_000_000
CAPTIONS = {
    "intervals": "A line that crosses zero leaves the direction of the result open.",
    "figure2": "Red means that similarity follows the ratings, and blue that it runs against them.",
    "figure3": "Each point is a model's mean correlation with the rated profiles of a group of "
    "sounds, with 1.96 standard errors.",
    "figure4": "A rising line means that more of the effect brings the audio closer to the word. "
    "Lines are means over sources, and all panels have one scale.",
    "suite": "A line that crosses the dashed one does not show that the model knows the words.",
}


@dataclass(frozen=True)
class PageFigure:
    """A figure's file, and what goes with it."""

    file: str  # within the result folder
    png: bytes | None  # None if it is too large for the page
    size: tuple[int, int]  # in pixels
    caption: str
    numbers: Download


def page_figures(folder: Path, tables: Tables) -> dict[str, PageFigure]:
    """Return each figure that has been drawn into the result folder `folder`, by its name."""
    return {
        name: page_figure(folder, f"figures/{name}.png", name, _numbers(name, tables))
        for name in FIGURES
        if (folder / f"figures/{name}.png").is_file()
    }


def page_figure(folder: Path, file: str, kind: str, rows: pd.DataFrame) -> PageFigure:
    """Return the PNG `file` of `folder`, which is the figure `kind` and shows `rows`."""
    png = (folder / file).read_bytes()
    return PageFigure(
        file,
        png if len(png) <= MAX_FIGURE_BYTES else None,
        struct.unpack(">II", png[16:24]),
        " ".join([CAPTIONS[kind], *row_notes(rows)]),
        download(f"figure-{kind.removeprefix('figure')}-numbers", rows),
    )


def _numbers(name: str, tables: Tables) -> pd.DataFrame:
    if name == "figure4":
        return figure4_curves(tables)
    if name == "intervals":
        return interval_rows(tables)
    return tables[{"figure2": "descriptors", "figure3": "profile_summary"}.get(name, name)]
