"""What a run prints: its plan before the work, and its results and gaps after it."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from reproduce.cli.terminal import say, show_table
from reproduce.experiments import find_experiment
from reproduce.models.devices import describe_device
from reproduce.report.answer import advice, models_left_out
from reproduce.report.cells import NOTE, display, few_words, table_notes
from reproduce.report.formats import as_text, model_name
from reproduce.results.record import RunRecord, read_record
from reproduce.run.pipeline import AnalysedRun, plan_line, table_specs
from reproduce.study import Study
from reproduce.terms import BASELINE, PAPER_EXPERIMENTS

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
