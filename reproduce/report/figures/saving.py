"""The style of every figure, and its PNG and PDF files."""

import io
from contextlib import AbstractContextManager

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from reproduce.report.figures.lettering import families

# Laid over Matplotlib's defaults, so a user's own settings change nothing.
STYLE = {
    "text.parse_math": False,  # a name such as "$5 or $6" stays text
    "font.size": 7.5,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.6,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "figure.dpi": 240,
}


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
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {f"{name}.png": png.getvalue(), f"{name}.pdf": pdf.getvalue()}
