"""`reproduce suite`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reproduce.cli.options import RESULTS, Device, Models, Out
from reproduce.cli.run import run_experiments

Tasks = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="eq, reverb or semantic-fm. Repeatable; all by default."),
]
SplitName = Annotated[str | None, Option(metavar="NAME", help="test (the default) or train.")]


def suite(
    out: Out = RESULTS,
    model: Models = None,
    task: Tasks = None,
    split: SplitName = None,
    study: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML study with these four choices.")
    ] = None,
    device: Device = None,
) -> None:
    """Score models on the timbre suite, as a result folder."""
    options = {"models": model, "tasks": task, "split": split, "device": device}
    run_experiments(("suite",), out, study, options)
