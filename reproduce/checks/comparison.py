"""Is NEW worse than BASE? Paired differences of two folders' fresh scores. See docs/running.md."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.checks.differences import ACCURACY, DIFFERENCES, MEAN_R, Side
from reproduce.checks.matching import StoredRun, check_alike, pair_models, read_stored_run
from reproduce.errors import InputError, UnavailableError
from reproduce.metrics.resampling import ALPHA
from reproduce.results.record import FreshRun

MARGINS = {MEAN_R: 0.05, ACCURACY: 0.02}  # the largest fall that passes, by default
NAMES = {MEAN_R: "mean r", ACCURACY: "accuracy"}
COLUMNS = [
    *("base", "new", "protocol", "experiment", "part", "metric"),
    *("estimate", "low", "high", "p_value", "n", "note", "gated"),
]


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
    base_folder: Path,
    new_folder: Path,
    margin: float | None = None,
    base_model: str | None = None,
    new_model: str | None = None,
) -> Comparison:
    """Return the differences of the fresh scores in `new_folder` from those in `base_folder`.

    `margin` replaces MARGINS. `base_model` and `new_model` choose one pair of models. Raise
    InputError if the runs are not alike, or too small to judge.
    """
    base, new = (read_stored_run(each, tuple(DIFFERENCES)) for each in (base_folder, new_folder))
    if not base.models:
        raise InputError(f"{base_folder} has no fresh scores. Run a model into it with --out.")
    check_alike(base, new)
    found = Comparison(_margins(base, margin))
    pairs = pair_models(base, new, base_model, new_model)
    for before, after in pairs.items():
        if after is None:
            found.lost.append(f"NEW has no scores of {before}.")
            continue
        for run in base.runs(before):
            if run.experiment not in base.scores:
                found.notes.append(f"Not compared: {run.experiment}, which has no gate.")
            elif run.protocol in new.protocols:
                _compare_run(found, base, run, new, after)
    found.notes += [
        f"Not compared: the {protocol} protocol, which only one of the runs used."
        for protocol in sorted(base.protocols ^ new.protocols)
    ]
    others = [] if base_model or new_model else [m for m in new.models if m not in pairs.values()]
    found.notes += [f"Not compared: {name}." for name in others]
    if base_folder.samefile(new_folder) and all(old == name for old, name in pairs.items()):
        found.notes.append("BASE and NEW are one folder, so nothing can differ.")
    found.notes += [f"Not run in NEW: {gap.what}." for gap in new.record.not_run]
    gated = [row for row in found.rows if row["gated"]]
    for row in found.rows:
        row["verdict"] = _verdict(row, found.margins.get(row["metric"], 0), len(gated))
    _require_pairing_gain(found, len(gated))
    found.notes += [
        f"{NAMES[row['metric']].capitalize()} fell by {-row['estimate']:.2f} in {row['part']} "
        f"under {row['protocol']}, but that may be noise."
        for row in gated
        if row["verdict"] in ("unsure", "no interval") and row["estimate"] is not None
    ]
    if found.passed and all(row["verdict"] == "no interval" for row in gated):
        raise InputError("These runs are too small to tell a fall from noise. Use more words.")
    return found


def _margins(base: StoredRun, given: float | None) -> dict[str, float]:
    gated = {ACCURACY if run.experiment == "suite" else MEAN_R for run in base.record.fresh}
    name, limit = (NAMES[ACCURACY], 1) if ACCURACY in gated else (NAMES[MEAN_R], 2)
    if given is not None and not 0 <= given < limit:
        raise InputError(f"The margin is a fall in {name}, from 0 to below {limit}, not {given}.")
    return {each: MARGINS[each] if given is None else given for each in MARGINS if each in gated}


def _compare_run(
    found: Comparison, base: StoredRun, run: FreshRun, new: StoredRun, model: str
) -> None:
    """Add to `found` how `model` in `new` differs from `run` in `base`, or that it is lost."""
    first = base.rows(run)
    if first.empty:  # the model covers none of these words
        return
    what = f"{run.experiment} on {run.dataset} under {run.protocol}"
    twin = new.twin(run, model)
    if twin is None or (second := new.rows(twin)).empty:
        found.lost.append(f"NEW has no scores of {model} for {what}.")
        return
    if None not in (run.crop_seed, twin.crop_seed) and run.crop_seed != twin.crop_seed:
        raise InputError(
            f"The runs differ in crop seed ({run.crop_seed} in BASE, {twin.crop_seed} in NEW). "
            "Run both with the same --seed."
        )
    try:
        table, lost = DIFFERENCES[run.experiment](Side(first, base), Side(second, new))
    except UnavailableError as error:  # its exit status would read as a regression
        raise InputError(f"The suite's ratings are needed. {error}") from error
    if lost:
        found.lost.append(f"{model} has {lost}, which BASE has, in {what}.")
    if table.empty:
        return
    labels = {"base": run.model, "new": twin.model, "protocol": run.protocol}
    for row in table.sort_values("gated", ascending=False, kind="stable").to_dict("records"):
        whole: dict[Any, Any] = {**row, **labels, "experiment": run.experiment}
        found.rows.append({key: None if pd.isna(whole[key]) else whole[key] for key in COLUMNS})


def _verdict(row: dict[str, Any], margin: float, gates: int) -> str:
    """Judge one difference. `gates` is how many rows can fail the comparison."""
    if not row["gated"]:
        return "not gated"
    if row["high"] is None:
        fell = row["estimate"] is None or row["estimate"] < -margin
        return "no interval" if fell else "ok"
    sure = _is_sure(row, gates)
    if row["estimate"] < -margin:
        return "regression" if sure and row["high"] < 0 else "unsure"
    return "improvement" if row["estimate"] > margin and sure and row["low"] > 0 else "ok"


def _is_sure(row: dict[str, Any], gates: int) -> bool:
    # The p-value is halved, as only a fall fails. ALPHA is divided among the gates (Bonferroni),
    # or more gates would fail equal models more often. On few units no p-value can be that small,
    # so the smallest that they can give is enough.
    return bool(row["p_value"] / 2 <= max(ALPHA / gates, 0.5 ** row["n"]))


def _require_pairing_gain(found: Comparison, gates: int) -> None:
    """Keep "improvement" for a rise in mean r only where pairing accuracy rose beyond the noise."""

    def place(row: dict[str, Any]) -> list[str]:
        return [row[key] for key in ("new", "protocol", "experiment", "part")]

    risen = (row for row in found.rows if row["metric"] == ACCURACY and (row["low"] or 0) > 0)
    paired = [place(row) for row in risen if _is_sure(row, gates)]
    for row in found.rows:
        if row["verdict"] == "improvement" and place(row) not in paired:
            row["verdict"] = "not borne out"
            found.notes.append(
                f"Mean r rose by {row['estimate']:.2f} in {row['part']} under {row['protocol']}, "
                "but pairing accuracy does not bear it out. A model that knows no word can do that."
            )
