"""The style of every figure, and its PNG and PDF files."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import matplotlib.style
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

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


def figure_files(figure: Figure, name: str) -> dict[str, bytes]:
    """Return the contents of NAME.png and NAME.pdf for `figure`, with no date in either."""
    # Laid out once, and here, since `savefig` would draw the figure an extra time for it.
    FigureCanvasAgg(figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None})
    with _without_layout_tables():
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {f"{name}.png": png.getvalue(), f"{name}.pdf": pdf.getvalue()}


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
