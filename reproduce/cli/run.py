"""The commands that write a result folder, and the options that other commands share with them."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from reproduce.errors import InputError
from reproduce.experiments import all_experiments
from reproduce.models import spec_forms
from reproduce.terms import PAPER_EXPERIMENTS

RESULTS = Path("results")
Out = Annotated[Path, Option(metavar="DIR", help="The result folder.")]
Models = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help=f"A name, {spec_forms()}. Repeatable.",
    ),
]
Datasets = Annotated[
    list[str] | None, Option(metavar="NAME", help="ccmusic, semantic-fm or a path. Repeatable.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=HEADER",
        help="A ratings file's column for a word, or for file, word, rating, listener, "
        "name, group or reference. Repeatable.",
    ),
]
Missing = Annotated[
    list[str] | None,
    Option(
        metavar="CODE", help="Stands for no rating; `none` if odd numbers are real. Repeatable."
    ),
]
Sources = Annotated[str | None, Option(metavar="NAME", help="bundled, recordings or a folder.")]
Device = Annotated[str | None, Option(metavar="NAME", help="auto, cpu, cuda[:N] or mps.")]
Tasks = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="eq, reverb, semantic-fm (these by default) or eq-es. Repeatable."),
]
SplitName = Annotated[
    str | None,
    Option(metavar="NAME", help="test (the default), validation (to choose checkpoints) or train."),
]


def command(experiments: tuple[str, ...]) -> Callable[..., None]:
    """Return the command that runs the named `experiments`."""

    def run(
        out: Out = RESULTS,
        model: Models = None,
        dataset: Datasets = None,
        column: Columns = None,
        missing: Missing = None,
        protocol: Annotated[
            list[str] | None, Option(metavar="NAME", help="paper or controlled. Repeatable.")
        ] = None,
        sources: Sources = None,
        play: Annotated[
            str | None, Option(metavar="SOURCE", help="Embed this source's audio in the report.")
        ] = None,
        words: Annotated[
            str | None, Option(metavar="LIST", help="paper, all, or words with commas between.")
        ] = None,
        study: Annotated[
            Path | None, Option(metavar="FILE", help="A YAML study. Options take precedence.")
        ] = None,
        seed: Annotated[int | None, Option(help="Seeds the paper protocol's crops.")] = None,
        seeds: Annotated[
            int | None, Option(metavar="N", help="Repeat `paper` with N seeds: the crops' noise.")
        ] = None,
        level_control: Annotated[
            bool, Option("--level-control", help="Also score a plain change of gain.")
        ] = False,
        device: Device = None,
    ) -> None:
        options: dict[str, Any] = {"models": model, "datasets": dataset, "protocols": protocol}
        options |= {"sources": sources, "words": words, "seed": seed, "seeds": seeds}
        options |= {"level_control": level_control or None, "device": device}
        options |= {"columns": column, "missing": missing, "play": play}
        run_experiments(experiments, out, study, options)

    return run


def run_experiments(
    experiments: tuple[str, ...],
    out: Path,
    file: Path | None,
    options: dict[str, Any],
    **variation: str | None,
) -> None:
    """Run the study in `file` with `options` on top, into `out`. Exit 1 if a part is missing.

    `variation` gives the suite other `sources` or another `prompt`.
    """
    from reproduce.cli import summary, terminal
    from reproduce.run import pipeline
    from reproduce.study.reading import make_study

    owners = {key: name for name, each in all_experiments().items() for key in each.study_keys}
    for key, owner in owners.items():
        if owner not in experiments and options.get(key) is not None:
            raise InputError(
                f"This experiment has no {key.replace('_', ' ')}. Use `reproduce {owner}` or `all`."
            )
    asked = make_study(file, options)
    study = asked.with_defaults(experiments)
    study = study.varied(make_study(options=variation)) if variation else study
    published, experiments = experiments == PAPER_EXPERIMENTS, study.with_suite(experiments)
    pipeline.prepare_folder(out)
    summary.show_plan(study, experiments, out)
    # One study may serve both experiments, so the other's keys are named and not refused.
    if unused := {
        k for k in asked.model_fields_set & owners.keys() if owners[k] not in experiments
    }:
        terminal.say(pipeline.plan_line("Unused keys", ", ".join(sorted(unused))))
    with terminal.progress() as track:
        record, scores, tasks = pipeline.score(study, experiments, track, say=terminal.say)
    record.published, record.default_models = published, asked.models is None
    run = pipeline.analyse(record, scores, tasks)
    summary.show_run(run, out, pipeline.write(run, out), shlex.join(["reproduce", *sys.argv[1:]]))
    if record.not_run or not scores:
        raise typer.Exit(1)


def suite(
    out: Out = RESULTS,
    model: Models = None,
    task: Tasks = None,
    split: SplitName = None,
    study: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML study with these four choices.")
    ] = None,
    device: Device = None,
    sources: Annotated[
        str | None, Option(metavar="DIR", help="Apply the effects to this folder, or to bundled.")
    ] = None,
    prompt: Annotated[
        str | None, Option(metavar="TEMPLATE", help='In place of "{a} {word} sound".')
    ] = None,
) -> None:
    """Score models on the timbre suite, as a result folder."""
    options = {"models": model, "tasks": task, "split": split, "device": device}
    run_experiments(("suite",), out, study, options, sources=sources, prompt=prompt)


def paper(out: Out = RESULTS) -> None:
    """Rebuild the paper from its published scores."""
    from reproduce.cli.summary import show_run
    from reproduce.results.record import RunRecord
    from reproduce.run import pipeline

    pipeline.prepare_folder(out)
    run = pipeline.analyse(RunRecord(published=True), {})
    show_run(run, out, pipeline.write(run, out))
