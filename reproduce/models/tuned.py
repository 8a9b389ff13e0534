"""From the spec `tuned:FILE` or `tuned:FILE=BASE` to a model."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reproduce.errors import InputError
from reproduce.io.files import digest, file_sha256, typed_path
from reproduce.io.paths import shareable_name, split_after_file
from reproduce.io.user_code import names_a_file, split_argument
from reproduce.models import has_encoder, is_factory, is_tuned, tuned_spec
from reproduce.models.base import Model, Tuning
from reproduce.models.own import RESERVED_NAMES
from reproduce.models.text_models import TextModel, known_text_model
from reproduce.models.tuned_file import TunedRecord, read_receipt, read_tuned
from reproduce.terms import ON_SUITE_RATINGS


class TunedSpec:
    """A tuned file, and `base`, the spec of the model that it was tuned on.

    `typed` is FILE or FILE=BASE. `located_spec` makes a spec's paths start from a folder. Raises
    InputError if the file is not a tuned one, or if the user must name its base.
    """

    def __init__(self, typed: str, located_spec: Callable[[str, Path], str]) -> None:
        self._typed, named = split_after_file(typed)
        self._path = typed_path(self._typed)
        if not self._path.is_file():
            raise InputError(f"There is no file at '{self._typed}'. `reproduce tune` writes one.")
        self._file, self._sha256 = read_tuned(self._path), file_sha256(self._path)
        self._receipt = read_receipt(self._sha256)
        self.name = tuned_spec(shareable_name(self._typed.removesuffix(".npz"), self._sha256))
        self.base = check_tunable(named or self._trusted_base(located_spec))

    def model(self, base: Model, device: str) -> Model:
        """Return the tuned model, given the model of `self.base`. Other weights are InputError."""
        record = self._file.record
        if base.failed:
            return replace(base, name=self.name)
        if base.weights != record.base.weights:
            raise InputError(f"{self.name}: {other_base_message(record, base.name)}")
        text_model = self._text_model(device)
        text = text_model.identity if text_model else None
        facts = {f"base {key}": value for key, value in base.provenance.items()}
        facts |= {"base": record.base.name, "sha256": self._sha256}
        facts["trained"] = f"on the train split of suite version {record.suite_version}"
        # Not the file's hash, since its last bits differ between processors.
        identity = [record.base.name, base.weights, text and text.revision]
        if ratings := record.ratings:
            identity.append(ratings.sha256)
            count = f"on ratings of {len(ratings.examples)} examples"
            facts["trained"] = ON_SUITE_RATINGS if ratings.has_suite_sounds else count
        if text:
            facts |= {"text model": text.name, "text model revision": text.revision}
        return replace(
            base,  # the fingerprint stays the base's, as the cache holds only untuned vectors
            name=self.name,
            weights=digest(*identity),
            covers=lambda word: bool(text) or word in record.rated_words or base.covers(word),
            audio_only=False,
            provenance=facts,
            tuning=Tuning(self._file, text_model, base),
        )

    def _text_model(self, device: str) -> TextModel | None:
        """Return the text model that the file was tuned with, if any, to be loaded on `device`."""
        if not (identity := self._file.record.text_model):
            return None
        kept = self._receipt.text_folder if self._receipt else None
        beside = self._path.parent / Path(identity.name).name
        return known_text_model(identity, kept if kept and kept.is_dir() else beside, device)

    def _trusted_base(self, located_spec: Callable[[str, Path], str]) -> str:
        """Return the base's spec if it is a built-in name, or one that this user typed before."""
        recorded = self._file.record.base.spec
        if recorded in RESERVED_NAMES:
            return recorded
        if (receipt := self._receipt) and receipt.folder == Path.cwd():
            return receipt.base
        # A module is imported from the current folder, where its name may stand for other code.
        if receipt and receipt.folder.is_dir() and not _names_a_module(receipt.base):
            return located_spec(receipt.base, receipt.folder)
        example = shlex.quote(tuned_spec(self._typed, recorded))
        raise InputError(
            f"{self._typed} was tuned in another place, on a base that may run code.\n"
            f"If you have that model and trust it, name it yourself: --model {example}"
        )


def _names_a_module(spec: str) -> bool:
    return is_factory(spec) and not names_a_file(split_argument(spec)[0])


def check_tunable(spec: str) -> str:
    """Return `spec`, or raise InputError if a model of its kind cannot be a base."""
    if is_tuned(spec):
        raise InputError(f"{spec} is tuned already. Give its base.")
    if not has_encoder(spec):
        raise InputError(f"{spec} cannot embed a new text or clip, so it cannot be tuned.")
    return spec


def other_base_message(record: TunedRecord, given: str) -> str:
    """Return the message that the model named `given` is not the base that `record` describes."""
    weights = f" (weights {record.base.weights})" if record.base.weights else ""
    return (
        f"It was tuned on {record.base.name}{weights}, and {given} is another model or has changed."
        "\nTune again, or name the right base as tuned:FILE=BASE."
    )
