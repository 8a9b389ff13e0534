"""`reproduce verify`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from reproduce.cli.options import RESULTS
from reproduce.experiments import all_experiments


def verify(
    folder: Annotated[Path, Argument(metavar="DIR", exists=True, file_okay=False)] = RESULTS,
    update: Annotated[
        bool, Option("--update", help="Record this folder's fresh values as golden.")
    ] = False,
    golden: Annotated[
        Path | None, Option(metavar="FILE", help="Fresh golden values other than the package's.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail on anything unchecked.")] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also append the verdict to this file.")
    ] = None,
    candidate: Annotated[
        Path | None, Option(metavar="FILE", help="If a run is unchecked, record the values here.")
    ] = None,
) -> None:
    """Compare a result folder with the golden values. Exit 1 on a difference."""
    from reproduce.checks.golden import FRESH_VALUES, record_values, verify_folder
    from reproduce.cli import terminal
    from reproduce.report.tables import markdown_findings
    from reproduce.run.pipeline import output_names

    specs = {name: experiment.tables for name, experiment in all_experiments().items()}
    if update:
        count = record_values(specs, folder, golden)
        terminal.say(f"Recorded {count} fresh values in {golden or FRESH_VALUES}.")
    verdict = replace(verify_folder(specs, folder, golden, output_names()), strict=strict)
    if candidate and verdict.unchecked:
        record_values(specs, folder, candidate)
        verdict = replace(verdict, candidate=candidate.name)
    findings = verdict.tables(), verdict.summary()
    terminal.show_findings(*findings)
    if markdown:
        with markdown.open("a", encoding="utf-8") as file:
            file.write(f"### Golden values\n\n{markdown_findings(*findings)}\n\n")
    raise typer.Exit(int(not verdict.passed))
