"""What a run found and what it left out: the page's first screen, and the terminal's last lines."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from reproduce.metrics.claims import NOT_TESTED
from reproduce.metrics.groups import split_by_run, where
from reproduce.metrics.resampling import FEWEST_RELIABLE
from reproduce.metrics.tables import TableSpec
from reproduce.models.weights import CAN_INSTALL, INSTALL, PIP_INSTALL
from reproduce.report.formats import drawing_order, listed, model_name, with_interval
from reproduce.results.record import RunRecord
from reproduce.terms import BASELINE, CHANCE, OVERALL, PAPER_MODELS, Tables

MAX_ACCURACIES = 3  # sentences, so that they fit a phone's screen
OTHER_VERDICTS = ("inconclusive", "contradicted", NOT_TESTED)
PLACES = ("first", "second", "third", "fourth")
PAIRING = "Pairing accuracy is how often words are matched to their sounds; chance is 0.5."
Point = tuple[str, str]  # a paragraph's opening words, which are set in bold, and the rest
Matched = tuple[int, int]  # how many of the paper's printed values a run matches, and their number


def answer(
    record: RunRecord, specs: Sequence[TableSpec], tables: Tables, matched: Matched | None = None
) -> list[Point]:
    """Return the run's `verdict`, and then what it found. `specs` describe `tables`."""
    points = verdict(record, matched)
    points += _claims(tables["claims"]) if "claims" in tables else []
    return [*points, *_fresh(record, specs, tables)]


def verdict(record: RunRecord, matched: Matched | None) -> list[Point]:
    """Return whether the paper's values are `matched`, if they were checked, and what was run."""
    points = []
    if matched:
        opening = "Matches the paper:" if matched[0] == matched[1] else "Differs from the paper:"
        count = f"{matched[0]} of its {matched[1]} printed values"
        points.append((opening, f"{count} follow from its authors' released scores."))
    scored, failed = {run.model for run in record.fresh}, [gap.what for gap in record.not_run]
    names = f"only our baseline, {BASELINE}" if scored == {BASELINE} else _models(scored)
    other_audio = ", with the effects on other audio" if record.published and scored else ""
    points.append(("Run afresh:", f"{names}{other_audio}."))
    if failed:
        points.append(("Failed:", f"{listed(failed)}."))
    if record.published and (left_out := set(PAPER_MODELS) - {*scored, *failed}):
        points.append(("Not run:", f"{_models(left_out)}."))
    return points


def advice(record: RunRecord, command: str = "") -> str:
    """Return how to repeat the run with the paper's models, or "" if the user chose the models.

    `command` is the one that made the run, if it may be shown.
    """
    if not (record.default_models and record.study["models"] == [BASELINE]):
        return ""
    if not (command and CAN_INSTALL):
        return f"{INSTALL}\nThen the same command also runs the paper's four models."
    return f"To run the paper's four, in the checkout:\n  {PIP_INSTALL} && {command}"


def _models(names: Iterable[str]) -> str:
    return listed([model_name(name) for name in drawing_order(names)]) or "no model"


def _claims(claims: pd.DataFrame) -> Iterator[Point]:
    """Name the supported claims in the first run that tests any: the authors', if it is there."""
    for (origin, _), rows in split_by_run(claims).items():
        if (rows["verdict"] == NOT_TESTED).all():
            continue
        supported = [text.removesuffix(".") for text in where(rows, verdict="supported")["claim"]]
        named = "; ".join(re.sub(r"^[A-Z][a-z]+ ", lambda w: w[0].lower(), t) for t in supported)
        counts = rows["verdict"].value_counts()
        rest = [f"{counts[each]} {each}" for each in OTHER_VERDICTS if each in counts]
        whose = "The authors' scores support" if origin == "published" else "This run supports"
        yield (
            f"{whose} {len(supported)} of {len(rows)} claims that we test{':' if named else '.'}",
            (f"{named}. " if named else "") + (f"That leaves {listed(rest)}." if rest else ""),
        )
        return


def fragile_lead(tables: Tables) -> Iterator[Point]:
    """Say so if the authors' best model by mean r loses its lead once the dry source is counted."""
    rows = tables.get("sensitivity")
    if rows is None or (rows := where(rows, origin="published")).empty:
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
    only_ours = {run.model for run in record.fresh} == {BASELINE}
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
        for split in set(rows.get("split", ())) - {"test"}:
            title += f" (split: {split})"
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
