"""Times each model against its library's own calls, on Experiment 2's audio and on the suite.

    python -m benchmarks.embedding [--keep FOLDER] [MODEL ...]

The models are full-size stand-ins with random weights, which cost what the real ones cost. FOLDER
keeps them for the next run. The two sides take turns on samples of each part of the work, since a
machine's speed drifts. Their vectors must agree.
"""

import argparse
import multiprocessing
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks.sides import HF, Library, Ours, paper_files, parts, write_standin
from reproduce.models.catalog import CATALOG

SUITE = ("effects", "tones", "texts")
ROUNDS = 4
WARM_UP = 2  # inputs that are timed apart, as they pay for a fast path's check
# Inputs in a round, which follow each other as in a run. They fill whole batches.
USUAL_SAMPLE, SLOW_SAMPLES = 24, {("muq-mulan", "paper"): 2, ("muq-mulan", "effects"): 2}
MIN_COSINE = 0.99999
GEMM_SIZE = 2048
_side: Any = None  # in a worker


class Times(NamedTuple):
    """Seconds for the whole of a part."""

    ours: float
    library: float
    floor: float  # of our matrix products, at the best rate that this machine reaches


def _start(kind: type, *arguments: object) -> None:
    global _side
    _side = kind(*arguments)


def _call(method: str, *arguments: object) -> Any:
    return getattr(_side, method)(*arguments)


def ask(worker: ProcessPoolExecutor, method: str, *arguments: object) -> Any:
    """Return the result of a method of the side that `worker` holds."""
    return worker.submit(_call, method, *arguments).result()


def new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def gemm_speed() -> tuple[float, int]:
    """The best GFLOP/s of a large float32 product by either route, and torch's thread count."""
    import torch

    from reproduce.models.libraries.mulan_fast import linear

    x, product = torch.randn(2, GEMM_SIZE, GEMM_SIZE)
    routes = (partial(torch.mm, x, x, out=product), partial(linear, x, x))
    best_s = min(min(timeit.repeat(route, number=1, repeat=10)) for route in routes)
    return 2 * GEMM_SIZE**3 / 1e9 / best_s, torch.get_num_threads()


def time_part(name: str, part: str, sides: list[ProcessPoolExecutor], gflop_s: float) -> Times:
    """Time ROUNDS samples on `sides`, ours and the library's, and scale them to the whole."""
    count, size = len(parts()[part]), SLOW_SAMPLES.get((name, part), USUAL_SAMPLE)
    counts = np.array([count, len(paper_files()) if part == "paper" else count])
    first_s = np.array([ask(side, "time", part, slice(WARM_UP)).seconds for side in sides])
    rounds_s, cosine = np.zeros((ROUNDS, 2)), 1.0
    for turn, start in enumerate(np.linspace(WARM_UP, count - size, ROUNDS).astype(int)):
        order = (1, 0) if turn % 2 else (0, 1)
        found = {side: ask(sides[side], "time", part, slice(start, start + size)) for side in order}
        rounds_s[turn] = found[0].seconds, found[1].seconds
        cosine = np.minimum(cosine, (found[0].vectors * found[1].vectors).sum(axis=1).min())
    if not cosine >= MIN_COSINE:
        raise SystemExit(f"{name}, {part}: a vector has cosine {cosine:.7f} with the library's")
    each_s = rounds_s.mean(axis=0) / size
    ours_s, library_s = first_s + (counts - WARM_UP) * each_s
    print(
        f"  {part}: ours {ours_s:.0f} s ({count} x {each_s[0]:.3f}), library {library_s:.0f} s "
        f"({counts[1]} x {each_s[1]:.3f}); 1 - cosine {1 - cosine:.0e}",
        flush=True,
    )
    return Times(ours_s, library_s, count * ask(sides[0], "gflop", part) / gflop_s)


def report(label: str, times: list[Times]) -> None:
    ours_s, library_s, floor_s = np.sum(times, axis=0)
    detail = f"{ours_s:.0f} s against {library_s:.0f} s; {ours_s / floor_s:.2f} times the floor"
    print(f"speedup {label}: {library_s / ours_s:.1f}x ({detail})", flush=True)


def measure(name: str, hub: Path, gflop_s: float) -> dict[str, Times]:
    """Return the times of each part for the model `name`, and print its ratios."""
    with new_worker() as ours, new_worker() as library:
        standin = library.submit(write_standin, name, hub).result()
        ours.submit(_start, Ours, standin).result()
        library.submit(_start, Library, standin, *ask(ours, "contract")).result()
        print(name)
        # The paper's protocol says nothing of a model that the paper lacks.
        chosen = SUITE if name == HF else ("paper", *SUITE)
        times = {part: time_part(name, part, [ours, library], gflop_s) for part in chosen}
        print(f"  our peak memory: {ask(ours, 'peak_gb'):.1f} GB")
    if "paper" in times:
        report(name, [times["paper"]])
    report(f"{name}, suite", [times[part] for part in SUITE])
    return times


def main(names: list[str], kept: Path | None) -> None:
    with new_worker() as worker:
        gflop_s, threads = worker.submit(gemm_speed).result()
    print(f"Wall time on {threads} thread(s), without loading. The floor is {gflop_s:.0f} GFLOP/s.")
    found = []
    for name in names:
        with TemporaryDirectory() as scratch:
            found.append(measure(name, (kept or Path(scratch)).resolve(), gflop_s))
    if papers := [times["paper"] for times in found if "paper" in times]:
        report("embedding", papers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", default=[*CATALOG, HF], metavar="MODEL")
    options = parser.parse_args()
    main(options.names, options.keep)
