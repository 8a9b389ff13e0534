"""The command line: each file has a few commands that belong together.

Heavy imports wait inside the commands, so that --help is instant.
"""

import io
import sys
from typing import Annotated

import typer

from reproduce.cli import audio, dvc, folders, models, run, tune
from reproduce.errors import ReproduceError
from reproduce.experiments import EXPERIMENTS
from reproduce.terms import PAPER_EXPERIMENTS, VERSION


def _print_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Do language-audio embeddings hear timbre as people do? Reproduce the paper's experiments."""


app = typer.Typer(
    callback=_root,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("all", help="Both experiments, published beside fresh.")(run.command(PAPER_EXPERIMENTS))
for _name, _summary in EXPERIMENTS.items():
    app.command(_name, help=_summary)(run.suite if _name == "suite" else run.command((_name,)))
for _command in (
    *(folders.leaderboard, tune.tune, audio.export, run.paper, folders.verify),
    *(folders.compare, models.fetch, models.models, models.check, audio.render),
):
    app.command()(_command)
app.command(hidden=True)(dvc.stage)


def main() -> None:
    """Run the command in `sys.argv` and exit: 0 if all went well, 2 on bad input, or else 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="reproduce")
    except ReproduceError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError:
        print(
            "Error: out of memory. Cached embeddings and earlier results are whole.\n"
            "Use fewer sources, words or models in one run.",
            file=sys.stderr,
        )
        sys.exit(1)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        print(
            f"Error: {error.strerror or error}{where}.\n"
            "Check the space and permissions of --out and of REPRODUCE_CACHE, then run again.",
            file=sys.stderr,
        )
        sys.exit(1)
