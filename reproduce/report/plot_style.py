"""What all figures share: their style, parts and files. Each is as wide as a paper's column."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import takewhile
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reproduce.report.formats import Look, drawing_order, folded_name, model_name

# Applied over Matplotlib's defaults, so a user's own settings change nothing.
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
COLUMN_IN = 3.15  # 8 cm, which fits a column of LaTeX's article
LINE_IN = 0.125  # of text
LABEL_CHARACTERS, TITLE_CHARACTERS = 17, 42  # on a line
MAX_LABEL_CHARACTERS, MAX_LEGEND_CHARACTERS = 48, 44
GUIDE: dict[str, Any] = {"color": "0.6", "lw": 0.8, "zorder": 0}
# Matplotlib ships the first. The others add Chinese, Japanese and Korean, where installed.
FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei"),
    *("Hiragino Sans GB", "Arial Unicode MS", "Droid Sans Fallback"),
)


def house_style() -> AbstractContextManager[None]:
    """Return the context within which figures must be drawn and saved."""
    return matplotlib.style.context(STYLE | {"font.family": _families()}, after_reset=True)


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


def blank(height_in: float) -> Figure:
    """Return an empty figure. It gets no title, which belongs in a caption."""
    return Figure((COLUMN_IN, height_in), layout="constrained")


def model_labels(models: Iterable[str]) -> list[str]:
    """Return each model's name in a few short lines."""
    names = distinct_labels([model_name(model) for model in models], MAX_LABEL_CHARACTERS)
    return [folded_name(name, LABEL_CHARACTERS) for name in names]


def row_height_in(labels: Iterable[str]) -> float:
    """Return the height of a row that has room for any of `labels`."""
    return 0.08 + LINE_IN * max(label.count("\n") + 1 for label in labels)


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Give `ax` a row for each of `labels`, from the top, at y = 0, 1 and so on."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def name_panel(ax: Axes, text: str, below: str = "") -> None:
    """Write `text` above `ax`, from the figure's left edge, and `below` between the two."""
    lines = textwrap.wrap(drawable(text), TITLE_CHARACTERS, max_lines=3, break_on_hyphens=False)
    # A title cannot start left of its axes, so blank lines of one keep room for the text.
    ax.set_title("\n".join([*(" " for _ in lines), *filter(None, [below])]))
    ax.annotate(
        "\n".join(lines),
        (0.015, 1),
        (0, 13 if below else 3),
        xycoords=("figure fraction", "axes fraction"),
        textcoords="offset points",
        weight="bold",
        va="bottom",
    ).set_in_layout(False)


def add_legend(figure: Figure, looks: dict[str, Look], drawn: Iterable[str]) -> None:
    """Name the models `drawn` under `figure`, and make it taller by as much."""
    models = drawing_order(drawn)
    names = distinct_labels([model_name(model) for model in models], MAX_LEGEND_CHARACTERS)
    handles = [Line2D([], [], color=looks[m].colour, marker=looks[m].marker) for m in models]
    columns = max(1, min(len(names), int(COLUMN_IN / (0.35 + 0.06 * max(map(len, names))))))
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.16 * -(-len(names) // columns))
    legend = figure.legend(handles, ["-"] * len(names), loc="outside lower center", ncols=columns)
    # Named afterwards, because Matplotlib may hide a label that starts with "_".
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


@cache
def _families() -> list[str]:
    """Return the font FAMILIES that are installed, in order of preference."""
    installed = set(font_manager.get_font_names())
    return [family for family in FAMILIES if family in installed]


@cache
def _has_glyph(character: str) -> bool:
    paths = (
        font_manager.findfont(font_manager.FontProperties(family=name)) for name in _families()
    )
    return any(font_manager.get_font(path).get_char_index(ord(character)) for path in paths)


def drawable(text: str) -> str:
    """Return `text` with each character that no installed font has written as its code point."""
    # Matplotlib would draw empty boxes, which all look alike.
    return "".join(c if _has_glyph(c) else ascii(c)[1:-1] for c in text)


def distinct_labels(names: Sequence[str], most: int) -> list[str]:
    """Return each name's `figure_label`, but keep alike labels apart.

    Names that would be cut to the same label show the part in which they differ.
    """
    labels = [figure_label(name, most) for name in names]

    def differing(name: str, label: str) -> str:
        alike = [other for other, its in zip(names, labels, strict=True) if its == label]
        if len(alike) == 1:
            return label
        start, end = (_alike_for(each) for each in (alike, [text[::-1] for text in alike]))
        return figure_label(f"…{name[max(0, start - 8) : len(name) - max(0, end - 3)]}…", most)

    return list(map(differing, names, labels))


def _alike_for(texts: Sequence[str]) -> int:
    """Return for how many characters all `texts` start alike."""
    return len([*takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))])


def figure_label(name: str, most: int = 32) -> str:
    """Return `name` made `drawable`, and cut to `most` characters by dropping its middle."""
    name, start = drawable(name), most // 2 - 2
    # The end is kept, since the names of checkpoints tend to differ there.
    return name if len(name) <= most else f"{name[:start]}…{name[start + 1 - most :]}"
