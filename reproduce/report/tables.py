"""Tables as files: CSV, Markdown, and LaTeX that needs no package and fits one column or two."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reproduce.io.files import atomic_path
from reproduce.io.tabular import write_csv
from reproduce.metrics.tables import TableSpec
from reproduce.report.cells import display, table_notes
from reproduce.report.formats import is_numeric, name_pieces
from reproduce.terms import Tables

# In LaTeX, the columns whose cells may wrap, with their share of the line's width.
WRAPPED = {"Models": 0.35, "Top words": 0.55, "Model": 0.2, "Data set": 0.15, "Group": 0.15}
WRAPPED["Variant"] = 0.15
MAX_UNWRAPPED = 11  # characters
LINE_CHARACTERS = 80  # in the narrowest line of an article, at the tables' size
WIDE_CHARACTERS = 32  # likewise, if all are as wide as W and the lines are ragged
MAX_LINES = 27  # in one float, which cannot break across pages
BAND = ["Origin", "Protocol"]  # columns that are written once, above their rows
NOTE = "Note"  # the column that is written on a line under its row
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


def write_tables(specs: Sequence[TableSpec], tables: Tables, folder: Path) -> None:
    """Write NAME.csv for each of `tables`, and NAME.md and NAME.tex if its spec has a title."""
    for name, frame in tables.items():
        write_csv(frame, folder / f"{name}.csv")
    for spec in specs:
        if spec.title and (rows := tables.get(spec.name)) is not None:
            shown = display(spec, rows)
            write_readable(shown, spec.title, table_notes(spec, rows), folder, spec.name)


def write_readable(
    shown: pd.DataFrame, title: str, notes: Sequence[str], folder: Path, name: str
) -> None:
    """Write the text cells `shown` to NAME.md and NAME.tex in `folder`, with `title`.

    Of `notes`, the first explains the columns, and the others belong in a caption.
    """
    key, *others = notes
    forms = {
        "md": [_markdown(title, shown), "", _escape_markdown(" ".join(notes))],
        "tex": _latex(shown, " ".join([f"{title}.", *others]), key, name),
    }
    for suffix, lines in forms.items():
        with atomic_path(folder / f"{name}.{suffix}") as scratch:
            scratch.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def markdown_findings(tables: Tables, lines: Sequence[str]) -> str:
    """Return Markdown of each of `tables` under its key as the title, then `lines` as a list."""
    parts = [_markdown(title, table.astype(str)) for title, table in tables.items()]
    return "\n\n".join([*parts, "\n".join(f"- {_escape_markdown(line)}" for line in lines)])


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def _markdown(title: str, shown: pd.DataFrame) -> str:
    header, *body = (map(_escape_markdown, row) for row in (shown.columns, *shown.to_numpy()))
    rule = ["--:" if is_numeric(shown[heading]) else ":--" for heading in shown]
    rows = (f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return "\n".join([f"**{_escape_markdown(title)}**", "", *rows])


def _latex(shown: pd.DataFrame, caption: str, key: str, name: str) -> list[str]:
    """Return the lines of a table of the text cells `shown`, with `key` in small print under it.

    Its label is tab:timbre-NAME. A table that is too long for a page goes on in further floats.
    """
    # Those numbers are the reproduced paper's, and would clash with the user's own.
    caption = re.sub(r" \(Figure \d\)", "", re.sub(r"^Table \d: a", "A", caption))
    label = rf"\label{{tab:timbre-{name.replace('_', '-')}}}"
    first, *more = _pages(shown)
    lines = _float(first, rf"\caption{{{_escape(caption)}}}{label}", key)
    for page in more:
        lines += _float(page, rf"\caption{{{_escape(caption.partition('. ')[0])}, continued.}}", "")
    return lines


def _pages(shown: pd.DataFrame) -> list[pd.DataFrame]:
    """Split `shown` into parts of about MAX_LINES lines, allowing for cells that wrap."""
    lines = pd.Series(2 if _stacks_intervals(shown) else 1, shown.index)
    for name in WRAPPED.keys() & set(shown):
        length = shown[name].str.len()
        wrapped = length // int(WRAPPED[name] * WIDE_CHARACTERS)
        lines = lines.clip(wrapped.where(length > MAX_UNWRAPPED, 1))
    lines += shown.get(NOTE, "") != ""
    return [page for _, page in shown.groupby((lines.cumsum() - 1) // MAX_LINES)]


def _float(shown: pd.DataFrame, caption: str, key: str) -> list[str]:
    names, stacks = [str(n) for n in shown if n not in (*BAND, NOTE)], _stacks_intervals(shown)
    kinds, columns = zip(*(_column(name, shown[name], stacks) for name in names), strict=True)
    rows = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    # After a line break, LaTeX would read a leading [ or * as an option.
    header, *body = (re.sub(r"^(?=[\[*])", "{}", row) for row in rows)

    def across(text: str, side: str) -> list[str]:
        shown_text = _escape(textwrap.shorten(text, LINE_CHARACTERS, placeholder="..."))
        line = rf"\multicolumn{{{len(names)}}}{{@{{}}{side}@{{}}}}{{\emph{{{shown_text}}}}} \\"
        return [line] if text else []

    lines, before = [], None
    for band, row, note in zip(_bands(shown), body, shown.get(NOTE, [""] * len(body)), strict=True):
        lines += [r"\hline", *across(band, "l")] if band != before else []
        lines += [row, *across(note, "r")]
        before = band
    return [
        r"\begin{table*}[tp]",
        r"\centering",
        caption,
        rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{2 if stacks else 3}pt}}",
        rf"\begin{{tabular}}{{@{{}}{''.join(kinds)}@{{}}}}",
        r"\hline",
        header,
        *lines,
        r"\hline",
        r"\end{tabular}",
        *([rf"\par\smallskip{{\raggedright {_escape(key)}\par}}"] if key else []),
        r"\end{table*}",
    ]


def _bands(shown: pd.DataFrame) -> list[str]:
    if not set(BAND) <= set(shown):
        return [""] * len(shown)
    return [f"{origin.capitalize()}, {way} protocol" for origin, way in shown[BAND].to_numpy()]


def _stacks_intervals(shown: pd.DataFrame) -> bool:
    """Return whether several columns have intervals, which then go under their values."""
    return sum(is_numeric(cells) and any(cells.str.endswith("]")) for _, cells in shown.items()) > 1


def _column(heading: str, cells: "pd.Series[str]", stacks: bool) -> tuple[str, list[str]]:
    """Return a column's kind, as `tabular` takes it, and its heading and cells."""
    if is_numeric(cells):
        words = [heading] if len(heading) <= len("Mean r") else heading.split()
        return "r", [_stacked(words), *(_number(c, stacks) for c in cells)]
    if heading not in WRAPPED or max(map(len, cells)) <= MAX_UNWRAPPED:
        return "l", [_escape(text) for text in (heading, *cells)]
    # Without the array package, a ragged cell needs a box of its own.
    width = rf"{WRAPPED[heading]}\linewidth"
    boxes = (rf"\parbox[t]{{{width}}}{{\raggedright {_breakable(text)}\strut}}" for text in cells)
    return "l", [_escape(heading), *boxes]


def _breakable(text: str) -> str:
    """Let lines break after separators, and within a word only if it alone is too wide."""
    pieces = (
        r"\penalty2000{}".join(part.translate(_ESCAPES) for part in re.findall(".{1,5}", piece))
        if len(piece) > MAX_UNWRAPPED
        else piece.translate(_ESCAPES)
        for piece in name_pieces(" ".join(text.split()))
    )
    return r"\allowbreak{}".join(pieces)


def _number(text: str, stacks: bool) -> str:
    number, _, interval = (_escape(part) for part in text.partition(" "))
    if not (interval and stacks):
        return f"{number} {interval}".strip()
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{number}\\{{\tiny {interval}}}\end{{tabular}}"


def _stacked(words: list[str]) -> str:
    text = r"\\".join(map(_escape, words))
    return text if len(words) == 1 else rf"\shortstack[r]{{\strut {text}}}"


def _escape(text: str) -> str:
    escaped = " ".join(text.split()).translate(_ESCAPES)
    return re.sub(r"^-(?=\d\.\d+$)", "$-$", escaped)
