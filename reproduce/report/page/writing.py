"""report.html: a whole result in one file that opens offline."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.effects.words import WordSetting, paper_settings
from reproduce.io.audio import AudioFile
from reproduce.io.files import DATA
from reproduce.metrics.stats.groups import Run, sort_runs
from reproduce.models.weights import INSTALL
from reproduce.report.figures import FIGURES
from reproduce.report.page.sections import blocks
from reproduce.report.style import drawing_order, model_looks, models_in
from reproduce.report.suite import suite_note
from reproduce.report.tables import display
from reproduce.results.record import RunRecord
from reproduce.terms import PAPER_EXPERIMENTS, PAPER_MODELS, RUN_KEYS, Scores, Tables


def write_page(
    folder: Path,
    record: RunRecord,
    scores: Scores,
    tables: Tables,
    settings: Sequence[WordSetting],
    source: AudioFile,
    finish_figures: Callable[[], None] = lambda: None,
) -> None:
    """Write report.html into the result folder `folder`.

    `settings` are those of the fresh scores. Whoever gets the page can hear `source` under each.
    The figures must be in `folder` once `finish_figures`, which is called late, has returned.
    """
    # Imported late, so that what writes no page does not wait for Matplotlib, Jinja and PyAV.
    from reproduce.report.page.rendering import embedded_figure, write_html

    record = record.shareable()
    ran = _ran(record, tables)
    looks = model_looks(models_in(tables).union(*(each["models"] for each in ran)))
    words, laid_out = _words(record, scores, tables, settings, source), blocks(tables)
    finish_figures()
    write_html(
        folder / "report.html",
        "page.html",
        looks,
        record=record,
        study={name: _study_text(value) for name, value in record.study.items()},
        sources={
            name: f"from {record.start_s.get(name, 0):g} s, {sha256}"
            for name, sha256 in record.sources.items()
        },
        ran=ran,
        uncovered=record.uncovered_words(),
        left_out=_models_left_out(record),
        install=INSTALL,
        claims=_claims(tables.get("claims", pd.DataFrame())),
        suite=_suite(tables.get("suite")),
        blocks=laid_out,
        figures={name: embedded_figure(folder, f"figures/{name}.png") for name in FIGURES},
        words=words,
    )


def _study_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_study_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _ran(record: RunRecord, tables: Tables) -> list[dict[str, Any]]:
    """Return each origin and protocol as `run`, with its `models` and the `tests` they took."""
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
    ]


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'s' * (n != 1)}"


def _models_left_out(record: RunRecord) -> list[str]:
    """Return the paper's models that a run of the whole paper neither scored nor failed on."""
    tried = {run.model for run in record.fresh} | {gap.what for gap in record.not_run}
    whole_paper = record.published and record.fresh
    return [name for name in PAPER_MODELS if whole_paper and name not in tried]


def _claims(claims: pd.DataFrame) -> dict[str, dict[Run, Any]]:
    """Return the rows of the claims table by claim, and then by origin and protocol."""
    rows: dict[str, dict[Run, Any]] = {}
    for row in claims.to_dict("records"):
        rows.setdefault(row["claim"], {})[row["origin"], row["protocol"]] = row
    return rows


def _suite(suite: pd.DataFrame | None) -> dict[str, Any] | None:
    return None if suite is None else {"cells": display("suite", suite), "note": suite_note(suite)}


def _words(
    record: RunRecord,
    scores: Scores,
    tables: Tables,
    settings: Sequence[WordSetting],
    source: AudioFile,
) -> dict[str, Any] | None:
    from reproduce.report.page.listening import mp3_clips
    from reproduce.report.page.rendering import as_base64
    from reproduce.report.page.words import cards, heat_map, shown_words

    if "trajectories" not in tables:
        return None
    known = [*settings, *(paper_settings() if record.published else ())]
    shown, left_out = shown_words(tables["trajectories"], known)
    if not shown:
        return None
    return {
        "left_out": left_out,
        "heat": heat_map(tables["trajectories"], shown),
        "cards": cards(scores["effects"], shown, known),
        "source": source.name,
        "bundled": source.path.is_relative_to(DATA),
        "scored": source.sha256 in record.sources.values(),
        "clips": {key: as_base64(mp3) for key, mp3 in mp3_clips(source, shown).items()},
    }
