"""`reproduce verify`: compare a folder's tables with the paper's values and with recorded runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from reproduce.datasets.published import published_tables
from reproduce.errors import InputError, ReproduceError
from reproduce.io.files import DATA, digest
from reproduce.io.tabular import read_csv, write_csv
from reproduce.metrics.groups import stacked, where
from reproduce.metrics.tables import COUNT_TOLERANCE, TableSpec
from reproduce.models.registry import MODELS
from reproduce.results.folder import altered_files, open_run
from reproduce.results.record import FreshRun, RunRecord
from reproduce.terms import DATASET_KEYS, PAPER_MODELS, Tables

PAPER_VALUES = DATA / "golden" / "paper.csv"
PROFILE_SUMMARY = DATA / "golden" / "instrument_summary.csv"  # Figure 3, to six decimals
FRESH_VALUES = DATA / "golden" / "fresh.csv"
Specs = Mapping[str, Sequence[TableSpec]]  # of each experiment's tables
_KEY = [*DATASET_KEYS, "table", "row", "metric"]
_STORED = ["stimuli", "model", "protocol", "dataset", "table", "row", "metric"]
_AS_PUBLISHED = {"origin": "published", "protocol": "paper"}
# The kinds of golden values.
PRINTED, RELEASED, RECORDED = "Printed in the paper", "Released by its authors", "Recorded runs"
MAX_DIFFERENCES_SHOWN = 40
NUMBER_FILES = ("scores/", "tables/", "metrics.json")


@dataclass(frozen=True)
class Verdict:
    """How a result folder compares with the golden values, and what could not be checked."""

    compared: pd.DataFrame  # a value's kind and labels, then expected, found, tolerance and status
    unchecked: list[str]  # fresh runs that have no golden values
    not_run: list[str]  # models and data sets that failed
    every_model_failed: bool
    absent_models: list[str]  # those of the paper's four that a reproduction did not score
    altered: dict[str, str]  # what is wrong with a file, by its name
    beside_published: pd.DataFrame  # shown but not judged: no tolerance has been measured
    strict: bool = False  # also fail on anything unchecked, not run or altered
    candidate: str = ""  # the file that holds the values of unchecked runs

    @property
    def failures(self) -> pd.DataFrame:
        """The rows of `compared` whose status is not "ok", with their numbers as text."""
        failed = self.compared[self.compared["status"] != "ok"].drop(columns="kind")
        numbers = ["expected", "found", "tolerance"]
        return failed.assign(**{name: failed[name].map("{:.7g}".format) for name in numbers})

    @property
    def passed(self) -> bool:
        """Whether there were values, all agree, and no file of numbers was altered.

        It is also False if every model failed, or if `strict` and anything is unchecked or altered.
        """
        gaps = self.strict and bool(self.unchecked or self.not_run or self.altered)
        tampered = any(name.startswith(NUMBER_FILES) for name in self.altered)
        unproven = self.compared.empty or self.every_model_failed
        return not (gaps or tampered or unproven) and self.failures.empty

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables to print, by their titles. Empty ones are left out."""
        shown = self.failures.head(MAX_DIFFERENCES_SHOWN)
        tables = {
            "Experiment 1 beside the published values (not judged)": self.beside_published,
            f"Differences from the golden values ({len(shown)} of {len(self.failures)})": shown,
        }
        return {title: table for title, table in tables.items() if not table.empty}

    def summary(self) -> list[str]:
        """Return the lines to print after the tables. The last is "Passed." or "Failed."."""
        lines = [
            f"{kind}: {(rows['status'] == 'ok').sum()} of {len(rows)} values agree."
            for kind, rows in self.compared.groupby("kind", sort=False)
        ]
        lines += [f"Unchecked, having no golden values: {run}." for run in self.unchecked]
        lines += [f"Unchecked, as it did not run: {what}." for what in self.not_run]
        lines += [f"{name} {fault}." for name, fault in self.altered.items()]
        if self.absent_models:
            lines.append(f"The paper's models that did not run: {', '.join(self.absent_models)}.")
        if self.every_model_failed:
            lines.append("No model finished, so this run reproduces nothing.")
        if self.candidate:
            lines.append(f"{self.candidate} holds this run's values as a candidate for review.")
        if self.compared.empty:
            lines.append("Nothing to compare.")
        return [*lines, "Passed." if self.passed else "Failed."]


