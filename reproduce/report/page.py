"""report.html: a whole result in one file that opens offline. The markup is in templates/."""

import base64
import gzip
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reproduce.effects.words import WordSetting, paper_settings
from reproduce.io.audio import AudioFile
from reproduce.io.files import DATA, atomic_path
from reproduce.io.tabular import csv_bytes
from reproduce.metrics.claims import NOT_TESTED
from reproduce.metrics.groups import Run, sort_runs, split_by_run
from reproduce.metrics.tables import FigureSpec, Section, TableSpec, View
from reproduce.report import figures, formats
from reproduce.report.answer import Matched, advice, answer, fragile_lead
from reproduce.report.cells import column_key, lay_out, metrics_in, shown_columns
from reproduce.report.figures import figure_rows
from reproduce.report.formats import cell_text, heading, origin_notes
from reproduce.results.record import RunRecord
from reproduce.terms import RUN_KEYS, Tables, unflagged

CLAIMS = Section(10, "claims", "Which of the paper's claims hold?", "", "Claims", "claims.html")
WORDS = Section(30, "words", "Which words do the models follow?", "", "Words", "words.html")
RAN = Section(90, "ran", "What ran", template="ran.html")
PROVENANCE = Section(100, "provenance", "Provenance", template="provenance.html")
MAX_BAND_ROWS = 150  # of one origin and protocol in a table; its download has them all
MAX_PLAIN_BYTES = 250_000  # a larger download is compressed
MAX_FIGURE_BYTES = 1_000_000  # a larger figure is only named
# The model leads and a verdict ends, as the first and last columns stay in view.
_FIRST = ("model", "other", "mean_pearson", "mean_final_delta")
_LAST = ("p_value", "p_holm", "verdict")
_FRESH_ONLY = "The authors' scores cannot test this."
_SAID_ONCE = ("dataset", "metric", "unit")


class Download(NamedTuple):
    """A file that the page holds and offers."""

    name: str
    media_type: str
    content: bytes


class Grid(NamedTuple):
    """A table of Cells as the page draws it, with what goes under it."""

    bands: dict[Run | None, pd.DataFrame]  # the rows of each origin and protocol, or all as None
    meanings: dict[str, str]  # of the statistics, by heading
    notes: list[str]
    numbers: Download


class Image(NamedTuple):
    """A figure as the page holds it."""

    spec: FigureSpec
    file: str  # its path from the page
    png: bytes | None  # None if it is too large for the page
    size_px: tuple[int, int]
    caption: str
    numbers: Download


def write_page(
    folder: Path,
    record: RunRecord,
    specs: Sequence[TableSpec],
    tables: Tables,
    settings: Sequence[WordSetting],
    source: AudioFile,
    matched: Matched | None = None,
) -> None:
    """Write report.html and figures/ into the result folder `folder`.

    `specs` describe the `tables` of the experiments that ran, and `settings` are those of the fresh
    scores. Whoever gets the page can hear `source` under each setting. `matched` counts the
    values that agree with the paper, if the run has its authors' scores.
    """
    # Imported here, so that a run that writes no page does not wait for Matplotlib and PyAV.
    from reproduce.report.cards import carded, cards
    from reproduce.report.explanation import explain
    from reproduce.report.listening import mp3_clips
    from reproduce.report.words import word_table

    record = record.shareable()
    known = [*settings, *(paper_settings() if record.published else ())]
    words = word_table(tables) if "trajectories" in tables else None
    shown = carded(words.rows, known) if words else {}
    explained = next((explain(tables[s.name], tables) for s in specs if s.is_explained), None)
    heard = [*shown.values(), *(explained.heard if explained else ())]
    files = figures.draw_figures(specs, tables)
    for name, data in files.items():
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures" / name).write_bytes(data)
    claims = _claims(tables["claims"]) if "claims" in tables else None
    sections = {spec.section for spec in specs if spec.section}
    views = {section: blocks(section, specs, tables, record.published) for section in sections}
    own_words = WORDS if record.published else WORDS._replace(place=0)  # what a user came for
    content = {**views, CLAIMS: claims, own_words: words, RAN: True, PROVENANCE: True}
    write_html(
        folder / "report.html",
        "page.html",
        formats.models_in(tables) | {run.model for run in record.fresh},
        title=_title(record),
        record=record,
        answer=answer(record, specs, tables, matched),
        sections=sorted(section for section in content if content[section]),
        claims=claims,
        fragile_lead=fragile_lead(tables),
        blocks=views,
        images=[
            (spec.section, image(own, f"figures/{own.name}.png", png, figure_rows(spec, tables)))
            for spec in specs
            if (own := spec.figure) and (png := files.get(f"{own.name}.png"))
        ],
        words=words,
        tables=tables,
        cards=cards(tables, shown, known) if shown else [],
        explained=explained,
        clips=mp3_clips(source, heard) if heard else {},
        source=source,
        source_is_bundled=source.path.is_relative_to(DATA),
        runs=sort_runs(("fresh", run.protocol) for run in record.fresh),
        advice=advice(record),
        sources={k: f"from {record.start_s.get(k, 0):g} s, {v}" for k, v in record.sources.items()},
        study={name: _study_text(value) for name, value in record.study.items()},
    )


