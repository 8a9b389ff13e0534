"""The commands that write audio files: `export` and `render`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reproduce.cli.run import Device, SplitName, Tasks
from reproduce.models import is_tuned


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write them.")],
    split: SplitName = None,
    task: Tasks = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also write this model's vectors.npz.")
    ] = None,
    device: Device = None,
) -> None:
    """Write the suite's clips and texts, for a model that lives elsewhere."""
    from reproduce.cli.terminal import progress, say
    from reproduce.run.export import export_suite
    from reproduce.study.reading import make_study

    study = make_study(options={"models": model, "tasks": task, "split": split, "device": device})
    with progress() as track:
        names = export_suite(study, folder, track)
    say("\n".join(["Wrote:", *(f"  {folder / name}" for name in names)]))
    if not model:
        say(
            "Embed each row of clips.csv and texts.csv, and save numpy.savez(FILE, **{id: vector})."
        )
    elif is_tuned(model[0]):
        say("A file of vectors cannot show that it is a tuned model's: say so beside its scores.")
    if "pairs.csv" in names:
        say("pairs.csv lacks the words of --split validation: choose checkpoints there.")
    choices = [f" --split {split}" if split else "", *(f" --task {name}" for name in task or ())]
    say(f"Score the vectors with: reproduce suite --model vectors:FILE.npz{''.join(choices)}")
    say("The audio and words keep their makers' terms, and some state none: do not publish them.")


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
