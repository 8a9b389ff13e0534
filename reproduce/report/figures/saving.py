"""The style of every figure, and its PNG and PDF files."""

from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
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
    "savefig.dpi": 150,
}


def house_style() -> AbstractContextManager[None]:
    """Return the context within which figures must be drawn and saved."""
    return matplotlib.style.context(STYLE | {"font.family": families()}, after_reset=True)


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write `figure` to NAME.png and NAME.pdf in `folder`, with no date in either."""
    with atomic_path(folder / f"{name}.png") as scratch:
        figure.savefig(scratch, metadata={"Software": None})
    figure.set_layout_engine(None)  # laying out is the slow part: do it once
    with atomic_path(folder / f"{name}.pdf") as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
