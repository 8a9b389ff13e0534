"""From words to text vectors: the main prompt, other templates, and axes between antonyms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reproduce.effects.words import fill_prompt
from reproduce.embedding.cache import Vector
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import is_collapsed, unit
from reproduce.terms import Protocol

Texts = dict[str, Vector]  # by word
Variant = tuple[str, str]  # the `kind` and `variant` of a score table


@dataclass(frozen=True)
class Prompter:
    """Embeds words in `template`, the run's main prompt, under one protocol."""

    embedder: Embedder
    protocol: Protocol
    template: str

    def texts(self, words: Sequence[str], template: str | None = None) -> Texts:
        """Return each word's unit vector, in `template` or else in the main prompt."""
        prompts = [fill_prompt(template or self.template, word) for word in words]
        return dict(zip(words, self.embedder.texts(prompts, self.protocol, words), strict=True))

    def variants(
        self, main: Texts, templates: Sequence[str], axes: Sequence[tuple[str, str]]
    ) -> dict[Variant, Texts]:
        """Return other text vectors for the words of `main`, to score the same audio against.

        There is a variant for each of `templates`, one for their mean, and one for the direction
        between each pair of antonyms in `axes`.
        """
        return self._templates(main, templates) | self._axes(main, axes)

    def _templates(self, main: Texts, templates: Sequence[str]) -> dict[Variant, Texts]:
        others = {
            ("prompt", template): self.texts(list(main), template)
            for template in templates
            if template != self.template
        }
        if not others:
            return {}
        each = [main, *others.values()]
        mean = {word: unit(np.mean([texts[word] for texts in each], axis=0)) for word in main}
        return others | {("prompt", "mean"): mean}

    def _axes(self, main: Texts, axes: Sequence[tuple[str, str]]) -> dict[Variant, Texts]:
        covers = self.embedder.model.covers
        pairs = [pair for pair in axes if main.keys() & pair and all(map(covers, pair))]
        if not pairs:
            return {}
        ends = self.texts([word for pair in pairs for word in pair])
        found: dict[Variant, Texts] = {}
        for first, second in pairs:
            # A model that gives both words one vector has no axis between them.
            if not is_collapsed(np.stack([ends[first], ends[second]])):
                axis = unit(ends[first] - ends[second])
                both = {first: axis, second: -axis}
                found["axis", f"{first}-{second}"] = {w: both[w] for w in both if w in main}
        return found
