"""Reopen a result folder's fresh scores, for `compare` and `leaderboard`."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from reproduce.errors import InputError
from reproduce.io.tabular import read_csv
from reproduce.results.folder import altered_files, open_run
from reproduce.results.record import FreshRun
from reproduce.terms import MODEL_KEYS, unflagged


class StoredRun:
    """The `record` in `folder`, and its fresh `scores` of the tables called `names`.

    Raises InputError if there is no run.json, or if a score file is not as the run wrote it.
    """

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        if (record := open_run(folder)) is None:
            raise InputError(
                f"{folder} has no run.json. Give a folder that a run wrote with --out."
            )
        self.folder, self.record = folder, record
        self.scores = {name: self._fresh_scores(name) for name in names}
        self.models = list(dict.fromkeys(unflagged(run.model) for run in record.fresh))
        # Those that the run was asked for count even if it failed on them.
        asked = record.study.get("protocols") or ()
        self.protocols: set[str] = {*asked, *(run.protocol for run in record.fresh)}
        self.optional_scores = cache(self._optional_scores)

    def runs(self, model: str) -> list[FreshRun]:
        """Return the record's entries for `model`: one for each task."""
        return [run for run in self.record.fresh if unflagged(run.model) == model]

    def _fresh_scores(self, name: str) -> pd.DataFrame:
        files = [f"scores/{name}.csv", f"scores/{name}.csv.gz"]
        for file, fault in altered_files(self.folder, self.record, files).items():
            raise InputError(
                f"{self.folder / file} {fault}. Keep a run's scores as written, with its run.json."
            )
        for file in filter(self.record.files.__contains__, files):
            return read_csv(self.folder / file).query("origin == 'fresh'")
        return pd.DataFrame(columns=MODEL_KEYS)

    def _optional_scores(self, file: str, **only: str) -> pd.DataFrame | None:
        """Return the rows of `file` with the cells `only`, or None if it is not as written."""
        if file not in self.record.files or altered_files(self.folder, self.record, [file]):
            return None
        return read_csv(self.folder / file, only=only)
