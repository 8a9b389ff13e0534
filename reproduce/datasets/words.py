"""Words and the effect settings that listeners chose for them."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from reproduce.errors import InputError
from reproduce.files import DATA, digest

Effect = Literal["eq", "reverb"]
EFFECTS: tuple[Effect, ...] = ("eq", "reverb")


@dataclass(frozen=True)
class Word:
    effect: Effect
    descriptor: str
    settings: tuple[float, ...]  # eq: the raw 40-point curve; reverb: d, g, m, f, E

    @cached_property
    def setting_id(self) -> str:
        """Equal for words that sound the same: the 20 reverb words share nine settings."""
        return f"{self.effect}-{digest(self.settings)[:12]}"


def paper_words() -> list[Word]:
    """The paper's 20 EQ words and 20 reverb words, in its order."""
    table = json.loads((DATA / "words.json").read_text(encoding="utf-8"))
    return [
        Word(effect, descriptor, tuple(settings))
        for effect in EFFECTS
        for descriptor, settings in table[effect].items()
    ]


def choose_words(names: Sequence[str]) -> list[Word]:
    """The words of a study. A name stands for every effect that has it, and "paper" for all 40."""
    known = paper_words()
    chosen: list[Word] = []
    for name in map(str.lower, names):
        found = [word for word in known if name in ("paper", word.descriptor)]
        if not found:
            near = difflib.get_close_matches(name, sorted({word.descriptor for word in known}))
            hint = f"Did you mean {', '.join(near)}?" if near else "Use --words paper for all 40."
            raise InputError(f"No effect settings for '{name}'. {hint}")
        chosen += found
    return sorted(dict.fromkeys(chosen), key=lambda word: word.effect)
