"""One model's unit vectors for clips and texts, from the cache where it has them."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import chain
from pathlib import Path

import numpy as np

from reproduce.effects.words import PAPER_PROMPT, fill_prompt, paper_settings
from reproduce.embedding.batching import Feeder, rendered
from reproduce.embedding.cache import EmbeddingCache, ValidatedCache, Vector
from reproduce.embedding.clip import PROTOCOL_REVISION, Clip
from reproduce.embedding.vectors import is_collapsed
from reproduce.errors import UnavailableError
from reproduce.io.audio import Audio
from reproduce.io.files import digest
from reproduce.models.base import Model
from reproduce.terms import Protocol


def _tone(frequency_hz: float) -> Clip:
    def render() -> Audio:
        samples = 0.1 * np.sin(2 * np.pi * frequency_hz * np.arange(44_100) / 44_100)
        return Audio(samples[None].astype(np.float32), 44_100)

    return Clip(digest("tone", frequency_hz), render)


PROBE_CLIPS = (_tone(110), _tone(1760))  # so unalike that only a collapsed model confuses them
MAX_WAIT_S = 60  # for a clip that another process is embedding
Track = Callable[[Sequence[Clip], str], Iterable[Clip]]


def no_progress(clips: Sequence[Clip], label: str) -> Iterable[Clip]:
    """Return `clips` as they are: a `Track` that shows nothing."""
    return clips


class Embedder:
    """Embeds with `model`, which is loaded only when the cache in `folder` lacks a vector.

    `seed` seeds random crops, and `track` shows progress. `keep_for` names a job that another model
    may do next, whose clips are then kept in memory. A model that fails, or gives one vector for
    every input, raises UnavailableError. Use `tuned.embedder_for` if the model may be a tuned one.
    """

    def __init__(
        self,
        model: Model,
        folder: Path,
        seed: int,
        track: Track = no_progress,
        keep_for: str = "",
    ) -> None:
        self._keep_for = keep_for
        self.model, self.seed, self._track = model, seed, track
        self._cache = EmbeddingCache(folder)
        self._clips = ValidatedCache(self._cache, model.needs_cache_check)
        self._texts = ValidatedCache(self._cache, recheck=False)

    def cache_summary(self) -> str:
        """Return a sentence or two on how many embeddings came from the cache."""
        if not self.model.fingerprint:
            return "0 embeddings came from the cache, as it has no fingerprint."
        counts = "{} of {} clips".format(*self._clips.counts)
        if not self.model.needs_cache_check:
            counts += " and {} of {} texts".format(*self._texts.counts)
        summary = f"{counts} came from the cache."
        if self._clips.found_stale:
            summary += " It has changed under the same fingerprint, so stale ones were replaced."
        return summary

    def restore(self) -> None:
        """Put a user's networks back in the modes that they had. They stay loaded."""
        if "_feeder" in vars(self) and hasattr(self._feeder.encoder, "restore"):
            self._feeder.encoder.restore()

    def close(self) -> dict[str, str]:
        """Call `restore` and drop the encoder. Return its notes, if it was loaded."""
        self.restore()
        feeder = vars(self).pop("_feeder", None)
        notes: dict[str, str] = getattr(feeder and feeder.encoder, "notes", {})
        return notes

    def audio(
        self, clips: Iterable[Clip], protocol: Protocol, label: str, seed: int | None = None
    ) -> dict[str, Vector]:
        """Return the unit vector of each distinct clip, by its recipe.

        A `label` names the clips for `track`, and `seed` replaces the run's.
        """
        distinct = list({clip.recipe: clip for clip in clips}.values())
        fetch = partial(self._fetch, protocol=protocol, seed=self.seed if seed is None else seed)
        track = self._track if label else no_progress
        # Skip clips that another process is embedding, and come back for them: the two share work.
        found = fetch(track(distinct, f"{self.model.name}, {protocol}: {label}"), wait_s=0)

        def wait_for(clip: Clip) -> Vector:
            if clip.recipe not in found:
                found.update(fetch([clip], wait_s=MAX_WAIT_S))
            return found[clip.recipe]

        vectors = {clip.recipe: wait_for(clip) for clip in distinct}
        self._refuse_collapse("audio", vectors.values(), map(wait_for, PROBE_CLIPS))
        return vectors

    def texts(
        self, texts: Sequence[str], protocol: Protocol, words: Sequence[str] | None = None
    ) -> Vector:
        """Return (texts, dimensions) unit vectors. Under `paper`, some models get one batch.

        `words` has the word in each text, which only a tuned model needs.
        """
        distinct = sorted(set(texts))
        together = protocol == "paper" and self.model.text_depends_on_batch
        vectors: dict[str, Vector] = {}
        for batch in [distinct] if together else [[text] for text in distinct]:
            vectors.update(zip(batch, self._text_batch(batch), strict=True))
        self._refuse_collapse("text", vectors.values(), self._text_probes())
        return np.stack([vectors[text] for text in texts])

    def _encoder_covers(self, word: str) -> bool:
        return self.model.covers(word)

    def _text_probes(self) -> Iterator[Vector]:
        for word in filter(self._encoder_covers, sorted({each.word for each in paper_settings()})):
            yield self._text_batch([fill_prompt(PAPER_PROMPT, word)])[0]

    def _refuse_collapse(
        self, side: str, found: Iterable[Vector], probes: Iterable[Vector]
    ) -> None:
        """Raise if `found` are all one vector, and so are `probes`, whose inputs are unalike."""
        vectors = list(found)
        if len({len(vector) for vector in vectors}) > 1:
            raise UnavailableError(f"embed_{side} returned the wrong shape: its width varies.")
        alike = (is_collapsed(np.array([vectors[0], probe])) for probe in probes)
        if is_collapsed(np.array(vectors)) and all(alike):
            raise UnavailableError(
                f"Its {side} embeddings are collapsed: every input gives the same vector, "
                "so it is left unranked. Check the weights."
            )

    def _fetch(
        self, clips: Iterable[Clip], protocol: Protocol, seed: int, wait_s: float
    ) -> dict[str, Vector]:
        """Return vectors by recipe. With no `wait_s`, skip what another process is embedding."""
        if not self.model.fingerprint:
            return {clip.recipe: vector for clip, vector in self._embed(clips, protocol, seed)}
        found: dict[str, Vector] = {}
        claims: defaultdict[str, ExitStack] = defaultdict(ExitStack)

        def from_cache(clip: Clip, key: str) -> bool:
            """Add the clip to `found` if the cache has it, and return whether it did."""
            vector = self._clips.get(key, lambda: self._feeder.vector(clip, protocol, seed))
            if vector is not None:
                found[clip.recipe] = vector
            return vector is not None

        def missing() -> Iterator[Clip]:
            for clip in map(_identified, clips):
                if from_cache(clip, key := self._audio_key(clip, protocol, seed)):
                    continue
                claimed = claims[key].enter_context(self._cache.claim(key, wait_s))
                # After a wait, the other process has finished this clip, or else is stuck.
                if (claimed or wait_s > 0) and not from_cache(clip, key):
                    yield clip
                else:
                    claims.pop(key).close()

        try:
            with closing(self._embed(missing(), protocol, seed)) as embedded:
                for clip, vector in embedded:
                    key = self._audio_key(clip, protocol, seed)
                    found[clip.recipe] = self._clips.put(key, vector)
                    claims.pop(key).close()
        finally:
            for claim in claims.values():
                claim.close()
        return found

    def _embed(
        self, clips: Iterable[Clip], protocol: Protocol, seed: int
    ) -> Generator[tuple[Clip, Vector], None, None]:
        rest = iter(clips)
        if not (first := next(rest, None)):  # with nothing to embed, the model is not loaded
            return
        if self.model.fingerprint and self.model.needs_cache_check and not self._clips.counts[1]:
            # The next run checks this clip on its own, and a batch would round differently.
            yield from self._feeder.vectors([first], protocol, seed)
            yield from self._feeder.vectors(rest, protocol, seed)
        else:
            yield from self._feeder.vectors(chain([first], rest), protocol, seed)

    def _text_batch(self, batch: list[str]) -> Vector:
        def embed() -> Vector:  # the model is loaded only now
            return self._feeder.texts(batch)

        # A user's texts are not cached: one word's vector can change while the others stay.
        if not self.model.fingerprint or self.model.needs_cache_check:
            return embed()
        key = digest("text", self.model.fingerprint, batch)
        vectors = self._texts.get(key, embed)
        return self._texts.put(key, embed()) if vectors is None else vectors

    def _audio_key(self, clip: Clip, protocol: Protocol, seed: int) -> str:
        model = self.model
        crop = seed if protocol == "paper" and model.crops_at_random else None
        preprocessing = (PROTOCOL_REVISION, protocol, model.window_s, crop)
        return digest("audio", model.fingerprint, preprocessing, clip.recipe, clip.revision)

    @cached_property
    def _feeder(self) -> Feeder:
        return Feeder(self.model, self._keep_for)


def _identified(clip: Clip) -> Clip:
    """Return `clip`, with the hash of its samples as the revision if a user's code makes it."""
    if clip.revision is not None:
        return clip
    clip = rendered(clip)
    return replace(clip, revision=sha256(clip.render().samples.tobytes()).hexdigest())
