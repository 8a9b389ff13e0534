"""Running a command of this version or of 0.1.0, for its wall time and peak memory."""

import io
import os
import subprocess
import sys
import tarfile
import time
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parent.parent
BASELINE_COMMIT = "2717e58"  # version 0.1.0


class Timed(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


class Version:
    """An installed version, with a `folder` of its own to work in and to keep its cache."""

    def __init__(self, python: str, folder: Path) -> None:
        self.python, self.folder = python, folder
        folder.mkdir()
        self.run(["-c", "import reproduce.cli, matplotlib.font_manager"])  # its one-off costs

    def run(self, arguments: Sequence[object], cache: str = "cache") -> Timed:
        """Run Python with `arguments`, on the cache of that name. Exit if it fails."""
        environment = os.environ | {"REPRODUCE_CACHE": str(self.folder / cache), "PYTHONPATH": ""}
        environment["PATH"] = f"{Path(self.python).parent}{os.pathsep}{os.environ['PATH']}"
        command, log = [self.python, *map(str, arguments)], self.folder.with_suffix(".log")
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

    def reproduce(self, *arguments: object, cache: str = "cache") -> Timed:
        """Run the command line with `arguments`."""
        return self.run(["-m", "reproduce", *arguments], cache)


def both_versions(scratch: Path) -> tuple[Version, Version]:
    """Return 0.1.0 and this version. BASELINE_PYTHON may name a Python that has 0.1.0 already."""
    python = os.environ.get("BASELINE_PYTHON")
    if not python:
        archive = subprocess.check_output(["git", "archive", BASELINE_COMMIT], cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch / "source", filter="data")
        venv.create(scratch / "venv", with_pip=True)
        python = str(scratch / "venv/bin/python")
        subprocess.run([python, "-m", "pip", "install", "-q", scratch / "source"], check=True)
    return Version(python, scratch / "old"), Version(sys.executable, scratch / "new")
