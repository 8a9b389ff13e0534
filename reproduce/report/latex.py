"""A table in LaTeX that needs no package."""

import re

import pandas as pd

from reproduce.report.formats import is_numeric

# Columns whose cells may be too long for one line, with their share of its width.
WRAPPED = {"Models": 0.3, "Top words": 0.3, "Model": 0.22}
MAX_UNWRAPPED_NAME = 16  # characters
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def latex_table(shown: pd.DataFrame, title: str, note: str) -> list[str]:
    """Return the lines of a table of the text cells `shown`, with `title` and `note` as caption."""
    kinds, columns = zip(*(_column(str(name), shown[name]) for name in shown), strict=True)
    rows = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    # After a line break, LaTeX would read a leading [ or * as an option.
    header, *body = (re.sub(r"^(?=[\[*])", "{}", row) for row in rows)
    caption = re.sub(r"^Table \d: a", "A", title)  # LaTeX numbers tables itself
    return [
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape(caption + '. ' + note)}}}",
        rf"\begin{{tabular}}{{{''.join(kinds)}}}",
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]


def _column(heading: str, cells: "pd.Series[str]") -> tuple[str, list[str]]:
    """Return a column's kind, as `tabular` takes it, and its heading and cells."""
    if is_numeric(cells):
        words = [heading] if len(heading) <= len("Mean r") else heading.split()
        return "r", [_stacked(list(map(_escape, words))), *map(_number, cells)]
    escaped = [_escape(text) for text in (heading, *cells)]
    if heading not in WRAPPED or (
        heading == "Model" and max(map(len, cells)) <= MAX_UNWRAPPED_NAME
    ):
        return "l", escaped
    breakable = [re.sub(r"(?<=[/_=:@-])(?=\w)", r"\\allowbreak{}", text) for text in escaped]
    return rf"p{{{WRAPPED[heading]}\linewidth}}", breakable


def _number(text: str) -> str:
    number, _, interval = text.partition(" ")
    if not interval:
        return _escape(text)
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{number}\\{{\tiny {interval}}}\end{{tabular}}"


def _stacked(lines: list[str]) -> str:
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _escape(text: str) -> str:
    escaped = " ".join(text.split()).translate(_ESCAPES)
    return re.sub(r"^-(?=\d\.\d+$)", "$-$", escaped)
