"""The two sides of the embedding benchmark: our path, and a library's own calls.

Each is made in a process of its own, and then asked to time samples of the work.
"""

import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import soundfile

from reproduce.datasets.sources import load_sources
from reproduce.effects.words import paper_settings
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip, as_heard, encoder_inputs
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import unit
from reproduce.experiments import suite
from reproduce.experiments.clips import SourceClips
from reproduce.models.registry import find_model
from reproduce.study import Study
from reproduce.terms import PAPER_EFFECTS, Protocol

SEED = 0
HF = "hf"  # a transformers ClapModel
HF_BATCH = 8


class Standin(NamedTuple):
    """A full-size model with random weights, on disk."""

    name: str
    hub: Path
    checkpoint: Path
    folders: Any


class Sample(NamedTuple):
    seconds: float
    vectors: Vector  # unit rows


def write_standin(name: str, hub: Path) -> Standin:
    from tests.standins import hub as standins
    from tests.standins.transformers_clap import write_clap

    if name == HF:
        return Standin(name, hub, write_clap(hub / HF, full_size=True), None)
    return Standin(name, hub, *standins.write_standin(hub, name, full_size=True))


def paper_files() -> list[Clip]:
    """One for each of the authors' files: the sources, and every word at every strength."""
    settings, clips = paper_settings(), []
    for source in load_sources("bundled"):
        under = SourceClips(source, "paper")
        clips.append(under.clip(settings[0], 0.0))
        clips += [under.clip(each, strength) for each in settings for strength in Study().strengths]
    return clips


@cache
def parts() -> dict[str, Sequence[Any]]:
    """Return the distinct clips of Experiment 2, and those of the suite with its texts."""
    effects = suite.join_tasks([suite.load_task(name, "test") for name in PAPER_EFFECTS])
    tones = suite.load_task("semantic-fm", "test")
    return {
        "paper": list({clip.recipe: clip for clip in paper_files()}.values()),
        "effects": list(effects.clips.values()),
        "tones": list(tones.clips.values()),
        "texts": [*effects.texts, *tones.texts],
    }


def timed(embed: Callable[[], Any]) -> Sample:
    start_s = time.perf_counter()
    vectors = embed()
    return Sample(time.perf_counter() - start_s, unit(np.array(vectors, float)))


class Ours:
    """Renders, embeds and caches, as a run does."""

    def __init__(self, standin: Standin) -> None:
        os.environ.update(HF_HUB_CACHE=str(standin.hub), HF_HUB_OFFLINE="1")
        name, path = standin.name, standin.checkpoint
        model = find_model(f"hf:{path}" if name == HF else f"{name}={path}", "cpu")
        self.encoder: Any = model.load()
        self.model = replace(model, load=lambda: self.encoder)

    def time(self, part: str, chosen: slice) -> Sample:
        items = parts()[part][chosen]
        protocol: Protocol = "paper" if part == "paper" else "controlled"
        with TemporaryDirectory() as folder:
            embedder = Embedder(self.model, Path(folder), SEED)
            if part == "texts":
                return timed(lambda: embedder.texts(items, protocol))
            return timed(lambda: list(embedder.audio(items, protocol, "").values()))

    def gflop(self, part: str) -> float:
        """Return the matrix products and convolutions of one of the part's inputs."""
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.utils.flop_counter import FlopCounterMode

        # The counter sees only this thread, and neither oneDNN's operator nor fused attention.
        with (
            mock.patch.dict(os.environ, REPRODUCE_WORKERS="1"),
            mock.patch("reproduce.models.libraries.mulan_fast.PREFERS_ONEDNN", False),
            sdpa_kernel(SDPBackend.MATH),
            FlopCounterMode(display=False) as counter,
        ):
            self.time(part, slice(1))
        return float(counter.get_total_flops()) / 1e9

    def peak_gb(self) -> float:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9

    def contract(self) -> tuple[int, float | None, bool]:
        """Return what `Library` must know to give the same vectors."""
        return self.encoder.sample_rate, self.model.window_s, self.model.text_depends_on_batch


class Library:
    """Embeds files that are already written: the authors' for Experiment 2, or our windows."""

    def __init__(self, standin: Standin, rate_hz: int, window_s: float | None, alone: bool) -> None:
        from tests.standins.hub import standin_module
        from tests.standins.transformers_clap import Vendor

        self._name, self._rate_hz, self._window_s = standin.name, rate_hz, window_s
        self._texts_alone = alone  # in a batch, they would get other vectors
        if standin.name == HF:
            self._vendor = Vendor(standin.checkpoint)
        else:
            self._vendor = standin_module(standin.name).vendor(standin.checkpoint, standin.folders)

    def time(self, part: str, chosen: slice) -> Sample:
        items = list(parts()[part][chosen])
        if part == "texts":
            batches = [[text] for text in items] if self._texts_alone else [items]
            return timed(lambda: np.concatenate([self._vendor.text(each) for each in batches]))
        with TemporaryDirectory() as folder:
            files = [self._write(clip, part, Path(folder)) for clip in items]
            seeds = [c.crop_seed(SEED) for c, own in zip(items, files, strict=True) for _ in own]
            found = timed(lambda: self._embed(part, [path for own in files for path in own], seeds))
        by_clip = np.split(found.vectors, np.cumsum(list(map(len, files)))[:-1])
        return Sample(found.seconds, unit(np.array([each.mean(axis=0) for each in by_clip])))

    def _write(self, clip: Clip, part: str, folder: Path) -> list[Path]:
        audio = clip.render()
        if part == "paper":
            pcm = np.rint(audio.samples.T * 2**15).astype(np.int16)
            soundfile.write(path := folder / f"{clip.recipe}.wav", pcm, audio.sample_rate)
            return [path]
        heard = as_heard(audio, "controlled", self._rate_hz)
        windows = encoder_inputs(heard, self._rate_hz, self._window_s)
        paths = [folder / f"{clip.recipe}-{number}.wav" for number in range(len(windows))]
        for path, window in zip(paths, windows, strict=True):
            soundfile.write(path, window, self._rate_hz, "FLOAT")
        return paths

    def _embed(self, part: str, paths: list[Path], seeds: list[int]) -> Any:
        if self._name == HF:
            starts = range(0, len(paths), HF_BATCH)
            return np.concatenate([self._vendor.files(paths[i : i + HF_BATCH]) for i in starts])
        is_unrounded = self._name == "laion-clap" and part != "paper"
        embed = self._vendor.unrounded_audio if is_unrounded else self._vendor.audio
        return np.concatenate(list(map(embed, paths, seeds)))
