"""report.html: a whole result in one file that opens offline."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.effects.words import WordSetting, paper_settings
from reproduce.io.audio import AudioFile
from reproduce.io.files import DATA
from reproduce.metrics.claims import NOT_TESTED
from reproduce.metrics.groups import Run, sort_runs, split_by_run
from reproduce.metrics.tables import TableSpec
from reproduce.report.advice import advice, models_left_out
from reproduce.report.formats import (
    PAPER,
    PAPER_TITLE,
    PAPER_URL,
    drawing_order,
    model_looks,
    model_notes,
    models_in,
    row_notes,
)
from reproduce.report.page.answer import answer
from reproduce.report.page.downloads import download
from reproduce.report.page.figures import page_figures
from reproduce.report.page.sections import blocks
from reproduce.report.tables import display, table_notes
from reproduce.results.record import RunRecord
from reproduce.terms import PAPER_EXPERIMENTS, RUN_KEYS, Tables, unflagged


def write_page(
    folder: Path,
    record: RunRecord,
    specs: Sequence[TableSpec],
    tables: Tables,
    settings: Sequence[WordSetting],
    source: AudioFile,
) -> None:
    """Write report.html and the figures into the result folder `folder`.

    `settings` are those of the fresh scores. Whoever gets the page can hear `source` under each.
    """
    # Imported late, so that what writes no page does not wait for Matplotlib, Jinja and PyAV.
    from reproduce.report.figures.paper import draw_figures
    from reproduce.report.page.rendering import write_html

    record = record.shareable()
    ran, left_out = _ran(record, tables), models_left_out(record)
    looks = model_looks(models_in(tables).union(*(each["models"] for each in ran)))
    words, laid_out = (
        _words(record, tables, settings, source),
        blocks(specs, tables, record.published),
    )
    for name, content in draw_figures(tables).items():
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures" / name).write_bytes(content)
    write_html(
        folder / "report.html",
        "page.html",
        looks,
        title=_title(record),
        paper={"citation": PAPER, "title": PAPER_TITLE, "url": PAPER_URL},
        answer=answer(record, tables, left_out if record.published else ()),
        record=record,
        study={name: _study_text(value) for name, value in record.study.items()},
        sources={
            name: f"from {record.start_s.get(name, 0):g} s, {sha256}"
            for name, sha256 in record.sources.items()
        },
        ran=ran,
        uncovered=record.uncovered_words(),
        model_notes=model_notes(run.model for run in record.fresh),
        left_out=left_out,
        advice=advice(record),
        claims=_claims(tables.get("claims")),
        suite=_suite(specs, tables.get("suite")),
        blocks=laid_out,
        figures=page_figures(folder, tables),
        words=words,
    )


def _title(record: RunRecord) -> str:
    if record.published:
        return PAPER_TITLE.capitalize()
    one = len({unflagged(run.model) for run in record.fresh}) == 1
    return f"{'Does this model' if one else 'Do these models'} hear timbre words as people do?"


def _study_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_study_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _ran(record: RunRecord, tables: Tables) -> list[dict[str, Any]]:
    """Return each protocol that ran as `run`, with its `models` and the `tests` they took."""
    models: dict[Any, set[str]] = {}
    tests: dict[Any, list[str]] = {}
    for name, keys in (("trajectories", RUN_KEYS), ("descriptors", [*RUN_KEYS, "dataset"])):
        for key, rows in tables[name].groupby(keys) if name in tables else ():
            if name == "trajectories":
                words = _count(len(rows.groupby(["effect", "descriptor"])), "word")
                test = f"Effects for {words} on {_count(rows['source'].nunique(), 'source')}"
            else:
                test = f"Ratings of {_count(rows['descriptor'].nunique(), 'word')} in {key[2]}"
            models.setdefault(key[:2], set()).update(rows["model"])
            tests.setdefault(key[:2], []).append(test)
    for other in (each for each in record.fresh if each.experiment not in PAPER_EXPERIMENTS):
        models.setdefault(("fresh", other.protocol), set()).add(other.model)
        test = f"The {other.experiment} experiment".replace("suite experiment", "timbre suite")
        tests.setdefault(("fresh", other.protocol), []).append(test)
    return [
        {"run": run, "models": drawing_order(models[run]), "tests": list(dict.fromkeys(tests[run]))}
        for run in sort_runs(models)
        if run[0] == "fresh"
    ]


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'s' * (n != 1)}"


def _claims(claims: pd.DataFrame | None) -> dict[str, Any] | None:
    """Return the `runs` that test any claim, and their `rows` by claim and then by run."""
    parts = {} if claims is None else split_by_run(claims)
    tested = {run: part for run, part in parts.items() if (part["verdict"] != NOT_TESTED).any()}
    rows: dict[str, dict[Run, Any]] = {}
    for run, part in tested.items():
        for row in part.to_dict("records"):
            evidence = row["evidence"]
            by_word_alone = "by word" in evidence and "by setting" not in evidence
            caveat = (
                "unreliable interval" * ("unreliable" in evidence)
                or "words resampled" * by_word_alone
            )
            rows.setdefault(row["claim"], {})[run] = row | {"caveat": caveat}
    if not tested:
        return None
    return {
        "runs": list(tested),
        "rows": rows,
        "numbers": download("claims", pd.concat(tested.values())),
    }


def _suite(specs: Sequence[TableSpec], suite: pd.DataFrame | None) -> dict[str, Any] | None:
    if suite is None:
        return None
    [spec] = [each for each in specs if each.name == "suite"]
    return {
        "cells": display(spec, suite),
        "note": " ".join(table_notes(spec, suite)),
        "numbers": download("suite", suite),
    }


def _words(
    record: RunRecord,
    tables: Tables,
    settings: Sequence[WordSetting],
    source: AudioFile,
) -> dict[str, Any] | None:
    from reproduce.report.page.cards import carded, cards
    from reproduce.report.page.listening import mp3_clips
    from reproduce.report.page.rendering import as_base64
    from reproduce.report.page.words import word_table

    if "trajectories" not in tables:
        return None
    known = [*settings, *(paper_settings() if record.published else ())]
    table = word_table(tables)
    shown = carded(table.rows, known)
    clips = mp3_clips(source, list(shown.values())) if shown else {}
    return {
        "table": table,
        "groups": [(run, len([*own])) for run, own in groupby(table.columns, lambda c: c.run)],
        "notes": row_notes(tables["words"]),
        "numbers": download("words", tables["words"]),
        "by_source": download("trajectories", tables["trajectories"]),
        "effects": {row.anchor: row.effect for row in table.rows if row.anchor in shown},
        "cards": cards(tables["steps/deltas"], tables["trajectories"], shown, known),
        "source": source.name,
        "bundled": source.path.is_relative_to(DATA),
        "scored": source.sha256 in record.sources.values(),
        "clips": {key: as_base64(mp3) for key, mp3 in clips.items()},
    }
