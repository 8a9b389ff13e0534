"""Every command, on a small input and on one ten times as large.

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

from benchmarks.timing import CHECKOUT, SUBJECTS, Timed, Workspace
from reproduce.datasets.sources import load_sources
from reproduce.io.audio import read_audio

SCALES = (1, 10)
WORDS = "soft,heavy,sharp,clear,deep,hall"
Job = Callable[[Workspace, int], Iterator[tuple[str, Timed]]]


def write_sounds(folder: Path, count: int, duration_s: int) -> list[str]:
    """Write the bundled sources, each time started elsewhere, so that no two share a clip."""
    folder.mkdir(exist_ok=True)
    bundled = [read_audio(source) for source in load_sources("bundled")]
    for index in range(count):
        audio = bundled[index % len(bundled)]
        frames = np.arange(duration_s * audio.sample_rate) + 1009 * index + len(folder.name)
        samples = audio.samples.take(frames, axis=1, mode="wrap")
        soundfile.write(folder / f"{index}.wav", samples.T, audio.sample_rate)
    return [f"{folder.name}/{index}.wav" for index in range(count)]


def write_ratings(space: Workspace, count: int) -> str:
    """Write `count` sounds of 2 s with random ratings on six words, and return the table's name."""
    files = write_sounds(space.folder / f"rated{count}", count, 2)
    ratings = np.random.default_rng(0).uniform(1, 9, (len(files), 6)).round(2)
    table = pd.DataFrame(ratings, pd.Index(files, name="file"), WORDS.split(","))
    table.to_csv(space.folder / f"rated{count}.csv")
    return f"rated{count}.csv"


def effects(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """Two or twenty sources."""
    write_sounds(space.folder / f"sources{scale}", 2 * scale, 11)
    out, options = f"effects{scale}", ("--sources", f"sources{scale}", "--words", WORDS)
    yield "effects", space.reproduce("effects", *options, "--out", out)
    golden = ("--golden", f"golden{scale}.csv")
    yield "verify", space.reproduce("verify", out, "--update", *golden)
    yield "compare", space.reproduce("compare", out, out)


def instruments(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """Forty or 400 sounds."""
    options = ("--dataset", write_ratings(space, 40 * scale), "--out", f"instruments{scale}")
    yield "instruments", space.reproduce("instruments", *options)


def render(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """A file of 30 s or 300 s."""
    [file] = write_sounds(space.folder / f"long{scale}", 1, 30 * scale)
    for effect in ("eq", "reverb"):
        options = (file, f"{effect}{scale}.wav", "--effect", effect, "--word", "warm")
        yield f"render {effect}", space.reproduce("render", *options)


def words(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """The paper's 40 words, or all 663, on one source."""
    write_sounds(space.folder / f"one{scale}", 1, 11)
    options = ["--model", f"{SUBJECTS}:Free", "--sources", f"one{scale}", "--out", f"words{scale}"]
    chosen = "paper" if scale == 1 else "all"
    yield "--words paper, all", space.reproduce("effects", *options, "--words", chosen)


def paper(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """It has one size."""
    if scale == 1:
        yield "paper", space.reproduce("paper", "--out", "paper")


def everything(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """The default run from an empty cache and again, and the tables and page of 2 or 20 models."""
    if scale == 1:
        yield "all", space.reproduce("all")
        yield "a second all", space.reproduce("all")
        yield "a second evaluate", space.subject("epochs", "evaluate")
    yield "tables and page", space.subject("statistics", 2 * scale)


def suite(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """One checkpoint, or ten in one command."""
    out, models = f"suite{scale}", [f"--model={SUBJECTS}:Free={n}" for n in range(scale)]
    yield "suite", space.reproduce("suite", *models, "--out", out)
    yield "compare, suite", space.reproduce("compare", out, out)
    yield "leaderboard", space.reproduce("leaderboard", out, "--out", f"board{scale}")
    yield "a second leaderboard", space.reproduce("leaderboard", out, "--out", f"board{scale}")
    if scale == 1:
        yield "a second evaluate_suite", space.subject("epochs", "evaluate_suite")


def export(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """The tones alone, or the whole split, which has 13 times the audio."""
    options = ["--task", "semantic-fm"] if scale == 1 else []
    yield "export", space.reproduce("export", "export", *options)
    shutil.rmtree(space.folder / "export")


def tune(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """It has one size: from an empty cache, and again."""
    for name in ("tune", "a second tune") if scale == 1 else ():
        yield name, space.reproduce("tune", "--model", "acoustic", "--out", "tuned.npz")


def ratings(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """`tune` on 400 or 4,000 rated sounds, and again with their embeddings cached."""
    options = ("--model", "acoustic", "--dataset", write_ratings(space, 400 * scale))
    for name in ("tune --dataset", "a second tune --dataset"):
        yield name, space.reproduce("tune", *options, "--out", "rated.npz")


def dvc(space: Workspace, scale: int) -> Iterator[tuple[str, Timed]]:
    """With nothing to do, in a clone of the checkout's last commit."""
    if scale == 1:
        subprocess.run(["git", "clone", "-q", CHECKOUT, space.folder / "clone"], check=True)
        for _ in range(2):
            timed = space.run(["-m", "dvc", "--cd", "clone", "repro"])
        yield "a no-op dvc repro", timed


# `render` comes last: writing its files swells this process, and a child's peak starts from ours.
JOBS: list[Job] = [paper, everything, effects, instruments, words, suite, export, tune, ratings]
JOBS += [dvc, render]


def main(space: Workspace, names: list[str]) -> None:
    first_s: dict[str, float] = {}
    for job in (job for job in JOBS if job.__name__ in names or not names):
        for scale in SCALES:
            for name, timed in job(space, scale):
                ratio = timed.seconds / first_s.setdefault(name, timed.seconds)
                growth = f", {ratio:.1f}x the time of x1" if scale > 1 else ""
                line = f"{name}, x{scale}: {timed.seconds:.1f} s, {timed.peak_mb:.0f} MB{growth}"
                print(line, flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Workspace(Path(scratch, "work")), sys.argv[1:])
