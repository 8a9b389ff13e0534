"""Variants, which score a task again as a control: with other prompts, axes or random crops."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from reproduce.effects.words import fill_prompt
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import is_collapsed, unit
from reproduce.experiments.base import Task, Vectors
from reproduce.metrics.groups import stacked
from reproduce.study import Study

Variant = tuple[str, str]  # the `kind` and `variant` of a score table


def other_texts(
    task: Task, embedder: Embedder, study: Study, main: Vectors, prompt: str
) -> dict[Variant, Vectors]:
    """Return other vectors to stand for the texts in `main`, whose template is `prompt`.

    There is a variant for each of the study's other templates, one for the mean of all templates,
    and one for the direction between each of its pairs of antonyms.
    """

    def embed(words: Sequence[str], template: str) -> Vectors:
        texts = [fill_prompt(template, word) for word in words]
        vectors = embedder.texts(texts, task.protocol, words)
        return {fill_prompt(prompt, word): each for word, each in zip(words, vectors, strict=True)}

    words = [task.texts[text] for text in main]
    found = {("prompt", each): embed(words, each) for each in study.templates if each != prompt}
    if found:
        every = [main, *found.values()]
        mean = {text: unit(np.mean([each[text] for each in every], axis=0)) for text in main}
        found["prompt", "mean"] = mean

    covers = embedder.model.covers
    pairs = [pair for pair in study.axes if {*words} & {*pair} and all(map(covers, pair))]
    ends = embed([word for pair in pairs for word in pair], prompt) if pairs else {}
    for pair in pairs:
        first, second = (fill_prompt(prompt, word) for word in pair)
        # A model that gives both words one vector has no axis between them.
        if not is_collapsed(np.stack([ends[first], ends[second]])):
            axis = unit(ends[first] - ends[second])
            both = {first: axis, second: -axis}
            found["axis", "-".join(pair)] = {text: both[text] for text in both if text in main}
    return found


def other_crops(
    task: Task, embedder: Embedder, study: Study, clips: Iterable[Clip], main: Vectors
) -> Iterator[tuple[Variant, Vectors]]:
    """Yield the vectors of `clips` under each seed of the crops, if the study asks for several.

    `main` has them under the run's own seed, which is the first.
    """
    if task.protocol != "paper" or study.seeds == 1:
        return
    for seed in range(embedder.seed, embedder.seed + study.seeds):
        if seed == embedder.seed or not embedder.model.crops_at_random:
            yield ("seed", str(seed)), main
        else:
            yield ("seed", str(seed)), embedder.audio(clips, "paper", f"seed {seed}", seed)


def variant_rows(variants: dict[Variant, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all `variants` as one table, with the columns kind and variant added."""
    return stacked(rows.assign(kind=kind, variant=name) for (kind, name), rows in variants.items())
