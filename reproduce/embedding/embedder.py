"""One model's unit vectors for clips and texts, from the cache where it has them."""

import gc
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from reproduce.effects.words import PAPER_PROMPT, fill_prompt, paper_settings
from reproduce.embedding.batching import Feeder, rendered
from reproduce.embedding.cache import EmbeddingCache, ValidatedCache, Vector
from reproduce.embedding.clip import PROTOCOL_REVISION, Clip
from reproduce.embedding.tuned import IDENTITY_CLIP, TunedTexts
from reproduce.embedding.vectors import is_collapsed
from reproduce.errors import UnavailableError
from reproduce.io.audio import Audio
from reproduce.io.files import digest
from reproduce.models.base import Model
from reproduce.terms import Protocol

K = TypeVar("K")


def _tone(frequency_hz: float) -> Clip:
    def render() -> Audio:
        samples = 0.1 * np.sin(2 * np.pi * frequency_hz * np.arange(44_100) / 44_100)
        return Audio(samples[None].astype(np.float32), 44_100)

    return Clip(digest("tone", frequency_hz), render)


PROBE_CLIPS = (_tone(110), _tone(1760))
PATIENCE_S = 60  # after which another run is taken to be stuck
Track = Callable[[Sequence[Clip], str], Iterable[Clip]]


def no_progress(clips: Sequence[Clip], label: str) -> Iterable[Clip]:
    """Return `clips` as they are: a `Track` that shows nothing."""
    return clips


