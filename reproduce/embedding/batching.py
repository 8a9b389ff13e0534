"""Keeping an encoder busy: clips are prepared on other threads, and reach it in batches."""

import re
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import USUAL_S, Clip, as_heard, encoder_inputs
from reproduce.embedding.vectors import checked, require_repeatable, unit
from reproduce.errors import blaming_the_model
from reproduce.io.threads import prefetch_map
from reproduce.io.user_code import random_state, seeded
from reproduce.models.base import LibraryEncoder, Model
from reproduce.terms import Protocol

MAX_BATCH = 64  # each clip in flight holds memory and an open lock file
# Libraries share no class for it: "out of memory", "can't allocate memory", "bad_alloc".
OUT_OF_MEMORY = re.compile("memory|alloc", re.IGNORECASE)
LONGER = 1.25  # a clip is clearly longer than another if it has so many times its samples
MAX_KEPT_BYTES = 700 * 10**6  # holds the suite's validation split at 48 kHz
Samples = NDArray[np.float32]


class KeptClips:
    """Prepared clips in memory, so that the next checkpoint or epoch need not render them again.

    A job keeps its first MAX_KEPT_BYTES, and drops other jobs' clips to make room. Every model goes
    through the clips in one order, so dropping the oldest would drop each just before its turn.
    """

    def __init__(self) -> None:
        self._by_job: dict[Hashable, dict[Hashable, Samples]] = {}
        self._lock = Lock()

    def clear(self) -> None:
        """Drop all clips."""
        self._by_job = {}

    def get(self, job: Hashable, key: Hashable, prepare: Callable[[], Samples]) -> Samples:
        """Return what `job` keeps under `key`, or else `prepare()`. Do not write into it."""
        if (samples := self._by_job.get(job, {}).get(key)) is None:
            samples = prepare()
            with self._lock:
                own = self._by_job.setdefault(job, {})
                if not self._fits(samples):
                    self._by_job = {job: own}
                if self._fits(samples):
                    own[key] = samples
        return samples

    def _fits(self, samples: Samples) -> bool:
        kept = (each for own in self._by_job.values() for each in own.values())
        return samples.nbytes + sum(each.nbytes for each in kept) <= MAX_KEPT_BYTES


KEPT = KeptClips()


class _Ready(NamedTuple):
    """A clip as its encoder takes it."""

    clip: Clip
    seed: int
    inputs: list[Any]  # its windows, or else the one `Audio` for a library's own preprocessing
    shape: object  # of an input; a batch has only one


def rendered(clip: Clip) -> Clip:
    """Return `clip` with its audio ready. A user's effect must run on the caller's thread."""
    audio = clip.render()
    return replace(clip, render=lambda: audio)


def _weight(clip: Clip) -> float:
    """Return how many usual clips this one counts as, so that long ones cannot fill the memory."""
    return max(1, clip.duration_s / USUAL_S)


