"""A tuned model's text vectors, from its base's and its text model's."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from reproduce.effects.words import PAPER_PROMPT, fill_prompt
from reproduce.embedding.cache import CacheEntry, EmbeddingCache, Vector
from reproduce.embedding.clip import Clip
from reproduce.embedding.vectors import checked, unit
from reproduce.errors import UnavailableError, blaming_the_model
from reproduce.io.audio import Audio
from reproduce.io.files import digest
from reproduce.models.base import Model, Tuning
from reproduce.models.text_models import EmbedText, TextModel
from reproduce.models.tuned import other_base_message

# Between unit vectors. It leaves room for lower precision on a GPU; a typical effect gives 1e-2.
SAME_BASE = 3e-3
OwnTexts = Callable[[Sequence[str]], Vector]  # the base's unit vectors


def _noisy_note() -> Audio:
    """A decaying note with an uneven spectrum, over noise that keeps every band above rounding."""
    time_s = np.arange(88_200) / 44_100
    partials = sum(np.sin(2 * np.pi * 196 * n * time_s) * np.cos(n) / n for n in range(1, 25))
    noise = np.random.RandomState(0).normal(size=len(time_s))  # this generator never changes
    samples = (0.2 * partials + 0.005 * noise) * np.exp(-1.5 * time_s)
    return Audio(samples[None].astype(np.float32), 44_100)


# Tuned files hold their base's vector of it, so it must stay as it is.
IDENTITY_CLIP = Clip(digest("noisy note"), _noisy_note)


def covers_text(model: Model, text: str) -> bool:
    """Return whether `model` covers a free `text`, though its `covers` may know only of words."""
    if prompted := re.fullmatch(r"an? (\S+) sound", text):
        return model.covers(prompted[1])
    return model.covers(text) or all(map(model.covers, re.findall(r"[\w-]+", text) or [text]))


class SentenceEmbedder:
    """A text model's unit vectors. It is loaded only for texts that `cache`, if any, lacks."""

    def __init__(self, model: TextModel, cache: EmbeddingCache | None) -> None:
        self._model, self._cache = model, cache

    def texts(self, texts: Sequence[str]) -> Vector:
        """Return (texts, dimensions) unit vectors."""
        fingerprint, cache = self._model.fingerprint, self._cache
        keys = {text: digest("sentence", fingerprint, text) for text in texts}
        found = {text: e.vector for text, key in keys.items() if cache and (e := cache.get(key))}
        if missing := sorted(keys.keys() - found.keys(), key=lambda text: (len(text), text)):
            with blaming_the_model():
                vectors = unit(checked(self._embed(missing), len(missing), "The text model"))
            found.update(zip(missing, vectors, strict=True))
            if cache:
                for text in missing:
                    cache.put(keys[text], CacheEntry(found[text], ""))
        return np.stack([found[text] for text in texts])

    @cached_property
    def _embed(self) -> EmbedText:
        return self._model.load()


class TunedTexts:
    """Applies `tuning` to texts. `probes` are the base's vectors, as `Embedder.probes` gives them.

    Raises UnavailableError if they are not those of the model that was tuned.
    """

    def __init__(
        self, tuning: Tuning, probes: tuple[Vector, Vector], cache: EmbeddingCache | None
    ) -> None:
        record = tuning.file.record
        recorded = (record.base.audio_probe, record.base.text_probe)
        for found, expected in zip(probes, recorded, strict=True):
            if len(found) != len(expected) or np.linalg.norm(found - expected) > SAME_BASE:
                raise UnavailableError(other_base_message(record, tuning.base.name))
        self._tuning, self._dimensions = tuning, len(record.base.audio_probe)
        self._sentences = SentenceEmbedder(tuning.text_model, cache) if tuning.text_model else None

    def texts(self, texts: Sequence[str], words: Sequence[str] | None, embed: OwnTexts) -> Vector:
        """Return (texts, dimensions) unit vectors. `words`, if given, has the word in each text."""
        base = self._tuning.base
        known = np.array(
            [*map(base.covers, words)] if words else [covers_text(base, t) for t in texts]
        )

        def own(these: Sequence[str]) -> Vector:
            vectors = np.zeros((len(these), self._dimensions))
            if known.any():
                vectors[known] = embed(list(compress(these, known)))
            return vectors

        if not (self._sentences or known.all()):
            raise UnavailableError(f"Its base does not cover {texts[int(known.argmin())]!r}.")
        # It learned from prompts, so it reads a lone word in one.
        read = [fill_prompt(PAPER_PROMPT, t.strip()) if len(t.split()) == 1 else t for t in texts]
        vectors = own(texts)
        if self._sentences:
            features = self._sentences.texts(read)
        else:
            features = vectors if read == list(texts) else own(read)
        adapter = self._tuning.file.adapter
        if features.shape[1] != len(adapter.mean):
            raise UnavailableError("Its adapter does not fit its text model. Tune again.")
        return adapter.apply(vectors, features)
