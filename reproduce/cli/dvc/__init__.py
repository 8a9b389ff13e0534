"""The commands of dvc.yaml, and the files in work/ that they hand to each other.

They call what `reproduce all` calls. This module imports little, so that an idle stage is quick.
"""

import json
import os
from pathlib import Path

import yaml

from reproduce.errors import InputError
from reproduce.io.files import write_json
from reproduce.terms import PAPER_EXPERIMENTS

DVC_FILE = Path("dvc.yaml")
PARAMS = Path("params.yaml")
RESULTS = Path("results")
WORK = Path("work")
DATA = WORK / "data"
KEPT_DEFAULTS = DATA / "defaults.json"
PROBES = DATA / "probes"
PLANS = WORK / "plans"
RECORD = PLANS / "run.json"
FETCHED = PLANS / "fetched.json"
EMBEDDINGS = WORK / "embeddings"
SCORES = WORK / "scores"
METRICS = WORK / "metrics"
OWN = "own"
STAGED = (*PAPER_EXPERIMENTS, "suite")  # the experiments that have stages


def stage(arguments: list[str]) -> None:
    """Run one stage of dvc.yaml."""
    if not DVC_FILE.is_file():
        raise InputError("Stages are run by DVC. Run `dvc repro` in the checkout.")
    os.environ["REPRODUCE_CACHE"] = str(WORK.resolve())  # so that DVC tracks the data sets
    match arguments:
        case ["environment"]:
            from reproduce.cli.dvc.environment import write_plans

            write_plans()
        case ["score", model, experiment] if experiment in STAGED:
            _follow_plan(model, experiment)
        case ["metrics"]:
            from reproduce.cli.dvc.stages import write_metrics

            write_metrics()
        case ["report"]:
            from reproduce.cli.dvc.stages import write_report

            raise SystemExit(write_report())
        case _:
            raise InputError(f"Unknown stage '{' '.join(arguments)}'. See dvc.yaml.")


def _follow_plan(stage: str, experiment: str) -> None:
    plan, settled = json.loads(plan_file(stage, experiment).read_bytes()), True
    make_output(EMBEDDINGS / stage / experiment)
    if plan:
        from reproduce.cli.dvc.stages import write_stage

        settled = write_stage(stage, experiment, plan["study"])
    else:
        print("Nothing to do: the plan leaves this stage out, so no model runs here.")
    # The next plan takes this number, so a higher one makes DVC run the stage again.
    write_json(attempt_file(stage, experiment), plan.get("attempt", 0) + (0 if settled else 1))


def make_output(folder: Path) -> None:
    """Make `folder` with a file in it: DVC fails on a missing output, and warns of an empty one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".keep").touch()


def plan_file(stage: str, experiment: str) -> Path:
    """Return the file that says what a scoring stage is to do."""
    return PLANS / stage / f"{experiment}.json"


def attempt_file(stage: str, experiment: str) -> Path:
    """Return the file in which a scoring stage asks to be run again, by a higher number."""
    return SCORES / stage / experiment / "next_attempt.json"


def model_folder(stage: str, experiment: str, index: int) -> Path:
    """Return the folder for the scores of a stage's model number `index`."""
    return SCORES / stage / experiment / str(index)


def share_out(specs: tuple[str, ...], experiment: str) -> dict[str, list[str]]:
    """Return the model `specs` of each stage. Those that dvc.yaml does not name go to OWN."""
    if experiment == "suite":  # it is off by default, and DVC takes a second for each idle stage
        return {"all": list(specs)}
    names = yaml.safe_load(DVC_FILE.read_bytes())["stages"]["score"]["matrix"]["model"]
    stages: dict[str, list[str]] = {name: [] for name in names}
    for spec in specs:
        stages[spec if spec in stages else OWN].append(spec)
    return stages