def verify_folder(
    specs: Specs, folder: Path, golden: Path | None = None, outputs: Sequence[str] = ()
) -> Verdict:
    """Return how the run in `folder` compares with the paper and with the file `golden`.

    `specs` say which values to check. Without `golden`, the package's values are used. Every
    file must be as run.json lists it, and one of `outputs` that it does not list must not be there.
    """
    record = _record(folder)
    found, recorded = _cells(specs, _read_tables(folder, _checked(specs))), _read_recorded(golden)
    expected = [_printed_values(specs), _released_values(specs)] if record.published else []
    unchecked = []
    for run in record.fresh:
        values = recorded[recorded["stimuli"] == _run_id(run)]
        if values.empty:
            unchecked.append(f"{run.model}, {run.protocol}, {run.dataset}")
        else:
            expected.append(values.assign(**_labels(specs, run), kind=RECORDED))
    known = {tuple(_labels(specs, run).values()) for run in record.fresh}
    known |= {labels for part in expected for labels in part[DATASET_KEYS].itertuples(index=False)}
    strays = found[[labels not in known for labels in found[DATASET_KEYS].itertuples(index=False)]]
    parts = [_compare(part, found) for part in expected]
    compared = stacked([*parts, strays.assign(kind="Unexpected", status="not in run.json")])
    columns = ["kind", *_KEY, "expected", "found", "tolerance", "status"]
    scored, not_run = {run.model for run in record.fresh}, [gap.what for gap in record.not_run]
    return Verdict(
        compared=compared.reindex(columns=columns),
        unchecked=unchecked,
        not_run=not_run,
        every_model_failed=bool(not_run) and scored <= set(not_run),
        absent_models=[name for name in PAPER_MODELS if record.published and name not in scored],
        altered=altered_files(folder, record, sorted({*record.files, *outputs})),
        beside_published=_beside_published(folder),
    )


def printed_matches(specs: Specs, tables: Tables) -> tuple[int, int]:
    """Return how many of the paper's printed values `tables` match, and how many there are."""
    statuses = _compare(_printed_values(specs), _cells(specs, tables))["status"]
    return int((statuses == "ok").sum()), len(statuses)


def record_values(specs: Specs, folder: Path, golden: Path | None = None) -> int:
    """Store the fresh values in `folder` as golden, and return how many there are.

    They go to the file `golden`, or else the package's, where other runs' values are kept. Raise
    InputError if a table was altered, or if the package's file would get an unpinned model.
    """
    record = _record(folder)
    runs, tables = record.fresh, [f"tables/{name}.csv" for name in _checked(specs)]
    for name, fault in altered_files(folder, record, tables).items():
        raise InputError(f"{folder / name} {fault}, so it cannot be golden. Run it again.")
    if golden is None and (strangers := {run.model for run in runs} - set(MODELS)):
        raise InputError(
            f"The package's golden values are for its pinned models, not {min(strangers)}. "
            "Name a file of your own with --golden."
        )
    found = _cells(specs, _read_tables(folder, _checked(specs)))
    new = stacked(
        where(found, **_labels(specs, run)).assign(stimuli=_run_id(run), dataset=run.dataset)
        for run in runs
    )
    if new.empty:
        raise InputError(f"{folder} has no fresh results to record. The paper's values are fixed.")
    cells_of = zip(new["table"], new["metric"], strict=True)
    new["tolerance"] = [_checked(specs)[table].tolerances[metric] for table, metric in cells_of]
    new["expected"] = new["found"].round(10)
    target = golden or FRESH_VALUES
    old = _read_recorded(target) if target.exists() else new[:0]
    rows = stacked([old[~old["stimuli"].isin(new["stimuli"])], new])
    ordered = rows.sort_values(["model", "dataset", "protocol", "stimuli"], kind="stable")
    write_csv(ordered[[*_STORED, "expected", "tolerance"]], target)
    return len(new)


def _record(folder: Path) -> RunRecord:
    record = open_run(folder)
    if record is None:
        raise ReproduceError(f"Nothing to compare: {folder} has no run.json. Run `reproduce all`.")
    return record


def _run_id(run: FreshRun) -> str:
    return digest(run.model, run.weights, run.protocol, run.stimuli, run.crop_seed)[:16]


def _checked(specs: Specs) -> dict[str, TableSpec]:
    return {spec.name: spec for each in specs.values() for spec in each if spec.tolerances}


def _labels(specs: Specs, run: FreshRun) -> dict[str, str]:
    """Return the values of DATASET_KEYS, in that order, in the cells of `run`."""
    keys = {key for spec in specs.get(run.experiment, ()) for key in spec.keys}
    dataset = run.dataset if keys & {"dataset", "split"} else ""
    return {"origin": "fresh", "protocol": run.protocol, "dataset": dataset, "model": run.model}


