"""Learn a text adapter from effects or from ratings, and write its file. See docs/tuning.md."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from reproduce.datasets.rated_set import RatedSet, content_sha256
from reproduce.datasets.semantic_fm import semantic_fm_hashes
from reproduce.embedding.cache import EmbeddingCache
from reproduce.embedding.embedder import Embedder, Track
from reproduce.embedding.tuned import SentenceEmbedder, identity_vectors
from reproduce.errors import InputError
from reproduce.io.files import cache_folder, file_sha256, require_writable
from reproduce.io.paths import without_folders
from reproduce.models.devices import check_device
from reproduce.models.registry import find_base
from reproduce.models.text_models import find_text_model
from reproduce.models.tuned import check_tunable
from reproduce.models.tuned_file import (
    BaseIdentity,
    RatingsIdentity,
    Receipt,
    TextAdapter,
    TunedFile,
    TunedRecord,
    read_tuned,
    write_receipt,
    write_tuned,
)
from reproduce.terms import SUITE_VERSION
from reproduce.tuning.caption_drift import caption_cosines
from reproduce.tuning.fitting import Problem, train_examples
from reproduce.tuning.rated_examples import RatedExamples, rated_examples
from reproduce.tuning.ratings import learn_ratings
from reproduce.tuning.validation import Choice, cross_validate


@dataclass(frozen=True)
class Learned:
    """An adapter, how it was fitted, and what it gains."""

    adapter: TextAdapter
    choice: Choice
    gains: pd.DataFrame  # a `gain_table`, whose last row is the mean
    words: list[str]
    examples: RatedExamples | None = None  # if it learned from ratings


@dataclass(frozen=True)
class Findings:
    """What tuning found, for the user to read."""

    base: str  # the model's name
    learned: Learned
    caption_cosines: list[float]
    cache_summary: str


def tune_model(
    spec: str,
    text_spec: str | None,
    out: Path,
    device: str,
    track: Track,
    dataset: RatedSet | None = None,
) -> Findings:
    """Learn an adapter for the model `spec`, write it to the file `out`, and return the findings.

    It learns from the ratings in `dataset`, or else from the effects of the suite's train split.
    `text_spec` names any text model, and `track` shows progress. Before any work, InputError is
    raised if `out` cannot be written, or is a file other than a tuned one.
    """
    check_target(out)
    check_device(device)
    text_model = None if text_spec is None else find_text_model(text_spec, device)
    model, cache = find_base(check_tunable(spec), device), cache_folder() / "embeddings"
    embedder = Embedder(model, cache, seed=0, track=track)
    sentences = SentenceEmbedder(text_model, EmbeddingCache(cache)) if text_model else None
    if dataset:
        learned = _from_ratings(dataset, embedder, sentences)
    else:
        learned = _from_effects(embedder, sentences)
    cosines = caption_cosines(
        learned.adapter, learned.words if dataset else [], embedder, sentences
    )

    probe_word = next(filter(model.covers, learned.words), "")
    audio_probe, text_probe = identity_vectors(embedder, probe_word)
    figures = {"pearson" if dataset else "accuracy": learned.gains.to_dict("records")}
    record = TunedRecord(
        format_version=2 if dataset or (text_model and text_model.identity.first_token) else 1,
        base=BaseIdentity(
            name=model.name,
            spec=without_folders(spec, [spec]),
            weights=model.weights,
            audio_probe=audio_probe.tolist(),
            probe_word=probe_word,
            text_probe=text_probe.tolist(),
        ),
        text_model=text_model.identity if text_model else None,
        suite_version=SUITE_VERSION,
        words=[] if dataset else learned.words,
        ratings=_identity(dataset, learned.examples) if dataset and learned.examples else None,
        alpha=learned.adapter.alpha,
        findings=learned.choice._asdict() | figures | {"captions": cosines},
    )
    write_tuned(TunedFile(record, learned.adapter), out)
    text_folder = text_model.folder if text_model else None
    with suppress(OSError):  # without a receipt, the user is asked to name the base
        write_receipt(
            file_sha256(out), Receipt(base=spec, folder=Path.cwd(), text_folder=text_folder)
        )
    return Findings(model.name, learned, cosines, embedder.cache_summary())


def _from_effects(embedder: Embedder, sentences: SentenceEmbedder | None) -> Learned:
    examples = train_examples(embedder, sentences)
    with threadpool_limits(1):  # on matrices this small, BLAS threads cost several times the work
        choice, gains = cross_validate(examples)
        problem = Problem(examples.values(), choice.scaling)
        adapter = problem.fit(choice.objective, choice.penalty, choice.alpha)
    words = {str(word) for each in examples.values() for word in each.words[each.has_features]}
    return Learned(adapter, choice, gains, sorted(words))


def _from_ratings(
    dataset: RatedSet, embedder: Embedder, sentences: SentenceEmbedder | None
) -> Learned:
    examples = rated_examples(dataset, embedder, sentences)
    with threadpool_limits(1):
        return Learned(*learn_ratings(examples), examples.words, examples)


def _identity(dataset: RatedSet, examples: RatedExamples) -> RatingsIdentity:
    suite_sounds = set(semantic_fm_hashes().values())
    return RatingsIdentity(
        sha256=content_sha256(dataset.files, dataset.ratings),
        words=examples.words,
        examples=sorted(set(examples.ids)),
        has_suite_sounds=any(file.sha256 in suite_sounds for file in dataset.files.values()),
    )


def check_target(out: Path) -> None:
    """Raise InputError if `out` cannot be written, or is a file other than a tuned one."""
    if os.path.lexists(out):
        try:
            read_tuned(out)
        except InputError as error:
            raise InputError(
                f"{out} exists and is not a tuned file, so it is not replaced. "
                "Give --out the name of a new file."
            ) from error
    require_writable(out.parent)
