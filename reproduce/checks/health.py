"""`reproduce check`: does a model behave as the experiments assume?"""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from reproduce.datasets.sources import load_sources
from reproduce.effects.base import excerpt
from reproduce.effects.words import paper_settings
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip, as_heard, encoder_inputs
from reproduce.embedding.tuned import embedder_for
from reproduce.embedding.vectors import REPEAT_TOLERANCE, checked, cosines, is_collapsed, unit
from reproduce.errors import ReproduceError, UnavailableError, first_line
from reproduce.io.audio import audio_file, read_audio
from reproduce.models.base import LibraryEncoder, Model
from reproduce.models.own import RATE_LIMITS_HZ

MIN_PARITY = 0.99999
MAX_REPEAT_ERROR = 1e-6  # of the models that we run in float32
MAX_WORD_COSINE = 0.999  # the mean over pairs of words; above it, rounding rivals their meaning
WORDS_TOLD_APART = 12
SOURCE_PROMPTS = {"guitar": "a guitar", "piano": "a piano", "ensemble": "a string ensemble"}
WORDS = ("bright", "dark", "rough")


@dataclass(frozen=True)
class Finding:
    """The result of one check of a model. A "note" informs, and neither passes nor fails."""

    check: str
    status: Literal["ok", "failed", "note"]
    detail: str