def write_html(path: Path, template: str, models: set[str], **values: object) -> None:
    """Write `template`, filled with `values`, to `path`. Each of `models` gets its marker."""
    import jinja2

    from reproduce.report import cards, words

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reproduce.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    looks = formats.model_looks(models)
    environment.filters |= {"model_name": formats.model_name, "base64": _base64}
    environment.globals |= {"formats": formats, "charts": cards, "download": download}
    environment.globals |= {"looks": looks, "places": {m: n for n, m in enumerate(looks)}}
    environment.globals |= {"max_band_rows": MAX_BAND_ROWS, "heat": words.heat}
    page = environment.get_template(template).render(values)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", newline="\n")


def blocks(
    section: Section, specs: Sequence[TableSpec], tables: Tables, published: bool
) -> dict[View, Grid | None]:
    """Return the views that `specs` have in `section`, the open ones first, each with its table.

    None stands for a view that this run could not test. `published` says whether `tables` also
    hold the authors' numbers.
    """
    found: dict[View, Grid | None] = {}
    views = [(spec, view) for spec in specs if spec.section == section for view in spec.views]
    for spec, view in sorted(views, key=lambda pair: not pair[1].unfolded):
        if (rows := tables.get(spec.name)) is None:
            found |= {view: None} if view.fresh_only else {}
        elif not (rows := rows.query(view.query) if view.query else rows).empty:
            notes = [_FRESH_ONLY] if published and view.fresh_only else []
            notes += [] if any(found.values()) else origin_notes(rows)  # once in a section
            rows = rows.drop(columns=[*spec.added]) if published else rows
            found[view] = _grid(spec, view, rows, notes)
    return found


def _grid(spec: TableSpec, view: View, rows: pd.DataFrame, notes: list[str]) -> Grid:
    numbers = download(f"{view.anchor}-numbers", rows)
    if spec.cells and view.own_layout:
        return Grid({None: spec.cells(rows)}, {}, [column_key(spec, rows), *notes], numbers)
    hidden = (*RUN_KEYS, "note", *(("metric", "estimate", "n") if view.wide else ()))
    first = ["effect", "model"] if spec.in_brief else _FIRST  # the paper's tables keep its order
    names = [name for name in shown_columns(rows, first, _LAST) if name not in hidden]
    # A label that all rows share is said once, which leaves a phone room for the numbers.
    shared = [name for name in names if name in _SAID_ONCE and rows[name].nunique() == 1]
    notes = [f"{heading(n)}: {cell_text(rows[n].iloc[0], n)}." for n in shared] + notes
    names, metrics = [name for name in names if name not in shared], metrics_in(rows)
    parts: dict[Any, pd.DataFrame] = split_by_run(rows) if "origin" in rows else {None: rows}
    bands = {run: lay_out(part, names, metrics if view.wide else ()) for run, part in parts.items()}
    known = formats.RATED_MEANINGS if any(rows.get("dataset", ())) else formats.MEANINGS
    meanings = {heading(name): known[name] for name in names + metrics if name in known}
    return Grid(bands, meanings, notes, numbers)


def image(spec: FigureSpec, file: str, png: bytes, rows: pd.DataFrame) -> Image:
    """Return `spec`'s figure for the page. `png` is the content of `file`, and shows `rows`."""
    return Image(
        spec,
        file,
        png if len(png) <= MAX_FIGURE_BYTES else None,
        struct.unpack(">II", png[16:24]),  # the width and height in a PNG's header
        " ".join([spec.caption, *origin_notes(rows)]),
        download(f"figure-{spec.name.removeprefix('figure')}-numbers", rows),
    )


def download(name: str, rows: pd.DataFrame) -> Download:
    """Return `rows`, unrounded, as the file NAME.csv, or NAME.csv.gz if they are many."""
    content = csv_bytes(rows)
    if len(content) <= MAX_PLAIN_BYTES:
        return Download(f"{name}.csv", "text/csv", content)
    return Download(f"{name}.csv.gz", "application/gzip", gzip.compress(content, 4, mtime=0))


def _title(record: RunRecord) -> str:
    if record.published:
        return formats.PAPER_TITLE.capitalize()
    one = len({unflagged(run.model) for run in record.fresh}) == 1
    return f"{'Does this model' if one else 'Do these models'} hear timbre words as people do?"


def _claims(claims: pd.DataFrame) -> dict[str, Any] | None:
    """Return the `runs` that test any claim, and their `rows` by claim and then by run."""
    parts = split_by_run(claims)
    tested = {run: part for run, part in parts.items() if (part["verdict"] != NOT_TESTED).any()}
    if not tested:
        return None
    rows: dict[str, dict[Run, Any]] = {}
    for run, part in tested.items():
        for row in part.to_dict("records"):
            rows.setdefault(row["claim"], {})[run] = row | {"caveat": _caveat(row["evidence"])}
    numbers = download("claims", pd.concat(tested.values()))
    return {"runs": list(tested), "rows": rows, "numbers": numbers}


def _caveat(evidence: str) -> str:
    if "unreliable" in evidence:
        return "unreliable interval"
    return "words resampled" if "by word" in evidence and "by setting" not in evidence else ""


def _study_text(value: object) -> str:
    """Return a study's `value` in words, or "" if it is empty."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_study_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(
            "/".join(map(str, v)) if isinstance(v, list) else _study_text(v) for v in value
        )
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
