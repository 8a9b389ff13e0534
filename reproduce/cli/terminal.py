"""Text, tables and progress bars on the terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Track
from reproduce.report.formats import folded_name
from reproduce.terms import Tables

NARROW = 80  # characters, to which prose is wrapped
NAME_CHARACTERS = 12  # on a line of a crowded table


def _console(stderr: bool = False) -> Console:
    # A log has no width to fit, and users' text must not be read as markup.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str, stderr: bool = False, wrap: bool = False) -> None:
    """Print `text` as it is, never as markup. With `wrap`, lines break between words."""
    _console(stderr).print(text, soft_wrap=not wrap, width=NARROW if wrap else None)


def show_table(title: str, frame: pd.DataFrame, tight: bool = False) -> None:
    """Print `frame` under `title`, folded to the terminal's width, or to NARROW if `tight`."""
    console, cells = _console(), frame.map(str)
    room = min(console.width, NARROW) if tight else console.width
    # Stack words, which is better than the folding within words and numbers that would follow.
    if narrow := _width(cells, gap=2) > room:
        cells = cells.rename(columns=lambda name: name.replace(" > ", ">").replace(" ", "\n"))
    notes: list[str] = []
    if _width(cells, gap=1) > console.width and "Note" in cells:  # they go under it, by number
        notes = list(dict.fromkeys(filter(None, cells["Note"])))
        cells["Note"] = [note and f"({notes.index(note) + 1})" for note in cells["Note"]]
    if _width(cells, gap=1) > console.width and {"Origin", "Protocol"} <= set(cells):
        cells.insert(0, "Origin\nProtocol", cells.pop("Origin") + "\n" + cells.pop("Protocol"))
    if _width(cells, gap=1) > console.width and "Model" in cells:
        cells["Model"] = [folded_name(name, NAME_CHARACTERS) for name in cells["Model"]]
    columns = [Column(str(name), overflow="fold", no_wrap=name == "Model") for name in cells]
    padding = (0, 0 if narrow else 1, 0, 0)
    table = Table(*columns, box=box.SIMPLE_HEAD, padding=padding, show_edge=False)
    for row in cells.itertuples(index=False):
        table.add_row(*row)
    console.print(f"\n{title}", style="bold")
    console.print(table)
    for number, note in enumerate(notes, 1):
        console.print(f"({number}) {note}")


def _width(cells: pd.DataFrame, gap: int) -> int:
    return sum(gap + max(map(len, [*str(name).split("\n"), *own])) for name, own in cells.items())


@contextmanager
def progress() -> Iterator[Track]:
    """Yield a `Track` that draws a bar on a terminal, and prints a line when its clips are done."""
    console = _console(stderr=True)
    label_column = TextColumn("{task.description}", markup=False)
    columns = (label_column, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def track(clips: Sequence[Clip], label: str) -> Iterable[Clip]:
            task = bars.add_task(label, total=len(clips))
            try:
                yield from bars.track(clips, task_id=task)
            finally:
                bars.remove_task(task)
            console.print(f"  {label}, {len(clips)} clips")

        yield track


def show_findings(tables: Tables, lines: Sequence[str]) -> None:
    """Print each of `tables` under its key as the title, and then `lines`."""
    for title, table in tables.items():
        show_table(title, table)
    say("\n".join(["", *lines] if tables else lines), wrap=sys.stdout.isatty())
