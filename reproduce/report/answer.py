"""What a run found and what it left out, in the few sentences of the page's first screen."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from reproduce.metrics.claims import NOT_TESTED, STRONG_R
from reproduce.metrics.groups import split_by_run, where
from reproduce.metrics.resampling import FEWEST_RELIABLE
from reproduce.metrics.tables import TableSpec
from reproduce.models.weights import INSTALL, has_models_extra
from reproduce.report.formats import (
    CHANCE,
    drawing_order,
    listed,
    model_name,
    with_interval,
)
from reproduce.results.record import RunRecord
from reproduce.terms import BASELINE, OVERALL, PAPER_MODELS, Tables

MAX_ACCURACIES = 3  # sentences, so that they fit a phone's screen
VERDICTS = ("supported", "inconclusive", "contradicted", NOT_TESTED)
PLACES = ("first", "second", "third", "fourth")
OURS = "our simple baseline. Its lexicon is model-labelled: a language model wrote it."
PAIRING = "Pairing accuracy is how often words are matched to their sounds; chance is 0.5."
Point = tuple[str, str]  # a paragraph's opening words, which are set in bold, and the rest


def answer(record: RunRecord, specs: Sequence[TableSpec], tables: Tables) -> list[Point]:
    """Return what the run found, what it ran and what it did not. `specs` describe `tables`."""
    points = [_published(tables)] if record.published and "intervals" in tables else []
    points += _claims(tables["claims"]) if "claims" in tables else []
    points += _dry_point(tables["sensitivity"]) if "sensitivity" in tables else []
    points += _fresh(record, specs, tables)
    if failed := [gap.what for gap in record.not_run]:
        points.append(("Failed:", f"{listed(failed)}."))
    if record.published and (left_out := models_left_out(record)):
        points.append(("Not run:", f"{_models(left_out)}, whose numbers here are the authors'."))
    return points


def models_left_out(record: RunRecord) -> list[str]:
    """Return the paper's models that the run neither scored nor failed on.

    Only a run of the whole paper, or of nothing but the baseline, counts as leaving them out.
    """
    scored = {run.model for run in record.fresh}
    tried = scored | {gap.what for gap in record.not_run}
    expected = scored and (record.published or tried == {BASELINE})
    return [name for name in PAPER_MODELS if expected and name not in tried]


def advice(record: RunRecord) -> str:
    """Return how to repeat the run with its `models_left_out`, or "" if there are none."""
    if not (missing := models_left_out(record)):
        return ""
    # All are named, since --model replaces the default ones and those of a study alike.
    models = dict.fromkeys([*(record.study.get("models") or ()), *missing])
    options = shlex.join(part for model in models for part in ("--model", model))
    first = "Run" if has_models_extra() else f"{INSTALL}\nThen run"
    return f"{first} again with these models, in the options or in your study: {options}"


def _models(names: Iterable[str]) -> str:
    return listed([model_name(name) for name in drawing_order(names)])


def _published(tables: Tables) -> Point:
    means = where(tables["intervals"], origin="published", effect="all", metric="mean_pearson")
    rated = where(tables["instrument_intervals"], origin="published")
    rising, is_strong = int((means["low"] > 0).sum()), (rated["low"] > STRONG_R).any()
    return (
        "Yes." if rising and is_strong else "In part." if rising else "Not clearly.",
        f"In the authors' scores, {rising} of {len(means)} models move towards a word as its "
        "effect grows, which alone does not show that they know it. Their correlation with "
        f"listeners' ratings of instruments is {rated['estimate'].max():.2f} at best.",
    )


def _claims(claims: pd.DataFrame) -> list[Point]:
    """Count the verdicts on the authors' scores, and in the fresh run that is closest to theirs."""
    found: dict[str, str] = {}
    for (origin, _), rows in split_by_run(claims).items():
        counts = Counter(rows["verdict"])
        if counts.keys() != {NOT_TESTED}:
            verdicts = listed([f"{counts[each]} {each}" for each in VERDICTS if counts[each]])
            whose = "their scores" if origin == "published" else "this run"
            found.setdefault(whose, f"{verdicts} on {whose}")
    return [("The paper's claims:", "; ".join(found.values()) + ".")] if found else []


def _dry_point(sensitivity: pd.DataFrame) -> Iterator[Point]:
    """Say so if the authors' best model by mean r loses its lead once the dry source is counted."""
    if (rows := where(sensitivity, origin="published")).empty:
        return
    main, with_dry = (
        list(where(rows, analysis=name).sort_values("mean_pearson", ascending=False)["model"])
        for name in ("main", "with the zero point")
    )
    if place := with_dry.index(main[0]):
        yield (
            "The ranking is fragile.",
            "Counting the dry point (the sound with no effect), which the paper leaves out, moves "
            f"{model_name(main[0])} from first to {PLACES[place]}.",
        )


def _fresh(record: RunRecord, specs: Sequence[TableSpec], tables: Tables) -> Iterator[Point]:
    if not (models := {run.model for run in record.fresh}):
        yield "No model was run", "for this report."
        return
    only_ours = models == {BASELINE}
    yield "Run here:", f"only {BASELINE}, {OURS}" if only_ours else f"{_models(models)}."
    # After the paper's results there is room for one accuracy, and the baseline's can wait.
    room = MAX_ACCURACIES if not record.published else 0 if only_ours else 1
    for place, (opening, rest) in enumerate([*_accuracies(specs, tables)][:room]):
        yield opening, rest if place else f"{rest} {PAIRING}"
    if lacking := {model for model, _ in record.uncovered_words()} - {BASELINE}:
        yield "Lacking some words,", f"and so scored on fewer: {_models(lacking)}."


def _accuracies(specs: Sequence[TableSpec], tables: Tables) -> Iterator[Point]:
    """Describe each table of pairing accuracy by its overall rows, or else part by part."""
    found = [(s.section, s) for s in specs if s.section and s.answer_by and s.name in tables]
    for section, spec in sorted(found, key=lambda pair: pair[0].place):
        *_, rows = split_by_run(tables[spec.name]).values()  # `controlled`, if it ran
        title = section.title
        if "train" in set(rows.get("split", ())):
            title += ", train split"
        if (overall := rows[rows[spec.answer_by].isin([OVERALL, "all"])]).empty:
            for part, own in rows.groupby(spec.answer_by, sort=False):
                yield f"{title}, {part}:", _best_accuracy(own)
        else:
            yield f"{title}:", _best_accuracy(overall)


def _best_accuracy(rows: pd.DataFrame) -> str:
    """Name the best of the models in `rows`, and those whose interval lies above chance."""
    rows = rows[rows["low"].notna() & (rows["n"] >= FEWEST_RELIABLE)]
    if rows.empty:
        return "there are too few words or sounds to measure pairing accuracy."
    rows = rows.sort_values("accuracy", ascending=False, kind="stable")
    best, value = rows.iloc[0], with_interval(rows, "accuracy", "low", "high")[0]
    known = best.get("covered", best["n"]) / best["n"]
    share = f", which knows {known:.0%} of the words" if known < 1 else ""
    above = listed([model_name(model) for model in rows["model"][rows["low"] > CHANCE]])
    caveat = " The intervals are rough." if any(rows.get("note", ())) else ""
    return (
        f"the highest pairing accuracy is {value}, for {model_name(best['model'])}{share}. "
        f"Clearly above chance: {above or 'no model'}.{caveat}"
    )
