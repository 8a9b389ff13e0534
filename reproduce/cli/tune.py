"""`reproduce tune`."""

import shlex
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Option

from reproduce.cli.options import Device
from reproduce.errors import InputError
from reproduce.models import tuned_spec

if TYPE_CHECKING:
    from reproduce.tuning.tune import Findings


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
    from reproduce.tuning.tune import tune_model

    if len(model) > 1:
        raise InputError("A tuned file is for one model. Give --model only once.")
    with progress() as track:
        found = tune_model(model[0], text_model, out, device or "auto", track)
    _show(found)
    say(f"Wrote {out}. Score it on the test split with:")
    say(f"  reproduce suite --model {shlex.quote(tuned_spec(out))}")


def _show(found: "Findings") -> None:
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