class Embedder:
    """Embeds with `model`, which is loaded only when the cache in `folder` lacks a vector.

    `seed` seeds random crops, and `track` shows progress. `keep_clips` says that another model may
    follow on the same clips. A model that fails, or gives one vector for every input, raises
    UnavailableError.
    """

    def __init__(
        self,
        model: Model,
        folder: Path,
        seed: int,
        track: Track = no_progress,
        keep_clips: bool = False,
    ) -> None:
        self._keep_clips, self._tried_loading = keep_clips, False
        self.model, self.seed, self._track = model, seed, track
        self._base = model.tuning.base if model.tuning else model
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
        """Call `restore` and free the model's memory. Return its notes, if it was loaded."""
        self.restore()
        vars(self).pop("_tuned", None)
        feeder = vars(self).pop("_feeder", None)
        notes: dict[str, str] = getattr(feeder and feeder.encoder, "notes", {})
        del feeder
        if self._tried_loading:
            gc.collect()  # networks hold reference cycles, even half-built ones
        return notes

    def audio(
        self, clips: Iterable[Clip], protocol: Protocol, label: str, seed: int | None = None
    ) -> dict[str, Vector]:
        """Return the unit vector of each distinct clip, by its recipe.

        `label` names the clips for `track`, and `seed` replaces the run's.
        """
        distinct = list({clip.recipe: clip for clip in clips}.values())
        fetch = partial(self._fetch, protocol=protocol, seed=self.seed if seed is None else seed)
        # Pass over what another run is computing, and come back for it: the two share the work.
        found = fetch(self._track(distinct, f"{self.model.name}, {protocol}: {label}"), wait_s=0)

        def patiently(clip: Clip) -> Vector:
            if clip.recipe not in found:
                found.update(fetch([clip], wait_s=PATIENCE_S))
            return found[clip.recipe]

        vectors = {clip.recipe: patiently(clip) for clip in distinct}
        self._refuse_collapse("audio", vectors.values(), map(patiently, PROBE_CLIPS))
        return vectors

    def keyed_audio(
        self, clips: Mapping[K, Clip], protocol: Protocol, label: str, seed: int | None = None
    ) -> dict[K, Vector]:
        """Return what `audio` does, but under the keys that the clips have in `clips`."""
        vectors = self.audio(clips.values(), protocol, label, seed)
        return {key: vectors[clip.recipe] for key, clip in clips.items()}

    def over_seeds(
        self, clips: Mapping[K, Clip], first: dict[K, Vector], count: int, label: str
    ) -> Iterator[tuple[int, dict[K, Vector]]]:
        """Yield (seed, vectors) under `paper` for `count` consecutive crop seeds, or none if 1.

        `first` has the vectors under the run's own seed, which are not embedded again.
        """
        for seed in range(self.seed, self.seed + count) if count > 1 else ():
            if seed == self.seed or not self.model.crops_at_random:
                yield seed, first
            else:
                yield seed, self.keyed_audio(clips, "paper", f"{label}, seed {seed}", seed)

    def texts(
        self, texts: Sequence[str], protocol: Protocol, words: Sequence[str] | None = None
    ) -> Vector:
        """Return (texts, dimensions) unit vectors. Under `paper`, some models get one batch.

        `words` has the word in each text, by which a tuned model asks whether its base covers it.
        """
        own = partial(self._own_texts, protocol=protocol)
        return self._tuned.texts(texts, words, own) if self._tuned else own(texts)

    def probes(self, word: str) -> tuple[Vector, Vector]:
        """Return the untuned model's vectors of IDENTITY_CLIP and of `word`'s prompt.

        The second is empty if there is no `word`, or the model lacks it.
        """
        [audio] = self._fetch([IDENTITY_CLIP], "controlled", 0, PATIENCE_S).values()
        if not (word and self._base.covers(word)):
            return audio, np.zeros(0)
        return audio, self._text_batch([fill_prompt(PAPER_PROMPT, word)])[0]

    @cached_property
    def _tuned(self) -> TunedTexts | None:
        if not (tuning := self.model.tuning):
            return None
        cache = self._cache if self.model.fingerprint else None
        return TunedTexts(tuning, self.probes(tuning.file.record.base.probe_word), cache)

    def _own_texts(self, texts: Sequence[str], protocol: Protocol) -> Vector:
        distinct = sorted(set(texts))
        together = protocol == "paper" and self.model.text_depends_on_batch
        vectors: dict[str, Vector] = {}
        for batch in [distinct] if together else [[text] for text in distinct]:
            vectors.update(zip(batch, self._text_batch(batch), strict=True))
        self._refuse_collapse("text", vectors.values(), self._text_probes())
        return np.stack([vectors[text] for text in texts])

    def _text_probes(self) -> Iterator[Vector]:
        for word in filter(self._base.covers, sorted({each.word for each in paper_settings()})):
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
        """Return vectors by recipe. With no `wait_s`, those that another run is at are left out."""
        if not self.model.fingerprint:
            return {clip.recipe: vector for clip, vector in self._embed(clips, protocol, seed)}
        found: dict[str, Vector] = {}
        claims: defaultdict[str, ExitStack] = defaultdict(ExitStack)

        def recall(clip: Clip, key: str) -> bool:
            """Add the clip to `found` if the cache has it, and return whether it did."""
            vector = self._clips.get(key, lambda: self._feeder.vector(clip, protocol, seed))
            if vector is not None:
                found[clip.recipe] = vector
            return vector is not None

        def missing() -> Iterator[Clip]:
            for clip in map(_identified, clips):
                if recall(clip, key := self._audio_key(clip, protocol, seed)):
                    continue
                claimed = claims[key].enter_context(self._cache.claim(key, wait_s))
                # After a wait, the other run has just finished this clip, or else is stuck.
                if (claimed or wait_s > 0) and not recall(clip, key):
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
            # The next run checks this clip alone, and half precision rounds a batch differently.
            yield from self._feeder.vectors([first], protocol, seed)
            yield from self._feeder.vectors(rest, protocol, seed)
        else:
            yield from self._feeder.vectors(chain([first], rest), protocol, seed)

    def _text_batch(self, batch: list[str]) -> Vector:
        def embed() -> Vector:  # the model is loaded only now
            return self._feeder.texts(batch)

        # One checked text could not vouch for the others, as one word's vector can change alone.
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
        self._tried_loading = True
        return Feeder(self.model, self._keep_clips)


def _identified(clip: Clip) -> Clip:
    """Return `clip`, with the hash of its samples as the revision if a user's code makes it."""
    if clip.revision is not None:
        return clip
    clip = rendered(clip)
    return replace(clip, revision=sha256(clip.render().samples.tobytes()).hexdigest())