class Feeder:
    """Loads the encoder of `model`, and embeds clips with it. See `Embedder` for `keep_for`."""

    def __init__(self, model: Model, keep_for: str) -> None:
        self._model = model
        # A user's encoder is scored again with other weights. Our networks need the memory.
        self._keep_for = keep_for if model.needs_cache_check else ""
        if not self._keep_for:
            KEPT.clear()
        with blaming_the_model():
            self.encoder = model.load()
        self._batch_size = min(getattr(self.encoder, "batch_size", 1), MAX_BATCH)
        self._uses_randomness = False
        self._repeated_frames, self._repeated_text = 0, False

    def texts(self, texts: list[str]) -> Vector:
        """Return the (texts, dimensions) unit vectors of one call of the encoder."""

        def embed(some: list[str]) -> Vector:
            return unit(checked(self.encoder.embed_text(some), len(some), "embed_text"))

        with blaming_the_model():
            if self._model.needs_cache_check and not self._repeated_text:
                require_repeatable(partial(embed, texts[:1]), "embed_text")
                self._repeated_text = True
            return embed(texts)

    def vector(self, clip: Clip, protocol: Protocol, seed: int) -> Vector:
        """Return the unit vector of one `clip`, with no repeat check, to test a cached one."""
        ready = self._prepare(clip, protocol, seed)
        with blaming_the_model():
            return self._embed([ready], protocol)[0]

    def vectors(
        self, clips: Iterable[Clip], protocol: Protocol, seed: int
    ) -> Generator[tuple[Clip, Vector], None, None]:
        """Yield each of `clips` with its unit vector, in order. `seed` is the run's."""
        safe = (clip if clip.revision is not None else rendered(clip) for clip in clips)
        prepare = partial(self._prepare, protocol=protocol, seed=seed)
        stream = prefetch_map(prepare, safe, self._batch_size, _weight)
        with closing(stream):
            for batch in self._batches(ready for _, ready in stream):
                with blaming_the_model():
                    self._check_repeats(batch[0], protocol)
                    vectors = self._embed(batch, protocol)
                yield from zip((ready.clip for ready in batch), vectors, strict=True)

    def _check_repeats(self, ready: _Ready, protocol: Protocol) -> None:
        """Check that a user's encoder repeats: on the first clip, and longer ones it may crop."""
        if not self._model.needs_cache_check:
            return
        if (frames := len(ready.inputs[0])) > LONGER * self._repeated_frames:
            window = ready._replace(inputs=ready.inputs[:1])  # a mean would hide some of the noise
            require_repeatable(lambda: self._embed([window], protocol)[0], "embed_audio")
            self._repeated_frames = frames

    def _library_prepares(self, protocol: Protocol) -> bool:
        return protocol == "paper" and self._model.has_own_preprocessing

    def _prepare(self, clip: Clip, protocol: Protocol, seed: int) -> _Ready:
        # Under `controlled`, a source and its effects get the same random numbers.
        crop_seed = clip.crop_seed(seed) if protocol == "paper" else 0
        if self._library_prepares(protocol):
            audio = clip.render()
            return _Ready(clip, crop_seed, [audio], (audio.samples.shape, audio.sample_rate))
        rate = self.encoder.sample_rate

        def hear() -> Samples:
            audio = clip.render()
            with blaming_the_model():
                return as_heard(audio, protocol, rate)

        job, key = (self._keep_for, rate), (clip.recipe, clip.revision, protocol)
        keeps = self._keep_for and clip.revision is not None
        samples = KEPT.get(job, key, hear) if keeps else hear()
        inputs = encoder_inputs(samples, rate, self._model.window_s)
        return _Ready(clip, crop_seed, inputs, inputs[0].shape)

    def _batches(self, stream: Iterable[_Ready]) -> Iterator[list[_Ready]]:
        """Yield runs of clips with inputs of one shape, each as soon as no more would fit."""
        batch: list[_Ready] = []
        mixes = getattr(self.encoder, "takes_unequal_lengths", False)
        for ready in stream:
            if batch and ready.shape != batch[0].shape and not mixes:
                yield batch
                batch = []
            batch.append(ready)
            sizes = [max(len(each.inputs), _weight(each.clip)) for each in batch]
            room = self._batch_size - sum(sizes)
            if room < sizes[-1]:  # the next clip is likely to be as large
                yield batch
                batch = []
        if batch:
            yield batch

    def _embed(self, batch: list[_Ready], protocol: Protocol) -> list[Vector]:
        if self._library_prepares(protocol):  # the library's own preprocessing seeds each crop
            return list(unit(self._encode(batch, protocol)))
        if len(batch) > 1 and not self._uses_randomness:
            with seeded(batch[0].seed):
                before = random_state()
                vectors = self._window_means(batch, protocol)
                self._uses_randomness = random_state() != before
            if not self._uses_randomness:
                return vectors
        # One at a time, or a clip's random numbers would depend on its place in the batch.
        vectors = []
        for ready in batch:
            with seeded(ready.seed):
                vectors += self._window_means([ready], protocol)
        return vectors

    def _window_means(self, batch: list[_Ready], protocol: Protocol) -> list[Vector]:
        ends = np.cumsum([len(ready.inputs) for ready in batch])
        rows = unit(self._encode(batch, protocol))
        return [unit(each.mean(axis=0)) for each in np.split(rows, ends[:-1])]

    def _encode(self, batch: list[_Ready], protocol: Protocol) -> Vector:
        """Return a row for each input of `batch`. The calls are halved if memory runs out."""
        inputs = [(each, ready.seed) for ready in batch for each in ready.inputs]
        rows: list[Vector] = []
        while some := inputs[len(rows) : len(rows) + self._batch_size]:
            given, seeds = [each for each, _ in some], [seed for _, seed in some]
            try:
                if self._library_prepares(protocol):
                    output = cast(LibraryEncoder, self.encoder).embed_recordings(given, seeds)
                else:  # copies, since an encoder may write into them and we may use them again
                    output = self.encoder.embed_audio([each.copy() for each in given])
            except Exception as error:
                if len(some) == 1 or not OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"):
                    raise
                self._batch_size = len(some) // 2
            else:
                rows += list(checked(output, len(some), "embed_audio"))
        return np.array(rows)
