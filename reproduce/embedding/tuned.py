"""Embedding with a tuned model: its base's audio vectors, and text vectors through its adapter."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reproduce.effects.words import PAPER_PROMPT, fill_prompt
from reproduce.embedding.cache import CacheEntry, EmbeddingCache, Vector
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder, Track, no_progress
from reproduce.embedding.vectors import checked, cosines, unit
from reproduce.errors import UnavailableError, blaming_the_model
from reproduce.io.audio import Audio
from reproduce.io.files import digest
from reproduce.io.spreadsheet import tidy_lower
from reproduce.models.base import Model, Tuning
from reproduce.models.text_models import EmbedText, TextModel
from reproduce.models.tuned import other_base_message
from reproduce.terms import Protocol

# Between unit vectors. It leaves room for lower precision on a GPU; a typical effect gives 1e-2.
SAME_BASE = 3e-3


def _noisy_note() -> Audio:
    """A decaying note with an uneven spectrum, over noise that keeps every band above rounding."""
    time_s = np.arange(88_200) / 44_100
    partials = sum(np.sin(2 * np.pi * 196 * n * time_s) * np.cos(n) / n for n in range(1, 25))
    noise = np.random.RandomState(0).normal(size=len(time_s))  # this generator never changes
    samples = (0.2 * partials + 0.005 * noise) * np.exp(-1.5 * time_s)
    return Audio(samples[None].astype(np.float32), 44_100)


# Tuned files hold their base's vector of it, so it must stay as it is.
IDENTITY_CLIP = Clip(digest("noisy note"), _noisy_note)


def identity_vectors(embedder: Embedder, word: str) -> tuple[Vector, Vector]:
    """Return the vectors by which a tuned file recognises its base, which is `embedder`'s model.

    They are those of IDENTITY_CLIP and of `word`'s prompt. The second is empty without a `word`.
    """
    [audio] = embedder.audio([IDENTITY_CLIP], "controlled", "").values()
    if not word:
        return audio, np.zeros(0)
    return audio, Embedder.texts(embedder, [fill_prompt(PAPER_PROMPT, word)], "controlled")[0]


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


def _as_prompt(text: str) -> str:
    """An adapter learns from prompts, so a lone word is put into one."""
    return fill_prompt(PAPER_PROMPT, text.strip()) if len(text.split()) == 1 else text


def rated_features(texts: Sequence[str], words: Sequence[str]) -> NDArray[np.bool_]:
    """Return (texts, words): whether each text is each of the rated `words`.

    These are an adapter's last features, since a model may lack a word or read two words alike.
    """
    return np.asarray(np.array(texts, str)[:, None] == np.array(words, str))


def adapter_inputs(
    embedder: Embedder,
    sentences: SentenceEmbedder | None,
    texts: Sequence[str],
    known: Sequence[bool],
    audio: Vector,
    protocol: Protocol = "controlled",
) -> tuple[Vector, Vector]:
    """Return the untuned vectors of `texts`, and the features that an adapter reads for them.

    Features come from `sentences`, or else from the model. It is given only the texts that are
    `known`, and the others get zeros. `audio` is any one of its audio vectors.
    """

    def untuned(these: Sequence[str]) -> Vector:
        vectors = np.zeros((len(these), len(audio)))
        if any(known):
            found = Embedder.texts(embedder, list(compress(these, known)), protocol)
            cosines(audio, found)  # raises unless they share one space
            vectors[np.array(known, bool)] = found
        return vectors

    read = list(map(_as_prompt, texts))
    own = untuned(texts)
    if sentences:
        return own, sentences.texts(read)
    return own, own if read == list(texts) else untuned(read)


def embedder_for(
    model: Model, folder: Path, seed: int, track: Track = no_progress, keep_for: str = ""
) -> Embedder:
    """Return an `Embedder` with these arguments, which applies any adapter that `model` has."""
    kind = _TunedEmbedder if model.tuning else Embedder
    return kind(model, folder, seed, track, keep_for)


class _TunedEmbedder(Embedder):
    def texts(
        self, texts: Sequence[str], protocol: Protocol, words: Sequence[str] | None = None
    ) -> Vector:
        base, sentences = self._tuning.base, self._sentences
        record = self._tuning.file.record
        # A rated word is read as it was learned, in whatever case or prompt it is asked for.
        rated = {_as_prompt(word): word for word in record.rated_words}
        texts = [rated.get(_as_prompt(tidy_lower(text)), text) for text in texts]
        is_rated = rated_features(words or texts, record.rated_words)
        known = [
            base.covers(text) if words or text in record.rated_words else covers_text(base, text)
            for text in words or texts
        ]
        readable = np.logical_or(known, is_rated.any(axis=1))
        if not (sentences or readable.all()):
            raise UnavailableError(f"Its base does not cover {texts[int(readable.argmin())]!r}.")
        audio = np.array(record.base.audio_probe)
        vectors, features = adapter_inputs(self, sentences, texts, known, audio, protocol)
        features = np.hstack([features, is_rated])
        adapter = self._tuning.file.adapter
        if features.shape[1] != len(adapter.mean):
            raise UnavailableError("Its adapter does not fit its text model. Tune again.")
        return adapter.apply(vectors, features)

    def close(self) -> dict[str, str]:
        vars(self).pop("_sentences", None)
        return super().close()

    def _encoder_covers(self, word: str) -> bool:
        return self._tuning.base.covers(word)

    @cached_property
    def _tuning(self) -> Tuning:
        """The model's tuning, once its base has proved to be the one that was tuned."""
        tuning = self.model.tuning
        assert tuning
        record = tuning.file.record
        word = record.base.probe_word
        found = identity_vectors(self, word if word and tuning.base.covers(word) else "")
        for ours, stored in zip(
            found, (record.base.audio_probe, record.base.text_probe), strict=True
        ):
            if len(ours) != len(stored) or np.linalg.norm(ours - stored) > SAME_BASE:
                raise UnavailableError(other_base_message(record, tuning.base.name))
        return tuning

    @cached_property
    def _sentences(self) -> SentenceEmbedder | None:
        model, cache = self._tuning.text_model, self._cache if self.model.fingerprint else None
        return SentenceEmbedder(model, cache) if model else None
