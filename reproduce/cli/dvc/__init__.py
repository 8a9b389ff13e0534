"""The commands of dvc.yaml. They hand files to each other, and call what `reproduce all` calls."""

import os

from reproduce.cli.dvc import layout
from reproduce.errors import InputError


def stage(arguments: list[str]) -> None:
    """Run one stage of dvc.yaml."""
    if not layout.DVC_FILE.is_file():
        raise InputError("Stages are run by DVC. Run `dvc repro` in the checkout.")
    os.environ["REPRODUCE_CACHE"] = str(layout.WORK.resolve())  # so that DVC tracks the data sets
    match arguments:
        case ["environment"]:
            from reproduce.cli.dvc.environment import write_plans

            write_plans()
        case ["score", model, experiment] if experiment in layout.STAGED:
            from reproduce.cli.dvc.score import follow_plan

            follow_plan(model, experiment)
        case ["metrics"]:
            from reproduce.cli.dvc.results import write_metrics

            write_metrics()
        case ["report"]:
            from reproduce.cli.dvc.results import write_report

            raise SystemExit(write_report())
        case _:
            raise InputError(f"Unknown stage '{' '.join(arguments)}'. See dvc.yaml.")