def _read_recorded(golden: Path | None) -> pd.DataFrame:
    path = golden or FRESH_VALUES
    recorded = read_csv(path) if path.is_file() else pd.DataFrame()
    if not {*_STORED, "expected", "tolerance"} <= set(recorded.columns):
        raise InputError(f"{path} is not a file of golden values. `verify --update` makes one.")
    return recorded


def _read_tables(folder: Path, names: Iterable[str]) -> Tables:
    paths = {name: folder / "tables" / f"{name}.csv" for name in names}
    return {name: read_csv(path) for name, path in paths.items() if path.exists()}


def _cells(specs: Specs, tables: Tables) -> pd.DataFrame:
    """Return a row for each number that has a tolerance: its _KEY, and its value as `found`."""
    tables = {name: table for name, table in tables.items() if name in _checked(specs)}
    ranking = tables.pop("ranking", pd.DataFrame())
    if {"rank", "origin"} <= set(ranking.columns):
        # A fresh ranking pools models, so it belongs to no one run. Its trajectories are checked.
        published = ranking[ranking["origin"] == "published"]
        tables["ranking"] = published.assign(in_top_six=(published["rank"] <= 6).astype(int))
    cells = []
    for name, table in tables.items():
        spec = _checked(specs)[name]
        row_keys = [key for key in spec.keys if key not in (*DATASET_KEYS, "split", "version")]
        for row in table.rename(columns={"split": "dataset"}).to_dict("records"):
            run = [row.get(key, "") for key in DATASET_KEYS]
            place = "/".join(row.get(key, "") for key in row_keys)
            cells += [
                (*run, name, place, each, row[each]) for each in spec.tolerances if each in row
            ]
    frame = pd.DataFrame(cells, columns=[*_KEY, "found"])
    return frame.assign(found=pd.to_numeric(frame["found"], errors="coerce"))


def _printed_values(specs: Specs) -> pd.DataFrame:
    """Return the values that the paper prints, each with half its last digit as the tolerance."""
    paper = read_csv(PAPER_VALUES)
    rated = [name for name, spec in _checked(specs).items() if "dataset" in spec.keys]
    numbers = [Decimal(text.replace("%", "e-2")) for text in paper["printed"]]
    return paper.assign(
        **_AS_PUBLISHED,
        kind=PRINTED,
        dataset=["ccmusic" if table in rated else "" for table in paper["table"]],
        expected=[float(number) for number in numbers],
        tolerance=[0.5 * 10.0 ** int(number.as_tuple().exponent) for number in numbers],
    )


def _released_values(specs: Specs) -> pd.DataFrame:
    """Return the values of Figures 2 and 3, which the paper draws and its authors released."""
    summary = read_csv(PROFILE_SUMMARY).assign(**_AS_PUBLISHED, dataset="ccmusic")
    values = _cells(specs, published_tables() | {"profile_summary": summary})
    tolerance = np.where(values["table"] == "profile_summary", 0.5e-6, COUNT_TOLERANCE)
    return values.rename(columns={"found": "expected"}).assign(tolerance=tolerance, kind=RELEASED)


def _beside_published(folder: Path) -> pd.DataFrame:
    """Return the fresh r of each word and instrument beside the same model's published one."""
    released, parts = published_tables(), []
    for name, table in _read_tables(folder, released).items():
        row = "sound" if name == "profiles" else "descriptor"
        # Matching by name is safe: only pinned weights can carry a published model's name.
        table = table.reindex(columns=[*DATASET_KEYS, row, "pearson"])
        fresh = where(table, origin="fresh", protocol="paper", dataset="ccmusic")
        fresh = fresh[fresh["model"].isin(PAPER_MODELS)]
        if not fresh.empty:
            both = released[name].merge(fresh, "right", ["model", row])
            columns = ["model", "word or instrument", "published r", "fresh r"]
            parts.append(both[["model", row, "pearson_x", "pearson_y"]].set_axis(columns, axis=1))
    if (table := stacked(parts)).empty:
        return table
    return table.assign(difference=table["fresh r"] - table["published r"]).round(3)


def _compare(expected: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    both = expected[["kind", *_KEY, "expected", "tolerance"]].merge(
        found, "left", _KEY, indicator=True
    )
    close = (both["found"] - both["expected"]).abs() <= both["tolerance"]
    undefined = both["found"].isna() & both["expected"].isna()
    missing = both.pop("_merge") == "left_only"
    return both.assign(status=np.select([missing, close | undefined], ["missing", "ok"], "differs"))
