"""The geometry of the page's small SVG charts. The template draws them, and escapes their text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from reproduce.report.formats import Look

LEFT, RIGHT, TOP, BOTTOM = 46, 228, 8, 118  # in a view of 240 by 150


@dataclass(frozen=True)
class Chart:
    """A line chart in SVG coordinates. A tick is its position and its text."""

    x_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[str, str]]  # the model or "", and the points


def chart(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_label: str,
    x_ticks: Mapping[float, str],
    y_span: Sequence[float] = (0,),
) -> Chart:
    """Lay out `lines`, which holds (x, y) values by model, or under "" for a plain line.

    `x_ticks` holds the text for each x value. The axes cover every point, every tick and `y_span`.
    """
    xs = np.concatenate([list(x_ticks), *(np.asarray(x, float) for x, _ in lines.values())])
    ys = np.concatenate([y_span, *(np.asarray(y, float) for _, y in lines.values())])
    low, high = (ys.min(), ys.max()) if np.ptp(ys) else (ys[0] - 0.01, ys[0] + 0.01)
    y_ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))

    def across(x: ArrayLike) -> list[float]:
        places = np.interp(np.asarray(x, float), (xs.min(), xs.max()), (LEFT, RIGHT))
        return [round(float(place), 1) for place in places]

    def down(y: ArrayLike) -> list[float]:
        places = np.interp(np.asarray(y, float), y_ticks[[0, -1]], (BOTTOM, TOP))
        return [round(float(place), 1) for place in places]

    return Chart(
        x_label,
        list(zip(across(list(x_ticks)), x_ticks.values(), strict=True)),
        list(zip(down(y_ticks), (f"{round(y, 12):z.3g}" for y in y_ticks), strict=True)),
        [
            (name, " ".join(f"{a:g},{b:g}" for a, b in zip(across(x), down(y), strict=True)))
            for name, (x, y) in lines.items()
        ],
    )


# Matplotlib's markers, as paths around the origin.
_MARKERS = {
    "o": "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "s": "M-3-3h6v6h-6z",
    "^": "M0-4l4 7h-8z",
    "D": "M0-4l4 4l-4 4l-4-4z",
    "X": "M0-2l2-2l2 2l-2 2l2 2l-2 2l-2-2l-2 2l-2-2l2-2l-2-2l2-2z",
    "v": "M0 4l4-7h-8z",
    "P": "M-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z",
    "<": "M-4 0l7 4v-8z",
    "*": "M0-4.5l2.6 8.1l-6.9-5h8.6l-6.9 5z",
    ">": "M4 0l-7 4v-8z",
    "h": "M0-4l3.5 2v4l-3.5 2l-3.5-2v-4z",
}


def marker_path(look: Look) -> str:
    """Return the SVG path data that draws the marker of `look` around the origin."""
    return _MARKERS[look.marker]
