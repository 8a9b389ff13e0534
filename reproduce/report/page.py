"""report.html: a whole result in one file that opens offline."""

import base64
import gzip
import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reproduce.effects.words import WordSetting, paper_settings
from reproduce.io.audio import AudioFile
from reproduce.io.files import DATA, atomic_path
from reproduce.io.tabular import csv_bytes
from reproduce.metrics.claims import NOT_TESTED
from reproduce.metrics.groups import Run, sort_runs, split_by_run
from reproduce.metrics.tables import TableSpec, View
from reproduce.report import figures
from reproduce.report.answer import advice, answer, models_left_out
from reproduce.report.cells import Grid, display, grid, table_notes
from reproduce.report.figures import FIGURES, figure4_curves, interval_rows
from reproduce.report.formats import (
    PAPER,
    PAPER_TITLE,
    PAPER_URL,
    Look,
    drawing_order,
    model_looks,
    model_name,
    model_notes,
    models_in,
    row_notes,
)
from reproduce.results.record import RunRecord
from reproduce.terms import PAPER_EXPERIMENTS, RUN_KEYS, Tables, unflagged

MAX_PLAIN_BYTES = 250_000  # a larger file is compressed


class Download(NamedTuple):
    """A file's name, media type and content."""

    name: str
    kind: str
    content: bytes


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

    record = record.shareable()
    ran, left_out = _ran(record, tables), models_left_out(record)
    looks = model_looks(models_in(tables).union(*(each["models"] for each in ran)))
    words, laid_out = (
        _words(record, tables, settings, source),
        blocks(specs, tables, record.published),
    )
    for name, content in figures.draw_figures(tables).items():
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
    from reproduce.report.cards import carded, cards
    from reproduce.report.listening import mp3_clips
    from reproduce.report.words import word_table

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


SECTIONS = ("effects", "rated", "controls", "beyond")


@dataclass(frozen=True)
class Block:
    """One heading of the page, with its table laid out."""

    spec: View
    grid: Grid | None = None  # None: not tested
    notes: Sequence[str] = ()
    numbers: Download | None = None


def blocks(specs: Sequence[TableSpec], tables: Tables, published: bool) -> dict[str, list[Block]]:
    """Return the blocks of each of SECTIONS: the views of `specs`, those that are open first.

    `published` says that the run holds the authors' scores.
    """
    found: dict[str, list[Block]] = {name: [] for name in SECTIONS}
    views = [(spec, view) for spec in specs for view in spec.views]
    for spec, view in sorted(views, key=lambda each: not each[1].unfolded):
        section = found[spec.section]
        if spec.name not in tables:
            section += [Block(view)] if view is spec.views[0] else []
        elif not (frame := tables[spec.name].query(view.query or "origin == origin")).empty:
            notes = [] if section else row_notes(frame)  # once in a section is enough
            if published and "published" not in set(frame["origin"]):
                notes.insert(0, "The authors' scores cannot test this.")
            numbers = download(f"{view.anchor}-numbers", frame)
            section.append(Block(view, grid(frame, view.wide), notes, numbers))
    return found


MAX_FIGURE_BYTES = 1_000_000
CAPTIONS = {
    "intervals": "A line that crosses zero leaves the direction of the result open.",
    "figure2": "Red means that similarity follows the ratings, and blue that it runs against them.",
    "figure3": "Each point is a model's mean correlation with the rated profiles of a group of "
    "sounds, with 1.96 standard errors.",
    "figure4": "A rising line means that more of the effect brings the audio closer to the word. "
    "Lines are means over sources, and all panels have one scale.",
    "suite": "A line that crosses the dashed one does not show that the model knows the words.",
}


@dataclass(frozen=True)
class PageFigure:
    """A figure's file, and what goes with it."""

    file: str  # within the result folder
    png: bytes | None  # None if it is too large for the page
    size: tuple[int, int]  # in pixels
    caption: str
    numbers: Download


def page_figures(folder: Path, tables: Tables) -> dict[str, PageFigure]:
    """Return each figure that has been drawn into the result folder `folder`, by its name."""
    return {
        name: page_figure(folder, f"figures/{name}.png", name, _numbers(name, tables))
        for name in FIGURES
        if (folder / f"figures/{name}.png").is_file()
    }


def page_figure(folder: Path, file: str, kind: str, rows: pd.DataFrame) -> PageFigure:
    """Return the PNG `file` of `folder`, which is the figure `kind` and shows `rows`."""
    png = (folder / file).read_bytes()
    return PageFigure(
        file,
        png if len(png) <= MAX_FIGURE_BYTES else None,
        struct.unpack(">II", png[16:24]),
        " ".join([CAPTIONS[kind], *row_notes(rows)]),
        download(f"figure-{kind.removeprefix('figure')}-numbers", rows),
    )


def _numbers(name: str, tables: Tables) -> pd.DataFrame:
    if name == "figure4":
        return figure4_curves(tables)
    if name == "intervals":
        return interval_rows(tables)
    return tables[{"figure2": "descriptors", "figure3": "profile_summary"}.get(name, name)]


def download(name: str, rows: pd.DataFrame) -> Download:
    """Return `rows`, unrounded, as the file NAME.csv, or NAME.csv.gz if they are many."""
    content = csv_bytes(rows)
    if len(content) <= MAX_PLAIN_BYTES:
        return Download(f"{name}.csv", "text/csv", content)
    return Download(f"{name}.csv.gz", "application/gzip", gzip.compress(content, 4, mtime=0))


def write_html(path: Path, template: str, looks: dict[str, Look], **values: object) -> None:
    """Write `template`, filled with `values`, to `path`. `looks` has the marks of its models."""
    import jinja2

    from reproduce.report import cards

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reproduce.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"model_name": model_name, "marker_path": cards.marker_path}
    environment.filters["base64"] = as_base64
    environment.globals |= {
        "looks": looks,
        "places": {model: place for place, model in enumerate(looks)},
        "charts": cards,
    }
    page = environment.get_template(template).render(values)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", newline="\n")


def as_base64(data: bytes) -> str:
    """Return `data` as it stands in a data: address."""
    return base64.b64encode(data).decode("ascii")
