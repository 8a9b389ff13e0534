"""Every other command, on a small input and on one ten times as large, beside 0.1.0 if it has it.

Name some jobs to time only those.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from benchmarks.harness import SUBJECTS, within
from benchmarks.timing import CHECKOUT, Timed, Version, both_versions
from reproduce.datasets.sources import load_sources
from reproduce.io.audio import read_audio

SCALES = (1, 10)
WORDS = "soft,heavy,sharp,clear,deep,hall"
Job = Callable[[Version, int], Iterator[tuple[str, Timed]]]


def write_sounds(folder: Path, count: int, duration_s: int) -> list[str]:
    """Write the bundled sources, each time started elsewhere, so that no two share a clip."""
    folder.mkdir()
    bundled = [read_audio(source) for source in load_sources("bundled")]
    for index in range(count):
        audio = bundled[index % len(bundled)]
        frames = np.arange(duration_s * audio.sample_rate) + 1009 * index + len(folder.name)
        samples = audio.samples.take(frames, axis=1, mode="wrap")
        soundfile.write(folder / f"{index}.wav", samples.T, audio.sample_rate)
    return [f"{folder.name}/{index}.wav" for index in range(count)]


def effects(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """Two or twenty sources."""
    write_sounds(version.folder / f"sources{scale}", 2 * scale, 11)
    out, options = f"effects{scale}", ("--sources", f"sources{scale}", "--words", WORDS)
    yield "effects", version.reproduce("effects", *options, "--out", out)
    golden = ("--golden", f"golden{scale}.csv")
    yield "verify", version.reproduce("verify", out, "--update", *golden)
    yield "compare", version.reproduce("compare", out, out)


def instruments(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """Forty or 400 sounds of 2 s, rated on six words."""
    files = write_sounds(version.folder / f"rated{scale}", 40 * scale, 2)
    ratings = np.random.default_rng(0).uniform(1, 9, (len(files), 6)).round(2)
    table = pd.DataFrame(ratings, pd.Index(files, name="file"), WORDS.split(","))
    table.to_csv(version.folder / f"rated{scale}.csv")
    options = ("--dataset", f"rated{scale}.csv", "--out", f"instruments{scale}")
    yield "instruments", version.reproduce("instruments", *options)


def render(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """A file of 30 s or 300 s."""
    [file] = write_sounds(version.folder / f"long{scale}", 1, 30 * scale)
    for effect in ("eq", "reverb"):
        options = (file, f"{effect}{scale}.wav", "--effect", effect, "--word", "warm")
        yield f"render {effect}", version.reproduce("render", *options)


def words(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """The paper's 40 words, or all 663, on one source."""
    write_sounds(version.folder / f"one{scale}", 1, 11)
    options = ["--model", f"{SUBJECTS}:Free", "--sources", f"one{scale}", "--out", f"words{scale}"]
    chosen = "paper" if scale == 1 else "all"
    yield "--words paper, all", version.reproduce("effects", *options, "--words", chosen)


def paper(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """It has one size."""
    if scale == 1:
        yield "paper", version.reproduce("paper", "--out", "paper")


def suite(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """One checkpoint, or ten in one command."""
    out, models = f"suite{scale}", [f"--model={SUBJECTS}:Free={n}" for n in range(scale)]
    yield "suite", version.reproduce("suite", *models, "--out", out)
    yield "compare, suite", version.reproduce("compare", out, out)
    yield "leaderboard", version.reproduce("leaderboard", out, "--out", f"board{scale}")
    if scale == 1:
        yield "a second evaluate_suite", within(version, "epochs", "evaluate_suite")


def export(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """The tones alone, or the whole split, which has 13 times the audio."""
    options = ["--task", "semantic-fm"] if scale == 1 else []
    yield "export", version.reproduce("export", "export", *options)
    shutil.rmtree(version.folder / "export")


def tune(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """It has one size: from an empty cache, and again."""
    for name in ("tune", "a second tune") if scale == 1 else ():
        yield name, version.reproduce("tune", "--model", "acoustic", "--out", "tuned.npz")


def dvc(version: Version, scale: int) -> Iterator[tuple[str, Timed]]:
    """With nothing to do, in a clone of the checkout's last commit."""
    if scale == 1:
        subprocess.run(["git", "clone", "-q", CHECKOUT, version.folder / "clone"], check=True)
        for _ in range(2):
            timed = version.run(["-m", "dvc", "--cd", "clone", "repro"])
        yield "a no-op dvc repro", timed


# `render` comes last: writing its files swells this process, and a child's peak starts from ours.
JOBS: list[Job] = [paper, effects, instruments, words, suite, export, tune, dvc, render]
NEW_JOBS = (suite, export, tune, dvc)


def main(old: Version, new: Version, names: list[str]) -> None:
    for job in (job for job in JOBS if job.__name__ in names or not names):
        for scale in SCALES:
            before = {} if job in NEW_JOBS else dict(job(old, scale))
            for name, timed in job(new, scale):
                line = f"{name}, x{scale}: {timed.seconds:.1f} s, {timed.peak_mb:.0f} MB"
                if was := before.get(name):
                    line += f"; 0.1.0 {was.seconds:.1f} s, {was.seconds / timed.seconds:.1f}x"
                print(line, flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(*both_versions(Path(scratch)), sys.argv[1:])
