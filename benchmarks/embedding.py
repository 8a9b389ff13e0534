"""Times Experiment 2's audio against the four libraries' own calls on the authors' 603 files.

    python -m benchmarks.embedding [FOLDER]

The models are full-size stand-ins with random weights, which cost what the real ones cost. FOLDER
keeps them for the next run. Our path has a new process for each model, so that its peak of memory
is its own. The rest shares one worker, because importing the libraries is slow.
"""

import gc
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import soundfile

from reproduce.datasets.sources import load_sources
from reproduce.effects.words import fill_prompt, paper_settings
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import unit
from reproduce.experiments.clips import SourceClips
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model
from reproduce.study import Study
from reproduce.terms import PROTOCOLS, Protocol

FIRST_CLIPS = 2  # timed apart, as they pay for warming up and for checking a fast path
# Timed after those. Each fills whole batches, and takes some seconds.
MORE_CLIPS = {"muq-mulan": 8}
USUAL_MORE_CLIPS = 32
SEED = 0
MIN_COSINE = 0.99999
GEMM_SIZE = 2048


@dataclass(frozen=True)
class Run:
    first_s: float
    first_clips: int
    clip_s: float  # for each later one
    vectors: dict[str, Vector]  # by recipe

    def scaled_s(self, clips: int) -> float:
        return self.first_s + (clips - self.first_clips) * self.clip_s


@dataclass(frozen=True)
class Ours:
    runs: dict[Protocol, Run]
    gflop: float  # for one clip under `paper`
    peak_gb: float


def design_clips(protocol: Protocol) -> list[Clip]:
    """One for each of the authors' files: the sources, and every word at every strength."""
    settings, clips = paper_settings(), []
    for source in load_sources("bundled"):
        stimuli = SourceClips(source, protocol)
        clips.append(stimuli.clip(settings[0], 0.0))
        clips += [
            stimuli.clip(setting, strength)
            for setting in settings
            for strength in Study().strengths
        ]
    return clips


def distinct_clips(protocol: Protocol) -> list[Clip]:
    return list({clip.recipe: clip for clip in design_clips(protocol)}.values())


def sample(name: str, protocol: Protocol) -> list[Clip]:
    """Evenly spread, so that it has both effects and every source."""
    clips, count = distinct_clips(protocol), FIRST_CLIPS + MORE_CLIPS.get(name, USUAL_MORE_CLIPS)
    return [clips[i] for i in np.linspace(0, len(clips) - 1, count).astype(int)]


def timed(embed: Callable[[list[Clip]], dict[str, Vector]], clips: list[Clip], first: int) -> Run:
    start_s = time.perf_counter()
    vectors = embed(clips[:first])
    warm_s = time.perf_counter()
    vectors |= embed(clips[first:])
    return Run(
        warm_s - start_s, first, (time.perf_counter() - warm_s) / len(clips[first:]), vectors
    )


def write_model(name: str, hub: Path) -> Any:
    from tests.standins.hub import write_standin

    gc.collect()  # the last model's networks hold reference cycles
    return write_standin(hub, name, full_size=True)


def run_ours(name: str, hub: Path, checkpoint: Path) -> Ours:
    os.environ.update(HF_HUB_CACHE=str(hub), HF_HUB_OFFLINE="1")
    model = find_model(f"{name}={checkpoint}", "cpu")
    encoder: Any = model.load()
    prompts = [fill_prompt(Study().prompt, setting.word) for setting in paper_settings()]
    runs = {}
    with tempfile.TemporaryDirectory() as cache:
        embedder = Embedder(replace(model, load=lambda: encoder), Path(cache), SEED)
        embedder.texts(prompts, "paper")  # for the peak
        for protocol in PROTOCOLS:
            embed = partial(embedder.audio, protocol=protocol, label="benchmark")
            runs[protocol] = timed(embed, sample(name, protocol), FIRST_CLIPS)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_gb = peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9
    audio = sample(name, "paper")[0].render()
    return Ours(runs, count_gflop(partial(encoder.embed_recordings, [audio], [SEED])), peak_gb)


def run_library(name: str, checkpoint: Path, folders: Any) -> Run:
    from tests.standins.hub import standin_module

    gc.collect()
    vendor = standin_module(name).vendor(checkpoint, folders)
    clips = sample(name, "paper")[::2]  # half as many take as long as ours

    with tempfile.TemporaryDirectory() as folder:
        paths = {clip.recipe: Path(folder, f"{clip.recipe}.wav") for clip in clips}
        for clip in clips:
            audio = clip.render()
            pcm = np.rint(audio.samples.T * 2**15).astype(np.int16)
            soundfile.write(paths[clip.recipe], pcm, audio.sample_rate, "PCM_16")

        def embed(some: list[Clip]) -> dict[str, Vector]:
            return {c.recipe: vendor.audio(paths[c.recipe], c.crop_seed(SEED))[0] for c in some}

        return timed(embed, clips, 1)


