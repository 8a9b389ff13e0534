"""Times Experiment 2's audio under `paper` against the four libraries' own calls on 603 files.

The models are full-size stand-ins with random weights, which cost what the real ones cost.
Our path has a new process for each model, so that its peak of memory is its own. The rest shares
one worker, because importing the libraries is slow.
"""

import gc
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import soundfile

from reproduce.datasets.sources import load_sources
from reproduce.effects.words import fill_prompt, paper_settings
from reproduce.embedding.cache import Vector
from reproduce.embedding.embedder import Clip, Embedder
from reproduce.experiments.clips import SourceClips
from reproduce.models.catalog import CATALOG
from reproduce.models.registry import find_model
from reproduce.study.schema import Study

SAMPLED_CLIPS = 4  # after the first, which is timed apart
SEED = 0
MIN_COSINE = 0.99999
GEMM_SIZE = 2048


@dataclass(frozen=True)
class Run:
    seconds: list[float]
    vectors: list[Vector]
    gflop: float = 0.0  # for one clip
    peak_gb: float = 0.0

    @property
    def clip_s(self) -> float:
        return mean(self.seconds[1:])

    def scaled_s(self, clips: int) -> float:
        """Only the first clip pays for warming up and for checking a fast path."""
        return self.seconds[0] + (clips - 1) * self.clip_s


def design_clips() -> list[Clip]:
    """One for each of the authors' files: the sources, and every word at every strength."""
    settings, clips = paper_settings(), []
    for source in load_sources("bundled"):
        stimuli = SourceClips(source, "paper")
        clips.append(stimuli.clip(settings[0], 0.0))
        clips += [
            stimuli.clip(setting, strength)
            for setting in settings
            for strength in Study().strengths
        ]
    return clips


def distinct_clips() -> list[Clip]:
    return list({clip.recipe: clip for clip in design_clips()}.values())


def sample() -> list[Clip]:
    """Evenly spread, so that it has both effects and every source."""
    clips = distinct_clips()
    return [clips[i] for i in np.linspace(0, len(clips) - 1, 1 + SAMPLED_CLIPS).astype(int)]


def timed(calls: list[Callable[[], Any]]) -> Run:
    run = Run([], [])
    for call in calls:
        start_s = time.perf_counter()
        run.vectors.append(call())
        run.seconds.append(time.perf_counter() - start_s)
    return run


def time_rendering() -> float:
    """All the clips: each of a sample would pay for set-up that a source's clips share."""
    start_s = time.perf_counter()
    for clip in distinct_clips():
        clip.render()
    return time.perf_counter() - start_s


def write_model(name: str, folder: Path) -> Any:
    from tests.standins.hub import write_standin

    gc.collect()  # the last model's networks hold reference cycles
    return write_standin(folder / "hub", name, full_size=True)


def run_ours(name: str, folder: Path, checkpoint: Path) -> Run:
    os.environ.update(HF_HUB_CACHE=str(folder / "hub"), HF_HUB_OFFLINE="1")
    model = find_model(f"{name}={checkpoint}", "cpu")
    encoder: Any = model.load()
    embedder = Embedder(replace(model, load=lambda: encoder), folder / "cache", SEED)
    prompts = [fill_prompt(Study().prompt, setting.word) for setting in paper_settings()]
    embedder.texts(prompts, "paper")  # for the peak

    def embed(clip: Clip) -> Vector:
        return embedder.audio([clip], "paper", "benchmark")[clip.recipe]

    clips = [replace(clip, render=cache(clip.render)) for clip in sample()]
    for clip in clips:
        clip.render()  # `time_rendering` charges for this
    run = timed([partial(embed, clip) for clip in clips])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_gb = peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9
    gflop = count_gflop(partial(encoder.embed_recordings, [clips[0].render()], [SEED]))
    return replace(run, gflop=gflop, peak_gb=peak_gb)


