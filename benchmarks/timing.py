"""Run a command in a scratch folder, for its wall time and peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parent.parent
SUBJECTS = Path(__file__).with_name("subjects.py")


class Timed(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


class Workspace:
    """A new `folder` to work in, with a cache that starts empty."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        self.run(["-c", "import reproduce.cli, matplotlib.font_manager"])  # its one-off costs

    def run(self, arguments: Sequence[object]) -> Timed:
        """Run Python with `arguments`. Exit if it fails."""
        environment = os.environ | {"REPRODUCE_CACHE": str(self.folder / "cache")}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command, log = [sys.executable, *map(str, arguments)], self.folder.with_suffix(".log")
        with log.open("w") as file:
            start_s = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=file, stderr=file
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start_s
        if status:
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read_text()}")
        peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Timed(seconds, peak_mb, log.read_text())

    def reproduce(self, *arguments: object) -> Timed:
        """Run the command line with `arguments`."""
        return self.run(["-m", "reproduce", *arguments])

    def subject(self, *arguments: object) -> Timed:
        """Run a function of subjects.py, and return the last time that it prints."""
        timed = self.run([SUBJECTS, *arguments])
        return timed._replace(seconds=float(timed.output.split()[-1]))
