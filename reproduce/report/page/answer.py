"""The page's first screen: a few sentences that answer its title, computed from the run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from reproduce.metrics.claims import NOT_TESTED, STRONG_R
from reproduce.metrics.stats.groups import split_by_run, where
from reproduce.report.formats import with_interval
from reproduce.report.style import drawing_order, model_name
from reproduce.results.record import RunRecord
from reproduce.terms import BASELINE, OVERALL, Tables

MAX_NAMED = 5
VERDICTS = ("supported", "inconclusive", "contradicted", NOT_TESTED)
PLACES = ("first", "second", "third", "fourth")
# Tables of pairing accuracy, the surest first, each with the column that tells its parts apart.
TESTS = {
    "suite": ("On the timbre suite,", "task"),
    "pairing": ("On the effects,", "effect"),
    "instrument_pairing": ("On the rated sounds,", "dataset"),
}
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
        f"effect grows, and the best agreement with listeners' ratings of instruments is "
        f"mean r = {rated['estimate'].max():.2f}.",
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
    ours = ", our baseline with a model-labelled lexicon" if models == {BASELINE} else ""
    yield "Run here:", f"{'only ' * bool(ours)}{_models(models)}{ours}."
    tests = [
        (opening, tables[name], part) for name, (opening, part) in TESTS.items() if name in tables
    ]
    if record.published:  # its first screen has room for the surest test alone
        tests = tests[:1] if "suite" in tables or not ours else []
    for opening, table, part in tests:
        if sentence := _pairing(table, part):
            yield opening, sentence


def _pairing(table: pd.DataFrame, part: str) -> str:
    """Describe the best accuracy in `table`, over all of its column `part` if it has that."""
    *_, rows = split_by_run(table).values()  # `controlled`, if it ran
    whole = rows[rows[part].isin([OVERALL, "all"])]
    rows = (rows if whole.empty else whole).dropna(subset="accuracy")
    if rows.empty:
        return ""
    if not (others := rows[rows["model"] != BASELINE]).empty:  # the reader came for those
        rows = others
    best, count = rows.iloc[rows["accuracy"].argmax()], rows["model"].nunique()
    best_of = (
        f", the highest of {count}{' besides our baseline' * (BASELINE in set(table['model']))},"
    )
    [accuracy] = with_interval(best.to_frame().T, "accuracy", "low", "high")
    verdict = "That is above" if best["low"] > 0.5 else "That is not clearly above"
    verdict = "There are too few words or sounds to tell that from" if best.get("note") else verdict
    return (
        f"{model_name(best['model'])}{best_of * (count > 1)} pairs words with "
        f"sounds as listeners did with accuracy {accuracy}{f' on {best[part]}' * whole.empty}. "
        f"{verdict} chance, 0.5."
    )