def run_library(name: str, folder: Path, checkpoint: Path, folders: Any) -> Run:
    from tests.standins.hub import standin_module

    vendor = standin_module(name).vendor(checkpoint, folders)
    calls: list[Callable[[], Any]] = []
    for clip in sample():
        audio, path = clip.render(), folder / f"{clip.recipe}.wav"
        pcm = np.rint(audio.samples.T * 2**15).astype(np.int16)
        soundfile.write(path, pcm, audio.sample_rate, "PCM_16")
        calls.append(partial(vendor.audio, path, seed=clip.crop_seed(SEED)))
    return timed(calls)


def count_gflop(call: Callable[[], object]) -> float:
    """Matrix products and convolutions only."""
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        call()
    return float(counter.get_total_flops()) / 1e9


def gemm_speed() -> tuple[float, int]:
    """The best GFLOP/s of a large float32 product by either route, and torch's thread count."""
    import torch

    from reproduce.models.libraries.mulan_fast import linear_by_convolution

    x, product = torch.randn(2, GEMM_SIZE, GEMM_SIZE)
    routes = (partial(torch.mm, x, x, out=product), partial(linear_by_convolution, x, x))
    best_s = min(timed([*routes] * 15).seconds)
    return 2 * GEMM_SIZE**3 / 1e9 / best_s, torch.get_num_threads()


def new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure(name: str, worker: ProcessPoolExecutor) -> tuple[Run, Run, float]:
    """Our run, the library's, and the lowest cosine between their embeddings."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        checkpoint, folders = worker.submit(write_model, name, folder).result()
        with new_worker() as own:
            ours = own.submit(run_ours, name, folder, checkpoint).result()
        library = worker.submit(run_library, name, folder, checkpoint, folders).result()
    found, expected = np.array(ours.vectors, float), np.concatenate(library.vectors, dtype=float)
    lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
    cosine = float(((found * expected).sum(axis=1) / lengths).min())
    if not cosine >= MIN_COSINE:
        raise SystemExit(f"{name}: an embedding has cosine {cosine:.7f} with the library's")
    return ours, library, cosine


def main(worker: ProcessPoolExecutor) -> None:
    files, clips = len(design_clips()), len(distinct_clips())
    gemm_gflop_s, threads = worker.submit(gemm_speed).result()
    rendering_s = time_rendering()
    print(
        f"Wall time on {threads} thread(s), without loading or texts: the first clip, plus the "
        f"mean of {SAMPLED_CLIPS} more scaled to the rest.\nOurs renders, embeds and caches "
        f"{clips} distinct clips; a library embeds {files} files that are already written.\n"
        f"Rendering is timed in full, and adds {rendering_s:.0f} s to each model of ours."
    )
    ours_s = library_s = floor_s = 0.0
    for name in CATALOG:
        ours, library, cosine = measure(name, worker)
        model_s = rendering_s + ours.scaled_s(clips)
        ours_s += model_s
        library_s += library.scaled_s(files)
        floor_s += clips * ours.gflop / gemm_gflop_s
        print(
            f"{name}: ours {model_s:.0f} s ({ours.clip_s:.2f} s a clip, first "
            f"{ours.seconds[0]:.1f} s, {ours.gflop:.0f} GFLOP), library "
            f"{library.scaled_s(files):.0f} s ({library.clip_s:.2f} s a file); "
            f"1 - cosine {1 - cosine:.0e}; our peak memory {ours.peak_gb:.2f} GB",
            flush=True,
        )
    print(f"all four: ours {ours_s:.0f} s, libraries {library_s:.0f} s")
    print(
        f"GEMM floor: our arithmetic needs {floor_s:.0f} s at the measured {gemm_gflop_s:.0f} "
        f"GFLOP/s; we take {ours_s / floor_s:.2f} times that"
    )
    print(f"speedup embedding: {library_s / ours_s:.1f}x")


if __name__ == "__main__":
    with new_worker() as shared:
        main(shared)
