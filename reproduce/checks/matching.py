"""Reading two result folders, checking that they scored the same stimuli, and matching models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from reproduce.errors import InputError, join_names
from reproduce.io.tabular import read_csv
from reproduce.metrics.groups import where
from reproduce.results.folder import altered_files, open_run
from reproduce.results.record import FreshRun, RunRecord
from reproduce.results.scores import score_file
from reproduce.terms import MODEL_KEYS, RATING_KEYS, unflagged

_EXPLAINING_COLUMNS = [*MODEL_KEYS, *RATING_KEYS, "rating"]


@dataclass(frozen=True)
class StoredRun:
    """A result folder's record and fresh scores, as `compare` and `leaderboard` read them."""

    folder: Path
    record: RunRecord
    scores: dict[str, pd.DataFrame]  # fresh ones, by experiment

    @property
    def protocols(self) -> set[str]:
        """The protocols that the run was asked for, even if it failed on one."""
        return {
            *(self.record.study.get("protocols") or ()),
            *(r.protocol for r in self.record.fresh),
        }

    @cached_property
    def strongest_cross(self) -> pd.DataFrame | None:
        """The cross scores at the highest strength, or None if they were not kept as written."""
        name = "scores/cross.csv"
        if name not in self.record.files or altered_files(self.folder, self.record, [name]):
            return None
        strength = str(float(self.scores["effects"]["strength"].max()))
        return read_csv(self.folder / name, only={"strength": strength})

    @property
    def models(self) -> list[str]:
        """The names of the models that have fresh scores, in the order that they ran."""
        return list(dict.fromkeys(unflagged(run.model) for run in self.record.fresh))

    def runs(self, model: str) -> list[FreshRun]:
        """Return the record's entries for `model`: one for each protocol and set of stimuli."""
        return [run for run in self.record.fresh if unflagged(run.model) == model]

    def twin(self, other: FreshRun, model: str) -> FreshRun | None:
        """Return the entry for `model` that has the stimuli and protocol of `other`, if any.

        Stimuli are matched by their hash, so the data set may have another name here. The suite's
        may have other tasks.
        """
        runs = [run for run in self.runs(model) if run.protocol == other.protocol]
        alike = [
            r
            for r in runs
            if r.stimuli == other.stimuli or r.experiment == other.experiment == "suite"
        ]
        return min(alike, key=lambda run: run.dataset != other.dataset, default=None)

    def rows(self, run: FreshRun) -> pd.DataFrame:
        """Return the scores of `run`, which is one of the record's entries."""
        rows = where(self.scores[run.experiment], model=run.model, protocol=run.protocol)
        return where(rows, dataset=run.dataset) if run.experiment == "instruments" else rows

    def stimuli(self, experiment: str) -> dict[str, FreshRun]:
        """Return, by the hash of each set of stimuli in `experiment`, the entry with most words."""
        runs = sorted(self.record.fresh, key=lambda run: -len(run.not_covered))
        return {run.stimuli: run for run in runs if run.experiment == experiment}


def read_stored_run(folder: Path, experiments: Sequence[str]) -> StoredRun:
    """Read the record in `folder` and its fresh scores of the named `experiments`.

    Raise InputError if it has no run.json, or if a score file is not as the run wrote it.
    """
    record = open_run(folder)
    if record is None:
        raise InputError(f"{folder} has no run.json. Give a folder that a run wrote with --out.")
    scores = {}
    for experiment in experiments:
        name, no_rows = (
            f"scores/{score_file(experiment)}",
            pd.DataFrame(columns=_EXPLAINING_COLUMNS),
        )
        path = folder / name
        if fault := altered_files(folder, record, [name]).get(name):
            raise InputError(f"{path} {fault}. Keep a run's scores as written, with its run.json.")
        rows = read_csv(path) if name in record.files else no_rows
        scores[experiment] = rows[rows["origin"] == "fresh"]
    return StoredRun(folder, record, scores)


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
                f"Run them all on one {key}."
            )


