"""`reproduce compare`: is NEW worse than BASE? See "What compare decides" in docs/running.md."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from reprlib import repr as brief
from typing import Any, NamedTuple

import pandas as pd

from reproduce.errors import InputError, UnavailableError, join_names
from reproduce.metrics.groups import where
from reproduce.metrics.resampling import ALPHA
from reproduce.results.folder import StoredRun
from reproduce.results.record import FreshRun
from reproduce.terms import unflagged

MEAN_R, ACCURACY = "mean_pearson", "accuracy"
MARGINS = {MEAN_R: 0.05, ACCURACY: 0.02}  # the largest fall that passes, by default
NAMES = {MEAN_R: "mean r", ACCURACY: "accuracy"}
COLUMNS = [
    *("base", "new", "protocol", "experiment", "part", "metric"),
    *("estimate", "low", "high", "p_value", "n", "note", "gated"),
]


class Side(NamedTuple):
    """One model's scores on one task, and the run that they are from."""

    rows: pd.DataFrame
    run: StoredRun


class Differences(NamedTuple):
    """NEW minus BASE for one model on one task."""

    table: pd.DataFrame  # `summaries` by `part` and `metric`. A `gated` row can fail a comparison
    lost: str  # what BASE has and NEW lacks, or ""
    notes: Sequence[str] = ()


class Gate(NamedTuple):
    """How one experiment is compared."""

    metric: str  # of its gated rows: a key of MARGINS
    differences: Callable[[Side, Side], Differences]
    tasks_may_differ: bool = False  # it compares the parts that two tasks share


@dataclass
class Comparison:
    """How NEW's scores differ from BASE's: a row for each difference, and what was left out."""

    margins: dict[str, float]  # the largest fall that passes, for each gated metric
    rows: list[dict[str, Any]] = field(default_factory=list)  # COLUMNS and a verdict
    lost: list[str] = field(default_factory=list)  # what BASE has and NEW does not
    notes: list[str] = field(default_factory=list)

    @property
    def regressions(self) -> list[dict[str, Any]]:
        """The rows in which a gated metric fell by more than the margin, and by more than noise."""
        return [row for row in self.rows if row["verdict"] == "regression"]

    @property
    def passed(self) -> bool:
        """Whether NEW has all that BASE has, and no regression."""
        return not (self.lost or self.regressions)


def compare_folders(
    gates: Mapping[str, Gate],
    base_folder: Path,
    new_folder: Path,
    margin: float | None = None,
    base_model: str | None = None,
    new_model: str | None = None,
) -> Comparison:
    """Return the differences of the fresh scores in `new_folder` from those in `base_folder`.

    `gates` go by experiment. `margin` replaces MARGINS. `base_model` and `new_model` choose one
    pair of models. Raises InputError if the runs are not alike, or too small to judge.
    """
    base, new = StoredRun(base_folder, gates), StoredRun(new_folder, gates)
    if not base.models:
        raise InputError(f"{base_folder} has no fresh scores. Run a model into it with --out.")
    if new.models:
        check_same_suite([base, new])
        _check_same_tasks(base, new, [name for name in gates if not gates[name].tasks_may_differ])
    metrics = {gates[run.experiment].metric for run in base.record.fresh if run.experiment in gates}
    found = Comparison(_margins(metrics, margin))
    pairs = _pair_models(base, new, base_model, new_model)
    for before, after in pairs.items():
        if after is None:
            found.lost.append(f"NEW has no scores of {before}.")
            continue
        for run in base.runs(before):
            if run.experiment not in gates:
                found.notes.append(f"Not compared: {run.experiment}, which has no gate.")
            elif run.protocol in new.protocols:
                _compare_run(found, gates[run.experiment], base, run, new, after)
    found.notes += [
        f"Not compared: the {protocol} protocol, which only one of the runs used."
        for protocol in sorted(base.protocols ^ new.protocols)
    ]
    others = [] if base_model or new_model else [m for m in new.models if m not in pairs.values()]
    found.notes += [f"Not compared: {name}." for name in others]
    if base_folder.samefile(new_folder) and all(old == name for old, name in pairs.items()):
        found.notes.append("BASE and NEW are one folder, so nothing can differ.")
    found.notes += [f"Not run in NEW: {gap.what}." for gap in new.record.not_run]
    _judge(found)
    return found


