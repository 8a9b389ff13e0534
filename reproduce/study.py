"""The validated description of a run."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from reproduce.errors import InputError
from reproduce.models.catalog import CATALOG

Protocol = Literal["paper", "controlled"]
Experiment = Literal["instruments", "effects"]
PROTOCOLS: tuple[Protocol, ...] = ("paper", "controlled")
EXPERIMENTS: tuple[Experiment, ...] = ("instruments", "effects")

T = TypeVar("T")
Name = Annotated[str, Field(min_length=1)]
Distinct = Annotated[tuple[T, ...], AfterValidator(lambda items: tuple(dict.fromkeys(items)))]
TEMPLATES = (
    "{word}",
    "{a} {word} sound",
    "{a} {word} timbre",
    "{word} music",
    "this sounds {word}",
)
AXES = (
    *(("bright", "dark"), ("thick", "thin"), ("warm", "cold"), ("hard", "soft")),
    *(("sharp", "dull"), ("smooth", "rough"), ("clear", "muffled"), ("harsh", "gentle")),
    *(("heavy", "light"), ("loud", "quiet"), ("big", "small"), ("distant", "close")),
)


def _with_a_word(template: str) -> str:
    if "{word}" not in template or re.search(r"\{(?!word\}|a\})", template):
        raise ValueError("a prompt needs {word}, and may have {a} for the article")
    return template


Template = Annotated[str, AfterValidator(_with_a_word)]
Descriptor = Annotated[Name, AfterValidator(str.lower)]


def has_models_extra() -> bool:
    return all(find_spec(name) for name in ("laion_clap", "msclap", "muq", "openflam"))


class Study(BaseModel):
    """None leaves a choice to `with_defaults`."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    models: Annotated[Distinct[Name], Field(min_length=1)] | None = None
    datasets: Distinct[Name] | None = None
    protocols: Annotated[Distinct[Protocol], Field(min_length=1)] | None = None
    sources: Name | None = None
    words: Annotated[Distinct[Name], Field(min_length=1)] = ("paper",)
    strengths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (0.2, 0.4, 0.6, 0.8, 1.0)
    seed: Annotated[int, Field(ge=0)] = 0
    device: str = "auto"
    prompt: Template = "{a} {word} sound"
    rating_prompt: Template = "{word}"
    templates: Distinct[Template] = TEMPLATES
    axes: Distinct[tuple[Descriptor, Descriptor]] = AXES
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    level_control: bool = False

    @field_validator("models", "datasets", "protocols", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("words", mode="before")
    @classmethod
    def _split_words(cls, value: object) -> object:
        if isinstance(value, str):
            return [word for word in value.split(",") if word.strip()]
        return value

    @field_validator("strengths")
    @classmethod
    def _rising(cls, strengths: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(strengths)) < 2:
            raise ValueError("a slope needs at least two different strengths")
        return tuple(sorted(set(strengths)))

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?|mps", device):
            raise ValueError("choose auto, cpu, cuda, cuda:N or mps")
        return device

    def with_defaults(self, experiments: tuple[Experiment, ...]) -> Self:
        """Fill the open choices by the one rule that every way of running shares."""
        full, both = has_models_extra(), experiments == EXPERIMENTS
        if experiments == ("instruments",) and self.datasets == ():
            raise InputError("Experiment 1 needs a data set. Name one with --dataset.")
        defaults = {
            "models": ("acoustic", *(CATALOG if full else ())),
            # Only a run that asks for Experiment 1 by name downloads on a base install.
            "datasets": ("ccmusic",) if full else () if both else ("semantic-fm",),
            "protocols": PROTOCOLS if both else ("controlled",),
            "sources": "recordings" if full else "bundled",
        }
        chosen = {key: getattr(self, key) for key in defaults if getattr(self, key) is not None}
        if self.seeds > 1 or self.level_control:  # `controlled` has no crop or level to vary
            others = self.protocols or defaults["protocols"]
            chosen["protocols"] = tuple(dict.fromkeys(["paper", *others]))
        return self.model_copy(update=defaults | chosen)


def make_study(file: Path | None = None, options: Mapping[str, Any] | None = None) -> Study:
    """A study from a YAML file, with `options` that are not None taking precedence."""
    given = {key: value for key, value in (options or {}).items() if value is not None}
    try:
        return Study.model_validate({**(_read(file) if file else {}), **given})
    except ValidationError as error:
        raise InputError(f"Bad study: {'; '.join(map(_explain, error.errors()))}.") from error


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}' (the keys are {', '.join(Study.model_fields)})"
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}, got {problem['input']!r}"


def _read(file: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the study {file}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"The study {file} must hold lines such as 'seed: 0'.")
    return content
