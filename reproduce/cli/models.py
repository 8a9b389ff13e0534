"""The commands that get a model ready: `models`, `fetch` and `check`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from reproduce.cli.run import Datasets, Device, Models, Sources
from reproduce.errors import UnavailableError
from reproduce.models.catalog import CATALOG
from reproduce.terms import BASELINE


def models() -> None:
    """List the models, with size, licence and cache state."""
    import pandas as pd

    from reproduce.cli.terminal import show_table
    from reproduce.models.weights import is_cached

    rows = [(BASELINE, "none", "MIT", "built in")]
    for entry in CATALOG.values():
        licence = entry.licence + (", non-commercial" if entry.non_commercial else "")
        state = "cached" if is_cached(entry) else "not cached"
        state = state if find_spec(entry.import_name) else "needs the models extra"
        rows.append((entry.name, f"{entry.size_gb:.2f} GB", licence, state))
    show_table("Models", pd.DataFrame(rows, columns=["Model", "Download", "Licence", "State"]))


def fetch(model: Models = None, dataset: Datasets = None, sources: Sources = None) -> None:
    """Download and verify weights and data, to run offline."""
    from reproduce.cli.terminal import say
    from reproduce.run.fetching import fetch_steps

    failed = False
    for name, step in fetch_steps(model or [], dataset or [], sources).items():
        try:
            step()
            say(f"Ready: {name}")
        except UnavailableError as error:
            say(f"Not fetched: {name}. {error}", stderr=True)
            failed = True
    raise typer.Exit(int(failed))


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