def pair_models(
    base: StoredRun, new: StoredRun, base_model: str | None, new_model: str | None
) -> dict[str, str | None]:
    """Return the name of each model in `base` with that of its partner in `new`, or None.

    Models pair by name, and so do two that are the only ones left over. If `base_model` or
    `new_model` is given, there is just that pair. Raise InputError if the pairing is unclear.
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


def check_alike(base: StoredRun, new: StoredRun) -> None:
    """Raise InputError, saying what differs, if the runs have other stimuli or share no protocol.

    Stimuli that `new` merely lacks pass here: `compare_folders` reports them as lost.
    """
    if not new.models:
        return
    check_same_suite([base, new])
    found = []
    if not base.protocols & new.protocols:
        found += _changed_value("protocols", sorted(base.protocols), sorted(new.protocols))
    for experiment, explain in (("effects", _effect_changes), ("instruments", _rating_changes)):
        first, second = base.stimuli(experiment), new.stimuli(experiment)
        added = [run for key, run in second.items() if key not in first]
        for run in (run for key, run in first.items() if key not in second and added):
            other = next((each for each in added if each.dataset == run.dataset), added[0])
            found += explain(base, run, new, other)
    if found:
        raise InputError(f"The runs differ in {'; '.join(found)}.\nRun both on the same inputs.")


def _effect_changes(
    base: StoredRun, first: FreshRun, new: StoredRun, second: FreshRun
) -> list[str]:
    before, after = (
        {(row["descriptor"], row["effect"]): row["setting"] for row in rows.to_dict("records")}
        for rows in (base.rows(first), new.rows(second))
    )
    words = (
        dict.fromkeys([word for word, _ in settings] + run.not_covered)
        for settings, run in ((before, first), (after, second))
    )
    changed = {" ".join(key) for key in before.keys() & after.keys() if before[key] != after[key]}
    found = _changed_names("sources", base.record.sources, new.record.sources)
    found += _changed_names("words", *words)
    starts, others = base.record.start_s, new.record.start_s
    moved = {name for name in starts.keys() & others.keys() if starts[name] != others[name]}
    found += [f"starts ({join_names(moved)})"] if moved else []
    found += [f"settings ({join_names(changed)})"] if changed else []
    for key in ("strengths", "prompt"):
        found += _changed_value(key, base.record.study.get(key), new.record.study.get(key))
    return found or ["how their sources are decoded or start, or their words' effects or prompts"]


def _rating_changes(
    base: StoredRun, first: FreshRun, new: StoredRun, second: FreshRun
) -> list[str]:
    name, sides = first.dataset, (base.rows(first), new.rows(second))
    if name != second.dataset:
        return _changed_value("data set", name, second.dataset)
    words = (
        dict.fromkeys([*rows["descriptor"], *run.not_covered])
        for rows, run in zip(sides, (first, second), strict=True)
    )
    found = _changed_names(f"words of {name}", *words)
    found += _changed_names(f"sounds of {name}", *(dict.fromkeys(rows["sound"]) for rows in sides))
    before, after = (rows.groupby(RATING_KEYS, as_index=False)[["rating"]].mean() for rows in sides)
    # Infinity stands for a missing rating, since NaN would differ from itself.
    both = before.merge(after, on=RATING_KEYS).fillna({"rating_x": inf, "rating_y": inf})
    changed = both[both["rating_x"].round(6) != both["rating_y"].round(6)]
    if not changed.empty:
        names = join_names({*changed["descriptor"] + " for " + changed["sound"]})
        found.append(f"ratings of {name} ({names})")
    prompts = (side.record.study.get("rating_prompt") for side in (base, new))
    found += _changed_value("rating_prompt", *prompts)
    return found or [f"the audio, its decoding, the groups or the missing ratings of {name}"]


def _changed_value(what: str, before: object, after: object) -> list[str]:
    return [] if before == after else [f"{what} ({before!r} in BASE, {after!r} in NEW)"]


def _changed_names(what: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    kinds = {
        "only in BASE": before.keys() - after.keys(),
        "only in NEW": after.keys() - before.keys(),
        "changed": {name for name in before.keys() & after.keys() if before[name] != after[name]},
    }
    parts = [f"{kind}: {join_names(names)}" for kind, names in kinds.items() if names]
    return [f"{what} ({'; '.join(parts)})"] if parts else []
