"""The commands of dvc.yaml. They hand files to each other, and call what `reproduce all` calls."""

import os

from reproduce.errors import InputError
from reproduce.stages.layout import DVC_FILE, WORK


def run_stage(arguments: list[str]) -> int:
    """The exit status. Imports wait, so that a stage with no model to score is instant."""
    if not DVC_FILE.is_file():
        raise InputError("Stages are run by DVC. Run `dvc repro` in the checkout.")
    os.environ["REPRODUCE_CACHE"] = str(WORK.resolve())  # so that DVC tracks the data sets
    match arguments:
        case ["environment"]:
            from reproduce.stages.environment import write_plans

            write_plans()
        case ["score", stage, "instruments" | "effects" as experiment]:
            from reproduce.stages.score import follow_plan

            follow_plan(stage, experiment)
        case ["metrics"]:
            from reproduce.stages.outcome import write_metrics

            write_metrics()
        case ["report"]:
            from reproduce.stages.outcome import write_report

            return write_report()
        case _:
            raise InputError(f"Unknown stage '{' '.join(arguments)}'. See dvc.yaml.")
    return 0
