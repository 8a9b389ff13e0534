"""The commands that read result folders: `verify`, `compare` and `leaderboard`."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from reproduce.cli.run import RESULTS
from reproduce.experiments import all_gates, all_specs

if TYPE_CHECKING:
    from reproduce.checks.comparison import Comparison


def verify(
    folder: Annotated[Path, Argument(metavar="DIR", exists=True, file_okay=False)] = RESULTS,
    update: Annotated[
        bool, Option("--update", help="Record this folder's fresh values as golden.")
    ] = False,
    golden: Annotated[
        Path | None, Option(metavar="FILE", help="Fresh golden values other than the package's.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail on anything unchecked.")] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also append the verdict to this file.")
    ] = None,
    candidate: Annotated[
        Path | None, Option(metavar="FILE", help="If a run is unchecked, record the values here.")
    ] = None,
) -> None:
    """Compare a result folder with the golden values. Exit 1 on a difference."""
    from reproduce.checks.golden import FRESH_VALUES, record_values, verify_folder
    from reproduce.cli import terminal
    from reproduce.report.tables import markdown_findings
    from reproduce.run.pipeline import output_names

    specs = all_specs()
    if update:
        count = record_values(specs, folder, golden)
        terminal.say(f"Recorded {count} fresh values in {golden or FRESH_VALUES}.")
    verdict = replace(verify_folder(specs, folder, golden, output_names()), strict=strict)
    if candidate and verdict.unchecked:
        record_values(specs, folder, candidate)
        verdict = replace(verdict, candidate=candidate.name)
    findings = verdict.tables(), verdict.summary()
    terminal.show_findings(*findings)
    if markdown:
        with markdown.open("a", encoding="utf-8") as file:
            file.write(f"### Golden values\n\n{markdown_findings(*findings)}\n\n")
    raise typer.Exit(int(not verdict.passed))


class Format(StrEnum):
    """The choices of --format."""

    table = "table"
    markdown = "markdown"
    json = "json"


def compare(
    base: Annotated[Path, Argument(metavar="BASE", exists=True, file_okay=False)],
    new: Annotated[Path, Argument(metavar="NEW", exists=True, file_okay=False)],
    output: Annotated[Format, Option("--format", help="How to print it.")] = Format.table,
    margin: Annotated[
        float | None,
        Option(
            metavar="X", help="The fall to allow: 0.02 in the suite's accuracy, 0.05 in mean r."
        ),
    ] = None,
    base_model: Annotated[str | None, Option(metavar="NAME", help="A model of BASE.")] = None,
    new_model: Annotated[str | None, Option(metavar="NAME", help="Its partner in NEW.")] = None,
) -> None:
    """Compare two result folders. Exit 1 on a regression."""
    from reproduce.checks.comparison import compare_folders

    found = compare_folders(all_gates(), base, new, margin, base_model, new_model)
    if output is Format.json:
        margin = next(iter(found.margins.values()))
        verdict = {"passed": found.passed, "margin": margin, "margins": found.margins}
        verdict["differences"] = found.rows
        print(json.dumps(verdict | {"lost": found.lost, "notes": found.notes}, indent=2))
    else:
        _show_comparison(found, output)
    raise typer.Exit(int(not found.passed))


def _show_comparison(found: "Comparison", output: Format) -> None:
    import pandas as pd

    from reproduce.cli.terminal import show_findings
    from reproduce.report.tables import markdown_findings

    rows: dict[str, list[dict[str, str]]] = {}
    for row in found.rows:
        title = f"{row['new']} in NEW minus {row['base']} in BASE, under {row['protocol']}"
        rows.setdefault(title, []).append(_cells(row))
    tables = {title: pd.DataFrame(each) for title, each in rows.items()}
    if output is Format.markdown:
        print(markdown_findings(tables, _summary(found)))
    else:
        show_findings(tables, _summary(found))


def _cells(row: dict[str, Any]) -> dict[str, str]:
    return {
        "Part": row["part"],
        "Metric": row["metric"],
        "Difference": "" if row["estimate"] is None else f"{row['estimate']:+.3f}",
        "95% interval": "" if row["low"] is None else f"[{row['low']:+.3f}, {row['high']:+.3f}]",
        "Verdict": row["verdict"],
        "Note": row["note"],
    }


def _summary(found: "Comparison") -> list[str]:
    from reproduce.checks.comparison import NAMES

    falls = " or ".join(f"in {NAMES[key]} of more than {x:g}" for key, x in found.margins.items())
    return [
        f"A regression is a fall {falls}, and beyond the noise.",
        *found.notes,
        *(f"Lost: {what}" for what in found.lost),
        *(
            f"Regression: {row['new']} on {row['part']} under {row['protocol']}."
            for row in found.regressions
        ),
        "Passed." if found.passed else "Failed.",
    ]


def leaderboard(
    folders: Annotated[list[Path], Argument(metavar="DIR...", exists=True, file_okay=False)],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write it.")] = Path("leaderboard"),
    label: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Show a model under another name. Repeatable."),
    ] = None,
) -> None:
    """Rank the models of any number of suite folders."""
    from reproduce.cli.terminal import progress, say, show_table
    from reproduce.report.cells import suite_cells
    from reproduce.report.leaderboard import FILES, TITLE, lead, leaderboard_notes, yardstick_notes
    from reproduce.run.leaderboard import make_leaderboard

    with progress() as track:
        board = make_leaderboard(folders, out, label or (), track)
    show_table(TITLE, suite_cells(board.table))
    for sentences in (leaderboard_notes(board), yardstick_notes(board), [lead(board)]):
        say("\n" + " ".join(sentences), wrap=True)
    say("\n".join(["", "Wrote:", *(f"  {out / name}" for name in FILES)]))
