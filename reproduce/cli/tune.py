"""The command `tune`, and what it says of its findings."""

import shlex
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Option

from reproduce.cli.run import Columns, Device, Missing
from reproduce.errors import InputError, join_names
from reproduce.models import tuned_spec

if TYPE_CHECKING:
    from reproduce.datasets.rated_set import RatedSet
    from reproduce.tuning import Findings, Learned

WORTHWHILE_GAIN = 0.1  # an interval that holds both this and 0 has settled nothing
HELPS = {  # by whether listeners were held out, and whether sounds recur
    (True, False): "Tuning helps on listeners and sounds that it did not learn from.",
    (True, True): "Tuning helps on listeners that it did not learn from. Sounds recur among the "
    "comparisons, so this gain is on new listeners and not on new sounds.",
    (False, False): "Tuning helps on sounds that it did not learn from. No listener was held out.",
    (False, True): "Tuning helps on comparisons that it did not learn from. Their sounds recur, so "
    "this gain is not on new sounds. No listener was held out.",
}
FOR_EFFECTS = (
    "Tuning on effects tells versions of one sound apart. It can make a search among different "
    "sounds worse: for that, tune on ratings or tags with --dataset."
)
FOR_RATINGS = (
    "Tuning on ratings ranks different sounds like these, by these words. To tell versions of one "
    "sound apart, by any word, tune on effects: leave out --dataset."
)


def tune(
    model: Annotated[list[str], Option(metavar="NAME", help="The model, as `suite` takes it.")],
    out: Annotated[Path, Option(metavar="FILE", help="The tuned file to write.")],
    dataset: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Learn from ratings or tags, not from effects: a path, semantic-fm or ccmusic.",
        ),
    ] = None,
    column: Columns = None,
    missing: Missing = None,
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
    """Teach a model timbre words, from effects or from your ratings."""
    from reproduce.cli.terminal import progress, say
    from reproduce.tuning import check_target, tune_model

    for option, given in (("model", model), ("dataset", dataset or [])):
        if len(given) > 1:
            raise InputError(f"A tuned file is for one {option}. Give --{option} only once.")
    check_target(out)
    rated = _rated_set(dataset, column, missing)
    with progress() as track:
        found = tune_model(model[0], text_model, out, device or "auto", track, rated)
    _show_findings(found, rated)
    spec = shlex.quote(tuned_spec(out))
    if rated:
        say(f"Wrote {out}. Score it on ratings that it has not seen with:")
        say(f"  reproduce instruments --model {spec} --protocol controlled --dataset OTHER.csv")
    else:
        say(f"Wrote {out}. Score it on the test split with:")
        say(f"  reproduce suite --model {spec}")


def _rated_set(
    specs: list[str] | None, columns: list[str] | None, missing: list[str] | None
) -> "RatedSet | None":
    """Return the data set that the options name, if any, and print its words' ranges."""
    from reproduce.cli.terminal import say
    from reproduce.datasets import load_dataset, require_ratings_file
    from reproduce.study.reading import make_study

    study = make_study(options={"datasets": specs, "columns": columns, "missing": missing})
    require_ratings_file(study.datasets or (), study.columns, study.missing)
    if not study.datasets:
        return None
    rated = load_dataset(study.datasets[0], study.columns, study.missing)
    for word, text in rated.ranges.items():
        say(f"  {word}: {text}")
    return rated


def _show_findings(found: "Findings", rated: "RatedSet | None") -> None:
    from reproduce.cli.terminal import say, show_findings
    from reproduce.report.formats import as_text, with_interval

    learned, cosines = found.learned, found.caption_cosines
    say(f"  {found.base}: {found.cache_summary}")
    chosen = (f"{name} {value}" for name, value in learned.choice._asdict().items())
    say(f"Chosen: {', '.join(chosen)}.")
    cells = as_text(learned.gains.drop(columns=["gain", "low", "high"]))
    cells["Gain, with 95% interval"] = with_interval(learned.gains, "gain", "low", "high")
    lines = [_verdict(learned)]
    if rated:
        title = "Cross-validated r with the ratings"
        lines += _limits(found.base, learned, rated)
    else:
        title = "Cross-validated pairing accuracy, within the train split"
    if cosines:
        lines.append(
            f"Text vectors of {len(cosines)} ordinary captions moved to a mean cosine of "
            f"{fmean(cosines):.2f} with the untuned ones (lowest {min(cosines):.2f}; 1 is unmoved)."
        )
    else:
        lines.append("The untuned model covers no ordinary caption, so it has none to forget.")
    show_findings({title: cells}, [*lines, FOR_RATINGS if rated else FOR_EFFECTS])


def _verdict(learned: "Learned") -> str:
    from reproduce.metrics.resampling import FEWEST_RELIABLE

    mean, examples = learned.gains.iloc[-1], learned.examples
    if examples and examples.by_listener and examples.groups.max() + 1 < FEWEST_RELIABLE:
        return (
            f"Too little data to tell: only {examples.groups.max() + 1} listeners or panels could "
            f"be held out, and the interval needs {FEWEST_RELIABLE}. To measure a gain for these "
            "same listeners, delete their column."
        )
    if not (mean["low"] > 0 and mean["after"] > 0):
        if examples and not mean["high"] < WORTHWHILE_GAIN:
            return "No gain beyond the noise, but too little data to tell. Rate more sounds."
        return "No gain beyond the noise: there is no reason to prefer the tuned model."
    if not examples:
        return "Tuning helps on words and recordings that it did not learn from."
    return HELPS[examples.by_listener, examples.sounds_recur]


def _limits(base: str, learned: "Learned", rated: "RatedSet") -> list[str]:
    """Return sentences on the words that were left out, or that the untuned model lacks."""
    from reproduce.tuning.rated_examples import WORD_RULE

    lines = []
    if left_out := set(rated.words).difference(learned.words):
        lines.append(f"Not learned: {join_names(left_out)}. {WORD_RULE}")
    if learned.examples and not learned.examples.own.any(axis=1).all():
        lines.append(f"A word that {base} lacks counts as r = 0 before tuning.")
    return lines
