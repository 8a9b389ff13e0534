"""`reproduce leaderboard`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def leaderboard(
    folders: Annotated[list[Path], Argument(metavar="DIR...", exists=True, file_okay=False)],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write it.")] = Path("leaderboard"),
) -> None:
    """Rank the models of any number of suite folders."""
    from reproduce.cli.terminal import say, show_table
    from reproduce.report.leaderboard import FILES, TITLE, leaderboard_notes
    from reproduce.report.suite import suite_cells
    from reproduce.run.leaderboard import make_leaderboard

    board = make_leaderboard(folders, out)
    show_table(TITLE, suite_cells(board.table))
    say(" ".join(leaderboard_notes(board)), wrap=True)
    say("\n".join(["Wrote:", *(f"  {out / name}" for name in FILES)]))
