"""The page's first screen: a few sentences that answer its title, computed from the run."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from reproduce.metrics.claims import NOT_TESTED, STRONG_R
from reproduce.metrics.groups import split_by_run, where
from reproduce.metrics.resampling import FEWEST_RELIABLE
from reproduce.models.weights import INSTALL, has_models_extra
from reproduce.report.formats import drawing_order, model_name, with_interval
from reproduce.results.record import RunRecord
from reproduce.terms import BASELINE, OVERALL, PAPER_MODELS, Tables

MAX_NAMED, MAX_TESTS = 5, 3
VERDICTS = ("supported", "inconclusive", "contradicted", NOT_TESTED)
PLACES = ("first", "second", "third", "fourth")
# Tables of pairing accuracy, the surest first, each with the column that tells its parts apart.
TESTS = {
    "suite": ("The timbre suite", "task"),
    "pairing": ("The effects", "effect"),
    "instrument_pairing": ("Rated sounds", "dataset"),
}
OURS = "our simple baseline. Its lexicon is model-labelled: a language model wrote it."
PAIRING = "Pairing accuracy is how often words are matched to their sounds; chance is 0.5."
Point = tuple[str, str]  # its opening words, which are stressed, and the rest


def answer(record: RunRecord, tables: Tables, left_out: Sequence[str]) -> list[Point]:
    """Return what the run found, what it ran and what it did not. `left_out` are paper's models."""
    points = [*_published(tables)] if record.published and "intervals" in tables else []
    points += _claims(tables.get("claims"))
    points += _dry_point(tables.get("sensitivity"))
    points += _fresh(record, tables)
    if failed := [gap.what for gap in record.not_run]:
        points.append(("Failed:", f"{listed(failed)}."))
    if left_out:
        points.append(("Not run:", f"{_models(left_out)}, whose numbers here are the authors'."))
    return points


def listed(names: Sequence[str], most: int = MAX_NAMED) -> str:
    """Return `names` as a list in a sentence, in which those past `most` are only counted."""
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _models(names: Iterable[str]) -> str:
    return listed([model_name(name) for name in drawing_order(names)])


def _published(tables: Tables) -> Iterator[Point]:
    effects = where(tables["intervals"], origin="published", effect="all", metric="mean_pearson")
    rated = where(tables["instrument_intervals"], origin="published")
    rising, is_strong = int((effects["low"] > 0).sum()), (rated["low"] > STRONG_R).any()
    yield (
        "Yes." if rising and is_strong else "In part." if rising else "Not clearly.",
        f"In the authors' scores, {rising} of {len(effects)} models move towards a word as its "
        "effect grows, which alone does not show that they know it. Their correlation with "
        f"listeners' ratings of instruments is {rated['estimate'].max():.2f} at best.",
    )


def _claims(claims: pd.DataFrame | None) -> Iterator[Point]:
    """Count the verdicts on the authors' scores, and in the fresh run that is closest to theirs."""
    found: dict[str, str] = {}
    for (origin, _), rows in ({} if claims is None else split_by_run(claims)).items():
        counts = Counter(rows["verdict"])
        if counts.keys() != {NOT_TESTED}:
            verdicts = listed([f"{counts[each]} {each}" for each in VERDICTS if counts[each]])
            found.setdefault("their scores" if origin == "published" else "this run", verdicts)
    if found:
        yield (
            "The paper's claims:",
            "; ".join(f"{v} on {whose}" for whose, v in found.items()) + ".",
        )


def _dry_point(sensitivity: pd.DataFrame | None) -> Iterator[Point]:
    """Say so if the authors' leader in mean r is another once the dry source is counted."""
    if sensitivity is None or (rows := where(sensitivity, origin="published")).empty:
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


def _fresh(record: RunRecord, tables: Tables) -> Iterator[Point]:
    models = {run.model for run in record.fresh}
    if not models:
        yield "No model was run", "for this report."
        return
    if only_ours := models == {BASELINE}:
        yield "Run here:", f"only {BASELINE}, {OURS}"
    else:
        yield "Run here:", f"{_models(models)}."
    points = [point for name in TESTS if name in tables for point in _pairing(name, tables[name])]
    if record.published:  # its first screen has room for the surest test alone
        points = points[:1] if "suite" in tables or not only_ours else []
    for place, (opening, rest) in enumerate(points[:MAX_TESTS]):
        yield opening, rest if place else f"{rest} {PAIRING}"
    if lacking := {model for model, _ in record.uncovered_words()} - {BASELINE}:
        yield "Lacking some words,", f"and so scored on fewer: {_models(lacking)}."


def _pairing(name: str, table: pd.DataFrame) -> Iterator[Point]:
    """Describe the table `name` in TESTS as a whole if it has such rows, or else each part."""
    (title, part), (*_, rows) = TESTS[name], split_by_run(table).values()  # `controlled`, if it ran
    title += ", train split" * ("train" in set(rows.get("split", ())))
    if not (whole := rows[rows[part].isin([OVERALL, "all"])]).empty:
        yield f"{title}:", _accuracies(whole)
    for each, own in rows.groupby(part, sort=False) if whole.empty else ():
        yield f"{title}, {each}:", _accuracies(own)


def _accuracies(rows: pd.DataFrame) -> str:
    """Give the models' pairing accuracies on one test, and say which are above chance."""
    rows = rows[rows["low"].notna() & (rows["n"] >= FEWEST_RELIABLE)].sort_values("accuracy")
    if rows.empty:
        return "there are too few words or sounds to measure pairing accuracy."
    known = rows.get("covered", rows["n"]) / rows["n"]
    texts = [
        f"{value} for {model_name(model)}"
        + f" (which knows {share:.0%} of the words)" * (share < 1)
        for value, model, share in zip(
            with_interval(rows, "accuracy", "low", "high"), rows["model"], known, strict=True
        )
    ]
    values = f"is {listed(texts)}" if len(texts) < 3 else f"runs from {texts[0]} to {texts[-1]}"
    above = int((rows["low"] > 0.5).sum())
    surest = model_name(rows["model"].iloc[rows["low"].argmax()])
    count = {0: "None is", 1: f"Only {surest} is", len(rows): "All are"}.get(above, f"{above} are")
    count = count if len(rows) > 1 else "That is" if above else "That is not"
    rough = ", though the interval is rough" * any(rows.get("note", ()))
    return f"pairing accuracy {values}. {count} clearly above chance{rough}."


def models_left_out(record: RunRecord) -> list[str]:
    """Return the paper's models that the run neither scored nor failed on, if they are missed.

    They are in a run of the whole paper, and in one that scored nothing but the baseline.
    """
    scored = {run.model for run in record.fresh}
    tried = scored | {gap.what for gap in record.not_run}
    missed = scored and (record.published or tried == {BASELINE})
    return [name for name in PAPER_MODELS if missed and name not in tried]


def advice(record: RunRecord) -> str:
    """Return how to repeat the run with its `models_left_out`, or "" if there are none."""
    if not (missing := models_left_out(record)):
        return ""
    # All are named, since --model replaces the default ones and those of a study alike.
    models = dict.fromkeys([*(record.study.get("models") or ()), *missing])
    options = shlex.join(part for model in models for part in ("--model", model))
    first = "Run" if has_models_extra() else f"{INSTALL}\nThen run"
    return f"{first} again with these models, in the options or in your study: {options}"
