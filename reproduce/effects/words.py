"""Words, and the effect settings that stand for them.

The whole SocialFX vocabulary states no licence, so it is downloaded, not shipped.
"""

import difflib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reproduce.effects import EFFECTS, find_effect
from reproduce.effects.base import Values
from reproduce.errors import InputError, UnavailableError
from reproduce.io.downloads import fetch
from reproduce.io.files import DATA, digest
from reproduce.terms import PAPER_EFFECTS

WORD_SETS = ("paper", "all")
PAPER_PROMPT = "{a} {word} sound"
ENGLISH, SPANISH = "English", "Español"  # as SocialFX names its languages
PROMPTS = {ENGLISH: PAPER_PROMPT, SPANISH: "un sonido {word}"}
MISFILED = {(SPANISH, "hot"), (SPANISH, "music")}
FOLDER = "interactiveaudiolab/audealize_api/01c59eaf6e5f0015084b8591e850e88f400d921a/static/data"
FILES = {  # the SocialFX vocabulary: each effect's file on GitHub, and its SHA-256
    "eq": (
        f"{FOLDER}/eqdescriptors.json",
        "640c196665e251b72df9e199ead06dfa1f352a5f09de28de2de7e1e8f9fb7353",
    ),
    "reverb": (
        f"{FOLDER}/reverbdescriptors.json",
        "fb43b029a57c6e4db9f0ede13be91a9e57de5b03d3255c4c359adf16b8b97fe1",
    ),
}
SETTING_COUNT = {"eq": 40, "reverb": 5}  # a reverb record has a sixth value, always 1


@dataclass(frozen=True)
class WordSetting:
    """A word, with the setting of one effect that should make a sound fit it."""

    effect: str
    word: str
    values: Values

    def __post_init__(self) -> None:
        find_effect(self.effect)

    @property
    def identity(self) -> tuple[Any, ...]:
        """The setting as JSON values, from which cache keys and crop seeds are made."""
        return EFFECTS[self.effect].identity(self.values)

    @cached_property
    def setting_id(self) -> str:
        """The `setting` column in tables. Words with equal values get the same id."""
        return f"{self.effect}-{digest(self.identity)[:12]}"


def fill_prompt(template: str, word: str) -> str:
    """Return `template` with `word` for {word}, and its article for {a}."""
    article = "an" if word[0].lower() in "aeiou" else "a"
    return template.replace("{a}", article).replace("{word}", word)


def paper_settings() -> list[WordSetting]:
    """Return the paper's 20 EQ words and 20 reverb words, in its order."""
    return _settings(json.loads((DATA / "words.json").read_text(encoding="utf-8")))


def choose_settings(names: Sequence[str], own: Sequence[WordSetting] = ()) -> list[WordSetting]:
    """Return the settings for a study's `words`, each a word or one of WORD_SETS, by effect.

    The study's `own` settings replace any others for their effect and word.
    """
    chosen: list[WordSetting] = []
    for name in map(str.lower, names):
        if name == "paper":
            chosen += paper_settings()
        elif name == "all":
            chosen += [*_settings(load_vocabulary()), *paper_settings(), *own]
        else:
            chosen += _look_up(name, list(EFFECTS), own)
    mine = {(each.effect, each.word): each for each in own}
    distinct = {(each.effect, each.word): each for each in chosen}
    return sorted((mine.get(key, each) for key, each in distinct.items()), key=lambda s: s.effect)


def find_setting(effect: str, word: str, own: Sequence[WordSetting] = ()) -> WordSetting:
    """Return `word`'s setting of `effect`: from `own`, else the paper's, else SocialFX's."""
    return _look_up(word.strip().lower(), [find_effect(effect.lower()).name], own)[0]


def load_vocabulary(language: str = ENGLISH) -> dict[str, dict[str, list[float]]]:
    """Return {effect: {word: its setting's values}} in `language`, downloading if need be."""
    return {
        effect: {
            entry["word"]: [float(value) for value in entry["settings"][: SETTING_COUNT[effect]]]
            for entry in _entries(effect, language)
        }
        for effect in FILES
    }


def listener_counts(effect: str, language: str = ENGLISH) -> dict[str, int]:
    """Return how many times listeners used each word of `language` for `effect`."""
    return {entry["word"]: int(entry["num"]) for entry in _entries(effect, language)}


def _look_up(word: str, effects: Sequence[str], own: Sequence[WordSetting]) -> list[WordSetting]:
    """Return the word's settings of `effects`: from `own`, else the paper's, else SocialFX's."""

    def matches(settings: Iterable[WordSetting]) -> list[WordSetting]:
        return [each for each in settings if each.word == word and each.effect in effects]

    known, caveat = [*own, *paper_settings()], ""
    if found := matches(own) or matches(known):
        return found
    try:
        known += _settings(load_vocabulary()) if set(effects) & set(PAPER_EFFECTS) else []
    except UnavailableError as error:
        caveat = f" The SocialFX vocabulary could not be searched: {' '.join(str(error).split())}"
    if found := matches(known):
        return found
    near = difflib.get_close_matches(word, {each.word for each in known if each.effect in effects})
    hint = f" Did you mean {', '.join(near)}?" if near else ""
    if others := sorted({each.effect for each in known if each.word == word}):
        hint = f" It is a word for {' and '.join(others)}.{hint}"
    searched = sorted({each.effect for each in known}.intersection(effects)) or effects
    raise InputError(
        f"No {' or '.join(searched)} settings for '{word}'.{hint}{caveat}\n"
        + _how_to_define(word, effects)
    )


def _how_to_define(word: str, effects: Sequence[str]) -> str:
    """Return advice with a line of YAML, for the one of `effects` with the shortest example."""
    examples = [(EFFECTS[name].example, name) for name in effects if EFFECTS[name].example]
    if not examples:
        return "A study file can define it: see docs/your-sounds.md."
    example, effect = min(examples, key=lambda each: len(each[0]))
    return (
        "To define it (docs/your-sounds.md), put a line like this in a file and add --study FILE: "
        f"{effect}: {{{json.dumps(word, ensure_ascii=False)}: {example}}}"
    )


def _settings(table: Mapping[str, Mapping[str, Sequence[float]]]) -> list[WordSetting]:
    """Return {effect: {word: values}} as a list of settings."""
    return [
        WordSetting(effect, word, tuple(values))
        for effect in PAPER_EFFECTS
        for word, values in table[effect].items()
    ]


def _entries(effect: str, language: str) -> list[dict[str, Any]]:
    entries = json.loads(fetch(*FILES[effect]).read_bytes())
    return [e for e in entries if e["lang"] == language and (language, e["word"]) not in MISFILED]
