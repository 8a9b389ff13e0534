"""A rated set as examples to learn from. An example is a rated sound, with any reference."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.ratings_columns import sound_words
from reproduce.effects.words import PAPER_PROMPT, fill_prompt
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import file_clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.tuned import SentenceEmbedder, adapter_inputs
from reproduce.errors import InputError
from reproduce.metrics.groups import Codes

FEWEST_EXAMPLES, FEWEST_UNLIKE = 20, 5
WORD_RULE = (
    f"A word needs ratings of {FEWEST_EXAMPLES} sounds, "
    f"of which {FEWEST_UNLIKE} differ from its commonest rating."
)
MAX_WORDS = 1000  # each adds a direction to the tuned file
LARGEST_PANEL = 0.4  # of the examples, so there are three: to learn from, choose on and score


@dataclass(frozen=True)
class RatedExamples:
    """The examples of a rated set, and the words to learn from them."""

    words: list[str]
    own: Vector  # (words, dimensions): the model's text vectors, zero for a word that it lacks
    features: Vector  # (words, features): what the adapter reads
    unrated: Vector  # (texts, features): likewise, for common words that it should not move
    audio: Vector  # (examples, dimensions): the sound's vector, less that of any reference
    ratings: Vector  # (examples, words), with NaN for a gap
    ids: list[str]  # the `example_id` of each, which copies of one file share
    groups: Codes  # examples with one code are held out together
    by_listener: bool  # whether a group is all that some listeners rated, and not one example
    sounds_recur: bool  # whether some sound is in two groups, such as a common reference


def _rating_grid(dataset: RatedSet) -> pd.DataFrame:
    """Return the ratings to learn from: a row by (sound, reference), and a column by word."""
    if len(dataset.words) > MAX_WORDS:
        raise InputError(
            f"{dataset.name} has over {MAX_WORDS:,} words. Choose fewer with --column WORD."
        )
    grid = dataset.ratings.pivot_table("rating", ["sound", "reference"], "descriptor")
    unlike = grid.count() - grid.apply(lambda ratings: ratings.value_counts().max())
    grid = grid.loc[:, (grid.count() >= FEWEST_EXAMPLES) & (unlike >= FEWEST_UNLIKE)]
    if grid.empty:
        raise InputError(
            f"{dataset.name} is too little data to tell whether tuning helps. {WORD_RULE}\n"
            "For a tag, give 0 and not an empty cell to the sounds that lack it."
        )
    return pd.DataFrame(grid.dropna(how="all"))


def rated_examples(
    dataset: RatedSet, embedder: Embedder, sentences: SentenceEmbedder | None
) -> RatedExamples:
    """Return the examples in `dataset` with their vectors, as `controlled` makes them.

    Words that fail WORD_RULE are left out. Before any clip is embedded, InputError is raised if
    that leaves none, or if there are over MAX_WORDS.
    """
    grid = _rating_grid(dataset)
    pairs, words, covers = list(grid.index), list(grid.columns), embedder.model.covers
    clips = {name: file_clip(dataset.files[name]) for pair in pairs for name in pair if name}
    heard = embedder.audio(clips.values(), "controlled", dataset.name)
    vectors = {name: heard[clip.recipe] for name, clip in clips.items()}
    audio = np.stack([vectors[sound] - vectors.get(reference, 0) for sound, reference in pairs])

    own, features = adapter_inputs(embedder, sentences, words, [*map(covers, words)], audio[0])
    others = sorted(sound_words().difference(words))
    prompts = [fill_prompt(PAPER_PROMPT, word) for word in others]
    known = [not sentences and covers(word) for word in others]
    _, unrated = adapter_inputs(embedder, sentences, prompts, known, audio[0])

    every_id = dataset.example_ids()
    id_of = {pair: every_id[pair] for pair in pairs}
    ids, panels = list(id_of.values()), _panels(dataset, id_of)
    groups = pd.factorize(np.array(ids))[0] if panels is None else panels
    places = {
        (dataset.files[name].sha256, group)
        for pair, group in zip(pairs, groups, strict=True)
        for name in filter(None, pair)
    }
    return RatedExamples(
        words=words,
        own=own,
        features=features,
        unrated=unrated[unrated.any(axis=1)],
        audio=audio,
        ratings=grid.to_numpy(float),
        ids=ids,
        groups=groups,
        by_listener=panels is not None,
        sounds_recur=len(dict(places)) < len(places),
    )


def _panels(dataset: RatedSet, id_of: dict[tuple[str, str], str]) -> Codes | None:
    """Return each example's panel: listeners who share no example with other listeners.

    `id_of` has each example's id, by (sound, reference). The result is None if no listener is
    named, or if one panel has over LARGEST_PANEL of the examples.
    """
    ids, labels = list(id_of.values()), ["sound", "reference", "listener"]
    raters = dataset.raters or dataset.ratings[labels].drop_duplicates().to_numpy()
    links = [
        (id_of[sound, reference], f"listener {name}")
        for sound, reference, name in raters
        if name and (sound, reference) in id_of
    ]
    if not links:
        return None
    nodes = pd.Index([*ids, *(listener for _, listener in links)]).unique()
    ends = [nodes.get_indexer(pd.Index(each)) for each in zip(*links, strict=True)]
    graph = coo_array((np.ones(len(links)), (ends[0], ends[1])), shape=(len(nodes), len(nodes)))
    components = connected_components(graph, directed=False)[1]
    panels = pd.factorize(components[nodes.get_indexer(pd.Index(ids))])[0]
    return panels if np.bincount(panels).max() <= LARGEST_PANEL * len(ids) else None
