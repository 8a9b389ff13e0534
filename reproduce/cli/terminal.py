"""What the commands print: text, tables and progress, and a run's plan and results."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Track
from reproduce.experiments import find_experiment
from reproduce.models.devices import describe_device
from reproduce.report.answer import advice, models_left_out
from reproduce.report.cells import NOTE, display, few_words, table_notes
from reproduce.report.formats import as_text, model_name
from reproduce.results.record import RunRecord, read_record
from reproduce.run.pipeline import AnalysedRun, plan_line, table_specs
from reproduce.study import Study
from reproduce.terms import BASELINE, PAPER_EXPERIMENTS, Tables

MAX_WORD_ROWS = 40  # of rated words, to fit on a screen
MAX_LISTED_CHARACTERS = 400  # an export can have hundreds of columns; run.json has them all
LEFT_OUT = {
    "skipped_columns": "Columns not scored",
    "too_few_ratings": "Words left out, with too few rated sounds for a correlation",
    "irregular": "Irregular in the data set",
}


def _console(stderr: bool = False) -> Console:
    # A log has no width to fit, and users' text must not be read as markup.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str, stderr: bool = False, wrap: bool = False) -> None:
    """Print `text` as it is, never as markup. With `wrap`, lines break between words."""
    _console(stderr).print(text, soft_wrap=not wrap)


def show_table(title: str, frame: pd.DataFrame) -> None:
    """Print `frame` under `title`, folded to the terminal's width."""
    console, cells = _console(), frame.map(str)
    widths = [max(map(len, [str(name), *column])) for name, column in cells.items()]
    if narrow := sum(widths) + 2 * len(widths) > console.width:
        # Stack words, which is better than the folding within words and numbers that would follow.
        if {"Origin", "Protocol"} <= set(cells):
            cells.insert(0, "Origin Protocol", cells.pop("Origin") + "\n" + cells.pop("Protocol"))
        cells = cells.rename(columns=lambda name: name.replace(" > ", ">").replace(" ", "\n"))
    columns = [Column(str(name), overflow="fold") for name in cells]
    padding = (0, 0 if narrow else 1, 0, 0)
    table = Table(*columns, box=box.SIMPLE_HEAD, padding=padding, show_edge=False)
    for row in cells.itertuples(index=False):
        table.add_row(*row)
    console.print(f"\n{title}", style="bold")
    console.print(table, "")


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
    say("\n".join(lines))


def show_plan(study: Study, experiments: tuple[str, ...], out: Path) -> None:
    """Print what `study` is about to do in the named `experiments`, and that it goes to `out`."""
    lines = {
        "Models": ", ".join(study.models or ()),
        "Device": "cpu" if study.models == (BASELINE,) else describe_device(study.device),
        "Protocols": ", ".join(study.protocols or ()),
    }
    lines |= {each.title: each.describe(study) for each in map(find_experiment, experiments)}
    controls = [f"{study.seeds} seeds"] if study.seeds > 1 else []
    controls += ["level only"] if study.level_control else []
    if controls:
        lines["Controls"] = ", ".join(controls)
    if set(PAPER_EXPERIMENTS) <= set(experiments):
        lines["Beside them"] = "the authors' published scores"
    lines["Results"] = str(out) + (", in place of the run there" if read_record(out) else "")
    say("\n".join(["Plan", *(plan_line(name, value) for name, value in lines.items())]))


def show_run(run: AnalysedRun, folder: Path, notes: Sequence[str]) -> None:
    """Print the run's main tables, the files that it wrote to `folder`, and then `notes`."""
    said: set[str] = set()
    for spec in table_specs():
        if not spec.headline or (table := run.tables.get(spec.name)) is None:
            continue
        if spec.name == "profile_summary" and table["mean_pearson"].isna().all():
            say("No sound has a profile correlation: that needs ratings that vary between words.")
            continue
        show_table(spec.title, display(spec, table))
        if new := [sentence for sentence in table_notes(spec, table) if sentence not in said]:
            say(" ".join(new), wrap=True)
            said.update(new)
    words = run.tables.get("descriptors")
    if words is not None and not run.record.published and len(words) <= MAX_WORD_ROWS:
        columns = ["protocol", "dataset", "model", "descriptor", "pearson", "spearman", "n"]
        show_table("Rated sounds: each word", as_text(words[columns]))
    for name, facts in run.record.datasets.items():
        for key in filter(facts.__contains__, LEFT_OUT):
            say(f"{LEFT_OUT[key]} ({name}): {shorten(facts[key], MAX_LISTED_CHARACTERS)}.")
    if by_word := few_words(run.tables):
        for title, cells in by_word.items():
            show_table(title, cells)
        say(NOTE, wrap=True)
    say("Wrote:")
    for name in sorted({name.partition("/")[0] for name in [*run.record.files, "run.json"]}):
        say(f"  {folder / name}")
    for line in notes:
        say(line)


def show_gaps(record: RunRecord) -> None:
    """Print the words, axes and models that the run in `record` left out, and what failed."""
    for (model, dataset), words in record.uncovered_words().items():
        say(f"Words not covered by {model}, so left out on {dataset}: {', '.join(words)}.")
    for model, axes in record.uncovered_axes().items():
        say(f"Axes with a word that {model} lacks, so left out: {', '.join(axes)}.")
    for line in record.training_warnings():
        say(line)
    if missing := models_left_out(record):
        say(f"These of the paper's models were not run: {', '.join(map(model_name, missing))}.")
        say(advice(record))
    for failure in record.not_run:
        say(f"Not run: {failure.what}. {failure.why}", stderr=True)
