"""`reproduce check`."""

from typing import Annotated

import typer

from reproduce.cli.options import Device


def check(model: Annotated[str, typer.Argument(metavar="MODEL")], device: Device = None) -> None:
    """Check a model's health. Exit 1 on a fault."""
    from reproduce.checks.health import check_model
    from reproduce.cli.terminal import say
    from reproduce.models.registry import each_model, find_model

    [found] = each_model([model], device or "auto")
    say(f"Checking {found.name}")
    failed = False
    for finding in check_model(found, lambda: find_model(model, "cpu")):
        say(f"  {finding.status:<7}{finding.check}: {finding.detail}")
        failed |= finding.status == "failed"
    raise typer.Exit(int(failed))
