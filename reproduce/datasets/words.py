"""Words and the effect settings that listeners chose for them."""

import json
from dataclasses import dataclass
from typing import Literal

from reproduce.files import DATA, digest

Effect = Literal["eq", "reverb"]
EFFECTS: tuple[Effect, ...] = ("eq", "reverb")


@dataclass(frozen=True)
class Word:
    effect: Effect
    descriptor: str
    settings: tuple[float, ...]  # eq: the raw 40-point curve; reverb: d, g, m, f, E

    @property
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
