"""The time that is ours and not the model's, against version 0.1.0 on the same machine."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import Timed, Version, both_versions

SUBJECTS = Path(__file__).with_name("subjects.py")
MAX_DIFFERENCE = 1e-6  # in a similarity


def report(job: str, old: Timed, new: Timed) -> None:
    print(
        f"{job}: {old.seconds:.1f} s in 0.1.0, {new.seconds:.1f} s now, "
        f"{old.seconds / new.seconds:.1f}x; peak {old.peak_mb:.0f} and {new.peak_mb:.0f} MB",
        flush=True,
    )


def command(versions: tuple[Version, Version], job: str, *arguments: str) -> None:
    """Time a command in both `versions`, and exit unless their scores agree."""
    report(job, *(version.reproduce(*arguments) for version in versions))
    old, new = (pd.read_csv(each.folder / "results/scores/effects.csv") for each in versions)
    if not np.allclose(old["similarity"], new["similarity"], rtol=0, atol=MAX_DIFFERENCE):
        raise SystemExit(f"{job}: the scores differ.")


def within(version: Version, *arguments: object) -> Timed:
    """Return the last time that a function of subjects.py prints."""
    timed = version.run([SUBJECTS, *arguments])
    return timed._replace(seconds=float(timed.output.split()[-1]))


def main(versions: tuple[Version, Version]) -> None:
    command(versions, "cold `all`", "all")
    command(versions, "warm `all`", "all")
    command(versions, "`effects`, accelerated", "effects", f"--model={SUBJECTS}:Accelerated")
    report("a second `evaluate`", *(within(each, "epochs", "evaluate") for each in versions))
    old, new = (within(each, "statistics", 20) for each in versions)
    report("statistics and report, 20 models", old, new)
    ratio = within(versions[1], "statistics", 40).seconds / new.seconds
    print(f"twice the models: {ratio:.1f}x the time")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(both_versions(Path(scratch)))
