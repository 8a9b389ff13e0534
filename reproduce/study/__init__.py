"""A study: the validated description of a run. `reading` makes one from a file and options."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PrivateAttr,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from reproduce.datasets.suite import TASKS, EffectTask, split_tasks
from reproduce.effects import EFFECTS
from reproduce.effects.words import PAPER_PROMPT, PROMPTS, WORD_SETS, WordSetting
from reproduce.errors import InputError
from reproduce.models.weights import has_models_extra
from reproduce.terms import (
    BASELINE,
    PAPER_EXPERIMENTS,
    PAPER_MODELS,
    PROTOCOLS,
    SUITE_VERSION,
    SUITES,
    Protocol,
    Split,
)

T = TypeVar("T")
Name = Annotated[str, Field(min_length=1)]
Seconds = Annotated[FiniteFloat, Field(ge=0, le=24 * 3600)]
Distinct = Annotated[tuple[T, ...], AfterValidator(lambda items: tuple(dict.fromkeys(items)))]
SUITE_KEYS = {"models", "device", "tasks", "split"}  # no other key of a study changes the suite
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
    return template.replace("\N{NO-BREAK SPACE}", " ")  # unseen in pasted text, but tokenized


Template = Annotated[str, AfterValidator(_with_a_word)]
Word = Annotated[Name, AfterValidator(str.lower)]


def _not_a_set(word: str) -> str:
    if word in WORD_SETS:
        raise ValueError("this name stands for a set of words, so choose another")
    return word


OwnWord = Annotated[Word, AfterValidator(_not_a_set)]

if TYPE_CHECKING:
    _EffectKeys = BaseModel
else:  # a key for each effect, which maps the user's own words to their settings
    _EffectKeys = create_model(
        "EffectKeys", **{name: (dict[OwnWord, each.schema], {}) for name, each in EFFECTS.items()}
    )


class Study(_EffectKeys):
    """What to run. docs/running.md describes each key; None leaves one to `with_defaults`."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    models: Annotated[Distinct[Name], Field(min_length=1)] | None = None
    datasets: Distinct[Name] | None = None
    protocols: Annotated[Distinct[Protocol], Field(min_length=1)] | None = None
    columns: dict[Name, Name] = Field(default={})  # of a ratings file: role or word, to header
    missing: Distinct[Annotated[str, BeforeValidator(str)]] = ()  # codes for no rating
    sources: Name | None = None
    start_s: Seconds | dict[Name, Seconds] | None = None  # for all sources, or by name
    play: Name | None = None  # the source that the report embeds
    words: Annotated[Distinct[Name], Field(min_length=1)] = ("paper",)
    strengths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (0.2, 0.4, 0.6, 0.8, 1.0)
    seed: Annotated[int, Field(ge=0)] = 0
    device: str = "auto"
    prompt: Template = PAPER_PROMPT
    rating_prompt: Template = "{word}"
    templates: Distinct[Template] = TEMPLATES
    axes: Distinct[tuple[Word, Word]] = AXES
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    level_control: bool = False
    suite: bool = False  # `all` and DVC also run the suite
    tasks: Annotated[Distinct[Name], Field(min_length=1)] | None = None
    split: Split = "test"
    _variation: dict[str, str] = PrivateAttr(default={})  # private, so that no file can set it

    @model_validator(mode="before")
    @classmethod
    def _own_words_by_default(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("words") is not None:
            return given
        tables = [given[key] for key in EFFECTS if isinstance(given.get(key), dict)]
        own = [word for table in tables for word in table]
        return given | {"words": own} if own else given

    @field_validator("models", "datasets", "protocols", "missing", "tasks", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("columns", mode="before")
    @classmethod
    def _split_columns(cls, value: object) -> object:
        """As --column gives them: KEY=HEADER, or one name for both."""
        items = [value] if isinstance(value, str) else value
        if not (isinstance(items, list | tuple) and all(isinstance(each, str) for each in items)):
            return value
        columns = {key: header or key for key, _, header in (each.partition("=") for each in items)}
        if len(columns) < len(items):
            raise ValueError("name each role or word only once")
        return columns

    @field_validator("words", mode="before")
    @classmethod
    def _split_words(cls, value: object) -> object:
        if isinstance(value, str):
            return [word for word in value.split(",") if word.strip()]
        return value

    @field_validator("start_s", mode="wrap")
    @classmethod
    def _seconds(cls, value: object, check: Callable[[object], object]) -> object:
        try:
            return check(value)
        except ValidationError:  # which would report on each member of the union
            raise ValueError("give seconds from 0 to 86400, such as 30 or {take: 12.5}") from None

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

    def varied(self, options: "Study") -> Self:
        """Return the study with any `sources` and `prompt` of `options` as its `variation`."""
        given = options.model_dump(include=options.model_fields_set)
        usual = {"sources": "recordings" if self.split == "test" else None}
        tasks = (TASKS[name] for name in self.suite_tasks)
        prompts = {PROMPTS[task.language] for task in tasks if isinstance(task, EffectTask)}
        usual["prompt"] = prompts.pop() if len(prompts) == 1 else None
        study = self.model_copy()
        study._variation = {key: value for key, value in given.items() if value != usual[key]}
        return study

    @property
    def variation(self) -> dict[str, str]:
        """The `sources` and `prompt` that replace the suite's own, if any."""
        return self._variation

    @property
    def suite_tasks(self) -> list[str]:
        """The suite's tasks to run, in its own order. Raises InputError if the split lacks one."""
        offered, where = split_tasks(self.split), f"The {self.split} split"
        if self.variation:
            offered = [name for name in offered if isinstance(TASKS[name], EffectTask)]
            where += " with other sources or prompts"
        for name in set(self.tasks or ()) - set(offered):
            raise InputError(f"{where} has no task '{name}'. Choose from {', '.join(offered)}.")
        return [name for name in offered if name in (self.tasks or SUITES[SUITE_VERSION])]

    def with_suite(self, experiments: tuple[str, ...]) -> tuple[str, ...]:
        """Return `experiments`, with the suite if they are the paper's and the study adds it."""
        adds = self.suite and experiments == PAPER_EXPERIMENTS
        return (*experiments, "suite") if adds else experiments

    def as_recorded(self, experiments: Sequence[str]) -> dict[str, Any]:
        """Return the study as run.json holds it for a run of `experiments`."""
        return self.model_dump(
            mode="json", include=SUITE_KEYS if [*experiments] == ["suite"] else None
        )

    def own_settings(self, only: str = "") -> list[WordSetting]:
        """Return the study's own settings, or those of the effect `only`. This loads their code."""
        return [
            WordSetting(name, word, effect.values(entry))
            for name, effect in EFFECTS.items()
            for word, entry in getattr(self, name).items()
            if only in ("", name)
        ]

    def with_defaults(self, experiments: tuple[str, ...]) -> Self:
        """Return the study with its open choices filled in, for `experiments` on this install.

        Raises InputError if they lack a choice, or if the suite would ignore one.
        """
        full, both = has_models_extra(), experiments == PAPER_EXPERIMENTS
        if experiments == ("suite",) and (unread := self.model_fields_set - {*SUITE_KEYS, "suite"}):
            raise InputError(
                f"The suite would ignore the study's {', '.join(sorted(unread))}: its words, "
                "sounds and prompts are fixed.\n"
                f"Keep only {', '.join(sorted(SUITE_KEYS))}. For other audio or another prompt, "
                "give the options --sources and --prompt."
            )
        if experiments == ("instruments",) and self.datasets == ():
            raise InputError("Experiment 1 needs a data set. Name one with --dataset.")
        defaults = {
            "models": (BASELINE, *(PAPER_MODELS if full else ())),
            # Only a run that asks for Experiment 1 by name downloads on a base install.
            "datasets": ("ccmusic",) if full else () if both else ("semantic-fm",),
            "protocols": PROTOCOLS if both else ("controlled",),
            "sources": "recordings" if full else "bundled",
        }
        chosen = {key: getattr(self, key) for key in defaults if getattr(self, key) is not None}
        chosen["level_control"] = self.level_control and "effects" in experiments
        if self.seeds > 1 or chosen["level_control"]:  # `controlled` has no crop or level to vary
            others = self.protocols or defaults["protocols"]
            chosen["protocols"] = tuple(dict.fromkeys(["paper", *others]))
        return self.model_copy(update=defaults | chosen)