def check_model(model: Model, on_cpu: Callable[[], Model] | None = None) -> Iterator[Finding]:
    """Load `model`, and yield a finding as each check ends. No cached embedding is used.

    If it runs on another device, it is also compared with the model that `on_cpu` returns. An
    exception in a check becomes a failed finding. Of a `vectors:` model, only the file is checked.
    """
    if model.vectors is not None:
        yield from _check_vectors(model.vectors)
        return
    probe = _Probe(model)
    checks: dict[str, Callable[[], tuple[bool | None, str]]] = {
        "sample rate": probe.sample_rate,
        "shape and finite values": probe.shape,
        "repeatable": probe.repeatable,
        "10 ms clip": lambda: probe.survives(probe.windows["guitar"][: probe.rate // 100]),
        "silent clip": lambda: probe.survives(np.zeros(probe.rate, np.float32)),
        "not collapsed": probe.spread,
        "words told apart": lambda: _judge_words(probe.texts(probe.all_prompts)),
        "parity with its library": probe.parity,
        "sources by name": probe.names,
    }
    if probe.batch_size > 1:
        checks["batch equals single calls"] = probe.batch
    if on_cpu and getattr(probe.encoder, "notes", {}).get("device", "cpu") != "cpu":
        # Parity cannot see a fault of the device, as both of its sides run there.
        checks["same as on the CPU"] = lambda: probe.agrees_with(_Probe(on_cpu()))
    for name, check in checks.items():
        try:
            passed, detail = check()
        except (Exception, SystemExit) as error:
            passed = False
            detail = str(error) if isinstance(error, ReproduceError) else first_line(error)
        yield _finding(name, passed, detail)


def _finding(check: str, passed: bool | None, detail: str) -> Finding:
    return Finding(check, "note" if passed is None else "ok" if passed else "failed", detail)


def _check_vectors(vectors: Mapping[str, Vector]) -> Iterator[Finding]:
    rows = np.stack(list(vectors.values()))
    detail = f"{len(rows)} vectors of {rows.shape[1]} dimensions"
    yield Finding("shape and finite values", "ok", detail)
    nonzero = rows[rows.any(axis=1)]
    if len(nonzero) and not is_collapsed(unit(nonzero)):
        yield Finding("not collapsed", "ok", f"they differ; {len(rows) - len(nonzero)} are zero")
    else:
        yield Finding("not collapsed", "failed", "every vector is zero or points the same way")
    # The id of a text starts with "t": see `experiments.suite.text_id`.
    texts = [vector for key, vector in vectors.items() if key.startswith("t") and vector.any()]
    if texts:
        yield _finding("words told apart", *_judge_words(unit(np.stack(texts))))
    yield Finding("ids", "note", "`reproduce suite` checks them against its clips and texts")


def _judge_parity(cosine: float) -> tuple[bool, str]:
    return cosine >= MIN_PARITY, f"cosine {cosine:.7f}; at least {MIN_PARITY} is needed"


def _judge_words(texts: Vector) -> tuple[bool | None, str]:
    if len(texts) < 2:
        return None, "it covers only one word"
    mean = float((texts @ texts.T)[np.triu_indices(len(texts), 1)].mean())
    detail = f"mean cosine {mean:.4f} among {len(texts)} words; at most {MAX_WORD_COSINE} passes"
    return mean <= MAX_WORD_COSINE, detail


def _batch_cosine(embed: Callable[..., ArrayLike], *arguments: list[Any]) -> float:
    """Return the lowest cosine between a row of `embed(*arguments)` and that of a call of one."""

    def rows(start: int, stop: int) -> Vector:
        given = (deepcopy(each[start:stop]) for each in arguments)  # it may write into them
        return unit(checked(embed(*given), stop - start, "embed_audio"))

    together = rows(0, len(arguments[0]))
    return min(float(row @ rows(index, index + 1)[0]) for index, row in enumerate(together))


class _Probe:
    """A loaded model and its checks. Each returns whether it passed (None: a note), and why."""

    def __init__(self, model: Model) -> None:
        self.model, self.encoder = model, model.load()
        self.rate = self.encoder.sample_rate
        self.batch_size: int = getattr(self.encoder, "batch_size", 1)
        uncached = replace(model, fingerprint=None, load=lambda: self.encoder)
        self.embedder = embedder_for(uncached, Path(), seed=0)
        self.sources = {source.name: source for source in load_sources("bundled")}

    def audio(self, clip: np.ndarray) -> Vector:
        return unit(checked(self.encoder.embed_audio([clip]), 1, "embed_audio")[0])

    def texts(self, texts: list[str]) -> Vector:
        if self.model.tuning:
            return np.concatenate([self.embedder.texts([text], "controlled") for text in texts])
        outputs = [checked(self.encoder.embed_text([text]), 1, "embed_text") for text in texts]
        return unit(np.concatenate(outputs))

    @cached_property
    def windows(self) -> dict[str, np.ndarray]:
        return {
            name: encoder_inputs(heard, self.rate, self.model.window_s)[0]
            for name, file in self.sources.items()
            for heard in [as_heard(excerpt(file, 10), "controlled", self.rate)]
        }

    @cached_property
    def clips(self) -> Vector:
        return np.stack([self.audio(window) for window in self.windows.values()])

    @cached_property
    def all_prompts(self) -> list[str]:
        words = dict.fromkeys([*WORDS, *(setting.word for setting in paper_settings())])
        covered = list(islice(filter(self.model.covers, words), WORDS_TOLD_APART))
        rated = self.model.tuning.file.record.rated_words if self.model.tuning else []
        if not (covered or rated):
            raise UnavailableError("It covers none of the paper's words.")
        return [f"a {word} sound" for word in covered] or rated[:WORDS_TOLD_APART]

    @property
    def prompts(self) -> list[str]:
        return self.all_prompts[: len(WORDS)]

    @cached_property
    def words(self) -> Vector:
        return self.texts(self.prompts)

    def sample_rate(self) -> tuple[bool, str]:
        low_hz, high_hz = RATE_LIMITS_HZ
        return self.rate == int(self.rate) and low_hz <= self.rate <= high_hz, f"{self.rate} Hz"

    def shape(self) -> tuple[bool, str]:
        cosines(self.clips[0], self.words)
        return True, f"{self.clips.shape[1]} dimensions"

    def repeatable(self) -> tuple[bool, str]:
        audio = np.linalg.norm(self.audio(self.windows["guitar"]) - self.clips[0])
        text = np.linalg.norm(self.texts(self.prompts[:1])[0] - self.words[0])
        detail = f"a second call moves audio by {audio:.1g} and text by {text:.1g}"
        limit = REPEAT_TOLERANCE if self.model.needs_cache_check else MAX_REPEAT_ERROR
        return max(float(audio), float(text)) <= limit, detail

    def survives(self, clip: np.ndarray) -> tuple[bool, str]:
        cosines(self.audio(clip), self.words)
        return True, "finite"

    def spread(self) -> tuple[bool, str]:
        # The embedder raises if the model is collapsed, as it would in a run.
        clips = [Clip(name, partial(excerpt, file, 10)) for name, file in self.sources.items()]
        self.embedder.audio(clips, "controlled", "")
        self.embedder.texts(self.prompts, "controlled")
        sides = {"audio": self.clips, "text": self.words}
        lowest = {side: (vectors @ vectors.T).min() for side, vectors in sides.items()}
        return True, "lowest cosine: {audio:.4f} in audio, {text:.4f} in text".format(**lowest)

    def parity(self) -> tuple[bool | None, str]:
        if not self.model.has_own_preprocessing:
            return None, "it has no library call to compare with"
        encoder, found = cast(LibraryEncoder, self.encoder), []
        stereo = excerpt(self.sources["piano"], 11)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "clip.wav"
            # One clip as in each experiment: long stereo, and short mono.
            for samples in (stereo.samples.T, stereo.samples[0, : 3 * stereo.sample_rate]):
                soundfile.write(path, samples, stereo.sample_rate, subtype="PCM_16")
                ours = encoder.embed_recordings([read_audio(audio_file(path, "clip"))], [1])
                theirs = encoder.embed_file(path, 1)
                first, second = (unit(checked(each, 1, "embed_audio")) for each in (ours, theirs))
                found.append(float((first * second).sum()))
        return _judge_parity(min(found))

    def batch(self) -> tuple[bool, str]:
        count = min(self.batch_size, len(self.sources))
        found = [_batch_cosine(self.encoder.embed_audio, list(self.windows.values())[:count])]
        if self.model.has_own_preprocessing:
            embed = cast(LibraryEncoder, self.encoder).embed_recordings
            recordings = [excerpt(file, 11) for file in islice(self.sources.values(), count)]
            found.append(_batch_cosine(embed, recordings, list(range(count))))
        return _judge_parity(min(found))

    def agrees_with(self, other: "_Probe") -> tuple[bool, str]:
        audio = other.audio(self.windows["guitar"]) @ self.clips[0]
        return _judge_parity(min(float(audio), float((other.words * self.words).sum(axis=1).min())))

    def names(self) -> tuple[None, str]:
        prompts = [SOURCE_PROMPTS[name] for name in self.sources]
        if not all(map(self.model.covers, prompts)):
            return None, "instrument names are not covered"
        texts, names = self.texts(prompts), list(self.sources)
        heard = [names[int(cosines(clip, texts).argmax())] for clip in self.clips]
        pairs = list(zip(names, heard, strict=True))
        right = sum(name == guess for name, guess in pairs)
        return None, f"{right} of 3 right: " + ", ".join(f"{a} heard as {b}" for a, b in pairs)
