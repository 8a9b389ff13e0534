"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reproduce.models import spec_forms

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
Sources = Annotated[str | None, Option(metavar="NAME", help="bundled, recordings or a folder.")]
Device = Annotated[str | None, Option(metavar="NAME", help="auto, cpu, cuda[:N] or mps.")]
Tasks = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="eq, reverb or semantic-fm. Repeatable; all by default."),
]
SplitName = Annotated[str | None, Option(metavar="NAME", help="test (the default) or train.")]
