"""`reproduce render`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def render(
    source: Annotated[Path, Argument(metavar="IN", help="An audio file.")],
    target: Annotated[Path, Argument(metavar="OUT", help="A .wav, .flac, .aiff, .ogg or .mp3.")],
    effect: Annotated[str, Option(metavar="NAME", help="A study's key: eq, reverb or custom.")],
    word: Annotated[str, Option(metavar="TEXT", help="Whose settings to use, such as warm.")],
    strength: Annotated[float, Option(metavar="S", help="From 0 (untouched) to 1.")] = 1.0,
    study: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML study with settings of its own.")
    ] = None,
) -> None:
    """Apply one word's effect to one file, to hear it."""
    from reproduce.effects.rendering import render_file
    from reproduce.effects.words import find_setting
    from reproduce.study.reading import make_study

    found = find_setting(effect, word, make_study(study).own_settings(effect.lower()))
    notes = render_file(source, target, found, strength)
    print(f"Wrote {target}: {found.effect} '{found.word}' at strength {strength:g}.")
    for note in notes:
        print(note)
