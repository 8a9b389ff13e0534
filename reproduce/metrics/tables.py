"""How a result table is described, once, for everything that computes, shows or checks it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import pandas as pd

from reproduce.metrics.groups import published_first, stacked
from reproduce.terms import TEXT_COLUMNS, Scores, Tables

# How far a value may be from its golden one. docs/running.md justifies these.
COUNT_TOLERANCE, CORRELATION_TOLERANCE, COSINE_TOLERANCE = 1e-9, 1e-4, 1e-6
ACCURACY_TOLERANCE = 1e-3
STEP = "steps/"  # starts the name of a table that is not written


class Section(NamedTuple):
    """A section of the page. It shows the tables that name it, or else a template of its own."""

    place: int  # sections go by this. `report.page` places the ones that hold no TableSpec
    anchor: str  # in links, so it must not change
    title: str
    introduction: str = ""  # as HTML
    link: str = ""  # its text in the page's menu, if shorter than the title
    template: str = ""


class FigureSpec(NamedTuple):
    """A table's figure, which is written to figures/NAME.png and NAME.pdf and shown on the page."""

    name: str
    plot: str  # the function in `report.plots` that draws it; by name, so Matplotlib can load late
    caption: str
    title: str = ""  # its heading on the page, if it has one
    leads: bool = False  # it goes before its section's tables
    rows: Callable[[Tables], pd.DataFrame] | None = None  # its numbers, if they are not the table


class View(NamedTuple):
    """Some rows of a table, under one heading of the page."""

    anchor: str  # in links, so it must not change
    title: str
    sentence: str
    query: str = ""  # chooses the rows, as `DataFrame.query` takes it
    wide: bool = False  # give each metric a column
    unfolded: bool = False  # open when the page loads
    # The authors' scores cannot give this table. The page says so, and names it if it is missing.
    fresh_only: bool = False
    own_layout: bool = False  # show the spec's `cells` and `note`, as the Markdown file does


@dataclass(frozen=True)
class TableSpec:
    """One table. Specs that share a name each add rows to it.

    The table is written to tables/NAME.csv, unless it is only a step on the way to others, whose
    name starts with "steps/". Score tables are the inputs called "scores/NAME".
    """

    name: str
    compute: Callable[..., pd.DataFrame]
    inputs: Sequence[str]  # the tables that `compute` takes; a run that lacks one skips it
    _: KW_ONLY
    by_model: bool = False  # sort its rows by model, within an origin and protocol
    keys: Sequence[str] = ()  # the columns that tell its rows apart. Main tables have them
    tolerances: Mapping[str, float] = field(default_factory=dict)  # of the columns to `verify`
    headline: bool = False  # print it, and put its numbers in metrics.json
    in_brief: bool = False  # also print it in a reproduction, which leaves the rest to the page
    added: Sequence[str] = ()  # columns that the paper's table lacks, and a reproduction hides
    title: str = ""  # with one, it is also written as Markdown and LaTeX
    note: str | Callable[[pd.DataFrame], str] = ""  # explains its columns there
    cells: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # replaces the usual layout
    section: Section | None = None  # of the page
    figure: FigureSpec | None = None
    views: Sequence[View] = ()  # what its section shows of it
    answer_by: str = ""  # the page opens with the best `accuracy` for each value of this column
    is_explained: bool = False  # `report.explanation` says where each of its models does well
    why_undefined: str = ""  # with this, a model that has no `pearson` at all counts as failed


def compute_tables(specs: Sequence[TableSpec], scores: Scores, given: Tables | None) -> Tables:
    """Return any `given` tables, with the rows of each of `specs` whose inputs are there.

    A spec may take `scores`, and the table of an earlier spec. A table with no rows is left out.
    """
    tables, inputs = dict(given or {}), {f"scores/{name}": rows for name, rows in scores.items()}
    for spec in specs:
        parts = [tables[spec.name]] if spec.name in tables else []
        if (known := inputs | tables).keys() >= set(spec.inputs):
            parts.append(spec.compute(*(known[name] for name in spec.inputs)))
        if not (rows := stacked(parts)).empty:
            tables[spec.name] = rows
    by_model = {spec.name for spec in specs if spec.by_model}
    return {name: published_first(rows, name in by_model) for name, rows in tables.items()}


def result_tables(tables: Tables) -> Tables:
    """Return `tables` without the steps."""
    return {name: table for name, table in tables.items() if not name.startswith(STEP)}


def headline_numbers(specs: Iterable[TableSpec], tables: Tables) -> dict[str, float]:
    """Return what metrics.json holds: each defined number in the headline tables among `specs`.

    A key is the table's name, the row's labels and the column, joined by "/", as in
    "table1/fresh/paper/ms-clap/mean_pearson".
    """
    return {
        "/".join([spec.name, *(row[key] for key in spec.keys), str(column)]): value
        for spec in specs
        if spec.headline and spec.name in tables
        for row in tables[spec.name].to_dict("records")
        for column, value in row.items()
        if column not in TEXT_COLUMNS and pd.notna(value)
    }
