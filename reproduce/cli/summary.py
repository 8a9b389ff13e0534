"""What a run prints: its plan before the work, and its tables and verdict after it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import shorten

from reproduce.cli.terminal import say, show_table
from reproduce.experiments import find_experiment
from reproduce.models.devices import describe_device
from reproduce.report.answer import advice, verdict
from reproduce.report.cells import NOTE, display, few_words, table_notes
from reproduce.report.explanation import sentences
from reproduce.report.formats import as_text, model_name
from reproduce.results.record import RunRecord, read_record
from reproduce.run.pipeline import AnalysedRun, plan_line, table_specs
from reproduce.study import Study
from reproduce.terms import BASELINE, Tables

MAX_WORD_ROWS = 40  # of rated words, to fit on a screen
MAX_LISTED_CHARACTERS = 400  # an export can have hundreds of columns; run.json has them all
LEFT_OUT = {
    "skipped_columns": "Columns not scored",
    "too_few_ratings": "Words left out, with too few rated sounds for a correlation",
    "irregular": "Irregular in the data set",
}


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
    lines["Results"] = str(out) + (", in place of the run there" if read_record(out) else "")
    say("\n".join(["Plan", *(plan_line(name, value) for name, value in lines.items())]))


def show_run(run: AnalysedRun, folder: Path, notes: Sequence[str], command: str = "") -> None:
    """Print the run's tables, what it left out, the `notes` on `folder`, and then its verdict.

    `command` is the one that made the run.
    """
    if run.record.published:
        _show_brief(run.tables)
    else:
        _show_tables(run.tables)
    say("")
    for line in [*_gaps(run.record), *notes]:
        say(line)
    for failure in run.record.not_run:
        say(f"Not run: {failure.what}. {failure.why}", stderr=True)
    for point in verdict(run.record, run.matched):
        say(" ".join(point), wrap=True)
    if line := advice(run.record, command):
        say(line)
    say(f"Report: {folder / 'report.html'}" if run.tables else f"Record: {folder / 'run.json'}")


def _show_brief(tables: Tables) -> None:
    """Print the paper's tables, with its columns. The page has our additions and the glossary."""
    for spec in table_specs(tables):
        if spec.in_brief and spec.name in tables:
            rows = tables[spec.name].drop(columns=[*spec.added])
            show_table(spec.title, display(spec, rows), tight=True)


def _show_tables(tables: Tables) -> None:
    said: set[str] = set()
    for spec in table_specs():
        if not spec.headline or (table := tables.get(spec.name)) is None:
            continue
        if spec.name == "profile_summary" and table["mean_pearson"].isna().all():
            say("No sound has a profile correlation: that needs ratings that vary between words.")
            continue
        show_table(spec.title, display(spec, table))
        if new := [sentence for sentence in table_notes(spec, table) if sentence not in said]:
            say("\n" + " ".join(new), wrap=True)
            said.update(new)
        for model, sentence in sentences(table, tables).items() if spec.is_explained else ():
            say(f"\n{model_name(model)} {sentence}", wrap=True)
    words = tables.get("descriptors")
    if words is not None and len(words) <= MAX_WORD_ROWS:
        columns = ["protocol", "dataset", "model", "descriptor", "pearson", "spearman", "n"]
        show_table("Rated sounds: each word", as_text(words[columns]))
    if by_word := few_words(tables):
        for title, cells in by_word.items():
            show_table(title, cells)
        say("\n" + NOTE, wrap=True)


def _gaps(record: RunRecord) -> Iterator[str]:
    """Yield a line on each thing that the run left out, or that overstates a score."""
    for name, facts in record.datasets.items():
        for key in filter(facts.__contains__, LEFT_OUT):
            yield f"{LEFT_OUT[key]} ({name}): {shorten(facts[key], MAX_LISTED_CHARACTERS)}."
    for (model, dataset), words in record.uncovered_words().items():
        yield f"Words not covered by {model}, so left out on {dataset}: {', '.join(words)}."
    for model, axes in record.uncovered_axes().items():
        yield f"Axes with a word that {model} lacks, so left out: {', '.join(axes)}."
    yield from record.training_warnings()
