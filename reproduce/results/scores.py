"""Label, join, write and read score tables, which have one similarity in each row."""

import filecmp
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from reproduce.io.tabular import read_csv, write_csv
from reproduce.terms import Scores

NUMBER_COLUMNS = ("strength", "rating", "similarity")  # a score table's other columns are labels
SAME_SCORE = 1e-6  # the same score on two processors differs by less


def fresh_scores(scores: Scores, columns: Mapping[str, list[str]], **labels: str) -> Scores:
    """Return `scores` with the origin "fresh" and `labels` ({column: value}) added to every row.

    `columns` gives the columns to keep, in order, by table name. Empty tables are dropped.
    """

    def labelled(table: pd.DataFrame) -> pd.DataFrame:
        # A table with categorical labels may have millions of rows.
        dtype = "category" if any(table.dtypes == "category") else None
        added = {"origin": "fresh", **labels}.items()
        return table.assign(**{key: pd.Series(text, table.index, dtype) for key, text in added})

    return {name: labelled(rows)[columns[name]] for name, rows in scores.items() if not rows.empty}


def join_scores(parts: Iterable[Scores]) -> Scores:
    """Return {name: the tables of that name in `parts`, stacked in order}."""
    frames: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        for name, frame in part.items():
            frames.setdefault(name, []).append(frame)
    return {name: _concat(each) for name, each in frames.items()}


def write_scores(scores: Scores, folder: Path, files: Mapping[str, str] | None = None) -> None:
    """Write each table of `scores` into `folder`, as NAME.csv or under its name in `files`."""
    for name, frame in scores.items():
        write_csv(frame, folder / (files or {}).get(name, f"{name}.csv"))


def read_scores(folder: Path) -> Scores:
    """Return {name: table} for each file that `write_scores` wrote to `folder`."""
    return {name: read_score_file(path) for name, path in _files(folder).items()}


def lacks_scores(new: Path, old: Path) -> bool:
    """Return whether the score files in folder `old` hold a fresh score that `new` lacks.

    A score that differs by more than SAME_SCORE counts as lacking.
    """
    for table, before in _files(old).items():
        after = new / before.name
        # `cross` is huge, and has the clips and words of `effects`.
        if table == "cross" or (after.exists() and filecmp.cmp(before, after, shallow=False)):
            continue
        rows = read_score_file(before).query("origin == 'fresh'")
        if rows.empty:
            continue
        if not after.exists():
            return True
        keys = [column for column in rows if column != "similarity"]
        numbers = {name: float for name in NUMBER_COLUMNS if name in rows}
        both = rows.astype(numbers).merge(read_score_file(after).astype(numbers), "left", keys)
        if not ((both["similarity_x"] - both["similarity_y"]).abs() <= SAME_SCORE).all():
            return True
    return False


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.csv*"))}


def read_score_file(path: Path) -> pd.DataFrame:
    """Return the one table that `write_scores` wrote to `path`."""
    return read_csv(path, is_text=lambda column: column not in NUMBER_COLUMNS)


def _concat(frames: list[pd.DataFrame]) -> pd.DataFrame:
    # pandas keeps a categorical column only if every frame has the same categories.
    shared = {
        name: pd.CategoricalDtype(
            sorted({label for each in frames for label in each[name].unique()})
        )
        for name in frames[0].select_dtypes("category")
    }
    return pd.concat([each.astype(shared) for each in frames], ignore_index=True)