def check_same_suite(runs: Sequence[StoredRun]) -> None:
    """Raise InputError, naming the folders, if `runs` have two versions or splits of the suite."""
    for key in ("version", "split"):
        folders: dict[str, list[str]] = {}
        for run in (run for run in runs if run.record.suite):
            folders.setdefault(run.record.suite[key], []).append(str(run.folder))
        if len(folders) > 1:
            found = "; ".join(f"{each} in {join_names(names)}" for each, names in folders.items())
            raise InputError(
                f"The runs differ in the suite's {key} ({found}), so they cannot be compared.\n"
                f"Run them all on one {key}, with the same options."
            )


def _check_same_tasks(base: StoredRun, new: StoredRun, experiments: list[str]) -> None:
    """Refuse runs that share no protocol, or where each has a task that the other lacks."""
    alike = bool(base.protocols & new.protocols)
    for name in experiments:
        first, second = (
            {r.stimuli for r in s.record.fresh if r.experiment == name} for s in (base, new)
        )
        alike &= first <= second or second <= first
    if alike:
        return
    before, after = _inputs(base), _inputs(new)
    changes = [
        f"{key} ({brief(before.get(key))} in BASE, {brief(after.get(key))} in NEW)"
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    what = join_names(changes) or "an effect's code, or in how their audio was decoded"
    raise InputError(f"The runs differ in {what}.\nRun both on the same inputs.")


def _inputs(run: StoredRun) -> dict[str, object]:
    """Return what the run's tasks were made from, by name: study keys, hashes and starts."""
    record = run.record
    return (
        {key: value for key, value in record.study.items() if key not in ("models", "device")}
        | {f"the audio of {name}": sha256[:8] for name, sha256 in record.sources.items()}
        | {f"the start of {name}": start_s for name, start_s in record.start_s.items()}
        | {f"the ratings or sounds of {n}": f["sha256"][:8] for n, f in record.datasets.items()}
    )


def _margins(metrics: set[str], given: float | None) -> dict[str, float]:
    name, limit = (NAMES[ACCURACY], 1) if ACCURACY in metrics else (NAMES[MEAN_R], 2)
    if given is not None and not 0 <= given < limit:
        raise InputError(f"The margin is a fall in {name}, from 0 to below {limit}, not {given}.")
    return {each: MARGINS[each] if given is None else given for each in MARGINS if each in metrics}


def _pair_models(
    base: StoredRun, new: StoredRun, base_model: str | None, new_model: str | None
) -> dict[str, str | None]:
    """Return the name of each model in `base` with that of its partner in `new`, or None.

    Models pair by name, and so do two that are the only ones left over. If `base_model` or
    `new_model` is given, there is just that pair.
    """
    if base_model or new_model:
        before = _chosen(base, "--base-model", base_model, new_model)
        return {before: _chosen(new, "--new-model", new_model, base_model)}
    pairs = {name: name if name in new.models else None for name in base.models}
    failed = {gap.what for gap in new.record.not_run}  # lost, and not renamed
    old = [name for name, partner in pairs.items() if partner is None and name not in failed]
    fresh = [name for name in new.models if name not in pairs]
    if len(old) == len(fresh) == 1:
        pairs[old[0]] = fresh[0]
    elif old and fresh:
        raise InputError(
            f"Cannot tell how to pair BASE's {', '.join(old)} with NEW's {', '.join(fresh)}. "
            "Choose with --base-model and --new-model."
        )
    return pairs


def _chosen(side: StoredRun, option: str, name: str | None, other: str | None) -> str:
    name = name or (side.models[0] if len(side.models) == 1 else other)
    if name is None or (name := unflagged(name)) not in side.models:
        raise InputError(f"Give {option} as one of: {', '.join(side.models) or 'none'}.")
    return name


def _compare_run(
    found: Comparison, gate: Gate, base: StoredRun, run: FreshRun, new: StoredRun, model: str
) -> None:
    """Add to `found` how `model` in `new` differs from `run` in `base`, or that it is lost."""
    if (first := _rows(base, run)).empty:  # the model covers none of these words
        return
    what = f"{run.experiment} on {run.dataset} under {run.protocol}"
    alike = [
        each
        for each in new.runs(model)
        if (each.experiment, each.protocol) == (run.experiment, run.protocol)
        and (each.stimuli == run.stimuli or gate.tasks_may_differ)
    ]
    # Tasks are matched by their id, so the data set may have another name in NEW.
    twin = min(alike, key=lambda each: each.dataset != run.dataset, default=None)
    if twin is None or (second := _rows(new, twin)).empty:
        found.lost.append(f"NEW has no scores of {model} for {what}.")
        return
    if None not in (run.crop_seed, twin.crop_seed) and run.crop_seed != twin.crop_seed:
        raise InputError(
            f"The runs differ in crop seed ({run.crop_seed} in BASE, {twin.crop_seed} in NEW). "
            "Run both with the same --seed."
        )
    try:
        table, lost, notes = gate.differences(Side(first, base), Side(second, new))
    except UnavailableError as error:  # its exit status would read as a regression
        raise InputError(f"The suite's ratings are needed. {error}") from error
    if lost:
        found.lost.append(f"{model} has {lost}, which BASE has, in {what}.")
    found.notes += [f"{model}: {note}" for note in notes]
    labels = {"base": run.model, "new": twin.model, "protocol": run.protocol}
    table = table.assign(**labels, experiment=run.experiment).reindex(columns=COLUMNS)
    for row in table.sort_values("gated", ascending=False, kind="stable").to_dict("records"):
        found.rows.append({key: None if pd.isna(row[key]) else row[key] for key in COLUMNS})


def _rows(side: StoredRun, run: FreshRun) -> pd.DataFrame:
    rows = where(side.scores[run.experiment], model=run.model, protocol=run.protocol)
    return where(rows, dataset=run.dataset) if "dataset" in rows else rows


def _judge(found: Comparison) -> None:
    """Give each row of `found` its verdict, with a note where that needs explaining."""
    gated = [row for row in found.rows if row["gated"]]

    def p_limit(row: dict[str, Any]) -> float:
        # One-sided, and with ALPHA divided among the gated rows (Bonferroni). With n units the
        # one-sided p-value is never below 0.5 ** n, so reaching that floor is enough.
        return float(max(ALPHA / len(gated), 0.5 ** row["n"]))

    def is_sure(row: dict[str, Any]) -> bool:
        return bool(row["p_value"] / 2 <= p_limit(row))

    def place(row: dict[str, Any]) -> list[str]:
        return [row[key] for key in ("new", "protocol", "experiment", "part")]

    risen = [row for row in found.rows if (row["low"] or 0) > 0 and gated and is_sure(row)]
    pairs_better = [place(row) for row in risen if row["metric"] == ACCURACY]
    for row in found.rows:
        row["verdict"] = "ok" if row["gated"] else "not gated"
    for row in gated:
        change, margin = row["estimate"], found.margins[row["metric"]]
        where_it_was = f"in {row['part']} under {row['protocol']}"
        if change is None:
            row["verdict"] = "no interval"
        elif change < -margin and row["high"] is not None and row["high"] < 0 and is_sure(row):
            row["verdict"] = "regression"
        elif change < -margin:
            row["verdict"] = "no interval" if row["high"] is None else "unsure"
            note = f"{NAMES[row['metric']].capitalize()} fell by {-change:.2f} {where_it_was}, "
            note += "but that may be noise."
            if (row["high"] or 0) < 0:
                note += (
                    " Its interval excludes zero, but takes this row alone. The verdict allows for "
                    f"all {len(gated)} gated rows, so it needs a one-sided p of at most "
                    f"{p_limit(row):.2g}, and this has {row['p_value'] / 2:.2g}."
                )
            found.notes.append(note)
        elif change > margin and row in risen and place(row) in pairs_better:
            row["verdict"] = "improvement"
        elif change > margin and row in risen:
            row["verdict"] = "not borne out"
            found.notes.append(
                f"Mean r rose by {change:.2f} {where_it_was}, but pairing accuracy does not bear "
                "it out. A model that knows no word can do that."
            )
    if found.passed and all(row["verdict"] == "no interval" for row in gated):
        raise InputError("These runs are too small to tell a fall from noise. Use more words.")