def count_gflop(call: Callable[[], object]) -> float:
    """Matrix products and convolutions only."""
    from torch.utils.flop_counter import FlopCounterMode

    # The counter does not know oneDNN's own operator.
    by_blas = mock.patch("reproduce.models.libraries.mulan_fast.PREFERS_ONEDNN", False)
    with by_blas, FlopCounterMode(display=False) as counter:
        call()
    return float(counter.get_total_flops()) / 1e9


def gemm_speed() -> tuple[float, int]:
    """The best GFLOP/s of a large float32 product by either route, and torch's thread count."""
    import torch

    from reproduce.models.libraries.mulan_fast import linear

    x, product = torch.randn(2, GEMM_SIZE, GEMM_SIZE)
    routes = (partial(torch.mm, x, x, out=product), partial(linear, x, x))
    best_s = min(min(timeit.repeat(route, number=1, repeat=10)) for route in routes)
    return 2 * GEMM_SIZE**3 / 1e9 / best_s, torch.get_num_threads()


def new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure(name: str, worker: ProcessPoolExecutor, kept: Path | None) -> tuple[Ours, Run, float]:
    """Our runs, the library's, and the lowest cosine between their embeddings."""
    with tempfile.TemporaryDirectory() as scratch:
        hub = kept or Path(scratch)
        checkpoint, folders = worker.submit(write_model, name, hub).result()
        with new_worker() as own:
            ours = own.submit(run_ours, name, hub, checkpoint).result()
        library = worker.submit(run_library, name, checkpoint, folders).result()
    found = ours.runs["paper"].vectors
    pairs = ((found[recipe], each) for recipe, each in library.vectors.items())
    cosine = float(np.min([unit(a.astype(float)) @ unit(b.astype(float)) for a, b in pairs]))
    if not cosine >= MIN_COSINE:
        raise SystemExit(f"{name}: an embedding has cosine {cosine:.7f} with the library's")
    return ours, library, cosine


def main(worker: ProcessPoolExecutor, kept: Path | None) -> None:
    files, clips = len(design_clips("paper")), len(distinct_clips("paper"))
    gemm_gflop_s, threads = worker.submit(gemm_speed).result()
    print(
        f"Wall time on {threads} thread(s), without loading or texts: the first clips, plus a "
        f"sample scaled to the rest.\nOurs renders, embeds and caches {clips} distinct clips; "
        f"a library embeds {files} files that are already written."
    )
    ours_s, library_s, floor_s = dict.fromkeys(PROTOCOLS, 0.0), 0.0, 0.0
    for name in CATALOG:
        ours, library, cosine = measure(name, worker, kept)
        print(
            f"{name}: {ours.gflop:.0f} GFLOP a clip under paper; 1 - cosine {1 - cosine:.0e}; "
            f"our peak memory {ours.peak_gb:.2f} GB"
        )
        for protocol, run in ours.runs.items():
            ours_s[protocol] += report(f"ours, {protocol}", run, clips)
        library_s += report("library", library, files)
        floor_s += clips * ours.gflop / gemm_gflop_s
    totals = ", ".join(f"{total_s:.0f} s under {protocol}" for protocol, total_s in ours_s.items())
    print(f"all four: ours {totals}; libraries {library_s:.0f} s")
    print(
        f"GEMM floor: under paper our arithmetic needs {floor_s:.0f} s at the measured "
        f"{gemm_gflop_s:.0f} GFLOP/s; we take {ours_s['paper'] / floor_s:.2f} times that"
    )
    print(f"speedup embedding: {library_s / ours_s['paper']:.1f}x")


def report(label: str, run: Run, clips: int) -> float:
    """Print the time that `run` would take over `clips`, and return it."""
    total_s = run.scaled_s(clips)
    detail = f"{run.clip_s:.3f} s a clip, after {run.first_s:.1f} s for the first {run.first_clips}"
    print(f"  {label}: {total_s:.0f} s ({detail})", flush=True)
    return total_s


if __name__ == "__main__":
    with new_worker() as shared:
        main(shared, Path(sys.argv[1]).resolve() if sys.argv[1:] else None)
