"""The style of every figure, and its PNG and PDF files."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import matplotlib.style
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from reproduce.io.files import atomic_path
from reproduce.report.figures.lettering import families

# Laid over Matplotlib's defaults, so a user's own settings change nothing.
STYLE = {
    "text.parse_math": False,  # a name such as "$5 or $6" stays text
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "figure.dpi": 150,
}
LAYOUT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH"]  # of a font


def house_style() -> AbstractContextManager[None]:
    """Return the context within which figures must be drawn and saved."""
    return matplotlib.style.context(STYLE | {"font.family": families()}, after_reset=True)


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write `figure` to NAME.png and NAME.pdf in `folder`, with no date in either."""
    # Laid out once, and here, since `savefig` would draw the figure an extra time for it.
    FigureCanvasAgg(figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    with atomic_path(folder / f"{name}.png") as scratch:
        figure.savefig(scratch, metadata={"Software": None})
    with atomic_path(folder / f"{name}.pdf") as scratch, _without_layout_tables():
        figure.savefig(scratch, metadata={"CreationDate": None})


@contextmanager
def _without_layout_tables() -> Iterator[None]:
    """Leave LAYOUT_TABLES out of the fonts that are embedded within the block.

    A PDF places each glyph itself, and cutting these down takes a quarter of a figure's time.
    Matplotlib has no setting for it, but starts from the defaults of fontTools.
    """
    dropped = getattr(subset.Options, "_drop_tables_default", [])
    dropped += LAYOUT_TABLES
    try:
        yield
    finally:
        del dropped[-len(LAYOUT_TABLES) :]
