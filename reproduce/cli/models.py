"""The commands that get a model ready: `models`, `fetch`, `check` and `tune`."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from reproduce.cli.run import Datasets, Device, Models, Sources
from reproduce.errors import InputError, UnavailableError
from reproduce.models import tuned_spec
from reproduce.models.catalog import CATALOG
from reproduce.terms import BASELINE

if TYPE_CHECKING:
    from reproduce.tuning import Findings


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


def tune(
    model: Annotated[list[str], Option(metavar="NAME", help="The model, as `suite` takes it.")],
    out: Annotated[Path, Option(metavar="FILE", help="The tuned file to write.")],
    text_model: Annotated[
        str | None,
        Option(
            metavar="REPO",
            help="Take the words' meaning from this sentence encoder, such as "
            "sentence-transformers/all-mpnet-base-v2. word-length is the control.",
        ),
    ] = None,
    device: Device = None,
) -> None:
    """Teach a model timbre words, with a small adapter on its text side."""
    from reproduce.cli.terminal import progress, say
    from reproduce.tuning import tune_model

    if len(model) > 1:
        raise InputError("A tuned file is for one model. Give --model only once.")
    with progress() as track:
        found = tune_model(model[0], text_model, out, device or "auto", track)
    _show_findings(found)
    say(f"Wrote {out}. Score it on the test split with:")
    say(f"  reproduce suite --model {shlex.quote(tuned_spec(out))}")


def _show_findings(found: "Findings") -> None:
    from reproduce.cli.terminal import say, show_table
    from reproduce.report.formats import as_text, heading, with_interval

    choice, table, cosines = found.choice, found.accuracy, found.caption_cosines
    say(f"  {found.base}: {found.cache_summary}")
    say(f"Chosen: {', '.join(f'{name} {value}' for name, value in choice._asdict().items())}.")
    cells = as_text(table[["task", "before", "after"]].assign(task=table["task"].map(heading)))
    cells["Gain, with 95% interval"] = with_interval(table, "gain", "low", "high")
    show_table("Cross-validated pairing accuracy, within the train split", cells)
    if table["low"].iloc[-1] > 0:
        say("Tuning helps on words and recordings that it did not learn from.")
    else:
        say("No gain beyond the noise: there is no reason to prefer the tuned model.")
    if cosines:
        say(
            f"Text vectors of {len(cosines)} ordinary captions moved to a mean cosine of "
            f"{fmean(cosines):.2f} with the untuned ones (lowest {min(cosines):.2f}; 1 is unmoved)."
        )
    else:
        say("The untuned model covers no ordinary caption, so it has none to forget.")
