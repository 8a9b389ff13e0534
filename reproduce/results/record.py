"""The format of run.json: what was run, on what, and what could not be."""

import platform
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from reproduce.errors import InputError, UnavailableError
from reproduce.io.paths import without_folders
from reproduce.terms import VERSION, Protocol, unflagged

FORMAT_VERSION = 1
_PATH_KEYS = ("models", "datasets", "sources")  # the keys of a study that may hold paths
_PACKAGES = (
    *("numpy", "scipy", "pandas", "av", "soundfile", "soxr"),
    *("torch", "torchaudio", "transformers", "peft", "librosa"),
    *("laion-clap", "msclap", "muq", "openflam", "mteb"),
)


def package_versions() -> dict[str, str]:
    """Return {name: version} for Python, this package, and the libraries that affect scores."""
    installed = {
        name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)
    }
    return {"python": platform.python_version(), "timbre-reproduce": VERSION, **installed}


class FreshRun(BaseModel):
    """A note that one model was scored under one protocol on one task."""

    experiment: str
    protocol: Protocol
    model: str
    dataset: str  # the rated data set, or the name of the sources
    stimuli: str  # the id of the task: a hash of its audio, words and ratings or settings
    weights: str
    crop_seed: int | None  # None where no seed changes the result
    not_covered: list[str]  # words that the model lacks
    abstains: bool = False  # those words are scored as guesses, and not left out
    axes_not_covered: list[str] = []  # pairs of antonyms of which it lacks one
    training_words: list[str] = []  # effect words here that a tuned model was trained on
    training_sounds: list[str] = []  # likewise, the sources or rated sounds


class NotRun(BaseModel):
    """A model or data set that a run had to leave out, and the reason."""

    what: str
    why: str
    # The cause, for debugging. It is not stored.
    error: Any = Field(default=None, exclude=True, repr=False)


class RunRecord(BaseModel):
    """The contents of run.json. A run fills it in as it goes."""

    format_version: int = FORMAT_VERSION
    published: bool = False  # the tables also hold the authors' numbers
    study: dict[str, Any] = {}
    default_models: bool = False  # the user named none
    seed: int = 0
    device: str = "cpu"
    fresh: list[FreshRun] = []
    not_run: list[NotRun] = []
    models: dict[str, dict[str, str]] = {}  # each model's provenance and notes
    sources: dict[str, str] = {}  # each source's SHA-256
    start_s: dict[str, float] = {}  # where each source's excerpt begins
    datasets: dict[str, dict[str, str]] = {}  # each rated data set's provenance
    suite: dict[str, str] = {}  # its version and split, if it was run
    packages: dict[str, str] = Field(default_factory=package_versions)
    files: dict[str, str] = {}  # path: SHA-256 of what it wrote. A later run removes only these

    @contextmanager
    def noting_failure(self, what: str) -> Iterator[None]:
        """Catch an UnavailableError from the block, and add it to `not_run` under `what`."""
        try:
            yield
        except UnavailableError as error:
            if error.__cause__:  # its frames would keep a failed model in memory
                traceback.clear_frames(error.__cause__.__traceback__)
            self.not_run.append(NotRun(what=what, why=str(error), error=error.__cause__))

    def add(self, part: "RunRecord") -> None:
        """Add what `part`, the record of one model, says was scored and what failed."""
        self.fresh += part.fresh
        self.not_run += [failure for failure in part.not_run if failure not in self.not_run]
        for name, facts in part.models.items():
            self.models.setdefault(name, {}).update(facts)
            self.device = facts.get("device", self.device)

    def shareable(self) -> "RunRecord":
        """Return a copy with the user's folders cut from its paths (see `without_folders`)."""
        # An effect's words are a mapping, and may name files.
        given = {k: v for k, v in self.study.items() if k in _PATH_KEYS or isinstance(v, dict)}
        options: list[str] = []
        _map_text(options.append, given)
        cut = partial(_map_text, partial(without_folders, options=options))
        gaps = [NotRun(**cut(gap.model_dump())) for gap in self.not_run]
        changes = {"study": self.study | cut(given), "not_run": gaps, "models": cut(self.models)}
        return self.model_copy(update=changes)

    def uncovered_words(self) -> dict[tuple[str, str], list[str]]:
        """Return {(model, data set): the words that it lacks}, where any were left out."""
        runs = (run for run in self.fresh if run.not_covered and not run.abstains)
        return {(run.model, run.dataset): run.not_covered for run in runs}

    def training_warnings(self) -> list[str]:
        """Return a sentence for each tuned model that was scored on what it learned from."""
        lines = (
            f"{unflagged(run.model)} was trained on {len(seen)} of the {kind} scored on "
            f"{run.dataset}, such as {seen[0]}, so these scores overstate what it knows."
            for run in self.fresh
            for kind, seen in (
                ("words", run.training_words),
                ("sounds or pairs", run.training_sounds),
            )
            if seen
        )
        return list(dict.fromkeys(lines))

    def uncovered_axes(self) -> dict[str, list[str]]:
        """Return {model: the pairs of antonyms of which it lacks a word}, where there are any."""
        runs = (run for run in self.fresh if run.axes_not_covered and not run.abstains)
        return {run.model: run.axes_not_covered for run in runs}


def _map_text(change: Callable[[str], object], value: Any) -> Any:
    """Return `value` with `change` applied to each string in its nested lists and dict values."""
    if isinstance(value, dict):
        return {key: _map_text(change, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_map_text(change, each) for each in value]
    return change(value) if isinstance(value, str) else value


def read_record(folder: Path) -> RunRecord | None:
    """Return the record in `folder`'s run.json, or None if there is no such file.

    Raises InputError if it is damaged, is another program's, or comes from a newer release.
    """
    path = folder / "run.json"
    if not path.is_file():
        return None
    try:
        record = RunRecord.model_validate_json(path.read_bytes())
    except ValidationError:
        record = None
    if record is None or "format_version" not in record.model_fields_set:
        raise InputError(f"{path} is damaged or is not ours. Move it, or choose another folder.")
    if record.format_version > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer release. Upgrade timbre-reproduce.")
    return record
